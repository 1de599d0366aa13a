"""A machine that a release left waiting goes on from where it was.

Each `planner` began with spent=10 and the message "start". Each event came with spent=1000, the note "sent EVENT",
and itself as a message and as the city.
"""

import pytest
from langgraph.types import Command

from helpers import active_states, send, thread
from tests.stored_data.programs import agency, planner, player

REGIONS = ["trip", "Booking", "Prepare", "Travel", "Seat", "Stay", "Visa"]


def test_a_waiting_machine_keeps_its_history(stored_threads):
    app = player(stored_threads("full_copies.sqlite"))
    assert send(app, thread("player"), "power") == ["player", "On", "Paused"]


def test_regions_go_on_after_train_camp_and_an_event_that_nobody_handles(stored_threads):
    ran, config = [], thread("regions")
    app = planner(stored_threads("machines.sqlite"), ran)
    assert active_states(app, config) == REGIONS
    assert send(app, config, "seat") and not send(app, config, "done")
    values = app.get_state(config).values
    assert (values["spent"], values["city"], ran) == (3016, "nothing", ["left Stay"])
    assert [message.text for message in values["messages"]] == ["start", "train", "camp", "nothing"]
    assert values["notes"] == [
        *["at Prepare", "sent train", "left Train", "fare", "at Seat"],
        *["sent camp", "sent nothing", "left Stay"],
    ]


def test_a_deep_history_leads_back_into_each_region_after_train_and_help(stored_threads):
    app = planner(stored_threads("machines.sqlite"), [])
    assert send(app, thread("help"), "back") == [*REGIONS[:-1], "Hotel", "Visa"]


def test_its_values_show_before_it_is_touched_and_new_input_keeps_them(stored_threads, caplog):
    app = planner(stored_threads("machines.sqlite"), [])
    assert app.get_state(thread("regions")).values["spent"] == 3016
    assert app.invoke({}, thread("regions"))["spent"] == 3017
    assert not caplog.records


def test_a_send_that_only_a_simple_region_heard_counts(stored_threads):
    """After train, seat, camp and an event that nobody handles."""
    app, config = planner(stored_threads("machines.sqlite"), []), thread("one region")
    assert send(app, config, "done") == []
    values = app.get_state(config).values
    assert (values["spent"], [each.text for each in values["messages"]][-2:]) == (4016, ["camp", "nothing"])


def test_a_states_own_question_takes_its_answer_by_its_old_id(stored_threads):
    """After done and hotel."""
    ran, config = [], thread("asking")
    app = planner(stored_threads("machines.sqlite"), ran)
    [pause] = [pause for pause in app.get_state(config).interrupts if pause.value == "Which card?"]
    assert app.invoke(Command(resume={pause.id: "mine"}), config)["spent"] == 2111
    assert send(app, config, "train") and not send(app, config, "seat")
    assert ran == ["paid by mine", "left Train", "fare", "at Seat", "left Stay"]


def test_a_run_that_failed_after_train_repeats_only_the_state_that_failed(stored_threads):
    ran, config = [], thread("failed")
    app = planner(stored_threads("machines.sqlite"), ran)
    assert (app.invoke(None, config)["spent"], ran) == (1016, ["fare", "at Seat"])
    assert active_states(app, config) == [*REGIONS[:-1], "Hotel", "Visa"]


@pytest.mark.parametrize("opens_again", [False, True])
def test_a_machine_that_waits_as_a_node_after_train_goes_on(stored_threads, opens_again):
    ran, config, saver = [], thread("agency"), stored_threads("machines.sqlite")
    app = agency(saver, ran)
    assert active_states(app, config) == ["plan", *REGIONS[:-1], "Hotel", "Visa"]
    for event in ["seat", "camp", "done"]:
        app = agency(saver, ran) if opens_again else app
        send(app, config, event)
    assert (active_states(app, config), app.get_state(config).values["spent"], ran) == ([], 1016, ["left Stay"])
