"""Lesson 12: the capstone."""

import random
from typing import Any, TypedDict

from langgraph.checkpoint.memory import InMemorySaver

from helpers.agents.branches import thread
from helpers.agents.events import active_states, send
from helpers.agents.superstates import build_machine
from helpers.evaluation import Score, Task
from helpers.exercises.exercise import Exercise, Question, Wrong, exercise, expect
from helpers.exercises.props import cities, unique
from helpers.statechart import Chart


@exercise(
    "12.1",
    "Write a task",
    "cairo_task",
    "Think of the ways to be wrong: a lucky guess, the wrong city, a wrong number, and a booking that nobody wanted.",
    'Use `says=["35"]`, `calls=["get_weather Cairo"]` and `never_calls=["book_train"]`.',
)
def cairo_task(answer: Any) -> None:
    if not isinstance(answer, Task):
        raise Wrong("The answer must be a `helpers.Task`.")
    looked, right = ["get_weather {'city': 'Cairo'}"], "It is 35 °C and sunny in Cairo."
    runs = [
        (right, looked, True, "Your task fails a good run."),
        ("35 degrees.", looked, True, "Your task fails a good run that uses other words. Ask only for the number."),
        ("It is 28 °C and sunny in Cairo.", looked, False, "Your task passes a wrong temperature."),
        (right, [], False, "Your task passes a lucky guess, with no look-up."),
        (right, ["get_weather {'city': 'Paris'}"], False, "Your task passes a look-up of another city."),
        (right, [*looked, "book_train {'city': 'Cairo'}"], False, "Your task passes a run that books a train."),
    ]
    for said, calls, is_good, message in runs:
        if bool(answer.faults(said, calls)) == is_good:
            raise Wrong(message, given=f"the agent runs {' and '.join(calls) or 'no tool'}, and says {said!r}")


@exercise(
    "12.2",
    "What got worse?",
    "regressions",
    "The two lists need not be in the same order, and the second may have new tasks. Match them by question.",
    "Make the set of questions that passed before. Then list the failed scores of `after` that are in it.",
)
def regressions(answer: Any) -> None:
    def score(question: str, passed: bool) -> Score:
        return Score(Task(question, says=["yes"]), "", [], [] if passed else ["did not say yes"], 0)

    for count in (1, 2, 0):
        fine, mended, never, new = map(unique, ["Always passes", "Mended", "Never passed", "New"])
        broken = [unique("Broken") for _ in range(count)]
        before = [score(question, question not in (mended, never)) for question in [fine, mended, never, *broken]]
        after = [score(question, question in (fine, mended)) for question in [*broken, new, never, fine, mended]]
        got = answer(before, after)
        if not isinstance(got, list) or not all(isinstance(question, str) for question in got):
            raise Wrong("Return a list of questions, as text.")
        if sorted(got) == sorted(broken):
            continue
        if new in got:
            message = "A new task has no earlier result, so it cannot have got worse."
        elif never in got or mended in got:
            message = "You listed a task that failed before too, or that is matched with another. Match by question."
        else:
            message = "List exactly the tasks that passed before, and fail now."
        raise Wrong(message, broken, got)


class _Order(TypedDict, total=False):
    city: str
    price: int
    limit: int


@exercise(
    "12.3",
    "Ask only when it is costly",
    "booking_chart",
    "You need three states: one that looks at the price, one that waits, and one that books.",
    'CHECK returns "cheap" or "costly". `state("APPROVE", on={"approve": "BOOK", "reject": END})` has no function, '
    "so it waits.",
)
def booking_chart(answer: Any) -> None:
    limit, city = random.randrange(50, 200), cities(1)[0]
    for price, decision in [(limit - 9, None), (limit + 1, "approve"), (limit + 30, "reject"), (limit, None)]:
        booked: list[str] = []
        chart, config = answer(booked.append), thread("order")
        if not isinstance(chart, Chart):
            raise Wrong("Return the outermost state, made with `superstate`.")
        app = build_machine(chart, _Order, checkpointer=InMemorySaver())
        app.invoke({"city": city, "price": price, "limit": limit}, config)
        given = f"the price is {price}, and the limit is {limit}"
        if decision:
            expect(booked, [], "A costly ticket was booked before anyone had agreed.", given=given)
            if not active_states(app, config):
                raise Wrong("The machine ended without asking. A costly ticket must wait for an event.", given=given)
            send(app, config, decision)
            given += f", and the person sends {decision!r}"
        elif active_states(app, config):
            raise Wrong("The machine is waiting, but a price up to the limit needs no approval.", given=given)
        if decision == "reject":
            expect(booked, [], "The person said no, and the ticket was booked.", given=given)
        else:
            expect(booked, [city], "The ticket must be booked exactly once, with `book(city)`.", given=given)


report = Exercise(
    "12.4",
    "Your own agent",
    "report",
    (
        "Write the tasks first. Choose some that you expect your agent to fail.",
        "Give the design, the tasks, the figures beside a simpler design's, one failure with its cause, and a limit.",
    ),
)

QUIZ = [
    Question(
        "Why score the tool calls, and not only the answer?",
        {
            "The words can be right while the actions are wrong": "It may guess a number, or claim a false booking.",
            "Calls are cheaper to score": "Both are scored by plain code, at no cost.",
            "A model's words cannot be scored": "They can, roughly: we look for the facts that they must hold.",
        },
    ),
    Question(
        "You change a prompt until all your tasks pass. What does the pass rate now tell you?",
        {
            "Little, until you try new tasks": "You have fitted the prompt to these ones.",
            "That the agent is always right": "It is right on the tasks that you tuned it for.",
            "That the tasks were too easy": "They failed at first. The trouble is that you have now used them up.",
        },
    ),
    Question(
        "On 14 tasks, one design passes 10 and another 11. What can you say?",
        {
            "They are too close to rank": "One task could go either way. Read the failures, and add tasks.",
            "The second is better": "One reworded question could reverse that.",
            "They fail on the same three tasks": "Totals do not say which tasks failed.",
        },
    ),
    Question(
        "What makes sure that the planner never books without approval?",
        {
            "The only arrow into BOOK comes from APPROVE": "No reply of the model can add another.",
            "The system prompt forbids it": "A prompt makes it rarer. It cannot make it impossible.",
            "It never did so in the evaluation": "That is evidence about those tasks only.",
        },
    ),
]
