"""What a learner calls in an exercise: `check`, `hint` and `solution`."""

from dataclasses import dataclass
from typing import Any

from IPython.display import display

from helpers.errors import CourseError
from helpers.exercises.cards import card, columns, paragraph, verbatim
from helpers.exercises.marking import Result, mark
from helpers.exercises.progress import record_solved
from helpers.exercises.registry import WARM_UP, find
from helpers.exercises.solutions import source_of
from helpers.views.view import BLUE, GREEN, GREY, ORANGE, PURPLE, View

_LOOKS = {
    "not_attempted": (GREY, "Not attempted"),
    "wrong": (ORANGE, "Not right yet"),
    "correct": (GREEN, "Correct"),
    "unmarked": (BLUE, "Your turn to judge"),
}
_hinted: set[str] = set()


@dataclass(frozen=True, repr=False)
class Worked:
    """A solution with its reasoning."""

    markdown: str

    def __repr__(self) -> str:
        return self.markdown

    def _repr_markdown_(self) -> str:
        return self.markdown


class _Shown:
    def _ipython_display_(self) -> None:
        """Show nothing as the last line of a cell, since it is on the page already."""


class _ShownView(_Shown, View):
    pass


class _ShownWorked(_Shown, Worked):
    pass


def check(id: str | float, answer: Any) -> Result:
    """Try an answer, say how it did, and note it in your progress if it is correct."""
    id = find(id).id
    result = mark(id, answer)
    note = record_solved(id) if result.status == "correct" and id != WARM_UP else ""
    display(feedback(id, result, note))
    return result


def feedback(id: str, result: Result, note: str = "") -> View:
    below = [paragraph(f"The case: {result.given}")] if result.given else []
    if result.sides:
        below.append(columns(dict(zip(["Expected", "Yours"][-len(result.sides) :], result.sides, strict=True))))
    if result.printed:
        below.append(columns({"Your code printed": verbatim(result.printed)}))
    if result.status == "wrong":
        below.append(paragraph(f'For a hint, run `helpers.hint("{id}")`.'))
    if result.status == "unmarked":
        below.append(paragraph(f'To see it, run `helpers.solution("{id}")`.'))
    colour, verdict = (GREY, "Not finished") if result.is_unfinished else _LOOKS[result.status]
    return card(colour, f"{id} {verdict}.", result.message, *below, *([paragraph(note)] if note else []))


def hint(id: str | float, level: int | None = None) -> View:
    """A gentle hint the first time, and a strong one after that. Give `level`, 1 or 2, to choose."""
    exercise = find(id)
    id = exercise.id
    if level not in (None, 1, 2):
        raise CourseError(f'There are two hints: helpers.hint("{id}", 1) and helpers.hint("{id}", 2).')
    is_strong = level == 2 or (level is None and id in _hinted)
    _hinted.add(id)
    if is_strong:
        further = f'For the answer, run `helpers.solution("{id}")`.'
    else:
        further = f'For a stronger hint, run `helpers.hint("{id}", 2)`.' if level else "Ask again for a stronger hint."
    view = card(PURPLE, f"{id} Hint {1 + is_strong} of 2.", exercise.hints[is_strong], paragraph(further))
    display(view)
    return _ShownView(view.text, view.html)


def solution(id: str | float) -> Worked:
    """One right answer, and the reasoning behind it."""
    exercise = find(id)
    markdown = f"**{exercise.id} {exercise.title}: a solution**\n\n{source_of(exercise.id).solution}"
    display(Worked(markdown))
    return _ShownWorked(markdown)
