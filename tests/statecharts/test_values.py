"""A machine's values are right whenever and wherever they are read, and its threads grow with its work."""

import asyncio
import operator
import random
from typing import Annotated, TypedDict

import pytest
from langchain_core.messages import RemoveMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import END, START, StateGraph, add_messages
from langgraph.types import Command, Overwrite, interrupt

from helpers import CourseError, active_states, build_machine, fork, parallel, send, state, superstate
from tests.statecharts.test_machine import MAIN, Work, nest, note, only, spend


def counter(name="", work=spend):
    """Adds 1, and waits to be told "again" or "stop"."""
    add, wait = f"Add{name}", f"Wait{name}"
    states = [state(add, work, on={"done": wait}), state(wait, on={"again": add, "stop": END})]
    return superstate(f"counter{name}", states, initial=add)


def around(node, keys=Work, checkpointer=None, **options):
    graph = StateGraph(keys).add_node("machine", node, **options).add_edge(START, "machine")
    return graph.compile(checkpointer)


@pytest.mark.parametrize("regions", [1, 2])
def test_a_waiting_machine_shows_its_work(saver, regions):
    app = build_machine(parallel("ALL", [counter(str(n)) for n in range(regions)]), Work, checkpointer=saver)
    assert app.invoke({"spent": 10}, MAIN)["spent"] == 10 + regions
    for _ in range(3):
        send(app, MAIN, "again")
    assert app.get_state(MAIN).values["spent"] == app.invoke(None, MAIN)["spent"] == 10 + 4 * regions


@pytest.mark.parametrize("stop", [lambda: interrupt("Sure?"), lambda: 1 / 0], ids=["pause", "error"])
def test_an_unfinished_run_shows_its_work_and_new_input_keeps_it(saver, stop):
    steps = [state("PAY", spend, on={"done": "ASK"}), state("ASK", lambda values: stop(), on={"done": END})]
    app = build_machine(only("TOP", superstate("IN", steps, initial="PAY", on={"done": END})), Work, checkpointer=saver)
    for given, total in [({"spent": 10}, 11), ({"spent": 100}, 112), (None, 112)]:
        try:
            assert app.invoke(given, MAIN)["spent"] == total
        except ZeroDivisionError:
            assert not app.get_state(MAIN).interrupts
        assert (app.get_state(MAIN).values["spent"], active_states(app, MAIN)) == (total, ["TOP", "IN", "ASK"])
    with pytest.raises(CourseError, match="the last run has not ended"):
        send(app, MAIN, "done")
    with pytest.raises(CourseError, match="middle of a run"):
        app.update_state(MAIN, {"spent": 1})


def test_an_async_checkpointer_shows_the_work_of_a_paused_run():
    async def main():
        steps = [state("PAY", spend, on={"done": "ASK"}), state("ASK", lambda _: interrupt("?"), on={"done": END})]
        async with AsyncSqliteSaver.from_conn_string(":memory:") as saver:
            app = build_machine(superstate("TOP", steps, initial="PAY"), Work, checkpointer=saver)
            runs = [await app.ainvoke(given, MAIN) for given in ({"spent": 10}, {}, Command(resume="done"))]
            return [each["spent"] for each in (*runs, (await app.aget_state(MAIN)).values)]

    assert asyncio.run(main()) == [11, 12, 12, 12]


def test_a_waiting_machine_takes_an_update_and_forks_with_the_events_of_its_turn(saver):
    app = build_machine(counter(), Work, checkpointer=saver)
    app.invoke({}, MAIN)
    app.update_state(MAIN, {"spent": 10})
    send(app, MAIN, "again")
    app.invoke({"spent": 100}, MAIN)
    side = fork(app, "main", "side", after_turn=1)
    assert send(app, side, "again") == ["counter", "Wait"]
    assert [app.get_state(each).values["spent"] for each in (side, MAIN)] == [13, 113]


async def last_event(app, given):
    return [event async for event in app.astream_events(given)][-1]["data"]["output"]


