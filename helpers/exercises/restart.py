"""Stage a restart of the learner's program, to show whether an answer relies on its own variables."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import CodeType, FunctionType
from typing import Any


def restarter(answer: Any) -> Callable[[], None]:
    """A function that puts the data which the answer can reach back as it is now. It runs no cell again."""
    steps = list(_undo_steps(answer, getattr(answer, "__module__", "__main__"), {}))

    def restart() -> None:
        for step in steps:
            step()

    return restart


@contextmanager
def other_hashes(answer: Any) -> Iterator[None]:
    """Python's `hash` of a text changes at each start. In this block, it does so for the answer's notebook."""

    def salted(value: object) -> int:
        return hash((value, "another start"))

    names = getattr(answer, "__globals__", {})
    names.setdefault("hash", salted)
    try:
        yield
    finally:
        if names["hash"] is salted:
            del names["hash"]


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
