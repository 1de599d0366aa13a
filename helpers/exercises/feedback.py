"""What a learner calls in an exercise: `check`, `hint` and `solution`."""

from dataclasses import dataclass
from typing import Any

from IPython.display import display

from helpers.editions.catalogue import N_, _, folder_language, translate_markdown
from helpers.errors import CourseError
from helpers.exercises.cards import card, columns, paragraph, verbatim
from helpers.exercises.marking import Result, mark
from helpers.exercises.progress import record_solved
from helpers.exercises.registry import WARM_UP, find
from helpers.exercises.solutions import source_of
from helpers.views.view import BLUE, GREEN, GREY, ORANGE, PURPLE, View

_LOOKS = {
    "not_attempted": (GREY, N_("Not attempted")),
    "wrong": (ORANGE, N_("Not right yet")),
    "correct": (GREEN, N_("Correct")),
    "unmarked": (BLUE, N_("Your turn to judge")),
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
    below = [paragraph(_("The case: {case}").format(case=result.given))] if result.given else []
    if result.sides:
        below.append(columns(dict(zip([_("Expected"), _("Yours")][-len(result.sides) :], result.sides, strict=True))))
    if result.printed:
        below.append(columns({_("Your code printed"): verbatim(result.printed)}))
    if result.status == "wrong":
        below.append(paragraph(_('For a hint, run `helpers.hint("{id}")`.').format(id=id)))
    if result.status == "unmarked":
        below.append(paragraph(_('To see it, run `helpers.solution("{id}")`.').format(id=id)))
    colour, verdict = (GREY, N_("Not finished")) if result.is_unfinished else _LOOKS[result.status]
    return card(colour, f"{id} {_(verdict)}.", _(result.message), *below, *([paragraph(note)] if note else []))


def hint(id: str | float, level: int | None = None) -> View:
    """A gentle hint the first time, and a strong one after that. Give `level`, 1 or 2, to choose."""
    exercise = find(id)
    id = exercise.id
    if level not in (None, 1, 2):
        raise CourseError(f'There are two hints: helpers.hint("{id}", 1) and helpers.hint("{id}", 2).')
    is_strong = level == 2 or (level is None and id in _hinted)
    _hinted.add(id)
    if is_strong:
        further = _('For the answer, run `helpers.solution("{id}")`.')
    elif level:
        further = _('For a stronger hint, run `helpers.hint("{id}", 2)`.')
    else:
        further = _("Ask again for a stronger hint.")
    heading = _("{id} Hint {number} of 2.").format(id=id, number=1 + is_strong)
    view = card(PURPLE, heading, _(exercise.hints[is_strong]), paragraph(further.format(id=id)))
    display(view)
    return _ShownView(view.text, view.html)


def solution(id: str | float) -> Worked:
    """One right answer, and the reasoning behind it."""
    exercise = find(id)
    heading = _("{id} {title}: a solution").format(id=exercise.id, title=_(exercise.title))
    markdown = f"**{heading}**\n\n{translate_markdown(source_of(exercise.id).solution, folder_language())}"
    display(Worked(markdown))
    return _ShownWorked(markdown)
