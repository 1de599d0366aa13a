"""Try every check on the answers in `near_misses/`, which do not start from our solutions.

They are model-written and model-labelled, from the words of each task, before its solution or check was read.
A wrong answer is named for its mistake. If that mistake is to let an exception out, `raises` names it.
"""

import re
import tomllib
from pathlib import Path

import pytest

from helpers.exercises.feedback import feedback
from helpers.exercises.marking import mark
from tests.mutation.answers import CHECKED, answer_from

pytestmark = pytest.mark.marking

ANSWERS = {
    id: answers
    for path in sorted(Path(__file__).with_name("near_misses").glob("*.toml"))
    for id, answers in tomllib.loads(path.read_text("utf-8")).items()
}


def cases(label):
    return [pytest.param(id, case, id=f"{id}-{case['name']}") for id in ANSWERS for case in ANSWERS[id][label]]


@pytest.mark.parametrize("id", CHECKED)
def test_each_exercise_has_two_wrong_answers_and_a_right_one(id):
    assert len({case["code"] for case in ANSWERS[id]["wrong"]}) >= 2
    assert ANSWERS[id]["right"]


@pytest.mark.parametrize(("id", "case"), cases("wrong"))
def test_a_wrong_answer_is_refused_and_not_for_a_typing_mistake(id, case):
    result = mark(id, answer_from(id, case["code"]))
    assert (result.status, result.is_unfinished) == ("wrong", False)
    assert re.findall(r" raised (\w+)", result.message) == case.get("raises", []), result.message


@pytest.mark.parametrize(("id", "case"), cases("right"))
def test_a_right_answer_passes_each_time_that_it_is_checked(id, case):
    answer = answer_from(id, case["code"])
    for _ in range(2):
        result = mark(id, answer)
        assert result.status == "correct", feedback(id, result)
