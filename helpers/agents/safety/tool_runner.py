"""LangGraph's ToolNode, with a log and limits, and with every failure turned into a result that the model can read."""

import asyncio
import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from time import perf_counter
from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, tool
from langgraph.prebuilt import ToolNode

from helpers.agents.limits import Limits
from helpers.agents.safety.history import error_result, last_reply
from helpers.agents.safety.tool_results import log, safe_result
from helpers.errors import CourseError
from helpers.timeouts import OutOfTime, awaited, within

TOO_SLOW = "the time limit ran out before the tool had finished. It may or may not have taken effect."
_CLOCK_TICK = 0.02  # asyncio's timers may go off this much too early


class ToolRunner(ToolNode):
    """Takes a list of one call. The list is empty when every call in a reply was refused."""

    def __init__(self, tools: Sequence[BaseTool | Callable[..., Any]], limits: Limits | None = None) -> None:
        self.limits = limits or Limits()
        super().__init__(
            [_wrapped(each if isinstance(each, BaseTool) else tool(each)) for each in tools],
            handle_tool_errors=_describe_failure,
            wrap_tool_call=self.run_call,
            awrap_tool_call=self.run_call_async,
        )
        if len(self.tools_by_name) != len(tools):
            raise ValueError("Two tools have the same name. The model could not tell them apart.")

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return super().invoke(input, config, **kwargs) if input else None

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        if input and getattr(self.tools_by_name.get(input[0]["name"]), "coroutine", True):
            return await super().ainvoke(input, config, **kwargs)
        # A plain function that hung in the event loop's own pool would keep the loop from closing.
        return await asyncio.to_thread(self.invoke, input, config, **kwargs)

    def run_call(self, request: Any, execute: Callable[[Any], Any]) -> Any:
        started = perf_counter()
        try:
            with _exit_as_an_error():
                result = within(self.limits.seconds_left(request.state["messages"]), lambda: execute(request))
        except OutOfTime:
            result = error_result(request.tool_call, TOO_SLOW)
        return self._finish(request, result, started)

    async def run_call_async(self, request: Any, execute: Callable[[Any], Any]) -> Any:
        started, left = perf_counter(), self.limits.seconds_left(request.state["messages"])
        try:
            result = await asyncio.wait_for(execute(request), left and left + _CLOCK_TICK)
        except TimeoutError:
            result = error_result(request.tool_call, TOO_SLOW)
        return self._finish(request, result, started)

    def _finish(self, request: Any, result: Any, started: float) -> Any:
        call, history = request.tool_call, request.state["messages"]
        room = self.limits.result_characters // len(last_reply(history).tool_calls)
        saver = request.runtime.config["configurable"].get("__pregel_checkpointer")
        try:
            result, messages = safe_result(result, call, history, room, saver)
        except Exception as error:
            result = error_result(call, f"the tool ran, but its result cannot be used: {error!r:.200}")
            messages = [result]
        for message in messages:
            self.limits.note_time(message, started)
        log.info("tool %s(%s): %r", call["name"], call["args"], getattr(result, "content", result))
        return result


def _wrapped(original: BaseTool) -> BaseTool:
    """A copy that runs under `invoke` even if it is async, and cannot end the program."""
    plain, coroutine = getattr(original, "func", None), getattr(original, "coroutine", None)
    if not (function := plain or coroutine):
        return _wrapped_subclass(original)
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise CourseError(f"The tool {original.name} uses `yield`, so its code would never run. Use `return`.")

    @wraps(getattr(function, "func", function))  # a partial has no annotations of its own
    def run(*arguments: Any, **options: Any) -> Any:
        with _exit_as_an_error():
            return awaited(function(*arguments, **options))

    if not coroutine:
        return original.model_copy(update={"func": run})

    @wraps(getattr(coroutine, "func", coroutine))
    async def run_async(*arguments: Any, **options: Any) -> Any:
        with _exit_as_an_error():
            return await coroutine(*arguments, **options)

    return original.model_copy(update={"func": run, "coroutine": run_async})


def _wrapped_subclass(original: BaseTool) -> BaseTool:
    """LangChain demands a `_run` of every subclass, so one that is only async raises NotImplementedError there."""
    if type(original)._arun is BaseTool._arun:
        return original

    @wraps(original._run)
    def run(*arguments: Any, **options: Any) -> Any:
        try:
            return original._run(*arguments, **options)
        except NotImplementedError:
            return awaited(original._arun(*arguments, **options))

    return original.model_copy(update={"_run": run})


@contextmanager
def _exit_as_an_error() -> Iterator[None]:
    try:
        yield
    except SystemExit as error:  # as from argparse
        raise RuntimeError(f"the tool called exit({error.code!r})") from error


def _describe_failure(error: Exception) -> str:
    has_wrong_arguments = hasattr(error, "tool_kwargs")
    return f"Error: {error}" if has_wrong_arguments else f"Error: the tool failed with {error!r}"