@pytest.mark.parametrize(
    "run",
    [
        lambda app, given: app.invoke(given),
        lambda app, given: asyncio.run(app.ainvoke(given)),
        lambda app, given: asyncio.run(last_event(app, given)),
    ],
    ids=["invoke", "ainvoke", "astream_events"],
)
def test_as_a_node_a_machine_adds_only_its_own_work(run):
    class NoTotals(TypedDict):
        stop: bool

    class Plain(TypedDict):
        spent: int

    machine = build_machine(nest(spend), Work)
    by_hand = around(lambda values: {"notes": [machine.invoke(values)["spent"]]})
    parents = [around(machine), around(machine, input_schema=NoTotals), around(machine, Plain)]
    assert [run(parent, {"spent": 10, "stop": False})["spent"] for parent in parents] == [11, 11, 11]
    assert run(by_hand, {"spent": 10})["notes"] == [11]


def test_two_machines_side_by_side_both_count():
    graph = StateGraph(Work)
    for name in "ab":
        graph.add_node(name, build_machine(nest(note(name)), Work)).add_edge(START, name)
    assert graph.compile().invoke({"notes": ["start"], "stop": False})["notes"] == ["start", "a", "b"]


def test_a_machine_that_waits_as_a_node_holds_its_graph_back(saver):
    app = around(build_machine(counter(), Work), checkpointer=saver)
    app.invoke({"spent": 10}, MAIN)
    with pytest.raises(CourseError, match="'spnet'"):
        send(app, MAIN, "again", spnet=1)
    assert send(app, MAIN, "again", spent=100) == ["machine", "counter", "Wait"]
    assert (send(app, MAIN, "stop"), app.get_state(MAIN).values["spent"]) == ([], 112)


def test_a_guard_that_another_region_trips_as_it_finishes_takes_the_waiting_one_out():
    regions = [state("SET", lambda values: {"stop": True}), state("WAIT")]
    app = build_machine(parallel("P", regions, guards={"stop": lambda values: values.get("stop")}), Work)
    assert app.invoke({})["outcomes"] == {"P": "stop"}


@pytest.mark.parametrize("seed", range(6))
def test_random_updates_give_what_the_reducers_give(saver, seed):
    rng, expected = random.Random(seed), {"spent": 0, "notes": [], "messages": []}

    def any_update(values=None):
        old = [message.id for message in expected["messages"]]
        message = {"role": "user", "content": str(rng.random()), "id": rng.choice([str(rng.random()), *old[-1:]])}
        update = {"spent": rng.randint(1, 9), "notes": [rng.random()], "messages": [message]}
        if old and rng.random() < 0.3:
            update["messages"] = [RemoveMessage(rng.choice(old))]
        for key, reducer in [("spent", operator.add), ("notes", operator.add), ("messages", add_messages)]:
            expected[key] = reducer(expected[key], update[key])
        if rng.random() < 0.2:
            update["notes"], expected["notes"] = Overwrite(["afresh"]), ["afresh"]
        return update

    steps = [state("A", any_update, on={"done": "B"}, exit=any_update), state("B", on={"go": "A"}, entry=any_update)]
    app = build_machine(only("TOP", superstate("IN", steps, initial="A")), Work, checkpointer=saver)
    app.invoke({}, MAIN)
    for _ in range(20):
        send(app, MAIN, rng.choice(["go", "nothing"]), **any_update())
        assert {key: app.get_state(MAIN).values[key] for key in expected} == expected


class Talk(TypedDict, total=False):
    messages: Annotated[list, add_messages]
    spent: Annotated[int, operator.add]


@pytest.mark.parametrize("chart", [counter(), parallel("ALL", [counter("1"), counter("2")])], ids=["one", "regions"])
def test_five_times_the_events_and_messages_store_about_five_times_as_much(chart):
    stored = "SELECT (SELECT sum(length(checkpoint)) FROM checkpoints) + (SELECT sum(length(value)) FROM writes)"
    with SqliteSaver.from_conn_string(":memory:") as saver:
        app, sizes = build_machine(chart, Talk, checkpointer=saver), []
        app.invoke({}, MAIN)
        for _ in range(50):
            send(app, MAIN, "again", messages=["word " * 400])
            sizes.append(saver.conn.execute(stored).fetchone()[0])
    assert sizes[49] < 6.5 * sizes[9]


def test_an_update_to_a_past_checkpoint_is_not_mixed_with_the_present():
    app = build_machine(counter(), Work, checkpointer=InMemorySaver())
    app.invoke({}, MAIN)
    past = app.get_state(MAIN).config
    send(app, MAIN, "again", notes=["present"])
    send(app, past, "again", notes=["past"])
    assert (app.get_state(MAIN).values["notes"], app.get_state(MAIN).values["spent"]) == (["past"], 2)
