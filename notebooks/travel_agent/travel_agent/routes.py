"""The HTTP interface. The token says who is asking, and a thread is open only to its owner."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Annotated, Any, Literal
from uuid import UUID, uuid4

from fastapi import APIRouter, Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from fastapi.sse import EventSourceResponse
from pydantic import BaseModel, StringConstraints

from travel_agent import leases, threads
from travel_agent.approval import answer_to
from travel_agent.runs import Run, Runner, log
from travel_agent.threads import Json
from travel_agent.users import delete_thread, list_users, user_of

MAX_CHARACTERS = 4000
router = APIRouter()
# PostgreSQL cannot store the character 0.
Text = Annotated[str, StringConstraints(max_length=MAX_CHARACTERS, pattern=r"^[^\x00]*$")]


class Message(BaseModel, extra="forbid", str_strip_whitespace=True):
    text: Annotated[str, StringConstraints(min_length=1, max_length=MAX_CHARACTERS)]


class Decision(BaseModel, extra="forbid", str_strip_whitespace=True):
    pause_id: str
    decision: Literal["approve", "reject"]
    text: Text = ""  # the reason for a rejection, or the answer to a tool's question


def the_runner(request: Request) -> Any:
    return request.app.state.runner


Runs = Annotated[Runner, Depends(the_runner)]
Bearer = Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())]


def signed_in_user(bearer: Bearer, runs: Runs) -> str:
    if user := user_of(runs.database, bearer.credentials):
        return user
    raise HTTPException(401, "This token is not known.", {"WWW-Authenticate": "Bearer"})


User = Annotated[str, Depends(signed_in_user)]


def member_of_staff(user: User, runs: Runs) -> str:
    if list_users(runs.database).get(user):
        return user
    raise HTTPException(403, "This is only for staff.")


Staff = Annotated[str, Depends(member_of_staff)]


def own_thread(thread_id: UUID, user: User, runs: Runs) -> str:
    sql = "SELECT id FROM threads WHERE id = ? AND owner = ?"
    if runs.database.execute(sql, str(thread_id), user):
        return str(thread_id)
    raise HTTPException(404, "You have no such thread.")  # nor do we say that someone else has


ThreadId = Annotated[str, Depends(own_thread)]


def now() -> str:
    return datetime.now(UTC).isoformat()


def streamed(events: Iterator[Json]) -> EventSourceResponse:
    lines = (f"data: {json.dumps(event)}\n\n" for event in events)
    return EventSourceResponse(lines, headers={"X-Accel-Buffering": "no"})  # a hint for nginx


@router.post("/threads", status_code=201)
def new_thread(user: User, runs: Runs) -> Json:
    thread_id = str(uuid4())
    runs.database.execute("INSERT INTO threads VALUES (?, ?)", thread_id, user)
    return {"id": thread_id}


@router.get("/threads")
def list_threads(user: User, runs: Runs) -> Json:
    """A thread gets its title when it is first listed, so the newest come first."""
    mine = "FROM threads LEFT JOIN titles ON id = thread_id WHERE owner = ? AND title IS"
    for (id,) in runs.database.execute(f"SELECT id {mine} NULL", user):
        for first in threads.read(runs.agent, id)["messages"][:1]:
            sql = "INSERT INTO titles VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
            runs.database.execute(sql, id, first["text"][:60].replace("\0", ""), now())
    rows = runs.database.execute(f"SELECT id, title {mine} NOT NULL ORDER BY time DESC", user)
    return {"threads": [{"id": id, "title": title} for id, title in rows]}


@router.get("/threads/{thread_id}")
def read_thread(id: ThreadId, runs: Runs, html: bool = False) -> Json:
    thread = threads.read(runs.agent, id)
    for message in thread["messages"]:
        if html and message["role"] == "assistant":
            message["html"] = threads.as_html(message["text"])
    return thread


@router.delete("/threads/{thread_id}", status_code=204)
def delete(id: ThreadId, user: User, runs: Runs) -> None:
    log.info("user=%r thread=%s deleted", user, id)
    delete_thread(runs.database, id)


@router.post("/threads/{thread_id}/messages")
def send(message: Message, id: ThreadId, user: User, runs: Runs) -> EventSourceResponse:
    def prepare(run: Run, thread: Json) -> None:
        if thread["status"] != "idle":  # a pause must not be dropped by accident
            raise HTTPException(409, f"This thread is {thread['status']}. Finish or stop that run.")
        threads.add_message(run.agent, id, message.text)

    return streamed(runs.start(user, user, id, prepare))


@router.post("/threads/{thread_id}/resume")
def resume(id: ThreadId, user: User, runs: Runs) -> EventSourceResponse:
    def prepare(run: Run, thread: Json) -> None:  # an input of None means "nothing new; carry on"
        if thread["status"] != "unfinished":
            raise HTTPException(409, f"This thread is {thread['status']}, with nothing to resume.")

    leases.wait_if_dead(runs.database, id)
    return streamed(runs.start(user, user, id, prepare))


@router.post("/threads/{thread_id}/stop")
def stop(id: ThreadId, user: User, runs: Runs) -> Json:
    return runs.stop(user, id)


def deciding(body: Decision, role: str) -> Any:
    def prepare(run: Run, thread: Json) -> Any:
        pause = thread["pause"]
        if not pause or pause["id"] != body.pause_id:  # a late click must not answer a new pause
            raise HTTPException(409, "This pause is no longer waiting for a decision.")
        if pause["approver"] != role:
            raise HTTPException(403, f"Only the {pause['approver']} can decide this.")
        request = json.dumps({"owner": run.context.user, **pause})
        values = now(), run.thread_id, request, run.user, body.decision, body.text
        run.context.database.execute("INSERT INTO decisions VALUES (?, ?, ?, ?, ?, ?)", *values)
        return answer_to(pause, body.decision, body.text)

    return prepare


@router.post("/threads/{thread_id}/decisions")
def decide(body: Decision, id: ThreadId, user: User, runs: Runs) -> EventSourceResponse:
    return streamed(runs.start(user, user, id, deciding(body, "user")))


@router.get("/staff/queue")
def queue(staff: Staff, runs: Runs) -> Json:
    sql = "SELECT id, owner FROM threads JOIN leases ON id = thread_id WHERE owner != ? ORDER BY id"
    waiting = []
    for id, owner in runs.database.execute(sql, staff):
        if (pause := threads.read(runs.agent, id)["pause"]) and pause["approver"] == "staff":
            waiting.append({"thread_id": id, "owner": owner, "pause": pause})
    return {"queue": waiting}


@router.post("/staff/threads/{thread_id}/decisions")
def decide_as_staff(body: Decision, thread_id: UUID, staff: Staff, runs: Runs) -> Json:
    sql = "SELECT owner FROM threads WHERE id = ? AND owner != ?"
    if not (owners := runs.database.execute(sql, str(thread_id), staff)):
        raise HTTPException(403, "You can decide only on another user's request.")
    *_, last = runs.start(staff, owners[0][0], str(thread_id), deciding(body, "staff"))
    return {"error": last.get("text")}  # the conversation itself is only the owner's


@router.get("/health")
def health(runs: Runs) -> Json:
    try:
        runs.database.execute("SELECT 1")
    except Exception:
        raise HTTPException(503, "The database cannot be reached.") from None
    return {"status": "ok"}


@router.get("/bookings")
def bookings(user: User, runs: Runs) -> Json:
    rows = runs.database.execute("SELECT city FROM bookings WHERE owner = ? ORDER BY city", user)
    return {"bookings": [{"city": city} for (city,) in rows]}
