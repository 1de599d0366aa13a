"""Wait for other people's code: up to a time limit, and whether it is async or not."""

import asyncio
import inspect
import math
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, wait
from contextvars import copy_context
from time import perf_counter
from typing import Any, TypeVar

Result = TypeVar("Result")
_GLANCE_SECONDS = 0.2  # on Windows, Ctrl-C cannot break into a wait


class OutOfTime(Exception):
    """The work was left behind. Python cannot stop a thread, so it may still take effect."""


def within(seconds: float | None, work: Callable[[], Result]) -> Result:
    """What `work` returns or raises, or `OutOfTime`. With no limit it runs in this thread."""
    return work() if seconds is None else _in_a_thread(work, seconds)


def awaited(result: Any) -> Any:
    """What a function returned or, if the function is async, what it comes to."""
    if not inspect.isawaitable(result):
        return result

    async def finish(unfinished: Awaitable[Any]) -> Any:
        return await unfinished

    # A notebook's own thread already has an event loop, and cannot start another.
    return _in_a_thread(lambda: asyncio.run(finish(result)), math.inf)


def _in_a_thread(work: Callable[[], Result], seconds: float) -> Result:
    outcome: Future[Result] = Future()
    deadline = perf_counter() + seconds

    def attempt() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    if seconds > 0:  # a daemon and not a pool, whose threads would keep Python from exiting
        threading.Thread(target=copy_context().run, args=[attempt], daemon=True).start()
    while not outcome.done():
        if (left := deadline - perf_counter()) <= 0:
            raise OutOfTime
        wait([outcome], min(left, _GLANCE_SECONDS))
    return outcome.result()
