"""LangGraph's ToolNode, with a log, and with every failure turned into a result that the model can read."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from langgraph.prebuilt import ToolNode, ToolRuntime
from langgraph.runtime import Runtime

from helpers.agents.conversation import valid_text

log = logging.getLogger("helpers.agent")


class ToolRunner(ToolNode):
    """Takes a list of one call. The list is empty when every call in a reply was refused."""

    def __init__(self, tools: Sequence[BaseTool | Callable[..., Any]]) -> None:
        super().__init__(tools, handle_tool_errors=_describe_failure)
        if len(self.tools_by_name) != len(tools):
            raise ValueError("Two tools have the same name. The model could not tell them apart.")

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return _finish(input, super().invoke(input, config, **kwargs)) if input else None

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return _finish(input, await super().ainvoke(input, config, **kwargs)) if input else None

    def _func(self, input: Any, config: RunnableConfig, runtime: Runtime[Any]) -> Any:
        """Run the call in the graph's own thread. ToolNode would start one more, which costs as much as the call.

        These methods of ToolNode are private, so pyproject.toml holds its version.
        """
        if len(input) > 1 or _has_event_loop():  # a tool that calls asyncio.run() needs a thread with no loop
            return super()._func(input, config, runtime)
        [call] = input
        config = {**config, "metadata": {**config.get("metadata", {}), "lc_tool_call_id": call["id"]}}
        shared = ("context", "store", "stream_writer", "execution_info", "server_info")
        for_tool: ToolRuntime[Any, Any] = ToolRuntime(
            state=self._extract_state(input, config),
            tool_call_id=call["id"],
            config=config,
            tools=list(self.tools_by_name.values()),
            **{name: getattr(runtime, name) for name in shared},
        )
        return self._combine_tool_outputs([self._run_one(call, "tool_calls", for_tool)], "tool_calls")


def _has_event_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def _finish(calls: Any, update: Any) -> Any:
    results = update["messages"] if isinstance(update, dict) else []  # a tool may return a Command instead
    for result in results:
        result.content = valid_text(result.content)
    log.info("tool %s(%s): %r", calls[0]["name"], calls[0]["args"], results[0].content if results else update)
    return update


def _describe_failure(error: Exception) -> str:
    has_wrong_arguments = hasattr(error, "tool_kwargs")
    return f"Error: {error}" if has_wrong_arguments else f"Error: the tool failed with {error!r}"
