"""Lesson 11: the autonomy spectrum."""

from functools import partial
from typing import Any

from helpers.exercises.assertions import expect, expect_entries, expect_result
from helpers.exercises.exercise import Cases, Exercise, Question, Wrong, chance, exercise
from helpers.exercises.fakes import unique


@exercise(
    "11.1",
    "The least autonomy that will do",
    "designs",
    "For each job, count the decisions that only a model can make. None? One? One after each result?",
    "No choice is a workflow, and one choice is a router. A supervisor pays off only when one agent would have "
    "too many tools, or too much to read.",
)
def designs(answer: Any) -> None:
    def other_than(right: str, why: str) -> tuple[str, dict[str, str]]:
        return right, {name: why for name in ("workflow", "router", "tool agent", "supervisor") if name != right}

    expect_entries(
        answer,
        {
            "inbox": other_than("router", "The model makes exactly one choice, and fixed steps follow it."),
            "digest": other_than("workflow", "The steps are the same every day. The model chooses none of them."),
            "lost_parcel": other_than("tool agent", "Each step depends on the last, and three tools fit one prompt."),
            "conference": other_than("supervisor", "The parts are independent, and 40 tools would swamp one prompt."),
        },
    )


@exercise(
    "11.2",
    "Check the choice",
    "guarded_choice",
    "The model's reply is only text. Tidy it, and then compare it with the names that exist.",
    'Use `reply.strip(" .\\n").lower()`. Return that if it is in `desks`, and "human" if it is not.',
)
def guarded_choice(answer: Any) -> Cases:
    names = ["weather", "trains", "sights", "hotels", "visas", "food"]
    for size in (2, 3, 1):
        *desks, absent = chance.sample(names, size + 1)
        desks += ["lost luggage"] * (size == 3)
        for desk in desks:
            for reply in (desk, desk.title(), desk.upper(), f"  {desk} ", f"{desk}.", f"\n {desk.title()}.\n"):
                yield f"`guarded_choice({reply!r}, {desks})`"
                expect_result(answer(reply, list(desks)), desk)
        desk = desks[0]
        for reply in (
            absent,
            f"not {desk}",
            f"{desk} or {absent}",
            desk[:-1],
            f"{desk}?",
            f"{desk}. No, wait.",
            "",
            ".",
        ):
            yield f"`guarded_choice({reply!r}, {desks})`"
            inside = desk, "This reply is not just the name of a desk. The whole reply must match."
            expect_result(answer(reply, list(desks)), "human", (absent, "There is no such desk."), inside)


@exercise(
    "11.3",
    "A supervisor that goes round",
    "supervise",
    "It is the tool loop again. `choose` is the model, and the specialists are the tools.",
    'In `for _ in range(max_rounds)`: call `choose(reports)`, stop on "finish", '
    "and otherwise append `specialists[name]()`.",
)
def supervise(answer: Any) -> Cases:
    plans = [("trains weather finish", 4), ("finish", 3), ("fin fin trains finish", 5), ("trains finish", 1)]
    for plan, cap in [*plans, ("weather trains visas weather", 2), ("visas trains " * 4, 6), ("visas food finish", 2)]:
        yield f"`max_rounds={cap}`, and the supervisor would choose: {', '.join(plan.split())}"
        _try_plan(answer, plan.split(), cap)


def _try_plan(answer: Any, plan: list[str], cap: int) -> None:
    due = [name for name in plan[:cap] if name != "finish"]
    ran: list[str] = []
    written: list[str] = []
    choices = iter(plan)

    def choose(reports: list[str]) -> str:
        expect(reports, written, "`choose` must get the list of the reports so far.")
        if choice := next(choices, ""):
            return choice
        raise Wrong("Your code went on asking `choose`, after the last choice of this case.")

    def specialist(name: str) -> str:
        ran.append(name)
        expect(ran, due[: len(ran)], "A specialist ran that must not run here.")
        written.append(unique(f"Report on {name}"))
        return written[-1]

    got = answer(choose, {name: partial(specialist, name) for name in sorted({"food", *plan} - {"finish"})}, cap)
    expect(ran, due, "Too few specialists ran.")
    expect_result(got, written)


own_tools = Exercise(
    "11.4",
    "An agent that writes its own tools",
    "own_tools",
    (
        "Which row of the table of orchestrated autonomy would change? What did our safeguards rely on?",
        "Name one thing to test, one thing to forbid, and one moment at which a person must look.",
    ),
)

QUIZ = [
    Question(
        "What does the model decide in a router?",
        {
            "Which one of the fixed paths to take": "It makes one choice. Code does the rest.",
            "When to stop": "A router has no loop, so it stops after its path.",
            "Which paths exist": "You fixed those when you built the graph.",
        },
    ),
    Question(
        "What is the main gain from splitting an agent into specialists?",
        {
            "Each prompt holds fewer tools and less text": "A small job is easier to get right, and to test.",
            "There are fewer model calls": "There are usually more: the supervisor's, and each specialist's.",
            "The specialists share all that they learn": "They share only the reports that you pass along.",
        },
    ),
    Question(
        "Which of these can an agent with orchestrated autonomy do?",
        {
            "Decide that it has done enough": "It chooses among your arrows, and one of them leads to the end.",
            "Give itself a new tool": "Your code runs the tools, and runs only those that you listed.",
            "Add an arrow to its graph": "The graph is compiled before the model is asked anything.",
        },
    ),
    Question(
        "A model criticises its own answer, and finds no fault. What does that prove?",
        {
            "Little": "The critic has the same blind spots. A check against data or a tool proves more.",
            "That the answer is right": "The same model wrote both. It can be wrong twice.",
            "That the answer used the tools": "Only the trace shows which tools ran.",
        },
    ),
]
