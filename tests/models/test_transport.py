"""The real clients on top of the transport, with scripted replies below it."""

import asyncio

import openai
import pytest
from langchain_core.messages import AIMessage

import helpers
from helpers.protocol.errors import ModelError

HELLO = [{"role": "user", "content": "Hello"}]
TWO_CALLS = [helpers.tool_call("get_weather", city="Хива"), helpers.tool_call("calculator", expression="1+1")]


async def joined(pieces):
    first, *rest = [piece async for piece in pieces]
    return sum(rest, first)


WAYS = {
    "invoke": lambda model: model.invoke(HELLO),
    "ainvoke": lambda model: asyncio.run(model.ainvoke(HELLO)),
    "stream": lambda model: sum((pieces := list(model.stream(HELLO)))[1:], pieces[0]),
    "astream": lambda model: asyncio.run(joined(model.astream(HELLO))),
}
every_way = pytest.mark.parametrize("ask", WAYS.values(), ids=WAYS)


@every_way
def test_words_and_token_counts_arrive_and_the_call_is_seen_once(ask):
    with helpers.watch() as seen:
        reply = ask(helpers.scripted_model(["Салом!"]))
    assert reply.text == "Салом!"
    assert [(call.source, call.tokens) for call in seen] == [("scripted", reply.usage_metadata["total_tokens"])]
    assert reply.response_metadata["model_name"] == "scripted"


@every_way
def test_each_of_several_calls_keeps_its_own_id_and_arguments(ask):
    calls = ask(helpers.scripted_model([TWO_CALLS])).tool_calls
    assert [call["args"] for call in calls] == [{"city": "Хива"}, {"expression": "1+1"}]
    assert len({call["id"] for call in calls}) == 2


@every_way
def test_a_course_error_comes_through_the_client_as_it_is(ask):
    with pytest.raises(ModelError, match="The script has 0 replies") as caught:
        ask(helpers.scripted_model([]))
    assert len(caught.value._render_traceback_()) == 1


def test_watchers_nest_and_stop_at_the_end_of_their_block():
    model = helpers.scripted_model(["Hi"])
    with helpers.watch() as outer:
        model.invoke("one")
        with helpers.watch() as inner:
            model.invoke("two")
    model.invoke("three")
    asked = [[call.request["messages"][0]["content"] for call in calls] for calls in (outer, inner)]
    assert asked == [["one", "two"], ["two"]]


ASKS = {
    "role": "assistant",
    "tool_calls": [{"id": name, "type": "function", "function": {"name": "f", "arguments": "{}"}} for name in "ab"],
}
A, B = ({"role": "tool", "tool_call_id": name, "content": "1"} for name in "ab")


@pytest.mark.parametrize(
    ("history", "message"),
    [
        ([*HELLO, ASKS], "2 tool call.s. with no result"),
        ([*HELLO, ASKS, A, *HELLO], "1 tool call.s. with no result"),
        ([*HELLO, A], "no call asked for"),
        ([*HELLO, ASKS, A, A], "no call asked for"),
        ([], "Invalid request: messages must contain"),
        ([{"role": "human", "content": "Hello"}], "messages.0..role"),
        ([{"role": "user", "content": 5}], "messages.0..content"),
    ],
)
def test_a_history_that_a_provider_would_refuse_is_refused(history, message):
    with pytest.raises(openai.BadRequestError, match=message):
        helpers.scripted_client(lambda request: "ok").chat.completions.create(model="any", messages=history)


def test_results_may_come_in_any_order():
    reply = helpers.scripted_client(["", "ok"]).chat.completions.create(model="any", messages=[*HELLO, ASKS, B, A])
    assert reply.choices[0].message.content == "ok"


def test_other_endpoints_are_refused():
    with pytest.raises(openai.NotFoundError, match="chat completions only"):
        helpers.openai_client().models.list()


def test_a_script_follows_the_conversation_so_a_cell_can_run_twice():
    model = helpers.scripted_model(["first", "second"])
    assert [model.invoke(HELLO).text for _ in range(2)] == ["first", "first"]
    assert model.invoke([*HELLO, AIMessage("first"), *HELLO]).text == "second"


def test_a_script_can_stage_cut_off_arguments():
    cut_off = {"tool_calls": [helpers.tool_call("calculator", '{"expression": ')], "finish_reason": "length"}
    model = helpers.scripted_model([cut_off])
    for reply in (model.invoke(HELLO), model.invoke(HELLO)):
        assert reply.invalid_tool_calls[0]["args"] == '{"expression": '
        assert reply.response_metadata["finish_reason"] == "length"


def test_one_string_is_not_taken_for_a_list_of_letters():
    with pytest.raises(TypeError, match=r"Write \['Hi'\]"):
        helpers.scripted_model("Hi")
