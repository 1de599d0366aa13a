"""What the checks of a lesson are made from."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from helpers.exercises.texts import texts_of

Test = Callable[[Any], None]
Cases = Iterator[str]
PROJECT_NAME = "my_project"

# Each check seeds it, so that an answer always gets the same mark, and a learner can work on one case at a time.
chance = random.Random()


class Wrong(BaseException):
    """A check's verdict. It is not an `Exception`, so a learner's `except Exception` cannot swallow it.

    `sides` is what was expected and what the learner's code gave, or only the latter: views or plain values.
    `given` describes the case, if the check has not yielded one.
    """

    def __init__(self, message: str, *sides: object, given: str = "") -> None:
        super().__init__(message)
        self.message, self.sides, self.given = message, sides, given


class Unfinished(Wrong):
    """Nothing is known to be wrong, but a part is still `...`."""


class NotStarted(Wrong):
    """A project has no sign of this milestone yet."""


@dataclass(frozen=True)
class Exercise:
    id: str
    answer_name: str
    test: Test | None = None  # raises `Wrong`, with the case as its note; a written answer has none

    @property
    def lesson(self) -> str:
        return self.id.partition(".")[0]

    @property
    def title(self) -> str:
        return str(texts_of(self.lesson)["exercises"][self.id]["title"])

    @property
    def hints(self) -> list[str]:
        """A gentle one, and then a strong one."""
        return list(texts_of(self.lesson)["exercises"][self.id]["hints"])

    @property
    def is_milestone(self) -> bool:
        """Its answer is the folder of a project."""
        return self.answer_name == PROJECT_NAME

    @property
    def is_written(self) -> bool:
        return self.test is None


def exercise(id: str, answer_name: str) -> Callable[[Callable[[Any], Cases | None]], Exercise]:
    """Turn a check into an exercise. A check yields the words for a case, and then tries that case."""

    def make(check: Callable[[Any], Cases | None]) -> Exercise:
        def test(answer: Any) -> None:
            chance.seed(id)
            tried = []
            try:
                for case in check(answer) or ():
                    tried = [case]
            except (Wrong, Exception) as error:
                error.__notes__ = tried
                raise

        return Exercise(id, answer_name, test)

    return make
