"""The api and local backends, against a stand-in on loopback."""

import html
import json
import traceback
from urllib.parse import quote_plus

import openai
import pytest

import helpers
from helpers.models.providers.live import LONGEST_WAIT
from helpers.protocol.errors import ModelError
from helpers.protocol.messages import envelope
from helpers.protocol.streaming import chunk, event, event_stream
from helpers.settings import LOCAL_MODEL
from tests.models.test_transport import HELLO, every_way
from tests.stand_in import HANG_UP, KEY, STALL, Reply, calls, refuses, says

HEAD = envelope("big-model")
PIECES = [chunk(HEAD, {"role": "assistant", "content": "Sa"}), chunk(HEAD, {"content": "lom"})]
USAGE = {"prompt_tokens": 11, "completion_tokens": 3, "total_tokens": 14}
END = [chunk(HEAD, {}, "stop"), chunk(HEAD, None) | {"usage": USAGE}]


def fault_of(ask=lambda model: model.invoke(HELLO), kind=ModelError, **options):
    """The error's message. It is short, and nothing that Python would print with it holds the key."""
    with pytest.raises(kind) as caught:
        ask(helpers.chat_model(**options))
    assert KEY not in "".join(traceback.format_exception(caught.value))
    assert len(str(caught.value)) < 800
    return str(caught.value)


def stream(model):
    return list(model.stream(HELLO))


def test_the_provider_gets_the_key_and_the_model_and_no_client_shows_the_key(api_provider, capsys):
    api_provider.will_send(says("Salom"))
    client = helpers.openai_client()
    reply = client.chat.completions.create(model=helpers.model_name(), messages=HELLO)
    (request,) = api_provider.requests
    assert reply.choices[0].message.content == "Salom"
    assert (request.path, request.headers["Authorization"]) == ("/v1/chat/completions", f"Bearer {KEY}")
    assert request.body == {"model": "big-model", "messages": HELLO}
    helpers.show_setup()
    shown = capsys.readouterr().out
    assert "live replies from 127.0.0.1" in shown
    assert KEY not in f"{shown} {vars(client)} {helpers.chat_model()!r}"


@every_way
def test_a_stream_is_relayed_with_its_token_counts(api_provider, ask):
    api_provider.will_send(Reply(b": keep-alive\n\n" + event_stream([*PIECES, *END])))
    with helpers.watch() as seen:
        reply = ask(helpers.chat_model(streaming=True))
    assert (reply.text, reply.usage_metadata["total_tokens"]) == ("Salom", 14)
    assert [(call.source, call.tokens) for call in seen] == [("api", 14)]


@pytest.mark.parametrize(
    ("status", "cause", "setting", "tries"),
    [
        (401, "key was not accepted", "OPENAI_API_KEY", 1),
        (402, "no credit", "OPENAI_MODEL", 1),
        (403, "may not use this model", "OPENAI_MODEL", 1),
        (404, "no such model or address", "OPENAI_BASE_URL", 1),
        (407, "proxy wants a name", "HTTPS_PROXY", 1),
        (408, "timed out", "again", 3),
        (413, "size limit, or for the rate limit", "OPENAI_MODEL", 1),
        (422, "does not accept", "request", 1),
        (429, "rate limit or quota", "OPENAI_API_KEY", 3),
        (498, "over its capacity", "later", 1),
        (529, "over its capacity", "later", 3),
        (503, "service has a fault", "later", 3),
    ],
)
def test_a_refusal_names_the_cause_and_the_setting(api_provider, status, cause, setting, tries):
    api_provider.will_send(refuses(f"No: {KEY}", status))
    message = fault_of()
    assert all(words in message for words in (f"answered {status}", cause, setting, "It said: No: [your key]"))
    assert len(api_provider.requests) == tries


