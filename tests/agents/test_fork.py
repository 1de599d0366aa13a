"""A fork shares a thread's past and nothing else."""

import asyncio
import operator
import random
from typing import Annotated, TypedDict

import pytest
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

from helpers import CourseError, build_agent, calculator, fork, scripted_model, thread, tool_call


def work_it_out(request):
    last = request["messages"][-1]
    return (
        f"It is {last['content']}." if last["role"] == "tool" else tool_call("calculator", expression=last["content"])
    )


def say(app, name, text):
    return app.invoke({"messages": [("user", text)]}, thread(name))


def answers(app, name):
    return [message.text for message in app.get_state(thread(name)).values["messages"][3::4]]


def test_a_branch_never_sees_later_turns_and_leaves_the_source_alone(saver):
    app = build_agent(scripted_model(work_it_out), [calculator], checkpointer=saver)
    say(app, "main", "18")
    say(app, "main", "18^2")
    before = list(app.get_state_history(thread("main")))
    assert fork(app, "main", "side", after_turn=1) == thread("side")
    say(app, "side", "18*9/5+32")
    fork(app, "side", "copy")
    say(app, "copy", "1")
    assert list(app.get_state_history(thread("main"))) == before
    saver.delete_thread("main")
    assert answers(app, "side") == ["It is 18.", "It is 64.4."]
    assert answers(app, "copy") == ["It is 18.", "It is 64.4.", "It is 1."]
    history = app.get_state_history(thread("side"))
    seen = " ".join(message.text for past in history for message in past.values.get("messages", []))
    assert "It is 18." in seen and "324" not in seen


class Total(TypedDict):
    total: Annotated[int, operator.add]


def counter(saver):
    def count(state):
        return {"total": interrupt("So many?") if state["total"] > 100 else 1}

    return StateGraph(Total).add_node(count).add_edge(START, "count").compile(checkpointer=saver)


def test_a_total_is_not_counted_twice_and_an_abandoned_past_is_left_behind(saver):
    app = counter(saver)
    app.invoke({"total": 10}, thread("main"))
    first = app.get_state(thread("main")).config
    app.invoke({"total": 50}, thread("main"))
    app.invoke({"total": 20}, first)
    assert app.get_state(fork(app, "main", "side", after_turn=2)).values == {"total": 32}


@pytest.mark.parametrize(
    ("source", "target", "turn", "reason"),
    [
        ("mian", "side", 1, "no thread called 'mian'"),
        ("main", "main", 1, "already exists"),
        ("main", "side", 2, "never finished"),
        ("main", "side", None, "never finished"),
        *[("main", "side", turn, "from 1 to 2") for turn in (0, -1, 3, "1", 1.0, True)],
    ],
)
def test_a_refused_fork_changes_nothing(saver, source, target, turn, reason):
    app = counter(saver)
    app.invoke({"total": 1}, thread("main"))
    app.invoke({"total": 500}, thread("main"))
    before = list(saver.list(None))
    with pytest.raises(CourseError, match=reason):
        fork(app, source, target, after_turn=turn)
    assert list(saver.list(None)) == before


def test_a_graph_with_no_checkpointer_cannot_fork():
    with pytest.raises(CourseError, match="checkpointer"):
        fork(counter(None), "main", "side")


@pytest.mark.parametrize("seed", range(4))
def test_a_fork_is_the_state_after_that_turn_whatever_the_durability(saver, seed):
    rng = random.Random(seed)

    def script(request):
        sums = [tool_call("calculator", expression=f"{n}+1") for n in range(rng.choice([1, 12]))]
        return "Done." if request["messages"][-1]["role"] == "tool" or rng.random() < 0.3 else sums

    app = build_agent(scripted_model(script), [calculator], checkpointer=saver)
    modes = ["exit"] * 4 if seed == 0 else rng.choices(["exit", "sync", "async"], k=4)
    states = [app.invoke({"messages": ["Go"]}, thread("main"), durability=mode) for mode in modes]
    for turn, expected in enumerate(states, 1):
        assert app.get_state(fork(app, "main", f"side {turn}", after_turn=turn)).values == expected


def test_turns_that_cannot_be_told_apart_are_refused(saver):
    app = build_agent(scripted_model(work_it_out), [calculator], checkpointer=saver, needs_approval=["calculator"])
    [pause] = app.invoke({"messages": ["1"]}, thread("main"), durability="exit")["__interrupt__"]
    app.invoke(Command(resume={pause.id: "approve"}), thread("main"), durability="exit")
    with pytest.raises(CourseError, match="leave out after_turn"):
        fork(app, "main", "side", after_turn=1)
    fork(app, "main", "side")
    assert answers(app, "side") == ["It is 1."]


def test_a_subgraphs_own_memory_goes_with_the_fork(saver):
    class Visits(TypedDict):
        seen: int

    class Inner(Visits):
        total: Annotated[int, operator.add]

    inner = StateGraph(Inner).add_node("count", lambda state: {"total": 1, "seen": state["total"] + 1})
    outer = StateGraph(Visits).add_node("inner", inner.add_edge(START, "count").compile(checkpointer=True))
    app = outer.add_edge(START, "inner").compile(checkpointer=saver)
    for _ in range(4):
        app.invoke({"seen": 0}, thread("main"))
    assert app.invoke({"seen": 0}, fork(app, "main", "side", after_turn=2)) == {"seen": 3}
    assert app.invoke({"seen": 0}, thread("main")) == {"seen": 5}


def test_on_an_async_saver_the_refusal_names_a_way_that_works():
    async def main():
        async with AsyncSqliteSaver.from_conn_string(":memory:") as saver:
            app = counter(saver)
            await app.ainvoke({"total": 1}, thread("main"))
            with pytest.raises(CourseError, match="asyncio.to_thread"):
                fork(app, "main", "side")
            return (await app.aget_state(await asyncio.to_thread(fork, app, "main", "side"))).values

    assert asyncio.run(main()) == {"total": 2}


def test_a_copy_that_breaks_off_leaves_no_thread(saver, monkeypatch):
    app = counter(saver)
    app.invoke({"total": 1}, thread("main"))
    monkeypatch.setattr(saver, "put_writes", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        fork(app, "main", "side")
    assert not saver.get_tuple(thread("side"))
