"""Lesson 08: hierarchical state machines as subgraphs."""

import random
from typing import Any, TypedDict

from langgraph.graph import START, StateGraph

from helpers.agents.events import Rehearsal
from helpers.exercises.exercise import Question, Wrong, exercise, expect, expect_entries
from helpers.exercises.props import compiled, machine_picture, unique
from helpers.statechart import Chart

_UPLOAD = {("idle", "start"): "zip", ("zip", "next"): "send", ("send", "next"): "verify", ("verify", "bad"): "send"}
_UPLOAD |= {("verify", "good"): "idle"} | {(name, "cancel"): "idle" for name in ("zip", "send", "verify")}


@exercise(
    "08.1",
    "In and out",
    "actions",
    "Find the state that handles the event. Everything inside that state is left, and so is the state itself.",
    "Exit from the inside out. Enter from the outside in, down through each initial state.",
)
def actions(answer: Any) -> None:
    expect_entries(
        answer,
        {
            "answer": (["exit idle", "enter call", "enter talking"], "Enter the superstate, then its initial state."),
            "hold": (["exit talking", "enter waiting"], "A move between two substates does not leave their parent."),
            "hang up": (
                ["exit waiting", "exit call", "enter idle"],
                "The rule is inherited. Exit from the inside out.",
            ),
        },
    )


@exercise(
    "08.2",
    "One arrow for three",
    "upload",
    "Put the three working states in a superstate. A target must be a sibling, so how does `verify` get out?",
    'Give `verify` `on={"bad": "send", "good": END}`, and the superstate `on={"cancel": "idle", "done": "idle"}`.',
)
def upload(answer: Any) -> None:
    if not isinstance(answer, Chart):
        raise Wrong("The answer must be the outermost state, made with `superstate`.")
    machine = Rehearsal(answer)
    walk = "start cancel start next cancel start next next cancel start next next bad next good cancel next start"
    now, taken = "idle", {}
    for event in walk.split():
        before, now = now, _UPLOAD.get((now, event), now)
        got = (machine.send(event) or ["(finished)"])[-1]
        taken[before, event] = got
        if got != now:
            cause = "Is there a state that `cancel` does not reach?" if event == "cancel" else "Keep the old behaviour."
            message = f"In `{before}`, `{event}` must lead to `{now}`, and yours leads to `{got}`. {cause}"
            moves = {pair: target for pair, target in taken.items() if pair in _UPLOAD or pair[0] != target}
            raise Wrong(message, machine_picture(_UPLOAD), machine_picture(moves), given="your moves, up to the fault")
    if (count := sum("cancel" in chart.on for chart in answer.walk())) != 1:
        raise Wrong(f"It behaves rightly, but `cancel` is written {count} times. Write it once, on a superstate.")


@exercise(
    "08.3",
    "A rate limit",
    "too_fast",
    "Only the calls of the last minute count. The guard runs before a call, so ask whether one more would be too many.",
    "Count the times for which `now - then < 60`. Trip if that count is `limit` or more.",
)
def too_fast(answer: Any) -> None:
    limit, now = random.randint(3, 6), float(random.randrange(500, 900))
    recent = sorted(now - random.randrange(1, 59) for _ in range(limit + 1))
    cases = [
        ([], False, "With no calls yet, the guard must not trip."),
        (recent[2:], False, "There is room for one more call, so the guard must not trip."),
        (recent, True, "There are more calls in the last minute than the limit, so the guard must trip."),
        (recent[1:], True, "The limit is used up. The guard runs before a call, and one more would be too many."),
        ([now - 300, now - 61, *recent[2:]], False, "Calls that are over a minute old must not count."),
    ]
    for times, trips, message in cases:
        expect(answer(list(times), now, limit), trips, message, given=f"`too_fast({times}, {now}, {limit})`")


class _Job(TypedDict, total=False):
    spent: int
    halted_by: str


@exercise(
    "08.4",
    "Mend the inherited guard",
    "with_guard",
    "There are two faults. When does the test run? And what does the parent learn when the subgraph is left?",
    "Test before you call `node`. `Command.PARENT` carries only its own update, so put `spent` in it too.",
)
def with_guard(answer: Any) -> None:
    for allowed in (3, 2, 1):
        cost, reason = random.randrange(10, 99), unique("budget")
        ran: list[int] = []

        def spend(data: _Job, cost: int = cost, ran: list[int] = ran) -> _Job:
            ran.append(cost)
            return {"spent": data["spent"] + cost}

        node = answer(spend, reason, lambda data, most=allowed * cost: data["spent"] >= most)
        inner = StateGraph(_Job).add_sequence([(name, node) for name in "abc"]).add_edge(START, "a").compile()
        app = compiled(StateGraph(_Job).add_node("WORKING", inner).add_edge(START, "WORKING").compile())
        result = app.invoke({"spent": 0})
        given = f"three substates that each spend {cost}, and a budget of {allowed * cost}"
        expect(len(ran), allowed, "The wrong number of substates ran. Test first, and then run the node.", given=given)
        message = "The parent does not know what was spent. `Command.PARENT` carries only its own update."
        expect(result["spent"], allowed * cost, message, given=given)
        message = "`halted_by` must hold the guard's name if it tripped, and nothing if it did not."
        expect(result.get("halted_by", ""), reason if allowed < 3 else "", message, given=given)


QUIZ = [
    Question(
        "A substate has no rule for an event, and its superstate has one. What happens?",
        {
            "The superstate's rule is used": "That is inheritance: a state with no rule asks its parent.",
            "The event is ignored": "Only if no state around it has a rule either.",
            "The machine raises an error": "A missing rule is how a substate says that its parent should decide.",
        },
    ),
    Question(
        "A stop flag is set in the middle of a plain subgraph. When does the parent's router see it?",
        {
            "When the whole subgraph has finished": "To the parent, the subgraph is one node.",
            "Before the next substate": "Only if each substate checks the flag itself.",
            "At once": "Nothing watches the state. A router runs after its node.",
        },
    ),
    Question(
        "A parent and its subgraph share `total`, with an adding reducer. It is 5, and the subgraph adds 2. "
        "What does the parent end with?",
        {
            "12": "The subgraph hands back 7, and the parent adds that to its own 5.",
            "7": "That is the value inside the subgraph. The parent's reducer then runs on it.",
            "5": "A shared key does come back to the parent. Only private keys stay inside.",
        },
    ),
    Question(
        "Which guard gives up on a tool that keeps failing?",
        {
            "The circuit breaker": "It counts failures in a row.",
            "The rate limit": "It counts calls in a span of time, whether they work or not.",
            "The safety filter": "It looks at what the text holds.",
        },
    ),
]