@pytest.mark.parametrize("ask", [lambda model: model.invoke(HELLO), stream], ids=["invoke", "stream"])
@pytest.mark.parametrize("status", [200, 400, 402])
@pytest.mark.parametrize(
    "body",
    [
        "Нет\nденег",
        {"error": "Нет денег"},
        [{"error": {"message": "Нет денег", "status": "FAILED_PRECONDITION"}}],
        {"object": "error", "message": "Нет денег"},
        {"detail": "Нет денег"},
        {"error": {"message": "Provider returned error", "metadata": {"raw": "Нет денег", "provider_name": "P"}}},
        {"error": {"message": "Failed", "metadata": {"raw": json.dumps({"error": {"message": "Нет денег"}})}}},
    ],
)
def test_the_cause_is_found_however_it_is_wrapped(api_provider, body, status, ask):
    api_provider.will_send(Reply(body, status))
    message = fault_of(ask, kind=openai.OpenAIError)
    assert "Нет денег" in message and "{" not in message


def test_a_status_inside_a_200_gets_its_advice(api_provider):
    api_provider.will_send(refuses("Slow down", 200, code=429))
    assert "answered 429. The rate limit" in fault_of()
    api_provider.will_send(Reply(event_stream([*PIECES, {"error": {"code": 402, "message": "Pay"}}])))
    assert "no credit" in fault_of(stream)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (HANG_UP, "broke"),
        (Reply("<html>Log in to the Wi-Fi</html>" * 99), "did not send a chat reply. Check OPENAI_BASE_URL"),
        (Reply([]), "did not send a chat reply"),
        (Reply({"choices": None}), "did not send a chat reply"),
        (Reply({"choices": []}), "nothing in it"),
        (Reply({"id": "r", "choices": None, "status": f"no balance for {KEY}"}), "no balance for [your key]"),
        (Reply('{"choices": [{"message": {"content": "Sa'), "broke off"),
        (Reply({"choices": [{"message": None}]}), "nothing in it"),
        (Reply({"error": {"code": 502, "message": f"down {KEY}"}}), "It said: down [your key]"),
        (Reply({"choices": [{"message": {"content": "Sa"}, "error": {"message": "down"}}]}), "could not finish"),
        (Reply("", 308, {"Location": "/elsewhere"}), "308. Check OPENAI_BASE_URL.\nIt said: Go to /elsewhere"),
        (Reply({"choices": [{"message": {"content": "Sa"}, "finish_reason": "error"}]}), "could not finish"),
    ],
)
def test_what_is_not_a_whole_reply_is_never_passed_on(api_provider, reply, cause):
    api_provider.will_send(reply)
    assert cause in fault_of()
    assert len(api_provider.requests) == 1


@pytest.mark.parametrize(
    ("chunks", "cause"),
    [(PIECES, "broke off"), ([], "broke off"), (END[1:], "broke off"), ([*PIECES, {"error": KEY}], "[your key]")],
)
def test_a_stream_that_does_not_finish_is_an_error(api_provider, chunks, cause):
    api_provider.will_send(Reply(b"".join(map(event, chunks))))
    assert cause in fault_of(stream)


def test_a_stream_that_is_cut_part_way_broke_off(api_provider):
    whole = b": wait\n\n" + event(PIECES[0]) + event(END[0])
    for end in range(0, len(whole) - 2, 19):
        api_provider.will_send(Reply(whole[:end]))
        assert "broke off" in fault_of(stream)


def test_a_bad_request_is_the_sdks_own_error(api_provider):
    api_provider.will_send(Reply({"error": {"message": f"Tools are not supported for {KEY}"}}, 400))
    assert "Tools are not supported" in fault_of(kind=openai.BadRequestError)


def test_a_refused_connection_names_the_address(api_provider):
    api_provider.stop()
    message = fault_of()
    assert f"Could not connect to 127.0.0.1:{api_provider.server_port}" in message
    assert "OPENAI_BASE_URL" in message


def test_a_stall_ends_at_the_timeout_and_is_not_paid_for_twice(api_provider, monkeypatch):
    api_provider.will_send(STALL)
    monkeypatch.setenv("COURSE_TIMEOUT", "0.3")
    assert "silent for 0.3 seconds. Try again, or raise COURSE_TIMEOUT" in fault_of()
    assert len(api_provider.requests) <= 1
    assert "silent for 0.2 seconds" in fault_of(timeout=0.2)


def test_a_busy_provider_is_tried_again_when_it_says(api_provider, monkeypatch, capsys):
    monkeypatch.setattr("time.sleep", api_provider.waits.append)
    api_provider.will_send(Reply("busy", 503, {"Retry-After": "7"}), Reply("busy", 429), says("Salom"))
    assert helpers.chat_model().invoke(HELLO).text == "Salom"
    assert api_provider.waits[0] == 7
    assert capsys.readouterr().err.endswith("Trying again in 7 seconds.\n")


