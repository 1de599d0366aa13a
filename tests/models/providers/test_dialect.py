"""What a provider gets: its attachments back, options that it takes, and a history that its template accepts."""

import re
from collections import OrderedDict, defaultdict

import openai
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.messages import AIMessage, ToolMessage

import helpers
from helpers.models.providers import dialect, provider_fields
from helpers.protocol.messages import completion, text_of
from tests.models.test_transport import ASKS, HELLO, A, B
from tests.stand_in import Reply, as_asked, calls, refuses, says


@pytest.fixture(autouse=True)
def new_process(monkeypatch):
    monkeypatch.setattr(provider_fields, "_kept", OrderedDict())
    monkeypatch.setattr(dialect, "_refusals", defaultdict(list))


def signature(text):
    return {"extra_content": {"google": {"thought_signature": text}}}


def reasoning(text):
    return {"reasoning_details": [{"type": "reasoning.encrypted", "data": text, "index": 0}]}


def thinker(call_id):
    """Two calls and an answer, each with something attached."""

    def answer(request):
        step = sum(message["role"] == "assistant" for message in request["messages"])
        reply = calls("get_weather", extra=signature(f"s{step}") | {"id": call_id(step)}, city=f"City {step}")
        reply = reply if step < 2 else says("Warm.")
        reply.body["choices"][0]["message"] |= reasoning(f"r{step}")
        return as_asked(reply, request)

    return answer


@pytest.mark.parametrize("streaming", [False, True])
@pytest.mark.parametrize("call_id", [str, lambda step: "", lambda step: "same"], ids=["own ids", "none", "one id"])
def test_what_came_with_each_reply_goes_back_with_it(api_provider, call_id, streaming):
    api_provider.will_send(thinker(call_id))
    agent = helpers.build_agent(helpers.chat_model(streaming=streaming), [helpers.get_weather])
    helpers.chat_model().invoke([*agent.invoke({"messages": HELLO})["messages"], "Thanks"])
    replies = [message for message in api_provider.requests[-1].body["messages"] if message["role"] == "assistant"]
    assert [reply["reasoning_details"][0]["data"] for reply in replies] == ["r0", "r1", "r2"]
    signatures = [reply["tool_calls"][0]["extra_content"] for reply in replies[:2]]
    assert signatures == [signature(text)["extra_content"] for text in ("s0", "s1")]


def test_another_model_and_another_conversation_get_none_of_it(api_provider):
    api_provider.will_send(thinker(str))
    history = helpers.build_agent(helpers.chat_model(), [helpers.get_weather]).invoke({"messages": HELLO})["messages"]
    helpers.chat_model(model="other").invoke([*history, "Thanks"])
    helpers.chat_model().invoke(["How is the tea?", AIMessage("Warm."), "Thanks"])
    assert not re.search("reasoning|signature", str([request.body for request in api_provider.requests[-2:]]))


def test_only_the_latest_attachments_are_kept(monkeypatch):
    monkeypatch.setattr(provider_fields, "_MOST", 2)
    for text in "abc":
        provider_fields.keep("source", HELLO[0], {"content": text, "reasoning": text})
    histories = [provider_fields.restored("source", [*HELLO, {"role": "assistant", "content": text}]) for text in "abc"]
    assert [history[1].get("reasoning") for history in histories] == [None, "b", "c"]


def test_a_call_from_before_a_restart_gets_googles_stand_in_for_a_signature(api_provider):
    api_provider.will_send(Reply([refuses("Function call is missing a thought_signature.").body], 400), says("Salom"))
    assert ask([*HELLO, ASKS, A, B]).choices[0].message.content == "Salom"
    first, second = api_provider.requests[1].body["messages"][1]["tool_calls"]
    assert first.items() >= signature("skip_thought_signature_validator").items() and "extra_content" not in second


def test_calls_with_parts_missing_are_made_whole(api_provider):
    functions = [{"name": "f", "arguments": {"city": "Хива"}}, {"name": "g"}]
    message = {"tool_calls": [{"function": function} for function in functions]}
    api_provider.will_send(Reply(completion("big-model", message, None, 1, 1)))
    model = helpers.chat_model()
    reply = model.invoke(HELLO)
    assert [call["args"] for call in reply.tool_calls] == [{"city": "Хива"}, {}]
    model.invoke([*HELLO, reply, *(ToolMessage("1", tool_call_id=call["id"]) for call in reply.tool_calls)])
    assert len({message["tool_call_id"] for message in api_provider.requests[1].body["messages"][2:]}) == 2


def options_in(request):
    return {name: value for name, value in request.body.items() if name not in ("model", "messages", "tools")}


def ask(messages=HELLO, **options):
    return helpers.openai_client().chat.completions.create(model="big-model", messages=messages, **options)


TOOLS = [{"type": "function", "function": {"name": "f"}}]
NO_REASONING = "Function tools with reasoning_effort are not supported here. Set reasoning_effort to 'none'."


