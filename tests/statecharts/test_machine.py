"""Machines that do work: guards, actions, regions, pauses, forks, and definitions that are refused."""

import asyncio
import operator
import random
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, TypedDict

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.errors import GraphRecursionError, InvalidUpdateError
from langgraph.graph import END, add_messages
from langgraph.types import Command, interrupt

from helpers import (
    CourseError,
    Rehearsal,
    active_states,
    build_machine,
    flat_chart,
    fork,
    parallel,
    send,
    state,
    superstate,
    thread,
)
from helpers.statecharts.chart import MachineError

MAIN = thread("main")


class Work(TypedDict, total=False):
    spent: Annotated[int, operator.add]
    notes: Annotated[list[str], operator.add]
    messages: Annotated[list, add_messages]
    stop: bool


def spend(values):
    return {"spent": 1}


def note(text):
    return lambda values: {"notes": [text]}


def only(name, child, **options):
    return superstate(name, [child], initial=child.name, **options)


def nest(run):
    """One working state, two levels down."""
    return only("TOP", only("MIDDLE", state("WORK", run, on={"done": END}), on={"done": END}))


def test_a_total_is_counted_once_at_any_depth():
    app = build_machine(nest(spend), Work)
    assert app.invoke({"spent": 10})["spent"] == asyncio.run(app.ainvoke({"spent": 10}))["spent"] == 11


def test_a_new_message_keeps_one_id_at_every_level():
    say = state("SAY", lambda values: {"messages": [("ai", "Hello")]}, on={"done": "ECHO"})
    echo = state("ECHO", lambda values: {"messages": values["messages"]}, on={"done": END})
    app = build_machine(superstate("TALK", [say, echo], initial="SAY"), Work)
    assert [message.text for message in app.invoke({})["messages"]] == ["Hello"]


def test_a_guard_is_checked_before_every_state_at_any_depth_and_exits_run_inside_out():
    spin = state("SPIN", spend, on={"done": "SPIN"})
    working = only(
        "WORKING",
        only("INNER", spin, exit=note("left INNER")),
        exit=note("left WORKING"),
        guards={"broke": lambda values: values["spent"] >= 3},
        on={"broke": "SORRY"},
    )
    chart = superstate("TOP", [working, state("SORRY", note("sorry"), on={"done": END})], initial="WORKING")
    result = build_machine(chart, Work).invoke({})
    assert (result["spent"], result["notes"]) == (3, ["left INNER", "left WORKING", "sorry"])


def test_the_outermost_guard_wins_and_with_no_handler_ends_the_machine():
    inner = only("INNER", state("WORK", spend, on={"done": "WORK"}), guards={"tired": bool}, on={"tired": "INNER"})
    result = build_machine(only("TOP", inner, guards={"stop": bool}), Work).invoke({})
    assert (result["spent"], result["outcomes"]) == (0, {"TOP": "stop"})


def test_a_machine_with_no_way_out_hits_the_recursion_limit():
    with pytest.raises(GraphRecursionError):
        build_machine(only("TOP", state("SPIN", spend, on={"done": "SPIN"})), Work).invoke({}, {"recursion_limit": 9})


def test_actions_run_once_across_a_pause_and_a_restart(tmp_path):
    log = []
    actions = {"entry": lambda values: log.append("in"), "exit": lambda values: log.append("out")}
    ask = state("ASK", lambda values: {"notes": [interrupt("Sure?")]}, on={"done": END}, **actions)
    chart = superstate("TOP", [state("PAY", spend, on={"done": "ASK"}), ask], initial="PAY", **actions)
    for given, active in [({}, ["TOP", "ASK"]), (Command(resume="yes"), [])]:
        with SqliteSaver.from_conn_string(str(tmp_path / "machine.sqlite")) as saver:
            app = build_machine(chart, Work, checkpointer=saver)
            result = app.invoke(given, MAIN)
            assert active_states(app, MAIN) == active
    assert (log, result["spent"], result["notes"]) == (["in", "in", "out", "out"], 1, ["yes"])


