"""Lesson 11: the autonomy spectrum."""

from functools import partial
from typing import Any

from helpers.exercises.assertions import expect, expect_entries, expect_result
from helpers.exercises.exercise import Cases, Exercise, Wrong, chance, exercise
from helpers.exercises.fakes import unique


@exercise("11.1", "designs")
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


@exercise("11.2", "guarded_choice")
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
            *(f"{desk[:2]}{sign}{desk[2:]}" for sign in ". "),
            f"{desk}?",
            f"{desk}. No, wait.",
            "",
            ".",
        ):
            yield f"`guarded_choice({reply!r}, {desks})`"
            inside = desk, "This reply is not just the name of a desk. The whole reply must match."
            expect_result(answer(reply, list(desks)), "human", (absent, "There is no such desk."), inside)


@exercise("11.3", "supervise")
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


own_tools = Exercise("11.4", "own_tools")
