"""Stage a restart of the learner's program, to show whether an answer relies on its own variables."""

import ast
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import date
from functools import partial
from types import CodeType, FunctionType
from typing import Any
from uuid import UUID

_PLAIN = str | bytes | int | float | UUID | date  # an object such as a connection is never made a second time


def restarter(answer: Any) -> Callable[[], None]:
    """A function that puts the data which the answer can reach back as it is now. It runs no cell again."""
    steps = list(_undo_steps(answer, getattr(answer, "__module__", "__main__"), {}))

    def restart() -> None:
        for step in steps:
            step()

    return restart


@contextmanager
def another_start(answer: Any) -> Iterator[None]:
    """In this block, what differs at each start differs: the `hash` of a text, and a variable with a random value."""

    def salted(value: object) -> int:
        return hash((value, "another start"))

    names = getattr(answer, "__globals__", {})
    assignments = _last_assignments(names)
    used = _used_by(answer, names, assignments)
    before = {name: names[name] for name in assignments if name in used}
    names.setdefault("hash", salted)
    try:
        for name in before:
            with suppress(Exception):  # then the variable keeps its value
                exec(assignments[name], names)
        yield
    finally:
        names.update(before)
        if names["hash"] is salted:
            del names["hash"]


def _last_assignments(names: dict[str, Any]) -> dict[str, CodeType]:
    """The line that gave each plain variable its value, in IPython's history, unless it builds on the old value."""
    found: dict[str, CodeType] = {}
    for cell in names.get("_ih", []):
        with suppress(SyntaxError, ValueError):
            for line in ast.parse(cell).body:
                match line:
                    case ast.Assign(targets=[ast.Name(name)]) | ast.AnnAssign(target=ast.Name(name)):
                        found.pop(name, None)
                        if line.value and name not in _names(compile(ast.Expression(line.value), "", "eval")):
                            found[name] = compile(ast.Module([line], []), "<restart>", "exec")
                    case ast.AugAssign(target=ast.Name(name)):
                        found.pop(name, None)
    return {name: line for name, line in found.items() if isinstance(names.get(name), _PLAIN)}


def _used_by(answer: Any, names: dict[str, Any], assignments: dict[str, CodeType]) -> set[str]:
    functions = {name: value.__code__ for name, value in names.items() if isinstance(value, FunctionType)}
    sources = functions | assignments
    used: set[str] = set()
    new = _names(answer.__code__) if isinstance(answer, FunctionType) else set()
    while new:
        used |= new
        new = {inner for name in new & sources.keys() for inner in _names(sources[name])} - used
    return used


def _undo_steps(value: Any, notebook: str, seen: dict[int, Any]) -> Iterator[Callable[[], object]]:
    if id(value) in seen:
        return
    seen[id(value)] = value
    parts: list[Any] = []
    if isinstance(value, dict | list | set):
        yield partial(_refill, value, value.copy())
        parts += value.values() if isinstance(value, dict) else value
    elif getattr(value, "__module__", None) == notebook:  # a library's own state is left alone
        attributes = getattr(value, "__dict__", {})
        parts += [type(value), attributes, *attributes.values()]
        if hasattr(value, "cache_clear"):
            yield value.cache_clear
        if isinstance(value, FunctionType):
            used = {name: value.__globals__[name] for name in _names(value.__code__) if name in value.__globals__}
            yield partial(value.__globals__.update, used)
            parts += [*used.values(), *(value.__defaults__ or ()), value.__kwdefaults__]
            parts += inspect.getclosurevars(value).nonlocals.values()
    for part in parts:
        yield from _undo_steps(part, notebook, seen)


def _names(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names(inner) for inner in code.co_consts if isinstance(inner, CodeType)))


def _refill(container: Any, items: Any) -> None:
    if isinstance(container, list):
        container[:] = items
    else:
        container.clear()
        container.update(items)
