"""A machine that a release left waiting goes on from where it was.

Each `planner` began with spent=10 and the message "start". Each event came with spent=1000, the note "sent EVENT",
and itself as a message and as the city.
"""

from helpers import active_states, send, thread
from tests.stored_data.programs import planner, player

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
