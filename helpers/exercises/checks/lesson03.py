"""Lesson 03: the tool loop."""

from typing import Any

from helpers.exercises.assertions import expect_entries, expect_result, tidy
from helpers.exercises.exercise import Cases, Exercise, Wrong, exercise
from helpers.exercises.fakes import cities, says, unique
from helpers.exercises.scenarios import Scenario, rounds_of

detective = Exercise("03.1", "detective")


def _why_not(rounds: list[Any]) -> str:
    if not rounds or not all(isinstance(steps, list) for steps in rounds):
        return "It must be a list of rounds, and each round a list of steps."
    steps = [step for each in rounds for step in each]
    if any(step not in ("act", "observe", "answer") for step in steps):
        return 'Use only the steps "act", "observe" and "answer".'
    if steps.count("answer") != 1 or steps[-1] != "answer":
        return "A run has one answer, at its end."
    if rounds[-1] != ["answer"]:
        return "The answer needs a round of its own. The model must be called again to read the last result."
    if steps.count("act") != 3:
        return "Count the calls. The tool takes one city."
    if any(each.count("act") != each.count("observe") or each[:1] == ["observe"] for each in rounds):
        return "Each call has one result, which comes after it in the same round."
    return "A round is one reply from the model, with the results of its calls."


@exercise("03.2", "three_cities")
def three_cities(answer: Any) -> None:
    quick = [["act"] * 3 + ["observe"] * 3, ["answer"]]
    # The loop runs the calls of one reply in turn, so a learner may fairly pair each with its result.
    paired = [["act", "observe"] * 3, ["answer"]]
    if isinstance(answer, dict) and tidy(answer.get("quick")) == paired:
        quick = paired
    expect_entries(answer, {"careful": ([["act", "observe"]] * 3 + [["answer"]], _why_not), "quick": (quick, _why_not)})


@exercise("03.3", "raw_loop")
def raw_loop(answer: Any) -> None:
    stops = {
        "a": "A result does not end the loop. The model has not even read it yet.",
        "c": "The cap is only the emergency exit. A normal run leaves long before it.",
    }
    no_cap = {
        "b": "The provider sees separate requests. It does not know that they form a loop.",
        "c": "The loop never compares one call with another.",
    }
    not_kept = {
        "a": "The model is stateless, so it does not remember what it asked for.",
        "b": "A good guess, but the request never reaches the model. Each result points at a call that is missing.",
    }
    expect_entries(answer, {"stops": ("b", stops), "no cap": ("a", no_cap), "not kept": ("c", not_kept)})


@exercise("03.4", "tool_loop")
def tool_loop(answer: Any) -> Cases:
    past = [says("system", "Be brief."), says("user", unique("Hello")), says("assistant", unique("Welcome"))]
    cases = [
        ((), 5),
        ((1,), 5),
        ((2, 1), 5),
        ((1, 1, 1, 1), 2),
        ((3, 2), 3),
        ((2, 2, 2, 1), 3),
        ((2, 1), 1),
        ((1,) * 7, 9),
    ]
    for number, (sizes, cap) in enumerate(cases):
        rounds = rounds_of(*sizes)
        scenario = Scenario(rounds[:2] * 4 if cap == 9 else rounds, past=past if number > 3 else ())
        yield f"`max_steps={cap}`, and {scenario}"
        got = answer(scenario.fake_model.client, scenario.history(0), scenario.fake_tools.weather, cap)
        scenario.expect_loop(got, cap)


@exercise("03.5", "run_without_repeats")
def run_without_repeats(answer: Any) -> Cases:
    a, b, c, d, e, f, g = cities(7)
    # What the model would ask for, round by round; `max_steps`; how many of those rounds may run.
    cases: list[tuple[list[list[str]], int, int]] = [
        ([[a], [b, c]], 4, 2),
        ([], 3, 0),
        ([[a], [a], [b]], 4, 1),
        ([[a], [b], [a], [c]], 5, 2),
        ([[a, b], [c, b], [d]], 4, 1),
        ([[a, b], [c], [a, d]], 6, 2),
        ([[a], [b], [c], [d]], 2, 2),
        ([[a, b], [c]], 1, 1),
        ([[a, b], [c, d], [e]], 3, 3),
        ([[a], [b], [c], [d], [e, f], [g]], 7, 6),
    ]
    for rounds, cap, allowed in cases:
        scenario = Scenario(rounds)
        yield f"`max_steps={cap}`, and {scenario}"
        got = answer(scenario.fake_model.model, scenario.question, scenario.fake_tools.weather, cap)
        if twice := [city for name, city in scenario.fake_tools.ran if scenario.fake_tools.ran.count((name, city)) > 1]:
            raise Wrong(f"The call for {twice[0]} ran more than once. A reply that repeats a call must not run.")
        scenario.expect_run(min(allowed + 1, cap), allowed, closes=allowed == cap or allowed < len(rounds))
        expect_result(got, scenario.fake_model.last_words)
