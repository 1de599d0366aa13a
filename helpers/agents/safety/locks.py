"""One run at a time on a thread. The system or the database frees a lock when its process dies."""

import asyncio
import hashlib
import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import filelock

from helpers.errors import CourseError

_running: set[tuple[int, str]] = set()
_one_at_a_time = threading.RLock()  # the garbage collector may close a stream while this is held


class ThreadBusy(CourseError):
    """Another run is using the thread. Nothing was changed."""

    def __str__(self) -> str:
        return (
            f"Thread {self.args[0]!r} is busy with another run, so this one was refused. Try again when that one has "
            "ended. If it is a stream that you left half read, close() it."
        )


@contextmanager
def lock_thread(saver: Any, thread_id: str) -> Iterator[None]:
    """Hold a thread, or raise `ThreadBusy`. Other processes are kept out on an SQLite file and on PostgreSQL."""
    refuse_on_own_loop(saver, "await app.ainvoke(...), or await asyncio.to_thread(function, ...)")
    key = (id(getattr(saver, "conn", saver)), thread_id)
    with _one_at_a_time:
        if key in _running:
            raise ThreadBusy(thread_id)
        _running.add(key)
    try:
        with _across_processes(saver, thread_id):
            yield
    finally:
        _running.discard(key)


def refuse_on_own_loop(saver: Any, advice: str) -> None:
    """An async saver works on one event loop. To wait for it on that loop would never end."""
    with suppress(RuntimeError):  # no loop is running
        if getattr(saver, "loop", None) is asyncio.get_running_loop():
            raise CourseError(f"{type(saver).__name__} is async, so a plain call cannot use it here. Use {advice}.")


def _across_processes(saver: Any, thread_id: str) -> AbstractContextManager[None]:
    connection = getattr(saver, "conn", None)
    if hasattr(connection, "pgconn") or hasattr(connection, "conninfo"):
        return _advisory_lock(connection, thread_id)
    database = _sqlite_file(saver, connection)
    return _file_lock(database, thread_id) if database else nullcontext()


def _sqlite_file(saver: Any, connection: Any) -> str:
    """Empty for a database in memory, and for any other kind of saver."""
    # As bytes: SQLite would read the name as UTF-8, which need not be the file system's encoding.
    query = "SELECT CAST(file AS BLOB) FROM pragma_database_list WHERE name = 'main'"

    async def ask_async() -> Any:
        await saver.setup()
        return await connection.execute_fetchall(query)

    if isinstance(connection, sqlite3.Connection):
        with saver.cursor(transaction=False) as cursor:
            return os.fsdecode(cursor.execute(query).fetchall()[0][0])
    if hasattr(connection, "execute_fetchall"):
        return os.fsdecode(asyncio.run_coroutine_threadsafe(ask_async(), saver.loop).result()[0][0])
    return ""


@contextmanager
def _file_lock(database: str, thread_id: str) -> Iterator[None]:
    name = hashlib.sha256(thread_id.encode()).hexdigest()[:24]  # any id makes a short, valid file name
    # A stream may be started by one Python thread and finished by another.
    lock = filelock.FileLock(Path(f"{Path(database).resolve()}-locks", name), thread_local=False)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise ThreadBusy(thread_id) from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _advisory_lock(source: Any, thread_id: str) -> Iterator[None]:
    """On a connection of its own: runs that each kept one from a pool would leave none to save with."""
    import psycopg

    if hasattr(source, "pgconn"):
        address, options = source.info.dsn, {"password": source.info.password}
    else:
        address, options = (part() if callable(part) else part for part in (source.conninfo, source.kwargs or {}))
    options = {name: value for name, value in options.items() if not name.endswith("_factory")}
    with closing(psycopg.connect(address, **options | {"autocommit": True})) as connection:
        query = "SELECT pg_try_advisory_lock(hashtextextended(concat(current_schema(), '/', %s::text), 0))"
        if connection.execute(query, [thread_id]).fetchone() != (True,):
            raise ThreadBusy(thread_id)
        try:
            yield
        finally:
            with suppress(psycopg.OperationalError):  # closing frees it too, but a moment too late for the next run
                connection.execute("SELECT pg_advisory_unlock_all()")