def test_history_outlives_a_turn_goes_with_a_fork_and_is_forgotten_on_finishing():
    first = state("FIRST", lambda values: {"notes": ["first"], "stop": True}, on={"done": "SECOND"})
    states = [first, state("SECOND", note("second"), on={"done": END})]
    chart = superstate(
        "TOP", states, initial="FIRST", history="shallow", guards={"stop": lambda values: values["stop"]}
    )
    app = build_machine(chart, Work, checkpointer=InMemorySaver())
    app.invoke({"stop": False}, MAIN)
    side = fork(app, "main", "side")
    assert app.invoke({"stop": False}, side)["notes"] == ["first", "second"]
    assert app.invoke({"stop": False}, side)["notes"] == ["first", "second", "first"]
    assert app.get_state(MAIN).values["notes"] == ["first"]


def test_regions_join_and_their_updates_are_merged():
    both = parallel("BOTH", [nest(spend), state("QUICK", spend)], on={"done": "SUM"})
    after = state("SUM", lambda values: {"notes": [f"saw {values['spent']}"]}, on={"done": END})
    result = build_machine(superstate("ALL", [both, after], initial="BOTH"), Work).invoke({"spent": 10})
    assert result["notes"] == ["saw 12"]


def test_two_regions_may_not_write_one_key_that_has_no_reducer():
    regions = [state(name, lambda values: {"stop": True}) for name in "AB"]
    with pytest.raises(InvalidUpdateError, match="stop"):
        build_machine(parallel("BOTH", regions), Work).invoke({})


def test_a_region_that_leaves_waits_for_the_others():
    both = parallel("BOTH", [state("A", lambda values: "failed"), nest(spend)], on={"done": END, "failed": "SORRY"})
    chart = superstate("ALL", [both, state("SORRY", note("sorry"), on={"done": END})], initial="BOTH")
    result = build_machine(chart, Work).invoke({})
    assert (result["spent"], result["notes"]) == (1, ["sorry"])


def test_a_simple_region_keeps_listening_while_another_region_moves():
    light = flat_chart("LIGHT", {("DIM", "flip"): "BRIGHT", ("BRIGHT", "flip"): END})
    both = parallel("BOTH", [state("FETCH", spend), light], on={"done": "OFF", "cancel": "OFF"})
    machine = Rehearsal(superstate("ALL", [both, state("OFF", on={"start": "BOTH"})], initial="BOTH"))
    assert machine.send("flip") == ["ALL", "BOTH", "FETCH", "LIGHT", "BRIGHT"]
    assert machine.send("cancel") == ["ALL", "OFF"]
    for event in ["start", "done", "flip"]:
        machine.send(event)
    assert machine.events == ["flip", "cancel"]
    assert machine.send("flip") == ["ALL", "OFF"]


def test_an_event_can_carry_an_update_and_a_bad_one_loses_nothing():
    chart = only("TOP", state("IDLE"), guards={"stop": lambda values: values.get("stop")})
    app = build_machine(chart, Work, checkpointer=InMemorySaver())
    app.invoke({}, MAIN)
    with pytest.raises(MachineError, match="'stpo'"):
        send(app, MAIN, "note", stpo=True)
    with pytest.raises(CourseError, match="helpers.send"):
        app.invoke(Command(resume=42), MAIN)
    assert send(app, MAIN, "note", spent=2) == ["TOP", "IDLE"]
    assert send(app, MAIN, "note", stop=True) == []
    assert app.get_state(MAIN).values["spent"] == 2
    with pytest.raises(MachineError, match="No state is waiting"):
        send(app, MAIN, "note")


def test_a_rehearsal_runs_no_work_and_offers_guards_as_events():
    def forbidden(values):
        raise AssertionError

    plan = state("PLAN", forbidden, on={"done": "PLAN"}, entry=forbidden)
    working = only("WORKING", plan, guards={"stop": forbidden}, on={"stop": "IDLE"})
    machine = Rehearsal(superstate("TOP", [working, state("IDLE")], initial="WORKING"))
    assert machine.events == ["done", "stop"]
    assert (machine.send("stop"), machine.log) == (["TOP", "IDLE"], ["exit PLAN", "exit WORKING", "enter IDLE"])
    machine.restart()
    assert machine.active == ["TOP", "WORKING", "PLAN"]


