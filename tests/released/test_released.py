"""What learners stored with a release still opens. Add to the two files beside this one, and never change them."""

import hashlib
import json
import shutil
from importlib import import_module
from pathlib import Path

import pytest
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command

import helpers
from helpers import state, superstate, thread, tool_call
from helpers.models.recordings import SHIPPED, Recordings
from helpers.settings import RECORDED_MODELS

HERE = Path(__file__).parent


def clerk(saver, booked):
    """The agent of threads.sqlite. Its scripted model asks for two tickets at once."""

    def book(city: str) -> str:
        """Book a ticket."""
        booked.append(city)
        return f"booked {city}"

    script = [[tool_call("book", city="Khiva"), tool_call("book", city="Bukhara")], "Done.", "You are welcome."]
    return helpers.build_agent(helpers.scripted_model(script), [book], checkpointer=saver, needs_approval=["book"])


def player(saver):
    inside = [state("Playing", on={"pause": "Paused"}), state("Paused", on={"play": "Playing"})]
    on = superstate("On", inside, initial="Playing", history="shallow", on={"power": "Off"})
    chart = superstate("player", [state("Off", on={"power": "On"}), on], initial="Off")
    return helpers.build_machine(chart, checkpointer=saver)


@pytest.fixture
def saver(tmp_path):
    with SqliteSaver.from_conn_string(str(shutil.copy(HERE / "threads.sqlite", tmp_path))) as opened:
        yield opened


def texts(values):
    return [message.text for message in values["messages"] if message.text]


def test_a_finished_thread_forks_and_goes_on(saver):
    app = clerk(saver, [])
    result = app.invoke({"messages": ["Thanks"]}, helpers.fork(app, "finished", "side"))
    assert texts(result) == ["Book both", "booked Khiva", "booked Bukhara", "Done.", "Thanks", "You are welcome."]


def test_a_thread_that_waits_for_its_second_approval_keeps_the_first(saver):
    booked = []
    clerk(saver, booked).invoke(Command(resume="reject"), thread("waiting"))
    assert booked == ["Khiva"]


def test_a_thread_that_was_cut_off_between_two_calls_runs_only_the_second(saver):
    booked = []
    result = clerk(saver, booked).invoke(None, thread("cut off"))
    assert booked == ["Bukhara"]
    assert texts(result) == ["Book both", "booked Khiva", "booked Bukhara", "Done."]


def test_a_waiting_machine_keeps_its_history(saver):
    assert helpers.send(player(saver), thread("player"), "power") == ["player", "On", "Paused"]


def test_each_released_recording_is_unchanged_and_answers_its_request():
    released = [line.split() for line in (HERE / "recordings.txt").read_text("utf-8").splitlines()]
    assert {SHIPPED / name for _, name in released} == set(SHIPPED.glob("*/*")), "List each new recording."
    sets = {name: Recordings(SHIPPED / name) for name in RECORDED_MODELS}  # test_embeddings.py plays the vectors
    for digest, name in released:
        content = (SHIPPED / name).read_bytes()
        assert hashlib.sha256(content).hexdigest().startswith(digest), name
        if recordings := sets.get(name.partition("/")[0]):
            assert recordings.find(json.loads(content)["request"]).reply == json.loads(content)["reply"], name


def test_a_released_thread_goes_on_and_keeps_its_whole_past(saver):
    app = clerk(saver, [])
    before = [past.values for past in app.get_state_history(thread("finished"))]
    result = app.invoke({"messages": ["Thanks"]}, thread("finished"))
    assert app.get_state(thread("finished")).values == result
    assert result["messages"][:-2] == before[0]["messages"]
    assert [past.values for past in app.get_state_history(thread("finished"))][-len(before) :] == before
    assert "booked Khiva" in helpers.draw_checkpoints(app, "finished").text


def test_a_new_message_on_a_thread_that_was_cut_off_keeps_the_booking_that_finished(saver):
    said = texts(clerk(saver, []).invoke({"messages": ["Well?"]}, thread("cut off")))
    assert said[1] == "booked Khiva" and "may or may not" in said[2]


@pytest.mark.parametrize(
    ("module", "names"),
    [
        ("statechart", "Chart DONE END MachineError state validate"),
        ("agents.superstates", "MachineState build_machine"),
        ("agents.events", "Rehearsal active_states send"),
        ("agents.updates", "Writes"),
        ("agents.branches", "ForkError fork thread"),
        ("agents.tool_runner", "ToolRunner log"),
        ("evaluation", "Score Task evaluate"),
    ],
)
def test_released_import_paths(module, names):
    assert set(names.split()) <= vars(import_module(f"helpers.{module}")).keys()
