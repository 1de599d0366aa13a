"""A thread is never stuck, and what was stopped never runs later."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from stand_in import calls, says
from traveller import events_of

from travel_agent import leases
from travel_agent.database import Stopped
from travel_agent.history import STOPPED


def texts(thread):
    return [message["text"] for message in thread["messages"]]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_an_abandoned_pause_never_runs(aziza):
    pause = aziza.say("Book a train to Khiva and Bukhara.")["pause"]["id"]
    stopped = aziza.post("stop").json()
    assert (stopped["status"], texts(stopped)[-1]) == ("idle", STOPPED)
    assert sum("did not happen" in text for text in texts(stopped)) == 2
    assert aziza.post("decisions", pause_id=pause, decision="approve").status_code == 409
    assert aziza.post("resume").status_code == 409
    assert aziza.post("stop").json() == stopped
    assert texts(aziza.say("Hello")) == [*texts(stopped), "Hello", "Scripted reply: Hello"]
    assert aziza.tickets() == []


def test_a_failed_run_can_be_abandoned_and_its_finished_steps_stay(aziza, model):
    model.script = [calls("get_weather", {"city": "Khiva"}), 401]
    assert events_of(aziza.post("messages", text="Hello"))[-1]["type"] == "error"
    assert texts(aziza.post("stop").json())[1:] == ["Khiva: 31 °C and windy (sample data)", STOPPED]
    assert aziza.say("Again")["status"] == "idle"


@pytest.mark.parametrize("route", ["stop", "delete"])
def test_a_stopped_run_ends_for_its_reader_and_saves_no_more(aziza, http, database, model, route):
    hold, config = threading.Event(), {"configurable": {"thread_id": aziza.path.split("/")[-1]}}
    model.script = [[hold, *calls("book_train", {"city": "Khiva"})]]
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(aziza.post, "messages", text="Slow")
        wait_until(lambda: model.requests)
        if route == "stop":
            assert texts(aziza.post("stop").json()) == ["Slow", STOPPED]
            aziza.say("Next")
        else:
            http.delete(aziza.path, headers=aziza.headers)
        assert events_of(slow.result(30)) == [{"type": "error", "text": "This run was stopped."}]
    before = database.saver.get(config)
    hold.set()
    wait_until(lambda: not http.app.state.runner.runs)
    assert database.saver.get(config) == before


def test_a_run_that_lost_its_lease_cannot_write(aziza, database):
    thread_id = aziza.path.split("/")[-1]
    assert leases.take(database, thread_id, "aziza", "first")
    assert not leases.take(database, thread_id, "aziza", "second")
    database.execute("UPDATE leases SET expires = 0")
    assert leases.take(database, thread_id, "aziza", "second")
    with pytest.raises(Stopped):
        database.held_by("first").execute("INSERT INTO bookings VALUES ('k', 'aziza', 'Khiva')")
    assert (aziza.tickets(), leases.renew(database, ["first", "second"])) == ([], {"second"})


def test_a_message_is_saved_before_it_is_accepted(aziza, monkeypatch):
    monkeypatch.setattr("travel_agent.runs.Run.stream", lambda run, run_input: 1 / 0)
    aziza.post("messages", text="Keep this.")
    assert (aziza.thread()["status"], texts(aziza.thread())) == ("unfinished", ["Keep this."])


def test_a_long_thread_is_shortened_for_the_model_and_stays_whole(aziza, model):
    model.script = [says("Noted.")] * 30
    model.refusal = lambda request: len(str(request["messages"])) > 9000 and 400
    for turn in range(30):
        thread = aziza.say(f"Part {turn}. " + "word " * 700)
    assert [text.split(".")[0] for text in texts(thread)[::2]] == [f"Part {n}" for n in range(30)]
    assert [each["role"] for each in model.requests[-1]["messages"]][:2] == ["system", "user"]


def test_ten_times_the_turns_take_under_fifteen_times_the_space(aziza, database, model):
    size = (
        "SELECT sum(length(checkpoint)) + (SELECT sum(length(value)) FROM writes) FROM checkpoints"
    )
    if not hasattr(database.saver.conn, "total_changes"):
        pytest.skip("The query is SQLite's.")
    sizes = []
    for _ in range(50):
        aziza.say("word " * 200)
        sizes += database.execute(size)[0]
    assert sizes[49] < 15 * sizes[4]
