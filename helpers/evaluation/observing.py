"""See which tools a piece of code runs, whether they are LangChain tools or plain functions."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Literal, cast
from unittest.mock import patch
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.tracers.context import register_configure_hook
from openai import OpenAIError

from helpers.models.calls import ModelCall


@dataclass
class ToolRun:
    call: str  # the tool's name, a space, and its arguments
    outcome: Literal["succeeded", "failed", "asked for"]


class Observer(BaseCallbackHandler):
    """Hears of each LangChain tool that runs, and of each error in a tool or a model, even one that is caught."""

    run_inline = True

    def __init__(self) -> None:
        self.errors: list[BaseException] = []
        self.model_errors: list[BaseException] = []
        self.has_recovered = False  # whether a model has replied since the last error
        self._runs: dict[UUID, ToolRun] = {}

    def on_tool_start(self, serialized: dict[str, Any], input_str: str, *, run_id: UUID, **_: Any) -> None:
        self._runs[run_id] = ToolRun(f"{serialized['name']} {input_str}", "failed")

    def on_tool_end(self, output: Any, *, run_id: UUID, **_: Any) -> None:
        if getattr(output, "status", None) != "error" and not _is_error(getattr(output, "content", output)):
            self._runs[run_id].outcome = "succeeded"

    def on_tool_error(self, error: BaseException, **_: Any) -> None:
        self.errors.append(error)

    def on_llm_error(self, error: BaseException, **_: Any) -> None:
        self.model_errors.append(error)
        self.has_recovered = False

    def on_llm_end(self, response: Any, **_: Any) -> None:
        self.has_recovered = True

    def tool_runs(self, model_calls: Sequence[ModelCall]) -> list[ToolRun]:
        """A plain function is seen only in the conversation: the model asks for it, and is sent its result."""
        runs = list(self._runs.values())
        heard = {run.call.partition(" ")[0] for run in runs}
        for place, made in enumerate(model_calls):
            for call in made.reply["choices"][0]["message"].get("tool_calls") or []:
                name, arguments = call["function"]["name"], call["function"]["arguments"]
                result = _result_of(call, model_calls[place + 1 :])
                if name not in heard and not _is_error(result):  # an error is how a safeguard refuses a call
                    with suppress(ValueError, TypeError):
                        arguments = json.loads(arguments)
                    runs.append(ToolRun(f"{name} {arguments}", "asked for" if result is None else "succeeded"))
        return runs


def _result_of(call: dict[str, Any], later: Sequence[ModelCall]) -> object:
    sent = (message for made in later for message in reversed(made.request["messages"]))
    return next((message["content"] for message in sent if message.get("tool_call_id") == call["id"]), None)


def _is_error(result: object) -> bool:
    return isinstance(result, str) and result.startswith("Error") and not result[5:6].isalpha()


class _Current:
    """Like a ContextVar, but it also reaches a Python thread that was started without this one's context."""

    def __init__(self) -> None:
        self.here: ContextVar[Observer | None] = ContextVar("observer", default=None)
        self.anywhere: list[Observer] = []

    def get(self) -> Observer | None:
        return self.here.get() or next(iter(self.anywhere[-1:]), None)


_current = _Current()
register_configure_hook(cast(Any, _current), inheritable=True)


def _note_error(error: OpenAIError, *arguments: Any) -> None:
    """Every client of the SDK makes its errors through this, so one that the agent catches is seen too."""
    Exception.__init__(error, *arguments)
    if observer := _current.get():
        observer.on_llm_error(error)


@contextmanager
def observing() -> Iterator[Observer]:
    observer = Observer()
    token = _current.here.set(observer)
    _current.anywhere.append(observer)
    try:
        with patch.object(OpenAIError, "__init__", _note_error):
            yield observer
    finally:
        _current.anywhere.remove(observer)
        _current.here.reset(token)
