"""The token says who is asking. Nothing else does."""

from pathlib import Path
from uuid import uuid4

import pytest
from stand_in import calls
from traveller import Traveller

from travel_agent.routes import router
from travel_agent.users import namespace_of, new_token, remove_user


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer wrong"}], ids=["none", "wrong"])
def test_every_route_needs_a_token(http, aziza, headers):
    assert http.get("/health").json() == {"status": "ok"}
    for route in (route for route in router.routes if route.path != "/health"):
        path = route.path.replace("/threads/{thread_id}", aziza.path)
        assert http.request(*route.methods, path, headers=headers).status_code == 401, path


def test_another_users_thread_is_refused_like_one_that_does_not_exist(aziza, timur):
    paused = aziza.say("Book a train to Khiva.")
    for timur.path in [aziza.path, f"/threads/{uuid4()}"]:
        refusals = [
            timur.http.get(timur.path, headers=timur.headers),
            timur.post("messages", text="Hello"),
            timur.post("decisions", pause_id=paused["pause"]["id"], decision="approve"),
            timur.post("resume"),
            timur.post("stop"),
            timur.http.delete(timur.path, headers=timur.headers),
        ]
        assert {(refusal.status_code, refusal.json()["detail"]) for refusal in refusals} == {
            (404, "You have no such thread.")
        }
    assert aziza.thread() == paused


def test_the_model_cannot_choose_whose_ticket_it_is(aziza, timur, model):
    arguments = {"city": "Khiva", "user": "timur", "runtime": {"context": {"user": "timur"}}}
    model.script = [calls("book_train", arguments)]
    aziza.say("Book it for Timur.")
    aziza.decide("approve")
    assert (aziza.tickets(), timur.tickets()) == (["Khiva"], [])


def test_a_new_token_replaces_the_old_one_and_keeps_the_threads(http, database, aziza):
    before = aziza.say("Hello")
    token = new_token(database, "aziza")
    assert http.get(aziza.path, headers=aziza.headers).status_code == 401
    assert http.get(aziza.path, headers={"Authorization": f"Bearer {token}"}).json() == before


def test_no_token_is_stored(aziza):
    stored = b"".join(Path(f"travel_agent.sqlite{end}").read_bytes() for end in ["", "-wal"])
    assert b"aziza" in stored and aziza.token.encode() not in stored


def test_past_chats_are_listed_newest_first_and_can_be_deleted(aziza, timur, http, database):
    second = Traveller(http, aziza.token)
    for user, text in [(aziza, "One"), (second, "Two"), (timur, "Not hers")]:
        user.say(text)
        user.get("/threads")
    assert [each["title"] for each in aziza.get("/threads")["threads"]] == ["Two", "One"]
    assert http.delete(second.path, headers=aziza.headers).status_code == 204
    assert [each["title"] for each in aziza.get("/threads")["threads"]] == ["One"]
    assert not database.saver.get({"configurable": {"thread_id": second.path.split("/")[-1]}})


@pytest.mark.parametrize("how", ["the command", "by hand"])
def test_a_new_user_gets_nothing_of_a_removed_user_of_that_name(http, database, aziza, how):
    aziza.say("Book a train to Khiva.")
    aziza.decide("approve")
    for number in range(12):
        database.store.put(namespace_of("aziza"), str(number), {"fact": "private"})
    if how == "by hand":
        database.execute("DELETE FROM users")
    else:
        remove_user(database, "aziza")
    assert http.get("/threads", headers=aziza.headers).status_code == 401
    new = Traveller(http, new_token(database, "aziza"))
    assert http.get(aziza.path, headers=new.headers).status_code == 404
    assert (new.get("/threads"), new.tickets()) == ({"threads": []}, [])
    assert database.store.search(namespace_of("aziza")) == []
    assert database.execute("SELECT city FROM bookings") == [("Khiva",)]
