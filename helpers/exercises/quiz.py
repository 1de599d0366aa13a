"""A lesson's quiz. It is plain HTML with no script, so it works with no kernel, and in the exported site."""

import hashlib
from string import ascii_uppercase

from helpers.exercises.cards import card, prose
from helpers.exercises.registry import questions_of
from helpers.exercises.texts import Question
from helpers.views.view import GREEN, GREY, ORANGE, View

_OPTION = f"border:1px solid {GREY};border-radius:6px;margin:4px 0;padding:0;max-width:50em;background:none"
_LABEL = "cursor:pointer;padding:6px 10px;font-weight:normal"


class Quiz(View):
    def __init__(self, questions: list[Question]) -> None:
        views = [_question(*pair) for pair in enumerate(questions, 1)]
        super().__init__("\n".join(view.text for view in views), "".join(view.html for view in views))


def quiz(lesson: str) -> Quiz:
    """A few questions on a lesson, such as "03". Every option explains itself when you choose it."""
    return Quiz(questions_of(lesson))


def lettered(question: Question) -> dict[str, str]:
    """The options in a mixed order that is the same on every run."""
    mixed = sorted(question.options, key=lambda option: hashlib.sha256(option.encode()).digest())
    return dict(zip(ascii_uppercase, mixed, strict=False))


def _question(number: int, question: Question) -> View:
    text = f"{number}. {question.text}"
    html = f'<div style="margin:14px 0 4px;line-height:1.5"><b>{prose(text)}</b></div>'
    for letter, option in lettered(question).items():
        colour, heading = (GREEN, "Right.") if option == question.right else (ORANGE, "Not this one.")
        label = f'<summary style="{_LABEL}">{letter}. {prose(option)}</summary>'
        text += f"\n   {letter}. {option}"
        html += f'<details style="{_OPTION}">{label}{card(colour, heading, question.options[option]).html}</details>'
    return View(text, html)
