"""However a run ends, and whatever a tool returns, no finished call runs again and the thread takes another turn."""

import asyncio
import random
import signal
import threading
import time
from contextlib import suppress

import openai
import pytest
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.prebuilt import ToolRuntime
from langgraph.types import Command, interrupt

from helpers import Limits, build_agent, scripted_model, thread, tool_call, watch
from helpers.protocol.errors import RefusedRequest

MAIN = thread("main")
PICTURE = {"type": "image", "base64": "c2FtcGxl", "mime_type": "image/png"}
CONTEXT = 15_000  # characters


def strict(reply):
    """A scripted provider that takes only text, and only so much. Like any, it also wants each call answered."""

    def script(request):
        if not all(isinstance(message.get("content") or "", str) for message in request["messages"]):
            raise RefusedRequest("Only text, please.")
        if len(str(request["messages"])) > CONTEXT:
            raise RefusedRequest("Too long.", code="context_length_exceeded")
        return reply(request)

    return scripted_model(script)


def calls_on_go(request):
    return tool_call("act") if request["messages"][-1]["content"] == "Go" else "Done."


def command(*more):
    return lambda id: Command(update={"messages": [ToolMessage("ok", tool_call_id=id), *more]})


def raising(error):
    def act(id):
        raise error

    return act


RESULTS = {
    **{repr(value): lambda id, value=value: value for value in [None, "", b"\xff", 1.5, {"a": {1}}, [[]], ["a", "b"]]},
    "a picture": lambda id: [{"type": "text", "text": "Map"}, PICTURE],
    "a picture in OpenAI's form": lambda id: [{"type": "image_url", "image_url": {"url": "data:image/png;base64,"}}],
    "a file": lambda id: [{"type": "file", "base64": "c2FtcGxl", "mime_type": "application/pdf"}],
    "a sound": lambda id: ToolMessage([{"type": "audio", "base64": "c2FtcGxl"}], tool_call_id=id),
    "too long for the model": lambda id: "word " * 10_000,
    "a command with a user's picture": command(HumanMessage([PICTURE])),
    "a command with half a character": command(HumanMessage("\ud800")),
    "a command with a call": command(AIMessage("", tool_calls=[{"name": "act", "args": {}, "id": "stray"}])),
    "a command with a stray result": command(ToolMessage("stray", tool_call_id="other")),
    "a command that empties the thread": lambda id: Command(update={"messages": [RemoveMessage(REMOVE_ALL_MESSAGES)]}),
    "several commands": lambda id: [command()(id), Command(update={"messages": []})],
    "commands with no result": lambda id: [Command(update={"messages": []})],
    "a pause": lambda id: interrupt("Sure?"),
    "too slow": lambda id: time.sleep(0.4),
    **{type(error).__name__: raising(error) for error in [OSError(), SystemExit(), asyncio.CancelledError()]},
}


def agent(saver, result, is_async=False, **options):
    def act(runtime: ToolRuntime) -> object:
        """Act."""
        return result(runtime.tool_call_id)

    async def act_async(runtime: ToolRuntime) -> object:
        """Act."""
        return result(runtime.tool_call_id)

    act_async.__name__ = "act"
    return build_agent(strict(calls_on_go), [act_async if is_async else act], checkpointer=saver, **options)


def half_read(app, given):
    stream = app.stream(given, MAIN)
    next(stream)
    stream.close()


WAYS = {
    "invoke": lambda app, given: app.invoke(given, MAIN),
    "ainvoke": lambda app, given: asyncio.run(app.ainvoke(given, MAIN)),
    "a stream of words": lambda app, given: list(app.stream(given, MAIN, stream_mode="messages")),
    "a stream that is left": half_read,
    "a cancellation": lambda app, given: asyncio.run(asyncio.wait_for(app.ainvoke(given, MAIN), 0.02)),
    "a recursion limit": lambda app, given: app.invoke(given, MAIN | {"recursion_limit": 1}),
}


def takes_a_turn(app):
    return app.invoke({"messages": ["Hello"]}, MAIN)["messages"][-1].text.startswith("Done.")


@pytest.mark.parametrize("result", RESULTS)
def test_each_form_of_result(saver, result):
    app = agent(saver, RESULTS[result])
    with suppress(Exception, asyncio.CancelledError):
        app.invoke({"messages": ["Go"]}, MAIN)
    assert takes_a_turn(app) and takes_a_turn(app)


