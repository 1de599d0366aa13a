"""Mark one answer. Nothing here displays anything or writes a file."""

import ast
import inspect
import textwrap
import traceback
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from helpers.exercises.exercise import Wrong
from helpers.exercises.registry import find
from helpers.exercises.source import source_of
from helpers.exercises.stopping import Printed, run_limited
from helpers.views.view import shorten

# "unmarked" is only for a written answer, which a person must judge.
Status = Literal["not_attempted", "wrong", "correct", "unmarked"]

_ADVICE = {
    "BadRequestError": "A provider would refuse this history.",
    "GraphRecursionError": "Your graph never reached END, so the check stopped it.",
    "ModelError": "Use the model that the check passes to your function.",
    "SystemExit": "Use `return` to leave a function.",
}


@dataclass(frozen=True)
class Result:
    status: Status
    message: str
    given: str = ""  # the case that failed
    sides: tuple[object, ...] = ()  # what was expected, and what the answer gave
    printed: str = ""

    def _ipython_display_(self) -> None:
        """Show nothing as the last line of a cell: `check` has shown the feedback already."""


def mark(id: str, answer: Any) -> Result:
    exercise = find(id)
    if _is_blank(answer):
        return Result("not_attempted", f"Replace each `...` in `{exercise.answer_name}`, and run that cell again.")
    if exercise.test is None:
        if not isinstance(answer, str):
            return Result("not_attempted", "Write your answer as text, between the quotes.")
        return Result("unmarked", "A program cannot judge this answer. Compare it with the worked answer.")

    printed = Printed()
    error = run_limited(partial(exercise.test, answer), printed)
    if error is None:
        return Result("correct", "Your answer passed every case.")
    fault = error if isinstance(error, Wrong) else Wrong(_describe(error, answer))
    starter = _definition(source_of(exercise.id).starter, exercise.answer_name)
    if starter and not callable(answer) and not hasattr(answer, "invoke"):
        return Result("wrong", f"Give the check the function itself: `{exercise.answer_name}`, with no brackets.")
    mine = _definition(_code_of(answer), getattr(answer, "__name__", ""))
    if mine and all(isinstance(line, ast.Pass) or _is_constant(line) for line in mine.body):
        return Result("not_attempted", f"Write the body of `{exercise.answer_name}`, and run that cell again.")
    if mine and starter and ast.dump(mine) == ast.dump(starter):
        # For code to mend, the symptom is a fair start. The cause is the learner's to find.
        symptom = () if "Ellipsis" in ast.dump(starter) else fault.sides
        message = f"`{exercise.answer_name}` is still as you were given it. Change it, and run that cell again."
        return Result("not_attempted", message, fault.given if symptom else "", symptom)
    return Result("wrong", fault.message, fault.given, fault.sides, printed.getvalue())


def _is_blank(answer: Any, depth: int = 3) -> bool:
    if isinstance(answer, str):
        return not answer.strip(". \n\t")
    if isinstance(answer, dict | list | tuple) and answer and depth:
        return all(_is_blank(part, depth - 1) for part in (answer.values() if isinstance(answer, dict) else answer))
    return answer is ...


def _is_constant(line: ast.stmt) -> bool:
    """True of a docstring, and of `...`."""
    return isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant)


def _code_of(answer: Any) -> str:
    try:
        return textwrap.dedent(inspect.getsource(answer))
    except (OSError, TypeError):
        return ""


def _definition(code: str, name: str) -> ast.FunctionDef | None:
    try:
        lines = ast.parse(code).body
    except SyntaxError:  # the source of a lambda can be half a statement
        return None
    return next((line for line in lines if isinstance(line, ast.FunctionDef) and line.name == name), None)


def _describe(error: BaseException, answer: Any) -> str:
    """An exception in one line, with the learner's own line of code if it came from there."""
    body = getattr(error, "body", None)
    detail = body.get("message") if isinstance(body, dict) else None
    summary = f"{type(error).__name__}: {detail}" if detail else traceback.format_exception_only(error)[0]
    summary = shorten(summary.splitlines()[0], 220).rstrip(".")
    file = getattr(getattr(getattr(answer, "func", answer), "__code__", None), "co_filename", None)
    lines = [frame.line for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file and frame.line]
    advice = next((_ADVICE[kind.__name__] for kind in type(error).__mro__ if kind.__name__ in _ADVICE), "")
    if lines:
        return f"Your line `{shorten(lines[-1], 100)}` raised {summary}. {advice}".strip()
    return f"Trying your answer raised {summary}. {advice or 'Compare what it takes and returns with the task.'}"