@pytest.mark.parametrize(
    ("result", "message"),
    [("dnoe", "WORK returned the event 'dnoe'"), ({"spnet": 1}, "WORK sets 'spnet'"), (42, "WORK returned 42")],
)
def test_a_wrong_result_is_reported_by_name(result, message):
    with pytest.raises(MachineError, match=message):
        build_machine(nest(lambda values: result), Work).invoke({})


A, B = state("A"), state("B")
WRONG = {
    "TOP has no initial state": superstate("TOP", [A]),
    "unknown initial state Z": superstate("TOP", [A], initial="Z"),
    "A goes to the unknown target Z": only("TOP", state("A", on={"go": "Z"})),
    "A goes to the unknown target TOP": only("TOP", only("MIDDLE", state("A", on={"go": "TOP"}))),
    "B in TOP cannot be reached": superstate("TOP", [A, state("B", on={"go": "A"})], initial="A"),
    "Two states are called A": only("A", A),
    "TOP needs substates": superstate("TOP", []),
    "TOP is the outermost": only("TOP", A, on={"go": "A"}),
    "'a:b' cannot name": state("a:b"),
    "TOP has history='depp'": only("TOP", A, history="depp"),
    "TOP has history='deep'": parallel("TOP", [A, B], history="deep"),
    "MIDDLE can finish": only("TOP", only("MIDDLE", state("A", on={"go": END}))),
    "A handles 'stop'": only("TOP", state("A", on={"stop": "A"}), guards={"stop": bool}),
    "region A cannot have `on`": parallel("TOP", [state("A", on={"go": "B"}), B]),
    "'go' is handled both by A": only("TOP", parallel("P", [flat_chart("R", {("A", "go"): "A"})], on={"go": "P"})),
    "substates of TOP must be made with": superstate("TOP", ["A"], initial="A"),
    "`run` of A must be a function": state("A", {"go": "B"}),
    "guards of TOP must be": only("TOP", A, guards=[bool]),
    "substates of TOP, `on` must be": only("TOP", state("A", on="B")),
    "events of A must be names": only("TOP", state("A", on={True: "A"})),
    "A is not one": replace(A, initial="B"),
}


@pytest.mark.parametrize("message", WRONG)
def test_a_wrong_definition_is_refused_by_name(message):
    with pytest.raises(MachineError, match=message):
        build_machine(WRONG[message])


@pytest.mark.parametrize("key", ["history", "outcomes"])
def test_a_key_that_the_machine_needs_is_refused(key):
    with pytest.raises(MachineError, match=key):
        build_machine(A, TypedDict("Clash", {key: list}))


def started(chart):
    app = build_machine(chart, Work, checkpointer=InMemorySaver())
    app.invoke({}, MAIN)
    return app


def region(name, event, **options):
    """A region that finishes on one event."""
    return only(name, state(f"in_{name}", on={event: END}, **options))


@pytest.mark.parametrize("bad", [{"spent": "two"}, {"notes": "text"}, {"messages": [42]}, {"stop": object()}])
def test_a_value_that_cannot_be_kept_is_refused_and_the_machine_goes_on(bad):
    app = started(region("TOP", "go"))
    with pytest.raises(CourseError):
        send(app, MAIN, "go", **bad)
    with suppress(CourseError):
        app.invoke(Command(resume={"event": "go", **bad}), MAIN)
    assert active_states(app, MAIN) == ["TOP", "in_TOP"]
    assert (send(app, MAIN, "go", spent=2), app.get_state(MAIN).values["spent"]) == ([], 2)


def test_a_state_whose_update_the_reducer_rejects_is_named():
    with pytest.raises(MachineError, match="WORK has a wrong update.*'spent'"):
        build_machine(nest(lambda values: {"spent": "one"}), Work).invoke({})