def test_a_wait_that_is_named_in_the_body_is_kept_once(api_provider):
    api_provider.will_send(refuses("Quota", 429, details=[{"retryDelay": "36.5s"}]))
    assert "rate limit" in fault_of()
    assert (api_provider.waits, len(api_provider.requests)) == ([37], 6)


def test_a_long_wait_is_left_to_the_learner(api_provider):
    body = {"error": {"message": "busy", "details": [{"retryDelay": f"{LONGEST_WAIT}s"}]}}
    api_provider.will_send(Reply(body, 429, {"Retry-After": "86400"}))
    assert "429" in fault_of()
    assert (api_provider.waits, len(api_provider.requests)) == ([], 1)


def test_a_reply_that_the_cap_left_empty_says_so(api_provider):
    api_provider.will_send(Reply({"choices": [{"index": 0, "finish_reason": "length"}]}))
    reply = helpers.chat_model().invoke(HELLO)
    assert (reply.text, reply.response_metadata["finish_reason"]) == ("", "length")


BAD_CALLS = {
    "Groq": refuses("Cannot read it", code="tool_use_failed", failed_generation="get_weather{"),
    "Groq, in a stream": refuses("Cannot read it", 200, code="tool_use_failed", status_code=400),
    "a gateway": refuses("Provider returned error", metadata={"raw": '{"error": {"code": "tool_use_failed"}}'}),
    "Ollama": refuses("error parsing tool call: raw='{'", 500),
    "Gemini": Reply({"choices": [{"finish_reason": "function_call_filter: MALFORMED_FUNCTION_CALL"}]}),
}


@pytest.mark.parametrize("mode", ["values", "messages"])
@pytest.mark.parametrize("refusal", BAD_CALLS.values(), ids=BAD_CALLS)
def test_an_agent_ends_in_words_at_whichever_step_its_call_is_refused(api_provider, refusal, mode):
    def turn(refused_steps):
        def answer(request):
            step = sum(message["role"] == "assistant" for message in request["messages"])
            if step not in refused_steps:
                return says("Warm.") if step >= 2 else calls("get_weather", city=["Khiva", "Oslo"][step])
            in_stream = request.get("stream") and refusal.status == 200
            return Reply(event_stream([refusal.body])) if in_stream else refusal

        api_provider.will_send(answer)
        agent = helpers.build_agent(helpers.chat_model(), [helpers.get_weather])
        *_, (_, state) = agent.stream({"messages": HELLO}, stream_mode=[mode, "values"])
        return [message.text for message in state["messages"] if message.type == "tool"], state["messages"][-1].text

    for step in range(3):
        results, answer = turn([step])
        assert results[step].startswith("Error: this call was refused") and answer == "Warm."
    assert turn(range(99))[1].startswith("[The agent stopped because")


def test_a_bad_call_gets_a_second_chance_outside_the_agent_too(api_provider):
    api_provider.will_send(BAD_CALLS["Groq"], says("Salom"), BAD_CALLS["Groq"])
    assert helpers.chat_model().invoke(HELLO).text == "Salom"
    assert "bad tool call. Cannot read it" in fault_of(kind=openai.BadRequestError)


def test_any_other_refusal_still_stops_the_agent(api_provider):
    api_provider.will_send(refuses("Too long", code="context_length_exceeded"))
    with pytest.raises(openai.BadRequestError, match="Too long") as caught:
        helpers.build_agent(helpers.chat_model(), []).invoke({"messages": HELLO})
    assert caught.value.code == "context_length_exceeded"


ODD_KEY = "sk-Ab3dEf6hIj9kLm2nOp/Qr5tUv8+wXy&Z1a4c7="
ECHOES = {
    "as it is": ODD_KEY,
    "for an address": quote_plus(ODD_KEY),
    "for JSON": ODD_KEY.replace("/", "\\/").replace("=", "\\u003d"),
    "for a page": html.escape(ODD_KEY).replace("/", "&#x2F;"),
    "over two lines": f"{ODD_KEY[:12]}\n  {ODD_KEY[12:]}",
    "in capitals": ODD_KEY.upper(),
    "cut short": ODD_KEY[:20],
}


