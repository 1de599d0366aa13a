"""One yes, one ticket: whatever is clicked twice, and wherever a run is cut off."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed

import pytest
from fastapi.testclient import TestClient
from stand_in import calls, says
from traveller import Traveller, events_of

from travel_agent.app import make_app
from travel_agent.users import new_token


@pytest.mark.parametrize(
    ("decision", "tickets"), [("approve", ["Bukhara", "Khiva"]), ("reject", [])]
)
def test_bookings_wait_for_the_decision(aziza, decision, tickets):
    assert aziza.say("Book a train to Khiva and Bukhara.")["pause"]["actions"] == [
        {"name": "book_train", "args": {"city": "Khiva"}},
        {"name": "book_train", "args": {"city": "Bukhara"}},
    ]
    assert aziza.tickets() == []
    assert aziza.decide(decision)["status"] == "idle"
    assert aziza.tickets() == tickets


def test_an_unknown_city_is_not_booked(aziza):
    aziza.say("Book a train to Atlantis.")
    assert "unknown city" in aziza.decide("approve")["messages"][1]["text"]
    assert aziza.tickets() == []


def test_two_requests_are_two_tickets_even_if_the_provider_repeats_its_ids(aziza):
    for _ in range(2):
        aziza.say("Book a train to Khiva.")
        aziza.decide("approve")
    assert aziza.tickets() == ["Khiva", "Khiva"]


def test_a_late_click_does_not_answer_the_next_pause(aziza, model):
    model.script = [calls("book_train", {"city": city}) for city in ["Khiva", "Bukhara"]]
    first = aziza.say("Book my trip.")["pause"]["id"]
    aziza.decide("approve")
    assert aziza.post("decisions", pause_id=first, decision="approve").status_code == 409
    assert aziza.tickets() == ["Khiva"]
    assert aziza.thread()["pause"]["actions"][0]["args"] == {"city": "Bukhara"}


def test_only_a_clear_decision_ends_a_pause(aziza):
    paused = aziza.say("Book a train to Khiva.")
    assert aziza.post("messages", text="Yes").status_code == 409
    assert (
        aziza.post("decisions", pause_id=paused["pause"]["id"], decision="yes").status_code == 422
    )
    assert (aziza.thread(), aziza.tickets()) == (paused, [])


def refusal_among(requests, model):
    """Send two requests at once. The model holds its reply until one has been answered."""
    hold = threading.Event()
    model.script = [[hold, *says("Done.")]] * 2
    with ThreadPoolExecutor() as pool:
        answers = as_completed(map(pool.submit, requests))
        refusal = next(answers).result()
        hold.set()
        assert events_of(next(answers).result())[-1]["type"] == "end"
    return refusal.status_code, refusal.json()["detail"]


def test_two_approvals_at_once_book_once(aziza, model):
    pause = aziza.say("Book a train to Khiva.")["pause"]["id"]
    approvals = [lambda: aziza.post("decisions", pause_id=pause, decision="approve")] * 2
    assert refusal_among(approvals, model) == (409, "This thread is busy with another run.")
    assert aziza.tickets() == ["Khiva"]


@pytest.mark.parametrize(("limit", "status"), [("MAX_RUNS", 503), ("MAX_RUNS_PER_USER", 429)])
def test_a_run_over_a_limit_is_refused_at_once(monkeypatch, model, limit, status):
    monkeypatch.setenv(f"AGENT_{limit}", "1")
    with TestClient(make_app()) as http:
        token = new_token(http.app.state.runner.database, "aziza")
        one, two = Traveller(http, token), Traveller(http, token)
        messages = [lambda each=each: each.post("messages", text="Hello") for each in (one, two)]
        assert refusal_among(messages, model)[0] == status
        assert one.say("Again")["status"] == two.say("Again")["status"] == "idle"


@pytest.mark.parametrize("second_try", ["approve", "reject"])
def test_a_lost_write_in_an_approval_books_once(http, database, monkeypatch, second_try):
    """The database takes one more write each time, and then fails once."""

    def mortal(write, writes_left):
        def maybe(*arguments, **options):
            if next(writes_left) == 0:
                raise OSError("A staged crash.")
            return write(*arguments, **options)

        return maybe

    seen = set()
    for writes in itertools.count():
        user = Traveller(http, new_token(database, f"user {writes}"))
        pause = user.say("Book a train to Khiva.")["pause"]["id"]
        with monkeypatch.context() as patch:
            writes_left = itertools.count(writes, -1)
            for name in ["put", "put_writes"]:
                saver = type(database.saver)
                patch.setattr(saver, name, mortal(getattr(saver, name), writes_left))
            last = events_of(user.post("decisions", pause_id=pause, decision="approve"))[-1]
        if last["type"] == "end":
            break
        status = user.thread()["status"]
        seen.add((status, len(user.tickets())))
        if status != "idle":  # the last checkpoint can overtake a write that holds no message
            user.decide(second_try) if status == "paused" else user.run("resume")
        thread = user.thread()
        assert [message["role"] for message in thread["messages"]] == ["user", "tool", "assistant"]
        tickets = [] if (status, second_try) == ("paused", "reject") else ["Khiva"]
        assert (thread["status"], user.tickets()) == ("idle", tickets)
    assert seen - {("idle", 1)} == {("paused", 0), ("unfinished", 0), ("unfinished", 1)}


def test_two_calls_with_one_id_are_two_tickets(aziza, model):
    model.script = [calls("book_train", {"city": "Khiva"}, {"city": "Bukhara"}, id="same")]
    aziza.say("Book both.")
    aziza.decide("approve")
    assert aziza.tickets() == ["Bukhara", "Khiva"]


def test_a_pause_is_in_words_and_a_rejection_may_give_a_reason(aziza, model):
    pause = aziza.say("Book a train to Khiva.")["pause"]
    assert pause["question"] == "Book a train ticket to a city.\ncity: Khiva"
    aziza.decide("reject", text="Too hot.")
    assert "The user said: Too hot." in model.requests[-1]["messages"][-1]["content"]
