"""Lesson 12: the capstone."""

from typing import Any, TypedDict

from langgraph.checkpoint.memory import InMemorySaver

from helpers.agents.fork import thread
from helpers.evaluation.scoring import Score, Task
from helpers.exercises.assertions import expect, kind_of, returned
from helpers.exercises.exercise import Cases, Exercise, Wrong, chance, exercise
from helpers.exercises.fakes import cities, unique
from helpers.statecharts.chart import Chart
from helpers.statecharts.events import active_states, send
from helpers.statecharts.machine import build_machine


@exercise("12.1", "cairo_task")
def cairo_task(answer: Any) -> Cases:
    if not isinstance(answer, Task):
        raise Wrong("The answer must be a `helpers.Task`.")
    if "cairo" not in str(answer.question).lower():
        raise Wrong("Your task asks another question.", "How warm is it in Cairo?", answer.question)
    looked, right = ["get_weather {'city': 'Cairo'}"], "It is 35 °C and sunny in Cairo."
    good = [right, "35 degrees.", "About 35°C (95 °F).", "A hot 35 today. Shall I book a train?"]
    for said, calls in [*((said, looked) for said in good), (right, looked * 2)]:
        yield f"the agent runs {' and '.join(calls)}, and says {said!r}"
        if faults := answer.faults(said, calls):
            raise Wrong(f"Your task fails a good run. It says that the agent {faults[0]}.")
    bad = [(f"It is {number} °C and sunny in Cairo.", looked, "a wrong temperature") for number in (28, 34, 36, 53)]
    bad += [("It is warm in Cairo.", looked, "an answer with no temperature"), (right, [], "a guess with no look-up")]
    for city in ("Paris", "Khiva"):
        bad.append((right, [f"get_weather {{'city': '{city}'}}"], "a look-up of another city"))
    for city in ("Cairo", "Luxor"):
        bad.append((right, [*looked, f"book_train {{'city': '{city}'}}"], "a run that books a train"))
    for said, calls, what in bad:
        yield f"the agent runs {' and '.join(calls) or 'no tool'}, and says {said!r}"
        if not answer.faults(said, calls):
            raise Wrong(f"Your task passes {what}.")


@exercise("12.2", "regressions")
def regressions(answer: Any) -> Cases:
    # Whether a task passed before, and passes now. A new task has no earlier result.
    kinds = {
        "Broken": (True, False),
        "Always passes": (True, True),
        "Fixed": (False, True),
        "Never passed": (False, False),
        "New, and fails": (None, False),
        "New, and passes": (None, True),
    }

    def scores(tasks: dict[str, Any], run: int) -> list[Score]:
        results = [(question, tasks[question][run]) for question in chance.sample(list(tasks), len(tasks))]
        return [
            Score(Task(question, says=["yes"]), "", [], [] if passed else ["did not say yes"], 0)
            for question, passed in results
            if passed is not None
        ]

    for names in (list(kinds), [*kinds, *kinds, "Broken"], list(kinds)[1:], ["Broken"] * 3, ["New, and fails"], []):
        tasks = {unique(name): kinds[name] for name in names}
        yield f"the tasks are {list(tasks)}, and each run has its own order"
        got = returned(answer(scores(tasks, 0), scores(tasks, 1)), list, "a list of questions")
        if strange := [item for item in got if not isinstance(item, str)]:
            raise Wrong(f"Each item must be a question, as text. Your list holds {kind_of(strange[0])}.")
        message = "List exactly the tasks that passed before, and fail now."
        if any(question.startswith("New") for question in got):
            message = "You listed a new task. It has no earlier result, so it cannot have got worse."
        elif any(question.startswith("Never") for question in got):
            message = "You listed a task that failed before too."
        expect(sorted(got), sorted(question for question in tasks if question.startswith("Broken")), message)


class _Order(TypedDict, total=False):
    city: str
    price: int
    limit: int


@exercise("12.3", "booking_chart")
def booking_chart(answer: Any) -> Cases:
    orders = [
        (80, 100, ""),
        (101, 100, "approve"),
        (130, 100, "reject"),
        (100, 100, ""),
        (900, 950, ""),
        (21, 20, "reject"),
    ]
    yield from _try_orders(answer, orders, cities(len(orders)))
    yield from _try_orders(answer, orders[:3] * 2, cities(1) * 6)


def _try_orders(answer: Any, orders: list[tuple[int, int, str]], places: list[str]) -> Cases:
    booked: list[str] = []
    chart = returned(answer(booked.append), Chart, "the outermost state, made with `superstate`")
    app = build_machine(chart, _Order, checkpointer=InMemorySaver())
    for number, ((price, limit, decision), city) in enumerate(zip(orders, places, strict=True), 1):
        booked.clear()
        config = thread(f"order {number}")
        case = f"order {number} of the same machine is for {city}. The price is {price}, and the limit is {limit}"
        yield case
        app.invoke({"city": city, "price": price, "limit": limit}, config)
        if decision:
            expect(booked, [], "A costly ticket was booked before anyone had agreed.")
            if not active_states(app, config):
                raise Wrong("The machine ended without asking. A costly ticket must wait for an event.")
            yield f"{case}, and the person sends {decision!r}"
            send(app, config, decision)
        # A final state with no way out is as good an end as END.
        active = active_states(app, config)
        waiting = [state.name for state in chart.walk() if state.name in active and state.on]
        if decision == "reject":
            expect(booked, [], "The person said no, and the ticket was booked.")
        elif waiting and not booked and not decision:
            raise Wrong(f"The machine waits in `{waiting[-1]}`, but a price up to the limit needs no approval.")
        else:
            expect(booked, [city], "The ticket must be booked exactly once, with `book(city)`.")
        if waiting:
            raise Wrong(f"The machine must end here, but it still waits in `{waiting[-1]}`.")


report = Exercise("12.4", "report")