@pytest.mark.parametrize("echo", ECHOES.values(), ids=ECHOES)
def test_a_key_is_hidden_however_it_is_spelled(api_provider, monkeypatch, echo):
    monkeypatch.setenv("OPENAI_API_KEY", ODD_KEY)
    api_provider.will_send(says(f"You sent {echo}."), Reply(f"Bad: {echo}.", 401), refuses(f"Bad: {echo}."))
    assert helpers.chat_model().invoke(HELLO).text == "You sent [your key]."
    assert fault_of().endswith("Bad: [your key].")
    assert "Bad: [your key]." in fault_of(kind=openai.BadRequestError)


def test_no_recording_holds_the_key(api_provider, monkeypatch, tmp_path):
    monkeypatch.setenv("COURSE_RECORD_INTO", str(tmp_path))
    reply = calls("f", model=KEY, token=KEY).body | {"debug": {KEY: [KEY]}}
    api_provider.will_send(Reply(json.dumps(reply).replace("sk-", "\\u0073k\\u002d")))
    helpers.chat_model().invoke(HELLO)
    (saved,) = [path.read_text("utf-8") for path in tmp_path.iterdir()]
    assert "[your key]" in saved and KEY[3:] not in saved


def test_a_server_with_no_key_gets_nothing_of_an_account(api_provider, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    monkeypatch.setenv("OPENAI_ORG_ID", "org-mine")
    api_provider.will_send(says("Salom"))
    helpers.chat_model().invoke(HELLO)
    assert [api_provider.requests[0].headers[name] for name in ("Authorization", "OpenAI-Organization")] == [None, None]


def test_a_key_is_hidden_in_a_reply_and_in_an_error_however_short(api_provider, monkeypatch):
    api_provider.will_send(says(f"You sent {KEY}."), Reply("Token abc is not abcdef", 401))
    assert helpers.chat_model().invoke(HELLO).text == "You sent [your key]."
    monkeypatch.setenv("OPENAI_API_KEY", "abc")
    assert "Token [your key] is not abcdef" in fault_of()


def test_an_old_key_in_the_environment_is_pointed_out(learner_folder, api_provider):
    (learner_folder / ".env").write_text("OPENAI_API_KEY=the-new-key")
    api_provider.will_send(Reply("no", 401))
    assert "Your environment sets OPENAI_API_KEY, and that wins over .env" in fault_of()


@pytest.fixture
def local_server(stand_in, monkeypatch, tmp_path):
    monkeypatch.setenv("COURSE_BACKEND", "local")
    monkeypatch.setenv("COURSE_LOCAL_URL", stand_in.url)
    monkeypatch.setenv("COURSE_MODEL_DIR", str(tmp_path))
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    return stand_in


def test_the_local_backend_asks_its_server_only_what_is_not_recorded(local_server):
    from helpers.classroom.model_trial import QUESTION

    local_server.will_send(says("Salom"))
    with helpers.watch() as seen:
        helpers.chat_model().invoke(QUESTION)
        assert helpers.chat_model().invoke("Nobody has recorded this.").text == "Salom"
    assert [call.source for call in seen] == ["recorded", "local"]
    assert [request.headers["Authorization"] for request in local_server.requests] == [None]


def test_the_local_server_gets_a_history_as_it_is(local_server, monkeypatch):
    monkeypatch.setenv("COURSE_REQUEST_OPTIONS", '{"seed": 1}')
    local_server.will_send(says("Salom"))
    history = [*HELLO, *HELLO, {"role": "system", "content": "Be brief."}]
    helpers.openai_client().chat.completions.create(model=helpers.model_name(), messages=history)
    assert local_server.requests[0].body == {"model": helpers.model_name(), "messages": history}


def test_the_local_backend_says_how_to_start_its_server(local_server):
    local_server.stop()
    assert "helpers.go_live()" in fault_of(lambda model: model.invoke("Nobody has recorded this."))


def test_the_set_up_names_the_model_that_the_server_runs(local_server, capsys):
    local_server.will_send(Reply({"data": [{"id": "my-own"}]}))
    helpers.show_setup()
    assert f"Model:   {LOCAL_MODEL} where it has a recording, else my-own\n" in capsys.readouterr().out