@pytest.mark.parametrize("seed", range(15))
def test_random_results_and_endings(seed):
    rng, saver = random.Random(seed), InMemorySaver()
    for _ in range(4):
        limits = rng.choice([Limits(), Limits(seconds=0.2)])
        app = agent(saver, rng.choice(list(RESULTS.values())), rng.random() < 0.5, limits=limits)
        with suppress(Exception, asyncio.CancelledError):
            rng.choice(list(WAYS.values()))(app, {"messages": ["Go"]})
    assert takes_a_turn(agent(saver, str))


def test_a_picture_stays_in_the_thread_and_the_model_is_told_of_it(saver):
    with watch() as calls:
        messages = agent(saver, RESULTS["a picture"]).invoke({"messages": ["Go"]}, MAIN)["messages"]
    assert (messages[2].content[1], messages[3].text) == (PICTURE, "Done.")
    sent = calls[1].request["messages"][-1]["content"]
    assert sent == "Map\n[A part of this result is left out, since it is not text: image.]"


def test_turns_that_the_model_refuses_are_left_out_and_the_answer_says_so(saver):
    app = agent(saver, RESULTS["too long for the model"])
    with pytest.raises(openai.BadRequestError, match="Too long"):
        app.invoke({"messages": [("system", "Be brief."), "Go"]}, MAIN)
    with watch() as calls:
        messages = app.invoke({"messages": ["Hello"]}, MAIN)["messages"]
    assert [message["content"] for message in calls[0].request["messages"]] == ["Be brief.", "Hello"]
    assert "left out the first 1 turn(s)" in messages[-1].text and len(messages) == 6


def ctrl_c(file, book, has_begun, may_end):
    def press():
        has_begun.wait(30)
        time.sleep(0.1)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        time.sleep(0.1)
        may_end.set()

    threading.Thread(target=press).start()
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with SqliteSaver.from_conn_string(file) as saver, pytest.raises(KeyboardInterrupt):
            agent(saver, book).invoke({"messages": ["Go"]}, MAIN)
    finally:
        signal.signal(signal.SIGINT, before)


async def cancel_once_begun(app, has_begun):
    run = asyncio.create_task(app.ainvoke({"messages": ["Go"]}, MAIN))
    assert await asyncio.to_thread(has_begun.wait, 30)
    run.cancel()
    await asyncio.wait([run])


def cancel(file, book, has_begun, may_end):
    async def main():
        async with AsyncSqliteSaver.from_conn_string(file) as saver:
            await cancel_once_begun(agent(saver, book), has_begun)
            may_end.set()
            await asyncio.get_running_loop().shutdown_default_executor()  # waits for the tool

    asyncio.run(main())


NO_SIGNALS = pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="Windows cannot signal one thread")


@pytest.mark.parametrize("stop", [pytest.param(ctrl_c, marks=NO_SIGNALS), cancel])
@pytest.mark.parametrize("then", [None, {"messages": ["Well?"]}], ids=["resume", "new message"])
def test_a_tool_that_outlasts_its_run_keeps_its_result_in_the_file(tmp_path, stop, then):
    has_begun, may_end, runs = threading.Event(), threading.Event(), []

    def book(id):
        has_begun.set()
        may_end.wait(30)
        runs.append(id)
        return "Booked."

    stop(str(tmp_path / "db"), book, has_begun, may_end)
    with SqliteSaver.from_conn_string(str(tmp_path / "db")) as saver:
        assert (agent(saver, book).invoke(then, MAIN)["messages"][2].text, len(runs)) == ("Booked.", 1)


def test_a_resume_waits_for_a_try_that_is_still_at_work():
    has_begun, runs = threading.Event(), []

    def book(id):
        has_begun.set()
        time.sleep(0.5)
        runs.append(id)
        return "Booked."

    async def main():
        app = agent(InMemorySaver(), book)
        await cancel_once_begun(app, has_begun)
        return await app.ainvoke(None, MAIN)

    assert (asyncio.run(main())["messages"][2].text, len(runs)) == ("Booked.", 1)


def test_a_trimmed_thread_is_rebuilt_from_a_few_changes(saver):
    app, messages = agent(saver, str), []
    for turn in range(40):
        old = [RemoveMessage(message.id) for message in messages[:-18]]
        messages = app.invoke({"messages": [*old, f"Question {turn}"]}, MAIN)["messages"]
    history = saver.get_delta_channel_history(config=app.get_state(MAIN).config, channels=["messages"])
    assert len(history["messages"]["writes"]) <= 20 and app.get_state(MAIN).values["messages"] == messages
