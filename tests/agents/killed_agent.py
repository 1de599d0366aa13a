"""A process that carries an agent's thread forward, and is killed as it starts one step too many.

Arguments: an SQLite file or a PostgreSQL address, the number of steps it may do, and any decision.
It prints each step that it does.
"""

import sys
import time

import psutil
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.types import Command

from helpers import build_agent, thread

database, allowed, *decision = sys.argv[1:]
done = []


def step(name):
    if len(done) == int(allowed):
        psutil.Process().kill()
    done.append(name)
    print(name, flush=True)
    return "ok"


def look() -> str:
    """Look for a seat."""
    return step("look")


def book() -> str:
    """Book it."""
    return step("book")


class Model(GenericFakeChatModel):
    """Much quicker to import than the real client, which matters once for each process."""

    def bind_tools(self, tools):
        return self

    def _generate(self, messages, **options):
        turn = len(messages) // 2
        step(f"model {turn + 1}")
        calls = [{"name": name, "args": {}, "id": name} for name in ["look", "book"][turn : turn + 1]]
        return ChatResult(generations=[ChatGeneration(message=AIMessage("" if calls else "Booked.", tool_calls=calls))])


if database.startswith("postgresql:"):
    from langgraph.checkpoint.postgres import PostgresSaver as Saver
else:
    from langgraph.checkpoint.sqlite import SqliteSaver as Saver


class SlowSaver(Saver):
    """On a slow disk, a graph that did not wait for each save would lose finished steps."""

    def put(self, *arguments):
        time.sleep(0.03)
        return super().put(*arguments)

    def put_writes(self, *arguments, **options):
        time.sleep(0.03)
        return super().put_writes(*arguments, **options)


with SlowSaver.from_conn_string(database) as saver:
    saver.setup()
    app = build_agent(Model(messages=iter([])), [look, book], checkpointer=saver, needs_approval=["book"])
    question = None if app.get_state(thread("trip")).values else {"messages": [("user", "Book a seat")]}
    answers = {pause.id: decision[0] for pause in app.get_state(thread("trip")).interrupts if decision}
    result = app.invoke(Command(resume=answers) if answers else question, thread("trip"))
    print("paused" if "__interrupt__" in result else result["messages"][-1].text, flush=True)
    sys.stdin.read()  # until the test kills it
