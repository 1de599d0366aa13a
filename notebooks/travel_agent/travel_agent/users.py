"""A token for each user. Only its hash is stored, so a copy of the database lets nobody in."""

import hashlib
import re
import secrets

from travel_agent.database import TABLES, Database


def hash_of(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()  # a long random token needs no slow hash


def namespace_of(name: str) -> tuple[str, ...]:
    """A user's folder in the store, which refuses a dot, and matches folders by their start."""
    return ("users", hash_of(name))


def new_token(database: Database, name: str, staff: bool | None = None) -> str:
    """The user's old token stops working. Their threads and bookings stay."""
    if name not in list_users(database):
        remove_user(database, name)  # whatever an earlier user of this name has left
    token = secrets.token_urlsafe(32)
    replace = "ON CONFLICT (name) DO UPDATE SET token_hash = excluded.token_hash"
    database.execute(f"INSERT INTO users VALUES (?, ?) {replace}", name, hash_of(token))
    if staff is not None:
        add = "INSERT INTO staff VALUES (?) ON CONFLICT DO NOTHING"
        database.execute(add if staff else "DELETE FROM staff WHERE name = ?", name)
    return token


def user_of(database: Database, token: str) -> str | None:
    rows = database.execute("SELECT name FROM users WHERE token_hash = ?", hash_of(token))
    return rows[0][0] if rows else None


def list_users(database: Database) -> dict[str, bool]:
    """Each name, and whether that user is a member of staff."""
    sql = "SELECT name, name IN (SELECT name FROM staff) FROM users ORDER BY name"
    return {name: bool(is_staff) for name, is_staff in database.execute(sql)}


def remove_user(database: Database, name: str) -> None:
    """Delete their chats and memories. Records, such as bookings, stay under another name."""
    for table in ["users", "staff"]:
        database.execute(f"DELETE FROM {table} WHERE name = ?", name)
    for (thread_id,) in database.execute("SELECT id FROM threads WHERE owner = ?", name):
        delete_thread(database, thread_id)
    while items := database.store.search(namespace_of(name)):
        for item in items:
            database.store.delete(item.namespace, item.key)
    former = f"{name} (removed, {secrets.token_hex(4)})"
    for table in (each.split()[0] for each in TABLES if re.search(r"[(,]\s*owner ", each)):
        database.execute(f"UPDATE {table} SET owner = ? WHERE owner = ?", former, name)


def delete_thread(database: Database, thread_id: str) -> None:
    database.execute("UPDATE threads SET owner = '' WHERE id = ?", thread_id)  # no run can start
    for table in ["leases", "titles"]:  # without its lease, a run that is going saves no more
        database.execute(f"DELETE FROM {table} WHERE thread_id = ?", thread_id)
    database.saver.delete_thread(thread_id)
    database.execute("DELETE FROM threads WHERE id = ?", thread_id)
