"""One run at a time on a thread: across Python threads, connections and processes."""

import asyncio
import os
import subprocess
import sys
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.types import Command

from helpers import build_agent, build_machine, scripted_model, send, state, superstate, thread, tool_call
from helpers.agents.safety.locks import ThreadBusy, lock_thread
from tests.fixtures import LEGACY_LOCALE

ON_POSTGRES = pytest.mark.postgres
HOLDER = """
import sys
from helpers.agents.safety.locks import lock_thread
if sys.argv[1].startswith("postgresql:"):
    from langgraph.checkpoint.postgres import PostgresSaver as Saver
else:
    from langgraph.checkpoint.sqlite import SqliteSaver as Saver
with Saver.from_conn_string(sys.argv[1]) as saver, lock_thread(saver, "a/b:c"):
    print("holding", flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def database(kind, request, tmp_path):
    return request.getfixturevalue("postgres") if kind in ("postgres", "pool") else str(tmp_path / "Хуҷанд 7.sqlite")


@pytest.fixture
def connect(kind, database):
    """Opens another checkpointer on the same threads."""
    memory = InMemorySaver()

    def open_one():
        if kind in ("memory", "sqlite"):
            return memory if kind == "memory" else stack.enter_context(SqliteSaver.from_conn_string(database))
        from langgraph.checkpoint.postgres import PostgresSaver
        from psycopg.rows import dict_row
        from psycopg_pool import ConnectionPool

        if kind == "pool":
            options = {"autocommit": True, "row_factory": dict_row}
            saver = PostgresSaver(stack.enter_context(ConnectionPool(database, min_size=1, kwargs=options)))
        else:
            saver = stack.enter_context(PostgresSaver.from_conn_string(database))
        saver.setup()
        return saver

    with ExitStack() as stack:
        yield open_one


class Gate:
    """Holds a run inside a tool or an action."""

    def __init__(self):
        self.reached, self.opened, self.passed = threading.Event(), threading.Event(), 0

    def wait(self, *_):
        self.reached.set()
        assert self.opened.wait(30)
        self.passed += 1

    @contextmanager
    def holding(self, *run):
        with ThreadPoolExecutor() as pool:
            first = pool.submit(*run)
            try:
                assert self.reached.wait(30)
                yield
            finally:
                self.opened.set()
            first.result()


def clerk(saver, gate):
    def book() -> None:
        """Book."""
        gate.wait()

    model = scripted_model(lambda request: tool_call("book") if request["messages"][-1]["content"] == "Book" else "OK")
    return build_agent(model, [book], checkpointer=saver, needs_approval=["book"])


@pytest.mark.parametrize(
    "kind", ["memory", "sqlite", pytest.param("postgres", marks=ON_POSTGRES), pytest.param("pool", marks=ON_POSTGRES)]
)
def test_a_second_writer_is_refused_and_changes_nothing(connect):
    gate, trip = Gate(), thread(uuid.uuid4().hex)
    first, second = clerk(connect(), gate), clerk(connect(), gate)
    [pause] = first.invoke({"messages": ["Book"]}, trip)["__interrupt__"]
    with gate.holding(first.invoke, Command(resume={pause.id: "approve"}), trip):
        for app in (first, second, second.with_config(tags=["copy"])):
            for write in (app.invoke, lambda given, config, app=app: app.update_state(config, given)):
                with pytest.raises(ThreadBusy, match="busy"):
                    write({"messages": ["Hello"]}, trip)
            with pytest.raises(ThreadBusy):
                app.invoke(Command(resume={pause.id: "approve"}), trip)
        assert second.invoke({"messages": ["Hello"]}, thread(uuid.uuid4().hex))["messages"][-1].text == "OK"
    assert gate.passed == 1
    assert len(second.invoke({"messages": ["Hello"]}, trip)["messages"]) == 6


@pytest.mark.parametrize("kind", ["sqlite", pytest.param("postgres", marks=ON_POSTGRES)])
def test_another_process_is_kept_out_until_it_is_killed(database, connect):
    app, trip = clerk(connect(), Gate()), thread("a/b:c")
    with subprocess.Popen([sys.executable, "-c", HOLDER, database], stdin=-1, stdout=-1, text=True) as holder:
        assert holder.stdout.readline() == "holding\n"
        with pytest.raises(ThreadBusy):
            app.invoke({"messages": ["Hello"]}, trip)
        holder.kill()
    for _ in range(100):  # a database takes a moment to notice
        try:
            with lock_thread(app.checkpointer, "a/b:c"):
                break
        except ThreadBusy:
            time.sleep(0.05)
    assert len(app.invoke({"messages": ["Hello"]}, trip)["messages"]) == 2


@pytest.mark.parametrize("kind", ["sqlite", pytest.param("postgres", marks=ON_POSTGRES)])
def test_async_runs_share_the_lock_and_a_reader_may_break_off(kind, database, connect):
    if kind == "postgres":
        from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver as Saver
    else:
        Saver = AsyncSqliteSaver
    plain, gate, trip = connect(), Gate(), thread(uuid.uuid4().hex)
    gate.opened.set()

    async def main():
        async with Saver.from_conn_string(database) as saver:
            app = clerk(saver, gate)
            with lock_thread(plain, trip["configurable"]["thread_id"]), pytest.raises(ThreadBusy):
                await app.ainvoke({"messages": ["Hello"]}, trip)
            async for update in app.astream({"messages": ["Book"]}, trip):
                if "__interrupt__" in update:
                    break
            both = [app.ainvoke(Command(resume={update["__interrupt__"][0].id: "approve"}), trip) for _ in range(2)]
            return sorted(type(end).__name__ for end in await asyncio.gather(*both, return_exceptions=True))

    assert (asyncio.run(main()), gate.passed) == (["ThreadBusy", "dict"], 1)


def test_a_stream_holds_its_thread_until_it_is_closed(saver):
    app = clerk(saver, Gate())
    steps = app.stream({"messages": ["Book"]}, thread("a"))
    next(steps)
    with pytest.raises(ThreadBusy, match="close"):
        app.invoke(None, thread("a"))
    steps.close()
    assert "__interrupt__" in app.invoke(None, thread("a"))


def test_a_machine_takes_one_event_at_a_time(saver):
    gate = Gate()
    chart = superstate("TOP", [state("A", on={"go": "B"}), state("B", entry=gate.wait)], initial="A")
    app = build_machine(chart, checkpointer=saver)
    app.invoke({}, thread("a"))
    with gate.holding(send, app, thread("a"), "go"), pytest.raises(ThreadBusy):
        send(app, thread("a"), "go")
    assert gate.passed == 1


def test_a_database_in_a_folder_that_the_locale_cannot_spell_is_locked(tmp_path):
    (folder := tmp_path / "Хуҷанд").mkdir()
    code = """
from langgraph.checkpoint.sqlite import SqliteSaver
from helpers.agents.safety.locks import lock_thread
with SqliteSaver.from_conn_string("threads.sqlite") as saver, lock_thread(saver, "a"):
    pass
"""
    subprocess.run([sys.executable, "-c", code], cwd=folder, env=os.environ | LEGACY_LOCALE, check=True)
    assert (folder / "threads.sqlite-locks").is_dir()
