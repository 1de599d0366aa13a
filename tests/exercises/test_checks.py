"""Prove every check on its blank, its solution, and the other answers in `answers/`.

There, a `wrong` answer is the solution with `old` replaced by `new`, and `says` is part of the feedback on it.
A `right` answer is written in another way than the solution.
"""

import inspect
import random
import re
import tomllib
from pathlib import Path

import numpy
import pytest

from helpers.exercises.exercise import Wrong
from helpers.exercises.feedback import feedback
from helpers.exercises.marking import mark
from helpers.exercises.registry import all_exercises
from helpers.exercises.solutions import source_of
from tests.mutation.answers import CHECKED, answer_from, solution_code
from tests.mutation.mutants import mutants_of
from tests.mutation.run import FAULTS, SURVIVORS, fate_of

EXERCISES = {id: exercise for id, exercise in all_exercises().items() if not exercise.is_milestone}
FUNCTIONS = [id for id in CHECKED if f"def {EXERCISES[id].answer_name}(" in source_of(id).solution]
PREDICTIONS = [
    id for id in CHECKED if re.search(r"[:,] \[?\.\.\.", source_of(id).starter) and "#" not in source_of(id).starter
]
ANSWERS = {
    id: answers
    for path in sorted(Path(__file__).with_name("answers").glob("*.toml"))
    for id, answers in tomllib.loads(path.read_text("utf-8")).items()
}


def cases(kind):
    listed = [(id, place, case) for id in ANSWERS for place, case in enumerate(ANSWERS[id].get(kind, []))]
    return [pytest.param(id, case, id=f"{id}-{place}") for id, place, case in listed]


@pytest.mark.parametrize("id", EXERCISES)
def test_the_blank_is_not_attempted(id):
    assert mark(id, answer_from(id, source_of(id).starter)).status == "not_attempted"


@pytest.mark.parametrize("id", EXERCISES)
def test_the_solution_passes(id):
    result = mark(id, answer_from(id, solution_code(id)))
    assert result.status == ("correct" if id in CHECKED else "unmarked"), feedback(id, result)


@pytest.mark.parametrize("id", CHECKED)
def test_two_wrong_answers_are_listed_with_different_feedback(id):
    assert len({case["says"] for case in ANSWERS[id]["wrong"]}) >= 2


@pytest.mark.marking
@pytest.mark.parametrize(("id", "case"), cases("wrong"))
def test_a_wrong_answer_gets_its_own_message(id, case):
    assert case["old"] in solution_code(id)
    result = mark(id, answer_from(id, solution_code(id).replace(case["old"], case["new"])))
    assert result.status == "wrong"
    assert case["says"] in result.message
    assert result.message in feedback(id, result).text


@pytest.mark.marking
@pytest.mark.parametrize(("id", "code"), cases("right"))
def test_another_right_answer_passes(id, code):
    result = mark(id, answer_from(id, code))
    assert result.status == "correct", feedback(id, result)


@pytest.mark.marking
@pytest.mark.parametrize("id", FUNCTIONS)
def test_no_constant_or_idle_function_passes(id):
    solved = answer_from(id, solution_code(id))
    first = []

    def repeats_its_first_result(*arguments):
        first[:] = first or [solved(*arguments)]
        return first[0]

    idle = [lambda *_, value=value: value for value in (None, True, False, 0, "", [], {})]
    idle += [lambda *arguments: arguments[0], lambda *arguments: arguments[-1]]
    if inspect.isfunction(solved) and inspect.signature(solved).parameters:
        idle.append(repeats_its_first_result)
    assert [mark(id, function).status for function in idle] == ["wrong"] * len(idle)


@pytest.mark.parametrize("id", sorted(set(CHECKED) - set(FUNCTIONS)))
def test_no_empty_or_uniform_prediction_passes(id):
    solved = answer_from(id, solution_code(id))
    guesses = [None, True, 0, "a", [], {}]
    if isinstance(solved, dict):
        guesses += [dict.fromkeys(solved, value) for value in solved.values()]
    assert {mark(id, guess).status for guess in guesses} == {"wrong"}


@pytest.mark.parametrize("id", [id for id in FUNCTIONS if "@tool" not in solution_code(id)])
def test_a_result_of_the_wrong_form_gets_a_verdict_and_no_error_from_the_check(id):
    solved = answer_from(id, solution_code(id))
    junk = [object(), "text", [[{}, {}]], [{"role": 1}], {"a": []}, numpy.zeros(3)]
    for value in junk:

        def does_the_work_and_returns_junk(*arguments, value=value):
            if inspect.iscoroutine(work := solved(*arguments)):
                work.close()
            return value

        with pytest.raises(Wrong):
            EXERCISES[id].test(does_the_work_and_returns_junk)


@pytest.mark.parametrize("id", PREDICTIONS)
def test_a_blank_part_is_unfinished_and_a_wrong_part_is_not_given_away(id):
    solved = answer_from(id, solution_code(id))
    for name in solved if isinstance(solved, dict) else range(len(solved)):
        answer = solved.copy()
        for blank in (..., [...], "..."):
            answer[name] = blank
            result = mark(id, answer)
            assert "Not finished" in feedback(id, result).text and "Look again" not in result.message
        answer[name] = [["act"]]
        result = mark(id, answer)
        assert (result.status, result.is_unfinished, result.sides) == ("wrong", False, ())


def test_a_function_with_a_blank_left_in_it_is_unfinished():
    result = mark("01.3", answer_from("01.3", solution_code("01.3").replace("size += reply", "...")))
    assert result.is_unfinished and "still has a `...`" in result.message


def test_an_answer_always_gets_the_same_case_and_the_learners_random_numbers_are_left_alone():
    before = random.getstate()
    first, second = (mark("01.3", lambda system, turns: [1 / 0]) for _ in range(2))
    assert first.given == second.given and "tokens_read(" in first.given
    assert random.getstate() == before


@pytest.mark.marking
@pytest.mark.parametrize("id", CHECKED)
def test_a_sample_of_mutants_is_refused_and_no_reason_for_a_survivor_is_stale(id):
    mutants = mutants_of(solution_code(id))
    assert {change for group in SURVIVORS.get(id, []) for change in group["mutants"]} <= mutants.keys()
    sample = random.Random(id).sample(sorted(mutants), min(3, len(mutants)))
    assert [change for change in sample if fate_of(id, change, mutants[change]) in FAULTS] == []
