"""What providers are reported to need, each on the stand-in. No real provider is called."""

import json
import logging
import time

import pytest
from fastapi.testclient import TestClient
from stand_in import StandIn, calls, says
from traveller import Traveller

from travel_agent.agent import BROKEN_REPLY
from travel_agent.app import make_app
from travel_agent.telemetry import start_logging
from travel_agent.users import new_token

WEATHER, SIGNATURE = "What is the weather in Khiva?", {"google": {"thought_signature": "c2ln"}}


def calls_in(request):
    return [call for message in request["messages"] for call in message.get("tool_calls", [])]


def chat(*texts):
    """Each text goes to a new start of the service, in one thread."""
    path = None
    for text in texts:
        with TestClient(make_app()) as http:
            user = Traveller(http, new_token(http.app.state.runner.database, "aziza"))
            user.path = path = path or user.path
            thread = user.say(text)
    return thread["messages"][-1]["text"]


REFUSALS = {
    "Use 'max_completion_tokens' instead.": lambda request: "max_tokens" in request,
    "Function tools with reasoning_effort are not supported.": lambda request: (
        request.get("reasoning_effort") != "none"
    ),
    "Unsupported value: 'temperature'.": lambda request: "temperature" in request,
    "Unknown name stream_options": lambda request: "stream_options" in request,
    "'messages.2' : property 'name' is unsupported": lambda request: any(
        "name" in message for message in request["messages"]
    ),
    "Function call is missing a thought_signature.": lambda request: (
        not all("extra_content" in call for call in calls_in(request))
    ),
    "Tool call id must have a length of 9.": lambda request: any(
        len(call["id"]) != 9 for call in calls_in(request)
    ),
}


@pytest.mark.parametrize("words", [*REFUSALS, "all of them"])
def test_a_refusal_is_met_once(aziza, model, words):
    def refusal(request):
        for text, is_refused in REFUSALS.items():
            if words in (text, "all of them") and is_refused(request):
                return 400, {"error": {"message": text}}, {}

    model.refusal = refusal
    assert "31 °C" in aziza.say(WEATHER)["messages"][-1]["text"]
    before = len(model.requests)
    aziza.say(WEATHER)
    assert len(model.requests) == before + 2


def test_the_cap_has_the_name_that_ollama_reads(model):
    chat("Hello")
    assert model.requests[0]["max_tokens"] == 2000


def test_options_are_added_and_removed(model, monkeypatch):
    options = {"reasoning_effort": "low", "temperature": None, "max_completion_tokens": 9}
    monkeypatch.setenv("AGENT_MODEL_OPTIONS", json.dumps(options))
    chat("Hello")
    assert {name: model.requests[0].get(name) for name in options} == options
    assert not {"temperature", "max_tokens"} & model.requests[0].keys()


def test_a_providers_own_fields_go_back_to_it_even_after_a_restart(model):
    details = [{"type": "reasoning.encrypted", "data": "abc", "index": 0}]
    call = calls("get_weather", {"city": "Khiva"}, extra_content=SIGNATURE)
    model.script = [[{"reasoning_details": details}, *call]]
    chat(WEATHER, "Thanks")
    reply = model.requests[-1]["messages"][2]
    assert (reply["reasoning_details"], reply["tool_calls"][0]["extra_content"]) == (
        details,
        SIGNATURE,
    )


@pytest.mark.parametrize("index", [0, None])
def test_calls_that_share_an_index_stay_apart(aziza, model, index):
    model.script = [calls("book_train", {"city": "Khiva"}, {"city": "Bukhara"}, index=index)]
    assert [each["args"]["city"] for each in aziza.say("Go")["pause"]["actions"]] == [
        "Khiva",
        "Bukhara",
    ]


def test_roles_alternate_after_a_stop(aziza, model):
    model.script = [401]
    aziza.post("messages", text="One")
    aziza.post("stop")
    aziza.say("Two")
    roles = [message["role"] for message in model.requests[-1]["messages"]]
    assert roles == ["system", "user", "assistant", "user"]


@pytest.mark.parametrize(
    "limit",
    [
        (429, {}, {"Retry-After": "37"}),
        (429, [{"error": {"details": [{"retryDelay": "37s"}]}}], {}),
    ],
    ids=["header", "body"],
)
def test_it_waits_as_long_as_a_rate_limit_says(aziza, model, monkeypatch, limit):
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    model.script = [limit]
    assert aziza.say("Hello")["status"] == "idle" and 37 in waits


def test_a_call_that_the_provider_cannot_read_is_asked_for_again(model):
    model.script = [(400, {"error": {"code": "tool_use_failed", "message": "Failed."}}, {})]
    assert chat("Hello") == "Scripted reply: Hello"


@pytest.mark.parametrize("finish", ["lengthlength", "error", "content_filter"])
def test_a_reply_that_did_not_end_well_is_dropped(model, finish):
    model.script = [says("The fare is 1", finish)]
    assert chat("Hello") == BROKEN_REPLY


def test_a_model_on_this_computer_is_not_reached_through_a_proxy(monkeypatch):
    with StandIn() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url.removesuffix("/v1"))
        assert (chat("Hello"), proxy.requests) == ("Scripted reply: Hello", [])


def test_the_log_has_the_time_and_the_user_and_no_key(aziza, model, capsys, monkeypatch):
    for name in ["handlers", "propagate"]:  # so that they are put back
        logger = logging.getLogger("travel_agent")
        monkeypatch.setattr(logger, name, getattr(logger, name))
    start_logging(hiding="sk-a-long-secret")
    model.script = [(401, {"error": {"message": "Wrong key sk-a-long-secret"}}, {})]
    aziza.post("messages", text="My private words")
    log = capsys.readouterr().err
    assert log[:4].isdigit() and "user='aziza'" in log and "Wrong key [the key]" in log
    assert "secret" not in log and "private words" not in log
