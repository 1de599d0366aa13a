"""An agent's threads from each release open and go on."""

import pytest
from langgraph.types import Command

import helpers
from helpers import thread
from tests.stored_data.programs import clerk


@pytest.fixture(params=["full_copies.sqlite", "deltas.sqlite"])
def saver(request, stored_threads):
    return stored_threads(request.param)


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
