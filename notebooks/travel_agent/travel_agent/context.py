"""What a tool can use: the run's context, a key for its call, and a way to wait for async code."""

import asyncio
from collections.abc import Coroutine
from dataclasses import dataclass
from functools import cache, wraps
from threading import Thread
from typing import Any

from langchain.tools import BaseTool, ToolRuntime

from travel_agent.database import Database
from travel_agent.users import namespace_of


@dataclass
class Context:
    """What the service gives a run. The model can neither see it nor change it."""

    user: str  # the thread's owner, even when a member of staff lets the run go on
    database: Database
    model: Any = None

    @property
    def namespace(self) -> tuple[str, ...]:
        return namespace_of(self.user)


def key_of_call(runtime: ToolRuntime[Context]) -> str:
    """An idempotency key that stays the same when this one call is run again."""
    reply = [message for message in runtime.state["messages"] if message.type == "ai"][-1]
    return f"{reply.id}/{runtime.tool_call_id}"


@cache
def event_loop() -> asyncio.AbstractEventLoop:
    """One loop for all async tools, since a client belongs to the loop that first used it."""
    loop = asyncio.new_event_loop()
    Thread(target=loop.run_forever, daemon=True).start()
    return loop


def wait_for(work: Coroutine[Any, Any, Any]) -> Any:
    return asyncio.run_coroutine_threadsafe(work, event_loop()).result()


def with_plain_form(tool: BaseTool) -> BaseTool:
    """Runs are synchronous, which suits PostgreSQL's driver on Windows. So async tools wait."""
    if coroutine := getattr(tool, "coroutine", None):
        event_loop()  # now, before two runs can each make one
        plain = wraps(coroutine)(lambda *args, **named: wait_for(coroutine(*args, **named)))
        return tool.model_copy(update={"func": plain})
    return tool