@pytest.mark.parametrize(
    ("asked", "refusal", "sent"),
    [
        ({"max_tokens": 5}, "Use 'max_completion_tokens', not 'max_tokens'.", {"max_completion_tokens": 5}),
        ({"max_completion_tokens": 5}, "Unsupported parameter: max_tokens", {"max_completion_tokens": 5}),
        ({"tools": TOOLS}, NO_REASONING, {"reasoning_effort": "none"}),
        ({"temperature": 0, "seed": 1}, "'temperature' does not support 0 with this model.", {"seed": 1}),
        ({"temperature": 0, "seed": 1}, 'Unknown name "seed": Cannot find field.', {"temperature": 0}),
        ({"logprobs": True, "top_logprobs": 5}, "Logprobs is not enabled for this model", {}),
    ],
)
def test_a_refused_option_is_mended_and_the_refusal_is_met_only_once(api_provider, capsys, asked, refusal, sent):
    api_provider.will_send(refuses(refusal), says("Salom"))
    assert [ask(**asked).choices[0].message.content for _ in range(2)] == ["Salom", "Salom"]
    assert list(map(options_in, api_provider.requests[1:])) == [sent, sent]
    assert capsys.readouterr().err.count("left out") == (len(sent) < len(asked))


def test_reasoning_is_turned_off_only_beside_tools_and_never_against_the_learners_word(api_provider):
    api_provider.will_send(refuses(NO_REASONING), says("Salom"), says("Salom"), refuses(NO_REASONING))
    ask(tools=TOOLS)
    ask()
    with pytest.raises(openai.BadRequestError, match="reasoning_effort"):
        ask(tools=TOOLS, reasoning_effort="high")
    assert list(map(options_in, api_provider.requests[2:])) == [{}, {"reasoning_effort": "high"}]


@pytest.mark.parametrize("refusal", ["tools is not supported", "response_format: unsupported", "seed must be above 5"])
def test_what_the_reply_depends_on_is_never_left_out(api_provider, refusal):
    api_provider.will_send(refuses(refusal))
    with pytest.raises(openai.BadRequestError, match=refusal):
        ask(tools=TOOLS, response_format={"type": "json_object"}, seed=1)
    assert len(api_provider.requests) == 1


def test_the_cap_goes_under_the_name_that_ollama_reads_unless_the_other_has_worked(api_provider):
    api_provider.will_send(*[refuses("max_tokens above 9 is not allowed")] * 2, says("Salom"))
    with pytest.raises(openai.BadRequestError):
        ask(max_tokens=99)
    helpers.chat_model(max_tokens=5).invoke(HELLO)
    assert options_in(api_provider.requests[-1]) == {"max_tokens": 5, "stream": False}


def test_a_refused_field_of_a_message_is_left_out(api_provider):
    api_provider.will_send(refuses("'messages.0' : for 'role:user', property 'name' is unsupported"), says("Salom"))
    ask([HELLO[0] | {"name": "Aziza"}])
    assert api_provider.requests[1].body["messages"] == HELLO


def test_call_ids_are_made_as_a_template_wants_them(api_provider):
    api_provider.will_send(refuses("Tool call IDs should be alphanumeric strings with length 9!"), says("Salom"))
    ask([*HELLO, ASKS, B, A])
    _, asks, *results = api_provider.requests[1].body["messages"]
    first, second = (call["id"] for call in asks["tool_calls"])
    assert [result["tool_call_id"] for result in results] == [second, first]
    assert first != second and re.fullmatch("[a-z0-9]{18}", first + second)


def test_options_in_the_env_file_are_added_win_and_can_remove(learner_folder, api_provider):
    line = 'COURSE_REQUEST_OPTIONS={"reasoning": {"effort": "low"}, "max_completion_tokens": 900, "seed": null}'
    (learner_folder / ".env").write_text(line)
    api_provider.will_send(says("Salom"))
    ask(max_tokens=8, seed=1, top_p=0.5)
    expected = {"reasoning": {"effort": "low"}, "max_completion_tokens": 900, "top_p": 0.5}
    assert options_in(api_provider.requests[0]) == expected


def test_the_provider_gets_alternating_roles_and_a_watcher_sees_what_was_asked(api_provider):
    api_provider.will_send(says("Salom"))
    history = [*HELLO, *HELLO, ASKS, A, B, *HELLO]
    with helpers.watch() as seen:
        ask(history)
    assert seen[0].request["messages"] == history
    joined, filler = {"role": "user", "content": "Hello\n\nHello"}, {"role": "assistant", "content": "(No answer yet.)"}
    assert api_provider.requests[0].body["messages"] == [joined, ASKS, A, B, filler, *HELLO]


TURNS = {
    "system": lambda text: [{"role": "system", "content": text}],
    "user": lambda text: [{"role": "user", "content": text}],
    "named user": lambda text: [{"role": "user", "content": [{"type": "text", "text": text}], "name": "Aziza"}],
    "words": lambda text: [{"role": "assistant", "content": text, "tool_calls": []}],
    "nothing": lambda text: [{"role": "assistant", "content": None}],
    "calls": lambda text: [ASKS | {"content": text}, A, B],
}


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(list(TURNS)), max_size=8))
def test_any_history_is_made_to_alternate_and_loses_no_word(kinds):
    history = [message for number, kind in enumerate(kinds) for message in TURNS[kind](f"<{number}>")]
    mended = dialect.alternating(history)
    roles = "".join("c" if "tool_calls" in message else message["role"][0] for message in mended)
    assert re.fullmatch("s?(u(ctt)*a)*(u(ctt)*)?", roles)
    assert all(text_of(message) for message in mended)
    for role in ("system", "user", "assistant"):
        before, after = (re.findall(r"<\d>", str([m for m in each if m["role"] == role])) for each in (history, mended))
        assert before == after
    assert dialect.alternating(mended) == mended
