"""One run at a time on a thread. A run holds a lease, which ends unless its worker renews it."""

import time

from travel_agent.database import Database

SECONDS = 6  # a dead worker's threads are free after this
RENEW_SECONDS = 0.5


def take(database: Database, thread_id: str, owner: str, run: str, force: bool = False) -> bool:
    sql = f"""
        INSERT INTO leases SELECT id, ?, {database.NOW} + ? FROM threads WHERE id = ? AND owner = ?
        ON CONFLICT (thread_id) DO UPDATE SET run = excluded.run, expires = excluded.expires
        WHERE ? OR leases.expires < {database.NOW} RETURNING run"""
    return bool(database.execute(sql, run, SECONDS, thread_id, owner, force))


def wait_if_dead(database: Database, thread_id: str) -> None:
    """Return when the lease has ended, or as soon as a renewal shows that its run is alive."""
    sql = f"SELECT expires FROM leases WHERE thread_id = ? AND expires >= {database.NOW}"
    first = database.execute(sql, thread_id)
    while first and database.execute(sql, thread_id) == first:
        time.sleep(0.1)


def renew(database: Database, runs: list[str]) -> set[str]:
    """Return those of the runs that still hold their threads."""
    marks = ", ".join("?" * len(runs))
    sql = f"UPDATE leases SET expires = {database.NOW} + ? WHERE run IN ({marks}) RETURNING run"
    return {run for (run,) in database.execute(sql, SECONDS, *runs)} if runs else set()


def release(database: Database, run: str, waits_for_staff: bool) -> None:
    """The staff's queue looks at threads that have a row here. So a crash drops none from it."""
    keep = "UPDATE leases SET run = NULL, expires = 0 WHERE run = ?"
    database.execute(keep if waits_for_staff else "DELETE FROM leases WHERE run = ?", run)
