"""Run a learner's code so that it cannot hang the notebook. This guards against mistakes; it is not a sandbox."""

import ctypes
import io
import os
import threading
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from unittest.mock import patch

import psutil

from helpers.exercises.exercise import Wrong
from helpers.settings import ISOLATED

# Work is counted in processor time, so that a busy computer does not fail a right answer.
WORK_SECONDS = 8.0
WAIT_SECONDS = 40.0
EXTRA_BYTES = 500_000_000
_PRINTED_CHARACTERS = 1500
_GLANCE_SECONDS = 0.05
_TRIES_TO_STOP = 20


class Printed(io.StringIO):
    """Keeps the start of what is printed, so that a loop cannot flood the page."""

    def write(self, text: str) -> int:
        super().write(text[: max(0, _PRINTED_CHARACTERS - self.tell())])
        return len(text)


def run_limited(work: Callable[[], None], printed: Printed, patience: int = 1) -> BaseException | None:
    """Run `work` with no keyboard and no live model. Returns what it raised, if anything."""
    raised: list[BaseException] = []
    finished = threading.Event()

    def attempt() -> None:
        try:
            work()
        except BaseException as error:
            raised.append(error)
        finished.set()

    others = set(threading.enumerate())
    with redirect_stdout(printed), patch("builtins.input", _no_keyboard), patch.dict(os.environ, ISOLATED):
        threading.Thread(target=attempt, daemon=True).start()
        try:
            if not _ends_in_time(finished, patience):
                return Wrong("Your code did not finish, so the check stopped it. Look for a loop with no way out.")
        finally:
            _stop_threads(finished, others)
    return raised[0] if raised else None


def _no_keyboard(prompt: object = "") -> str:
    raise Wrong("Your code calls `input()`, but nobody types during a check. Use the function's parameters.")


def _ends_in_time(finished: threading.Event, patience: int) -> bool:
    process = psutil.Process()
    work, wait = time.process_time() + patience * WORK_SECONDS, time.monotonic() + patience * WAIT_SECONDS
    memory = process.memory_info().rss + EXTRA_BYTES
    while not finished.wait(_GLANCE_SECONDS):
        if time.process_time() > work or time.monotonic() > wait or process.memory_info().rss > memory:
            return False
    return True


def _stop_threads(finished: threading.Event, others: set[threading.Thread]) -> None:
    """Raise `SystemExit` in the check's thread, and in any that a graph started. Windows has no alarm signal."""
    for _ in range(_TRIES_TO_STOP):  # a bare `except:` can swallow one
        if finished.is_set():
            return
        for thread in set(threading.enumerate()) - others:
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident or 0), ctypes.py_object(SystemExit))
        finished.wait(_GLANCE_SECONDS)