@pytest.mark.parametrize("seed", range(8))
def test_each_update_reaches_every_region_and_counts_once_in_the_order_it_was_sent(seed):
    rng, seen = random.Random(seed), {}

    def watching(name):
        def leave(values):
            seen[name] = values["stop"]
            return {"notes": [f"left {name}"]}

        return region(name, name, exit=leave)

    simple = state("S", exit=lambda values: seen.update(S=values["stop"]))
    inner = only("C", parallel("INNER", [watching("a"), watching("b")], on={"done": END}))
    app = started(parallel("ALL", rng.sample([watching("c"), inner, watching("d"), simple], 4)))
    events, notes = [*rng.sample([*"abcd", "nothing", "nothing"], 6), "done"], []
    for number, event in enumerate(events):
        active = send(app, MAIN, event, stop=number, spent=1, notes=[event], messages=["Hi"])
        notes += [event, f"left {event}"] if len(event) == 1 else [event]
    values = app.get_state(MAIN).values
    assert (active, values["stop"], values["spent"], len(values["messages"]), values["notes"]) == ([], 6, 7, 7, notes)
    assert seen == {name: events.index(name) for name in "abcd"} | {"S": 6}


def test_regions_may_set_one_key_on_different_events_but_not_on_the_same():
    def machine(second_event):
        regions = [
            region("A", "x", exit=lambda _: {"stop": "A"}),
            region("B", second_event, exit=lambda _: {"stop": "B"}),
        ]
        return started(parallel("BOTH", regions))

    app = machine("y")
    assert (send(app, MAIN, "y") and send(app, MAIN, "x"), app.get_state(MAIN).values["stop"]) == ([], "A")
    with pytest.raises(InvalidUpdateError, match="Two regions set 'stop'"):
        send(machine("x"), MAIN, "x")


def test_a_thread_whose_regions_clashed_takes_new_input():
    regions = [state(name, lambda values: {"stop": True} if values["spent"] == 1 else None) for name in "AB"]
    app = build_machine(parallel("BOTH", regions), Work, checkpointer=InMemorySaver())
    with pytest.raises(InvalidUpdateError):
        app.invoke({"spent": 1}, MAIN)
    assert app.invoke({"spent": 1}, MAIN)["outcomes"] == {"BOTH": "done"}


@pytest.mark.parametrize("cause", ["a send", "an action"])
@pytest.mark.parametrize("is_handled", [True, False])
def test_a_guard_on_a_parallel_state_takes_every_region_out(cause, is_handled):
    entry = (lambda values: {"stop": True}) if cause == "an action" else None
    first = superstate("ONE", [state("A", on={"x": "B"}), state("B", entry=entry)], initial="A")
    regions = [first, region("TWO", "y", exit=note("left TWO")), state("THREE", exit=note("left THREE"))]
    options = {"guards": {"stop": lambda values: values.get("stop")}}
    both = parallel("BOTH", regions, on={"stop": "OFF"}, **options)
    app = started(
        superstate("TOP", [both, state("OFF")], initial="BOTH") if is_handled else parallel("P", regions, **options)
    )
    assert send(app, MAIN, "x", **({} if entry else {"stop": True})) == (["TOP", "OFF"] if is_handled else [])
    assert app.get_state(MAIN).values["notes"] == ["left TWO", "left THREE"]


def test_async_work_actions_and_guards_run():
    async def later(values):
        return await asyncio.sleep(0, {"spent": 1})

    async def broke(values):
        return values["spent"] >= 5

    app = build_machine(only("TOP", state("A", later, on={"done": "A"}, entry=later), guards={"broke": broke}), Work)
    assert app.invoke({})["spent"] == asyncio.run(app.ainvoke({}))["spent"] == 5


SLIPS = {
    "not the state A itself": lambda: superstate("TOP", [A], initial=A),
    "not the state B itself": lambda: superstate("TOP", [state("A", on={"go": B}), B], initial="A"),
    "substates of TOP in a list": lambda: superstate("TOP", A, initial="A"),
    "table of TOP must be.*idle": lambda: flat_chart("TOP", {"idle": {"go": "busy"}}),
    "table of TOP must be.*off": lambda: flat_chart("TOP", {"on": "off"}),
    "table of TOP must be": lambda: flat_chart("TOP", [("a", "go", "b")]),
    "one state, not a list": lambda: [A],
    "cannot name a state": lambda: superstate("TOP", [state(["A"])], initial="A"),
    "`entry` of A must be a function of the state alone": lambda: state("A", entry=lambda: None),
    "`exit` of A uses `yield`": lambda: state("A", exit=lambda values: (yield)),
}


@pytest.mark.parametrize("message", SLIPS)
def test_a_slip_is_named(message):
    with pytest.raises(MachineError, match=message):
        build_machine(SLIPS[message]())
