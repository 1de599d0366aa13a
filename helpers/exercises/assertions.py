"""Compare a value with the right one.

A message says what was seen, and never guesses why. Advice comes from a slip: the value that one known mistake
gives, paired with the words for that mistake.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from numbers import Real
from typing import Any

from helpers.exercises.exercise import Unfinished, Wrong

Slip = tuple[Any, str]
# One explanation, or one for each wrong option, or a function that explains a wrong value if it can.
Why = str | Mapping[Any, str] | Callable[[Any], str]
Key = Mapping[str, tuple[Any, Why]]

_KINDS: dict[type, str] = {
    type(None): "`None`",
    bool: "`True` or `False`",
    Real: "a number",
    str: "text",
    list: "a list",
    tuple: "a tuple",
    dict: "a dictionary",
}


def kind_of(value: Any) -> str:
    named = (words for kind, words in _KINDS.items() if isinstance(value, kind))
    return next(named, f"an object of type `{type(value).__name__}`")


def returned(got: Any, kind: Any, words: str, who: str = "Your function") -> Any:
    """Refuse a result of the wrong kind, before anything looks inside it."""
    if got is None:
        raise Wrong(f"{who} returned `None`, and must return {words}. Is a `return` missing?")
    if not isinstance(got, kind):
        raise Wrong(f"{who} must return {words}. It returned {kind_of(got)}.", got)
    return got


def expect(got: Any, expected: Any, message: str, *slips: Slip) -> None:
    if not _same(got, expected):
        raise Wrong(next((cause for value, cause in slips if _same(got, value)), message), expected, got)


def expect_result(got: Any, expected: Any, *slips: Slip) -> None:
    """As `expect`, for what the learner's function returned."""
    if not _same(got, expected):
        kind = next(kind for kind in _KINDS if isinstance(expected, kind))
        expect(returned(got, kind, _KINDS[kind]), expected, "Your function returned another result.", *slips)


def _same(got: Any, expected: Any) -> bool:
    with suppress(ValueError):  # an array has no single truth
        return bool(got == expected)
    return False


def expect_entries(answer: Any, key: Key) -> None:
    """Mark a dictionary of predictions, without giving the right ones away."""
    if not isinstance(answer, dict) or answer.keys() != key.keys():
        raise Wrong(f"The answer must be a dictionary with these keys: {', '.join(map(repr, key))}.")
    blanks = [name for name in key if has_blank(answer[name])]
    faults = [fault for name in key if name not in blanks and (fault := _fault(name, tidy(answer[name]), *key[name]))]
    score = f"You have {len(key) - len(blanks) - len(faults)} of {len(key)} right."
    still_blank = f" Still blank: {', '.join(f'`{name}`' for name in blanks)}." if blanks else ""
    if faults:
        raise Wrong(f"{score} {faults[0]}{still_blank}")
    if blanks:
        raise Unfinished(score + still_blank)


def _fault(name: str, value: Any, right: Any, why: Why) -> str:
    if isinstance(why, Mapping) and not any(_same(value, option) for option in (right, *why)):
        return f"`{name}` must be one of: {', '.join(sorted(map(repr, [right, *why])))}."
    if kind_of(value) != kind_of(right):
        return f"`{name}` must be {kind_of(right)}. Yours is {kind_of(value)}."
    if _same(value, right):
        return ""
    cause = why if isinstance(why, str) else why(value) if callable(why) else why[value]
    return f"Look again at `{name}`. {cause}".strip()


def when(*slips: Slip) -> Callable[[Any], str]:
    """Explain only these wrong predictions."""
    return lambda value: next((cause for wrong, cause in slips if _same(value, wrong)), "")


def has_blank(value: Any, depth: int = 4) -> bool:
    if isinstance(value, dict | list | tuple) and depth:
        return any(has_blank(part, depth - 1) for part in (value.items() if isinstance(value, dict) else value))
    return value is ... or (isinstance(value, str) and value.strip() == "...")


def tidy(value: Any) -> Any:
    """A prediction without the differences that do not matter: case, spaces, and tuple or list."""
    if isinstance(value, list | tuple):
        return [tidy(item) for item in value]
    return " ".join(value.lower().split()) if isinstance(value, str) else value
