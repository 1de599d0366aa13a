"""Lesson 08: hierarchical state machines as subgraphs."""

from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.types import Command

from helpers.exercises.assertions import expect, expect_entries, expect_result, returned
from helpers.exercises.exercise import Cases, Wrong, chance, exercise
from helpers.exercises.fakes import compiled, unique
from helpers.statecharts.chart import DONE, Chart, flat_chart
from helpers.statecharts.rehearsal import Rehearsal
from helpers.views.statecharts import draw_chart

_UPLOAD = {("idle", "start"): "zip", ("zip", "next"): "send", ("send", "next"): "verify", ("verify", "bad"): "send"}
_UPLOAD |= {("verify", "good"): "idle"} | {(name, "cancel"): "idle" for name in ("zip", "send", "verify")}


def _why_not(right: list[str], mine: list[Any]) -> str:
    known = [f"{action} {name}" for action in ("exit", "enter") for name in ("idle", "call", "talking", "waiting")]
    if strange := [action for action in mine if action not in known]:
        return f"{strange[0]!r} is not an action here. Write `exit` or `enter`, and then the name of a state."
    if sorted(mine) == sorted(right):
        return "The actions are right, but not their order. Exit from the inside out, then enter from the outside in."
    if extra := [action for action in mine if action not in right]:
        return f"`{extra[0]}` does not happen at this event."
    if missing := [action for action in right if action not in mine]:
        return f"An `{missing[0].split()[0]}` action is missing."
    return "An action is listed twice."


@exercise("08.1", "actions")
def actions(answer: Any) -> None:
    key = {
        "answer": ["exit idle", "enter call", "enter talking"],
        "hold": ["exit talking", "enter waiting"],
        "hang up": ["exit waiting", "exit call", "enter idle"],
    }
    expect_entries(answer, {event: (right, partial(_why_not, right)) for event, right in key.items()})


@exercise("08.2", "upload")
def upload(answer: Any) -> Cases:
    if not isinstance(answer, Chart):
        raise Wrong("The answer must be the outermost state, made with `superstate`.")
    machine, flat = Rehearsal(answer), flat_chart("upload", _UPLOAD)
    events = {event for chart in (*answer.walk(), *flat.walk()) for event in chart.on} - {DONE}
    now = "idle"

    def expect_state(active: list[str]) -> None:
        if active[-1:] != [now]:
            mine = f"is in `{active[-1]}`" if active else "has finished"
            sides = draw_chart(flat, now, direction="TB"), draw_chart(answer, active, direction="TB")
            raise Wrong(f"The machine must now be in `{now}`. Yours {mine}.", *sides)

    yield "the start"
    expect_state(machine.active)
    # Every transition, and a new start after each way out. Then, in each state, the events that must do nothing.
    walk = [
        "start",
        "cancel",
        "start",
        "next",
        "cancel",
        "start",
        "next",
        "next",
        "cancel",
        "start",
        "next",
        "next",
        "bad",
        "next",
        "good",
        "start",
        "cancel",
    ]
    for state, onward in [("idle", "start"), ("zip", "next"), ("send", "next"), ("verify", "good")]:
        walk += [*(event for event in sorted(events) if (state, event) not in _UPLOAD), onward]
    for event in walk:
        yield f"the event `{event}`, in the state `{now}`"
        now = _UPLOAD.get((now, event), now)
        expect_state(machine.send(event))
    yield ""
    if (count := sum("cancel" in chart.on for chart in answer.walk())) != 1:
        raise Wrong(f"It behaves rightly, but `cancel` is written {count} times. Write it once, on a superstate.")


@exercise("08.3", "too_fast")
def too_fast(answer: Any) -> Cases:
    # No call is exactly 60 seconds old, because the task allows both readings of that.
    for limit, old, spare in product((3, 1, 2, 7), (0, 1, 4, 9), (1, 0, -1, 2)):
        now = chance.randrange(500, 9000) + 0.25
        ages = [59.5, *(chance.randrange(0, 59, 2) / 2 for _ in range(limit))][: max(0, limit - spare)]
        ages += [60.5, *(chance.randrange(61, 400) for _ in range(old))][:old]
        times, recent = sorted(now - age for age in ages), len(ages) - old
        yield f"`too_fast({times}, {now}, {limit})`. Of these calls, {recent} are in the last 60 seconds."
        trips = recent >= limit
        slip = "The limit is used up, so the guard must trip." if trips else "There is room for one more call."
        expect_result(answer(times, now, limit), trips, (not trips, slip))


class _Job(TypedDict, total=False):
    spent: int
    steps: int
    halted_by: str


@exercise("08.4", "with_guard")
def with_guard(answer: Any) -> Cases:
    for allowed, start in [(3, 0), (2, 0), (1, 0), (0, 40), (2, 25)]:
        cost = chance.randrange(10, 99)
        budget = start + allowed * cost
        case = f"`spent` starts at {start}, three substates each spend {cost}, and the guard trips at {budget}"
        yield from _try_guard(answer, case, start, cost, allowed, lambda data, budget=budget: data["spent"] >= budget)
    case = "three substates each spend 5, and the guard trips on another key, after the first"
    yield from _try_guard(answer, case, 0, 5, 1, lambda data: data["steps"] > 0)


def _try_guard(answer: Any, case: str, start: int, cost: int, allowed: int, trips: Callable[..., bool]) -> Cases:
    yield case
    name, ran, results, reached_end = unique("guard"), [], [], []

    def spend(data: _Job) -> _Job:
        ran.append(trips(data))
        return {"spent": data["spent"] + cost, "steps": data["steps"] + 1}

    guarded = returned(answer(spend, name, trips), Callable, "a function")

    def substate(data: _Job) -> Any:
        results.append(returned(guarded(data), dict | Command, "an update or a `Command`", "The inner function"))
        return results[-1]

    steps: list[Any] = [*((name, substate) for name in "abc"), ("last", lambda data: reached_end.append(True))]
    inner = StateGraph(_Job).add_sequence(steps).add_edge(START, "a").compile()
    app = compiled(StateGraph(_Job).add_node("WORKING", inner).add_edge(START, "WORKING").compile())
    for again in ("", ", in a second run of the same graph"):
        yield case + again
        ran.clear()
        reached_end.clear()
        result, halts = app.invoke({"spent": start, "steps": 0}), allowed < 3
        if any(ran):
            raise Wrong("A substate ran although `trips(data)` was already true.")
        if len(ran) != allowed and (halts or not reached_end):
            raise Wrong(f"Substates ran {len(ran)} time(s). This case needs {allowed}.")
        if halts and reached_end:
            raise Wrong("The guard tripped, but the subgraph went on. It must be left at once, with `Command.PARENT`.")
        if not halts and not reached_end:
            raise Wrong("The subgraph was left, although the guard did not trip before any substate.")
        message = "The parent has the wrong amount in `spent`."
        if halts and isinstance(update := getattr(results[-1], "update", None), dict) and "spent" not in update:
            message += " `Command.PARENT` carries only its own update, and `spent` is not in yours."
        expect(result.get("spent"), start + allowed * cost, message)
        message = "`halted_by` must hold the guard's name if it tripped, and nothing if it did not."
        expect(result.get("halted_by") or None, name if halts else None, message)
        if not halts:
            expect(
                result.get("steps"), allowed, "The substates also count in `steps`. That part of their update was lost."
            )
