"""One database holds the checkpoints, the store and our tables: an SQLite file, or PostgreSQL."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from copy import copy
from functools import partial
from threading import RLock
from typing import Any, Self, cast

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.store.sqlite import SqliteStore

# Give a table a column `owner` for a user's name, and users.py frees it when the user is removed.
TABLES = [
    "users (name TEXT PRIMARY KEY, token_hash TEXT NOT NULL UNIQUE)",
    "staff (name TEXT PRIMARY KEY)",
    "threads (id TEXT PRIMARY KEY, owner TEXT NOT NULL)",
    "titles (thread_id TEXT PRIMARY KEY, title TEXT NOT NULL, time TEXT NOT NULL)",
    "leases (thread_id TEXT PRIMARY KEY, run TEXT, expires DOUBLE PRECISION NOT NULL)",
    "decisions (time TEXT, thread_id TEXT, request TEXT, decider TEXT, decision TEXT, text TEXT)",
    "bookings (key TEXT PRIMARY KEY, owner TEXT NOT NULL, city TEXT NOT NULL)",
]


class Stopped(Exception):
    """The run no longer holds its thread."""


class Database:
    NOW: str  # SQL for the time in seconds. Workers share this clock, and not their own.
    saver: Any
    store: Any
    close: Any
    transaction: Any  # gives a function that runs SQL, and a checkpointer, in one transaction
    run: str | None = None

    def execute(self, sql: str, *values: object) -> list[Any]:
        """Run SQL with a `?` for each value, and return its rows."""
        with self.writing() as (execute, _):
            return list(execute(sql, values))

    @contextmanager
    def writing(self) -> Iterator[Any]:
        with self.transaction() as (execute, saver):
            # This locks the lease's row, so it cannot change hands before our write is done.
            hold = "UPDATE leases SET run = run WHERE run = ? RETURNING run"
            if self.run and not execute(hold, [self.run]):
                raise Stopped
            yield execute, saver

    def held_by(self, run: str) -> Self:
        """The database for one run. Once that run has lost its lease, it can write nothing."""

        def save(method: str, *arguments: Any, **options: Any) -> Any:
            try:
                with held.writing() as (_, saver):
                    return getattr(saver, method)(*arguments, **options)
            except Exception:
                held.run = "failed"  # a checkpoint after a lost change would leave a gap
                raise

        held = copy(self)
        held.run, held.saver = run, copy(self.saver)
        held.saver.put, held.saver.put_writes = partial(save, "put"), partial(save, "put_writes")
        return held


class Sqlite(Database):
    NOW = "(julianday('now') * 86400)"

    def __init__(self, path: str) -> None:
        connect = partial(sqlite3.connect, path, check_same_thread=False, timeout=30)
        self.saver = self.plain_saver = cast(Any, SqliteSaver(connect()))
        self.saver.lock = RLock()  # so that it can save inside our transaction
        self.store = SqliteStore(connect(isolation_level=None))

    @contextmanager
    def transaction(self) -> Iterator[Any]:
        saver = self.plain_saver
        with saver.cursor() as cursor:
            yield lambda sql, values: cursor.execute(sql, values).fetchall(), saver

    def close(self) -> None:
        self.saver.conn.close()
        self.store.conn.close()


class Postgres(Database):
    NOW = "extract(epoch FROM clock_timestamp())"

    def __init__(self, address: str) -> None:
        import psycopg
        from langgraph.checkpoint.postgres import PostgresSaver
        from langgraph.store.postgres import PostgresStore
        from psycopg_pool import ConnectionPool

        def check(connection: Any) -> None:
            """After a restart of the database, replace all connections at once."""
            try:
                ConnectionPool.check_connection(connection)
            except psycopg.Error:
                pool.check()
                raise

        psycopg.connect(address).close()  # this says what is wrong, where a pool would only wait
        pool: Any = ConnectionPool(
            address,
            min_size=4,
            kwargs={"autocommit": True, "prepare_threshold": None},  # PgBouncer may lose them
            check=check,
            timeout=10,
            open=True,
        )
        self.pool, self.saver_on = pool, PostgresSaver
        self.saver, self.store, self.close = PostgresSaver(pool), PostgresStore(pool), pool.close

    @contextmanager
    def transaction(self) -> Iterator[Any]:
        def execute(sql: str, values: Any) -> list[Any]:
            cursor = connection.execute(sql.replace("%", "%%").replace("?", "%s"), values)
            return list(cursor) if cursor.description else []

        with self.pool.connection() as connection, connection.transaction():
            yield execute, self.saver_on(connection)


@contextmanager
def open_database(address: str) -> Iterator[Database]:
    is_postgres = address.startswith(("postgresql://", "postgres://"))
    with closing(Postgres(address) if is_postgres else Sqlite(address)) as database:
        database.saver.setup()
        database.store.setup()
        for table in TABLES:
            database.execute(f"CREATE TABLE IF NOT EXISTS {table}")
        database.execute("CREATE INDEX IF NOT EXISTS leases_by_run ON leases (run)")
        yield database
