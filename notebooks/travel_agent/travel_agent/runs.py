"""Runs of the agent: one at a time on a thread, and each goes on if its reader goes away."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from contextvars import copy_context
from queue import SimpleQueue
from threading import Event, Lock, Thread
from typing import Any
from uuid import uuid4

from fastapi import HTTPException
from langchain_core.callbacks import BaseCallbackHandler

from travel_agent import leases, threads
from travel_agent.agent import Agent, make_agent
from travel_agent.context import Context
from travel_agent.database import Database, Stopped
from travel_agent.settings import Settings
from travel_agent.threads import Json

log = logging.getLogger("travel_agent")


class Run(BaseCallbackHandler):
    """Python cannot stop a thread. So a stopped run raises at its next token, call or write."""

    raise_error = True

    def __init__(self, runner: "Runner", thread_id: str, owner: str, user: str) -> None:
        self.id, self.thread_id, self.user = uuid4().hex, thread_id, user
        self.context = Context(owner, runner.database.held_by(self.id), runner.model)
        self.agent: Agent = runner.agent.copy({"checkpointer": self.context.database.saver})
        self.events: SimpleQueue[Any] = SimpleQueue()
        self.has_lease = self.is_stopped = False

    def check(self, *_: Any, **__: Any) -> None:
        if self.is_stopped:
            raise Stopped

    on_llm_new_token = on_chat_model_start = check

    def on_tool_start(self, *_: Any, **__: Any) -> None:
        self.context.database.execute("SELECT 1")  # this raises, if the lease is lost

    def end(self, event: Json) -> None:
        self.events.put(event)
        self.events.put(None)

    def stream(self, run_input: Any) -> None:
        config = threads.config_of(self.thread_id) | {"callbacks": [self]}
        stream: Iterator[Any] = self.agent.stream(
            run_input,
            config,
            context=self.context,
            stream_mode="messages",
            durability="sync",  # a finished step is on disk before the next one starts
        )
        for message, source in stream:
            if message.type == "tool":
                step = threads.shown(message)
                self.events.put({"type": "tool", "text": step["text"], "name": step["name"]})
            elif message.text and source["langgraph_node"] == "model":  # not a model in a tool
                self.events.put({"type": "token", "text": message.text})


class Runner:
    def __init__(self, model: Any, database: Database, settings: Settings) -> None:
        self.model, self.database, self.settings = model, database, settings
        self.agent = make_agent(model, database.saver, database.store)
        self.runs: list[Run] = []
        self.counting, self.closed = Lock(), Event()
        self.background = ThreadPoolExecutor(settings.max_runs)
        self.renewing = Thread(target=self.keep_renewing, daemon=True)
        self.renewing.start()

    def close(self) -> None:
        self.background.shutdown()  # waits for the runs to end
        self.closed.set()
        self.renewing.join()

    def keep_renewing(self) -> None:
        while not self.closed.wait(leases.RENEW_SECONDS):
            with suppress(Exception):  # the database may be back in a moment
                runs = [run for run in self.runs if run.has_lease and not run.is_stopped]
                held = leases.renew(self.database, [run.id for run in runs])
                for run in (run for run in runs if run.has_lease and run.id not in held):
                    run.is_stopped = True
                    run.end({"type": "error", "text": "This run was stopped."})

    def start(
        self, user: str, owner: str, thread_id: str, prepare: Callable[[Run, Json], Any]
    ) -> Iterator[Json]:
        """Start a run, and return its events. `prepare` gives its input, or refuses."""
        run = Run(self, thread_id, owner, user)
        with ExitStack() as held:  # a refusal gives back all that was taken so far
            with self.counting:
                if len(self.runs) >= self.settings.max_runs:
                    raise HTTPException(503, "The service is full. Try again soon.")
                if sum(each.user == user for each in self.runs) >= self.settings.max_runs_per_user:
                    raise HTTPException(429, "You have too many runs at once. Try again soon.")
                self.runs = [*self.runs, run]
            held.callback(self.give_back_place, run)
            if not leases.take(self.database, thread_id, owner, run.id):
                raise HTTPException(409, "This thread is busy with another run.")
            run.has_lease = True
            with ExitStack() as if_refused:
                if_refused.callback(self.release, run)
                run_input = prepare(run, threads.read(self.agent, thread_id))
                if_refused.pop_all()
            # The copy keeps the run's spans in this request's trace.
            self.background.submit(copy_context().run, self.work, run, run_input, held.pop_all())
        return iter(run.events.get, None)

    def work(self, run: Run, run_input: Any, held: ExitStack) -> None:
        log.info("user=%r thread=%s started", run.user, run.thread_id)
        try:
            with held:
                try:
                    run.stream(run_input)
                finally:
                    thread = self.release(run)
            event = {"type": "end", "thread": thread}
        except Stopped:
            event = {"type": "error", "text": "This run was stopped."}
        except Exception as error:
            log.exception("user=%r thread=%s failed", run.user, run.thread_id)
            # Only the name: an error's own words may hold an address or a key.
            text = f"The run stopped with {type(error).__name__}. The service's log says why."
            event = {"type": "error", "text": text}
        run.end(event)  # the thread is free for the next request

    def stop(self, owner: str, thread_id: str) -> Json:
        run = Run(self, thread_id, owner, owner)
        log.info("user=%r thread=%s stopped", owner, thread_id)
        leases.take(self.database, thread_id, owner, run.id, force=True)
        threads.abandon(run.agent, thread_id)
        return self.release(run)

    def release(self, run: Run) -> Json:
        thread = threads.read(self.agent, run.thread_id)
        run.has_lease = False
        leases.release(self.database, run.id, (thread["pause"] or {}).get("approver") == "staff")
        return thread

    def give_back_place(self, run: Run) -> None:
        with self.counting:
            self.runs = [each for each in self.runs if each is not run]
