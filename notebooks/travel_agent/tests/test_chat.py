"""Conversations, and what a bad reply or a bad request does to one."""

import pytest
from fastapi.testclient import TestClient
from stand_in import calls, says
from traveller import Traveller, events_of

from travel_agent.agent import BROKEN_REPLY, MAX_MODEL_CALLS
from travel_agent.app import make_app
from travel_agent.routes import MAX_CHARACTERS
from travel_agent.users import new_token

KHIVA = "Khiva: 31 °C and windy (sample data)"


def test_a_tool_result_and_the_tokens_are_streamed_and_saved(aziza, model):
    model.script = [calls("get_weather", {"city": " khiva"}), says("It is windy.")]
    *events, end = events_of(aziza.post("messages", text="How is Khiva?"))
    assert [(event["type"], event["text"]) for event in events] == [
        ("tool", KHIVA),
        ("token", "It"),
        ("token", " is"),
        ("token", " windy."),
    ]
    assert end["thread"] == aziza.thread()
    assert aziza.thread() == {
        "status": "idle",
        "pause": None,
        "messages": [
            {"role": "user", "text": "How is Khiva?"},
            {"role": "tool", "text": KHIVA, "name": "get_weather"},
            {"role": "assistant", "text": "It is windy."},
        ],
    }


def test_the_model_sees_this_thread_and_no_other(aziza, timur, model):
    aziza.say("Салом")
    timur.say("Hello")
    aziza.say("Again")
    seen = [message["content"] for message in model.requests[-1]["messages"][1:]]
    assert seen == ["Салом", "Scripted reply: Салом", "Again"]


@pytest.mark.parametrize(
    ("reply", "error"),
    [
        (calls("get_weather", {"city": "Atlantis"}), "unknown city"),
        (calls("get_weather", {"town": "Khiva"}), "city: Field required"),
        (calls("fly", {}), "not a valid tool"),
    ],
)
def test_a_wrong_call_is_an_observation(aziza, model, reply, error):
    model.script = [reply]
    assert aziza.say("Hello")["status"] == "idle"
    assert error in model.requests[-1]["messages"][-1]["content"]


@pytest.mark.parametrize(
    "reply",
    [
        calls("book_train", '{"city": "Khiva', finish="length"),
        calls("get_weather", '{"city": "Khiva', finish=None),
        calls("get_weather", "not JSON"),
        calls("get_weather", '["Khiva"]'),
        says(""),
    ],
    ids=["too long", "hung up", "not JSON", "a list", "empty"],
)
def test_a_broken_reply_runs_nothing_and_the_thread_goes_on(aziza, model, reply):
    model.script = [reply]
    assert aziza.say("Hello")["messages"][1:] == [{"role": "assistant", "text": BROKEN_REPLY}]
    assert aziza.say("Again")["messages"][-1]["text"] == "Scripted reply: Again"


def test_a_model_that_never_stops_is_stopped(aziza, model):
    model.script = [calls("get_weather", {"city": "Khiva"})] * MAX_MODEL_CALLS
    assert "limits exceeded" in aziza.say("Hello")["messages"][-1]["text"]
    assert len(model.requests) == MAX_MODEL_CALLS
    assert aziza.say("Again")["messages"][-1]["text"] == "Scripted reply: Again"


def test_a_provider_that_is_busy_once_is_asked_again(aziza, model):
    model.script = [503]
    assert aziza.say("Hello")["messages"][-1]["text"] == "Scripted reply: Hello"
    assert len(model.requests) == 2


def test_a_failed_run_keeps_the_message_and_can_be_resumed(aziza, model, caplog):
    model.script = [401]
    [event] = events_of(aziza.post("messages", text="Hello"))
    assert event["type"] == "error" and "Authentication" in event["text"]
    assert "private words" in caplog.text and "private words" not in event["text"]
    assert aziza.thread()["status"] == "unfinished"
    assert aziza.post("messages", text="Anyone?").status_code == 409
    assert aziza.run("resume")["messages"][-1]["text"] == "Scripted reply: Hello"


@pytest.mark.parametrize("text", ["Hello", "Book a train to Khiva."], ids=["idle", "paused"])
def test_only_an_unfinished_run_can_be_resumed(aziza, text):
    before = aziza.say(text)
    assert aziza.post("resume").status_code == 409
    assert (aziza.thread(), aziza.tickets()) == (before, [])


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        (
            f'{{"text": "{"a" * (MAX_CHARACTERS + 1)}"}}',
            422,
            f"at most {MAX_CHARACTERS} characters",
        ),
        (f'{{"text": "{"a" * 5_000_000}"}}', 413, "Too Large"),
        ('{"text": "  "}', 422, "at least 1 character"),
        ('{"text": "\\ud800"}', 422, "valid string"),
        ('{"text": 7}', 422, "valid string"),
        ('{"text": "Hello", "user": "timur"}', 422, "user: Extra inputs"),
        ('{"text": "Hello", "\\ud800": 1}', 422, "valid string"),
        ('{"text": ', 422, "JSON"),
    ],
    ids=["long", "huge", "blank", "not Unicode", "a number", "extra", "odd key", "not JSON"],
)
def test_a_bad_message_is_refused_in_a_line(aziza, http, model, body, status, words):
    headers = aziza.headers | {"Content-Type": "application/json"}
    refusal = http.post(f"{aziza.path}/messages", content=body, headers=headers)
    assert refusal.status_code == status
    assert words in refusal.text and len(refusal.text) < 200
    assert (model.requests, aziza.thread()["messages"]) == ([], [])


def test_the_longest_message_fits_in_any_alphabet(aziza):
    text = "\N{STEAM LOCOMOTIVE}" * MAX_CHARACTERS
    assert aziza.say(text)["messages"][0]["text"] == text


@pytest.mark.parametrize(("key", "sent"), [("", "Bearer none"), ("mine", "Bearer mine")])
def test_only_the_key_in_our_own_setting_is_sent(monkeypatch, model, key, sent):
    monkeypatch.setenv("OPENAI_API_KEY", "meant for another program")
    monkeypatch.setenv("AGENT_MODEL_KEY", key)
    with TestClient(make_app()) as http:
        Traveller(http, new_token(http.app.state.runner.database, "aziza")).say("Hello")
    assert [request["key"] for request in model.requests] == [sent]
