"""A tool gets from the agent all that it gets from LangGraph's own ToolNode."""

import asyncio
import sys
import threading
from contextvars import ContextVar
from typing import Annotated

import pytest
from langchain_core.messages import HumanMessage, RemoveMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.prebuilt import InjectedState, ToolRuntime
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command, interrupt

from benchmarks.speed import bare_agent
from helpers import CourseError, Limits, build_agent, scripted_model, thread, tool_call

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


def run(function, how="invoke", count=1, **options):
    """The messages of a turn that calls a tool. The thread must then take another turn."""
    name = getattr(function, "name", None) or function.__name__

    def script(request):
        return [tool_call(name, n=n) for n in range(count)] if request["messages"][-1]["content"] == "Go" else "Done."

    app = build_agent(scripted_model(script), [function], checkpointer=InMemorySaver(), **options)
    start = app.invoke if how == "invoke" else lambda *given: asyncio.run(app.ainvoke(*given))
    messages = start({"messages": [HumanMessage("Go", id="question")]}, thread("a"))["messages"]
    assert messages[0].text == "Go"
    assert start({"messages": ["Hello"]}, thread("a"))["messages"][-1].type == "ai"
    return messages


ODD_RESULTS = {
    "another call's id": (ToolMessage("ok", tool_call_id="other"), "ok"),
    "the question's id": (ToolMessage("ok", tool_call_id="call_0_0", id="question"), "ok"),
    "cannot be saved": (ToolMessage("ok", tool_call_id="call_0_0", artifact=threading.Lock()), "ok"),
    "an empty list": ([], "[]"),
    "data like a message part": ([{"type": "file", "name": "a.txt"}], '[{"type": "file", "name": "a.txt"}]'),
    "half a character in a part": ([{"type": "text", "text": "\ud800"}], '[{"type": "text", "text": "?"}]'),
    "an empty command": (Command(), "Error: the tool ran, but"),
    "a removal of nothing": (
        Command(update={"messages": [ToolMessage("ok", tool_call_id="call_0_0"), RemoveMessage("nothing")]}),
        "Error: the tool ran, but",
    ),
}


@pytest.mark.parametrize("name", ODD_RESULTS)
def test_an_odd_result_leaves_the_thread_usable(name):
    def odd(n: int):
        """Return something odd."""
        return ODD_RESULTS[name][0]

    result = run(odd)[2]
    assert result.tool_call_id == "call_0_0" and result.text.startswith(ODD_RESULTS[name][1])


@pytest.mark.parametrize("count", [1, 4])
@pytest.mark.parametrize("shape", [str, lambda text: [{"type": "text", "text": text}]], ids=["text", "parts"])
def test_huge_results_are_cut_and_the_model_is_told(shape, count):
    def read(n: int):
        """Read a log."""
        return shape("word " * 100_000)

    ending = f"\n[Cut: these are the first {20_000 // count:,} of 500,000 characters.]"
    assert [m.text for m in run(read, count=count)[2:-1]] == ["word " * (4000 // count) + ending] * count
    assert run(read, count=count, limits=Limits(tokens=2000))[-1].response_metadata["stopped_by"] == "tokens"


def exits(n: int):
    """Exit."""
    sys.exit(2)


async def exits_later(n: int):
    """Exit."""
    sys.exit(2)


async def finds(n: int, config: RunnableConfig):
    """Find."""
    return await asyncio.sleep(0, f"found on {config['configurable']['thread_id']}")


def finds_behind_a_wrapper(n: int, config: RunnableConfig):
    """Find."""
    return finds(n, config)


@pytest.mark.parametrize("how", ["invoke", "async"])
@pytest.mark.parametrize(
    ("function", "text"),
    [(exits, "exit(2)"), (exits_later, "exit(2)"), (finds, "found on a"), (finds_behind_a_wrapper, "found on a")],
)
def test_an_async_tool_runs_and_one_that_exits_is_an_error(function, text, how):
    assert text in run(function, how)[2].text


def test_a_tool_whose_code_would_never_run_is_refused():
    def lazy(n: int):
        """Yield."""
        yield n

    with pytest.raises(CourseError, match="lazy uses `yield`"):
        run(lazy)


@pytest.mark.parametrize("how", ["invoke", "async"])
@pytest.mark.parametrize("is_async", [False, True])
def test_a_tool_that_hangs_is_left_behind(how, is_async):
    released = threading.Event()

    def hangs(n: int):
        """Hang."""
        released.wait(60)

    async def hangs_async(n: int):
        """Hang."""
        while not released.is_set():
            await asyncio.sleep(0.01)

    *_, result, answer = run(hangs_async if is_async else hangs, how, limits=Limits(seconds=1))
    released.set()
    assert "may or may not" in result.text and answer.response_metadata["stopped_by"] == "seconds"


def test_a_tool_reaches_the_store():
    def recalls(n: int, runtime: ToolRuntime[dict]) -> str:
        """Read the store."""
        return runtime.store.get(("users",), "aziza").value["city"]

    store = InMemoryStore()
    store.put(("users",), "aziza", {"city": "Khiva"})
    assert run(recalls, store=store)[2].text == "Khiva"


def test_a_tool_class_that_is_only_async_runs_under_invoke():
    class Book(BaseTool):
        name: str = "book"
        description: str = "Book a ticket."

        def _run(self, city: str) -> str:
            raise NotImplementedError

        async def _arun(self, city: str) -> str:
            return f"booked {city}"

    model = scripted_model([tool_call("book", city="Khiva"), "Done."])
    assert build_agent(model, [Book()]).invoke({"messages": ["Go"]})["messages"][2].text == "booked Khiva"
