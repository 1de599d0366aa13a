"""A tool gets from the agent all that it gets from LangGraph's own ToolNode."""

import asyncio
import threading
from contextvars import ContextVar
from typing import Annotated

import pytest
from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.prebuilt import InjectedState, ToolRuntime
from langgraph.types import Command, interrupt

from benchmarks.speed import bare_agent
from helpers import build_agent, scripted_model, thread, tool_call

NOTE = ContextVar("note", default="unset")


def reads_state(n: int, state: Annotated[dict, InjectedState]) -> str:
    """Read the state."""
    return state["messages"][0].text


def reads_runtime(n: int, runtime: ToolRuntime[dict]) -> str:
    """Read the runtime."""
    given = sorted(name for name, value in vars(runtime).items() if value is not None)
    return f"{runtime.tool_call_id} {runtime.context} {[each.name for each in runtime.tools]} {given}"


def reads_config(n: int, config: RunnableConfig) -> str:
    """Read the config."""
    return f"{config['configurable']['thread_id']} {config['metadata']['lc_tool_call_id']} {NOTE.get()}"


def commands(n: int, runtime: ToolRuntime[dict]) -> Command:
    """Return a Command."""
    return Command(update={"messages": [ToolMessage(f"command {n}", tool_call_id=runtime.tool_call_id)]})


def asks(n: int) -> str:
    """Pause."""
    return interrupt(n)


def runs_a_loop(n: int) -> str:
    """Use asyncio inside a plain function."""
    return asyncio.run(asyncio.sleep(0, f"slept {n}"))


async def texts_in_a_notebook(*arguments):
    """A notebook's cells run inside an event loop."""
    return texts_of_a_run(*arguments)


def texts_of_a_run(build, function, count):
    model = scripted_model([[tool_call(function.__name__, n=n) for n in range(count)], "Done."])
    app, token = build(model, [function], checkpointer=InMemorySaver()), NOTE.set("set")
    result = app.invoke({"messages": ["Go"]}, thread("a"), context={"user": 7})
    while pauses := result.get("__interrupt__"):
        result = app.invoke(Command(resume={pauses[0].id: "yes"}), thread("a"))
    NOTE.reset(token)
    return [message.text for message in result["messages"]]


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("function", [reads_state, reads_runtime, reads_config, commands, asks, runs_a_loop])
def test_the_same_results_as_a_bare_graph(function, count):
    expected = texts_of_a_run(bare_agent, function, count)
    assert len(expected) == count + 3
    assert texts_of_a_run(build_agent, function, count) == expected
    assert asyncio.run(texts_in_a_notebook(build_agent, function, count)) == expected


def test_the_calls_of_one_reply_run_at_the_same_time():
    meeting = threading.Barrier(3, timeout=30)

    def meets(n: int) -> str:
        """Wait for the others."""
        meeting.wait()
        return "met"

    assert texts_of_a_run(build_agent, meets, 3)[2:5] == ["met"] * 3
