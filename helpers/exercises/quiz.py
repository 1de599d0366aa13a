"""A lesson's quiz. It is plain HTML with no script, so it works with no kernel, and in the exported site."""

import hashlib
from collections.abc import Callable
from functools import partial
from string import ascii_uppercase

from helpers.editions.catalogue import folder_language, translate
from helpers.exercises.cards import card, prose
from helpers.exercises.registry import questions_of
from helpers.exercises.texts import Question
from helpers.views.view import GREEN, GREY, ORANGE, View

_OPTION = f"border:1px solid {GREY};border-radius:6px;margin:4px 0;padding:0;max-width:50em;background:none"
_LABEL = "cursor:pointer;padding:6px 10px;font-weight:normal"


class Quiz(View):
    def __init__(self, questions: list[Question], language: str) -> None:
        views = [_question(*pair, partial(translate, language=language)) for pair in enumerate(questions, 1)]
        super().__init__("\n".join(view.text for view in views), "".join(view.html for view in views))


def quiz(lesson: str) -> Quiz:
    """A few questions on a lesson, such as "03". Every option explains itself when you choose it."""
    return Quiz(questions_of(lesson), folder_language())


def lettered(question: Question) -> dict[str, str]:
    """The options in a mixed order that is the same on every run."""
    mixed = sorted(question.options, key=lambda option: hashlib.sha256(option.encode()).digest())
    return dict(zip(ascii_uppercase, mixed, strict=False))


def _question(number: int, question: Question, _: Callable[[str], str]) -> View:
    text = f"{number}. {_(question.text)}"
    html = f'<div style="margin:14px 0 4px;line-height:1.5"><b>{prose(text)}</b></div>'
    for letter, option in lettered(question).items():
        colour, heading = (GREEN, _("Right.")) if option == question.right else (ORANGE, _("Not this one."))
        label = f'<summary style="{_LABEL}">{letter}. {prose(_(option))}</summary>'
        text += f"\n   {letter}. {_(option)}"
        why = card(colour, heading, _(question.options[option]))
        html += f'<details style="{_OPTION}">{label}{why.html}</details>'
    return View(text, html)
