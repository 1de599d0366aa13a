"""A lesson's quiz: buttons in a running notebook, and folded answers for a reader with no kernel."""

import hashlib
from string import ascii_uppercase
from typing import Any

import ipywidgets

from helpers.exercises.cards import card, prose
from helpers.exercises.exercise import Question
from helpers.exercises.registry import questions_of
from helpers.views.view import GREEN, ORANGE, View
from helpers.views.widgets import WithStill


class Quiz(WithStill):
    def __init__(self, questions: list[Question]) -> None:
        numbered = list(enumerate(questions, 1))
        stills = [_still(*pair) for pair in numbered]
        still = View("\n".join(view.text for view in stills), "".join(view.html for view in stills))
        super().__init__([_live(*pair) for pair in numbered], still)


def quiz(lesson: str) -> Quiz:
    """A few questions on a lesson, such as "03". Every option explains itself when you choose it."""
    return Quiz(questions_of(lesson))


def lettered(question: Question) -> dict[str, str]:
    """The options in a mixed order that is the same on every run."""
    mixed = sorted(question.options, key=lambda option: hashlib.sha256(option.encode()).digest())
    return dict(zip(ascii_uppercase, mixed, strict=False))


def _verdict(question: Question, option: str) -> View:
    colour, heading = (GREEN, "Right.") if option == question.right else (ORANGE, "Not this one.")
    return card(colour, heading, question.options[option])


def _heading(number: int, question: Question) -> str:
    return f'<div style="margin:14px 0 4px;line-height:1.5"><b>{number}. {prose(question.text)}</b></div>'


def _still(number: int, question: Question) -> View:
    text, html = f"{number}. {question.text}", _heading(number, question)
    for letter, option in lettered(question).items():
        text += f"\n   {letter}. {option}"
        html += f"<details><summary>{letter}. {prose(option)}</summary>{_verdict(question, option).html}</details>"
    return View(text, html)


def _live(number: int, question: Question) -> Any:
    options, verdict = lettered(question), ipywidgets.HTML()
    buttons = [ipywidgets.Button(description=letter, layout={"width": "3em", "flex": "none"}) for letter in options]

    def choose(chosen: Any) -> None:
        option = options[chosen.description]
        for button in buttons:
            button.button_style = "" if button is not chosen else "success" if option == question.right else "warning"
        verdict.value = _verdict(question, option).html

    rows = []
    for button in buttons:
        button.on_click(choose)
        rows.append(ipywidgets.HBox([button, ipywidgets.HTML(prose(options[button.description]))]))
    return ipywidgets.VBox([ipywidgets.HTML(_heading(number, question)), *rows, verdict])
