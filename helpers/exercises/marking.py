"""Mark one answer. Nothing here displays anything or writes a file."""

import ast
import inspect
import json
import textwrap
import traceback
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from openai import BadRequestError
from pydantic import ValidationError

from helpers.editions.catalogue import N_, _
from helpers.exercises.exercise import NotStarted, Unfinished, Wrong
from helpers.exercises.registry import find
from helpers.exercises.solutions import source_of
from helpers.exercises.time_limit import Printed, run_limited
from helpers.exercises.transcripts import lines, trace
from helpers.views.view import shorten

# "unmarked" is only for a written answer, which a person must judge.
Status = Literal["not_attempted", "wrong", "correct", "unmarked"]
_Function = ast.FunctionDef | ast.AsyncFunctionDef

_ADVICE = {
    "GraphRecursionError": "Your graph never reached END, so the check stopped it.",
    "ModelError": "Use the model that the check passes to your function.",
    "SystemExit": "Use `return` to leave a function.",
}


@dataclass(frozen=True)
class Result:
    status: Status
    message: str
    given: str = ""  # the case that failed
    sides: tuple[object, ...] = ()  # what was expected, and what the answer gave; or only the latter
    printed: str = ""
    is_unfinished: bool = False  # not correct, but only because a part is still blank

    def _ipython_display_(self) -> None:
        """Show nothing as the last line of a cell: `check` has shown the feedback already."""


def mark(id: str, answer: Any) -> Result:
    exercise = find(id)
    if _is_blank(answer):
        message = _("Replace each `...` in `{name}`, and run that cell again.")
        return Result("not_attempted", message.format(name=exercise.answer_name))
    if exercise.test is None:
        if not isinstance(answer, str):
            return Result("not_attempted", N_("Write your answer as text, between the quotes."))
        return Result("unmarked", N_("A program cannot judge this answer. Compare it with the worked answer."))

    printed = Printed()
    error = run_limited(partial(exercise.test, answer), printed, 5 if exercise.is_milestone else 1)
    if isinstance(error, NotStarted):
        return Result("not_attempted", error.message)
    if error is None:
        return Result("correct", N_("Your answer passed every case."))
    fault = error if isinstance(error, Wrong) else _explain(error, answer)
    given = fault.given or "".join(getattr(error, "__notes__", []))
    starter = _definition(source_of(exercise.id).starter, exercise.answer_name)
    if starter and not callable(answer) and not hasattr(answer, "invoke"):
        return Result("wrong", f"Give the check the function itself: `{exercise.answer_name}`, with no brackets.")
    mine = _definition(_code_of(answer), getattr(answer, "__name__", ""))
    if mine and all(isinstance(line, ast.Pass) or _is_constant(line) for line in mine.body):
        message = _("Write the body of `{name}`, and run that cell again.")
        return Result("not_attempted", message.format(name=exercise.answer_name))
    if mine and starter and ast.dump(mine) == ast.dump(starter):
        # For code to fix, the symptom is a fair start. The cause is the learner's to find.
        symptom = () if "Ellipsis" in ast.dump(starter) else fault.sides
        message = _("`{name}` is still as you were given it. Change it, and run that cell again.")
        return Result("not_attempted", message.format(name=exercise.answer_name), given if symptom else "", symptom)
    if mine and any(_is_left_blank(line) for line in ast.walk(mine)):
        message = f"`{exercise.answer_name}` still has a `...` in it. Put your code there, or delete it."
        return Result("wrong", message, is_unfinished=True)
    return Result("wrong", fault.message, given, fault.sides, printed.getvalue(), isinstance(fault, Unfinished))


def _is_blank(answer: Any, depth: int = 3) -> bool:
    if isinstance(answer, str):
        return not answer.strip(". \n\t")
    if isinstance(answer, dict | list | tuple) and answer and depth:
        return all(_is_blank(part, depth - 1) for part in (answer.values() if isinstance(answer, dict) else answer))
    return answer is ...


def _is_constant(line: ast.stmt) -> bool:
    """True of a docstring, and of `...`."""
    return isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant)


def _is_left_blank(line: ast.AST) -> bool:
    return isinstance(line, ast.Expr | ast.Assign | ast.Return) and getattr(line.value, "value", None) is ...


def _code_of(answer: Any) -> str:
    try:
        return textwrap.dedent(inspect.getsource(answer))
    except (OSError, TypeError):
        return ""


def _definition(code: str, name: str) -> _Function | None:
    try:
        body = ast.parse(code).body
    except SyntaxError:  # the source of a lambda can be half a statement
        return None
    return next((line for line in body if isinstance(line, _Function) and line.name == name), None)


def _explain(error: BaseException, answer: Any) -> Wrong:
    """An exception in one line, with the learner's own line of code if it came from there."""
    if isinstance(error, BadRequestError) and isinstance(error.body, dict):
        sent = json.loads(error.request.content).get("messages")
        try:
            lines(sent or [], "what the model was sent")
        except Wrong as malformed:
            return malformed
        return Wrong(f"A provider would refuse this request. {error.body['message']}", trace(sent or []))
    if isinstance(error, ValidationError):  # its own first line only counts the faults
        first = error.errors()[0]
        summary = f"an error about `{next(iter(first['loc']), 'the input')}` of `{error.title}`: {first['msg']}"
    else:
        summary = f"{type(error).__name__}: {next(iter(str(error).splitlines()), '')}"
    summary = shorten(summary, 220).rstrip(".: ")
    file = getattr(getattr(getattr(answer, "func", answer), "__code__", None), "co_filename", None)
    own = [frame.line for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file and frame.line]
    advice = next((_ADVICE[kind.__name__] for kind in type(error).__mro__ if kind.__name__ in _ADVICE), "")
    culprit = f"Your line `{shorten(own[-1], 100)}`" if own else "Running your answer"
    return Wrong(f"{culprit} raised {summary}. {advice}".strip())
