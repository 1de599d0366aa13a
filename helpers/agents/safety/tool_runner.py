"""LangGraph's ToolNode, with a log and limits, and with every failure turned into a result that the model can read."""

import asyncio
import inspect
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from time import perf_counter
from typing import Any
from weakref import WeakValueDictionary

from langchain_core.messages import ToolCall
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, tool
from langgraph.errors import GraphInterrupt
from langgraph.prebuilt import ToolNode

from helpers.agents.limits import Limits
from helpers.agents.safety.call_log import FINISHED, PAUSED, STARTED, CallLog
from helpers.agents.safety.guarded_graph import SAVER
from helpers.agents.safety.history import INTERRUPTED, error_result, last_reply, not_run
from helpers.agents.safety.tool_results import log, safe_result
from helpers.errors import CourseError
from helpers.timeouts import OutOfTime, awaited, within

TOO_SLOW = "the time limit ran out before the tool had finished. It may or may not have taken effect."
_FOR_STEP = "for_step"
_running: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()
_CLOCK_TICK = 0.02  # asyncio's timers may go off this much too early


def for_next_step(call: ToolCall, config: RunnableConfig) -> dict[str, Any]:
    """The call, marked with the superstep in which it may run. A replay from the past comes in a later one."""
    return {**call, _FOR_STEP: config.get("metadata", {}).get("langgraph_step", -2) + 1}


class ToolRunner(ToolNode):
    """Takes a list of one call. The list is empty when every call in a reply was refused."""

    def __init__(
        self, tools: Sequence[BaseTool | Callable[..., Any]], limits: Limits, dangerous: Collection[str]
    ) -> None:
        self.limits, self._dangerous = limits, dangerous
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
        if input and _is_async(self.tools_by_name.get(input[0]["name"])):
            return await super().ainvoke(input, config, **kwargs)
        # A plain function that hung in the event loop's own pool would keep the loop from closing.
        return await asyncio.to_thread(self.invoke, input, config, **kwargs)

    def run_call(self, request: Any, execute: Callable[[Any], Any]) -> Any:
        # An earlier try may still be at work, after its run was cancelled.
        with _running.setdefault(request.runtime.config["configurable"]["__pregel_task_id"], threading.Semaphore()):
            started, (call_log, result) = perf_counter(), self._begin(request)
            if result is not None:
                return result
            try:
                with _exit_as_an_error():
                    result = within(self.limits.seconds_left(request.state["messages"]), lambda: execute(request))
            except OutOfTime:
                result = error_result(request.tool_call, TOO_SLOW)
            except GraphInterrupt:
                call_log.note(PAUSED)
                raise
            return self._finish(request, result, started, call_log)

    async def run_call_async(self, request: Any, execute: Callable[[Any], Any]) -> Any:
        started, left = perf_counter(), self.limits.seconds_left(request.state["messages"])
        call_log, result = await asyncio.to_thread(self._begin, request)
        if result is not None:
            return result
        try:
            result = await asyncio.wait_for(execute(request), left and left + _CLOCK_TICK)
        except TimeoutError:
            result = error_result(request.tool_call, TOO_SLOW)
        except GraphInterrupt:
            await asyncio.to_thread(call_log.note, PAUSED)
            raise
        # Shielded, or a cancellation could drop this from the pool's queue.
        return await asyncio.shield(asyncio.to_thread(self._finish, request, result, started, call_log))

    def _begin(self, request: Any) -> tuple[CallLog, Any]:
        """The call's log, and its result if the tool must not run. One approval is good for one try."""
        call, config = request.tool_call, request.runtime.config
        call_log = CallLog(config)
        if call_log.latest.status == FINISHED:
            return call_log, call_log.latest.result
        if call["name"] in self._dangerous:
            if call_log.latest.status == STARTED:
                return call_log, error_result(call, INTERRUPTED)
            step = config["metadata"]["langgraph_step"]
            if call.get(_FOR_STEP, step) != step:  # the thread was taken back to just after the approval
                return call_log, not_run(call, "was approved for an earlier run")
            call_log.note(STARTED)
        return call_log, None

    def _finish(self, request: Any, result: Any, started: float, call_log: CallLog) -> Any:
        call, history = request.tool_call, request.state["messages"]
        room = self.limits.result_characters // len(last_reply(history).tool_calls)
        saver = request.runtime.config["configurable"].get(SAVER)
        try:
            result, messages = safe_result(result, call, history, room, saver)
        except Exception as error:
            result = error_result(call, f"the tool ran, but its result cannot be used: {error!r:.200}")
            messages = [result]
        for message in messages:
            self.limits.note_time(message, started)
        call_log.note(FINISHED, result)
        log.info("tool %s(%s): %r", call["name"], call["args"], getattr(result, "content", result))
        return result


def _is_async(tool: BaseTool | None) -> bool:
    return bool(getattr(tool, "coroutine", tool and type(tool)._arun is not BaseTool._arun))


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
