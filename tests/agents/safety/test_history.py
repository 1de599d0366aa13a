"""Histories are mended, and a thread that is stored step by step reads back as it was written."""

import json
import random
from functools import reduce

import pytest
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, ToolMessage
from langgraph.types import Command, Overwrite

from helpers import CourseError, build_agent, mend, scripted_model, thread, watch
from helpers.agents.safety.history import add_and_mend, add_writes

MAIN = thread("main")


def asks(*ids, **fields):
    return AIMessage("", tool_calls=[{"name": "pay", "args": {}, "id": each} for each in ids], **fields)


def raw(arguments):
    call = {"id": "a", "type": "function", "function": {"name": "pay", "arguments": arguments}}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


BROKEN = AIMessage("", invalid_tool_calls=[{"name": "pay", "args": '{"amount": 1', "id": "a", "error": None}])
HISTORIES = {
    "broken arguments": [BROKEN],
    "broken arguments with a result": [BROKEN, ToolMessage("Error: bad JSON", tool_call_id="a")],
    "broken arguments in a dict": [raw("{")],
    "a list for arguments": [raw("[1]")],
    "a late result": [asks("a"), HumanMessage("Well?"), ToolMessage("paid", tool_call_id="a")],
    "two results": [asks("a"), ToolMessage("paid", tool_call_id="a"), ToolMessage("paid", tool_call_id="a")],
    "a result of nothing": [ToolMessage("paid", tool_call_id="z"), asks("a")],
}


@pytest.mark.parametrize("name", HISTORIES)
def test_a_mended_history_has_whole_calls_with_one_result_each(name):
    mended = mend([HumanMessage("Go"), *HISTORIES[name], HumanMessage("Again")])
    with watch() as calls:
        scripted_model(lambda request: "OK").invoke(mended)
    sent = calls[0].request["messages"]
    assert json.loads(sent[1]["tool_calls"][0]["function"]["arguments"]) == {}
    assert [message.get("tool_call_id") for message in sent[2:] if message["role"] == "tool"] == ["a"]
    assert sent[2]["role"] == "tool" and mend(mended) == mended


@pytest.mark.parametrize("seed", range(20))
def test_replaying_writes_together_is_the_same_as_adding_them_one_by_one(seed):
    rng, writes, messages = random.Random(seed), [], []
    for step in range(30):
        old = rng.choice(messages).id if messages else None
        name = rng.choice([old, *[str(step)] * 3]) or "first"
        kinds = [HumanMessage("Hi", id=name), asks("a", "b", id=name), ToolMessage("ok", tool_call_id="a", id=name)]
        writes.append([rng.choice([*kinds, *([RemoveMessage(old)] if old else [])])])
        messages = add_and_mend(messages, writes[-1])
    cut = rng.randrange(30)
    assert add_writes(reduce(add_and_mend, writes[:cut], []), writes[cut:]) == messages


def test_a_message_keeps_its_id_however_it_was_written(saver):
    app = build_agent(scripted_model(lambda request: "OK"), [], checkpointer=saver)
    app.invoke({"messages": Overwrite(["zero"])}, MAIN)
    app.invoke({"messages": "one"}, MAIN)
    app.update_state(MAIN, {"messages": [("user", "two"), ("ai", "OK")]}, as_node="model")
    app.invoke(Command(update={"messages": ["three"]}), MAIN)
    result = app.invoke({"messages": [{"role": "user", "content": "four \ud83d"}]}, MAIN)
    assert [message.text for message in result["messages"] if message.type == "human"][-2:] == ["three", "four ?"]
    assert app.get_state(MAIN).values == result


@pytest.mark.parametrize("bad", [[42], None, [RemoveMessage("unknown")], [HumanMessage("Hi", extra=object())]])
def test_bad_input_is_refused_before_it_is_stored(saver, bad):
    app = build_agent(scripted_model(lambda request: "OK"), [], checkpointer=saver)
    app.invoke({"messages": ["Hi"]}, MAIN)
    before = list(saver.list(None))
    for given in ({"messages": bad}, Command(update={"messages": bad})):
        with pytest.raises(CourseError):
            app.invoke(given, MAIN)
    with pytest.raises(CourseError):
        app.update_state(MAIN, {"messages": bad})
    assert list(saver.list(None)) == before


def test_a_checkpoint_does_not_hold_the_conversation_again(saver):
    app = build_agent(scripted_model(lambda request: "OK"), [], checkpointer=saver)
    copies = []
    for text in ["Samarkand", "two", "three", "four"]:
        app.invoke({"messages": [text]}, MAIN)
        copies.append(repr(list(saver.list(None))).count("Samarkand"))
    assert len(set(copies)) == 1
