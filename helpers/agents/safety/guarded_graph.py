"""A compiled graph that looks after its threads: one run at a time, saved at each step, and no bad input stored."""

import asyncio
import re
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import ExitStack, aclosing, asynccontextmanager, contextmanager
from copy import copy
from dataclasses import replace
from typing import Any, Self

from langchain_core.runnables import RunnableConfig, ensure_config
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command, Interrupt, StateSnapshot, StateUpdate

from helpers.agents.safety.locks import lock_thread
from helpers.errors import CourseError

SAVER = "__pregel_checkpointer"  # in the config of a node, and of a graph that runs inside one
_HELD = "__holds_thread"
_closing: dict[int, asyncio.AbstractEventLoop] = {}  # async streams that their readers have left


class BadInput(CourseError, ValueError):
    """The input was refused, and the thread is as it was."""


@contextmanager
def holding(app: CompiledStateGraph[Any], config: RunnableConfig) -> Iterator[RunnableConfig]:
    """Keep other runs off a thread. The holder runs with the config that this gives."""
    address = address_of(app, config)
    if address and _HELD not in address["configurable"]:
        with lock_thread(app.checkpointer, str(address["configurable"]["thread_id"])):
            yield {**config, "configurable": {**address["configurable"], _HELD: True}}
    elif not address and (resumed := resumed_inside(app, config)):
        # The graph around it has no lock, so two answers to one pause could both arrive here.
        with lock_thread(resumed[SAVER], f"{resumed['thread_id']} ({resumed['checkpoint_ns']})"):
            yield config
    else:
        yield config


def resumed_inside(app: CompiledStateGraph[Any], config: RunnableConfig) -> dict[str, Any]:
    """Where a run is saved, if it is a part of another graph, and is being resumed."""
    options = ensure_config(config)["configurable"]
    is_resumed = options.get(SAVER) and options.get("__pregel_resuming") and app.checkpointer is not False
    return {key: options[key] for key in (SAVER, "thread_id", "checkpoint_ns")} if is_resumed else {}


@asynccontextmanager
async def _holding_async(app: CompiledStateGraph[Any], config: RunnableConfig) -> AsyncIterator[None]:
    # After `break`, Python closes an async stream in a task of its own, two turns of the loop later.
    for _ in range(3):
        await asyncio.sleep(0)
    while asyncio.get_running_loop() in list(_closing.values()):
        await asyncio.sleep(0.01)
    with ExitStack() as stack:
        await asyncio.to_thread(stack.enter_context, holding(app, config))
        yield


def address_of(app: CompiledStateGraph[Any], config: RunnableConfig) -> RunnableConfig | None:
    """Where a run is saved. None if the graph keeps no thread, as when it runs as a part of another graph."""
    bound = (app.config or {}).get("configurable", {})
    options = bound | ensure_config({"configurable": {}, **config} if "thread_id" in bound else config)["configurable"]
    is_outermost = isinstance(app.checkpointer, BaseCheckpointSaver) and SAVER not in options
    return {"configurable": options} if is_outermost and "thread_id" in options else None


def applied(channels: Mapping[str, Any], values: Mapping[str, Any], writes: Any) -> dict[str, Any]:
    """The state after some writes, which are pairs of key and value. Nothing is stored."""
    values = dict(values)
    for key, value in writes:
        try:
            # Copies, because a reducer may change its first argument.
            if key in values or channels[key].is_available():
                channel = channels[key].from_checkpoint(copy(values[key] if key in values else channels[key].get()))
            else:
                channel = channels[key].copy()
            channel.update([value])
        except Exception as error:
            raise BadInput(f"The key {key!r} cannot take {value!r:.60}: {error}") from error
        values[key] = channel.get()
    return values


def check_can_be_saved(saver: Any, value: object) -> None:
    try:
        if isinstance(saver, BaseCheckpointSaver):
            saver.serde.dumps_typed(value)
    except Exception as error:
        raise BadInput(f"{value!r:.60} cannot be saved in a thread: {error}") from error


class GuardedGraph(CompiledStateGraph[Any]):
    """`invoke`, `batch` and `update_state` all go through the methods here."""

    @classmethod
    def of(cls, compiled: CompiledStateGraph[Any], recursion_limit: int) -> Self:
        return cls(**{name: value for name, value in vars(compiled).items() if name != "__orig_class__"}).with_config(
            recursion_limit=recursion_limit
        )

    def prepare(self, update: Any, dropped: StateSnapshot | None) -> Any:
        """An update from outside, as it should be stored. It takes the place of the tasks of `dropped`."""
        return update

    def check_answer_without_id(self, answer: Any, pauses: tuple[Interrupt, ...]) -> None:
        """Refuse `Command(resume=answer)`, if this graph must know which pause it is for."""

    def admit(self, given: Any, config: RunnableConfig) -> Any:
        """The input of a run as it should be stored, or `BadInput`."""
        is_command, now = isinstance(given, Command), self._state(config)
        update = self.prepare(given.update if is_command else given, None if is_command else _dropped(now, config))
        if now:
            self._check(update, now.values)
        if not is_command:
            return update
        has_answer = now and given.resume is not None
        return replace(given, update=update, resume=self._by_id(given.resume, config) if has_answer else given.resume)

    def admit_steps(self, supersteps: Any, config: RunnableConfig) -> list[list[Any]]:
        now = self._state(config)
        values, dropped = now.values if now else {}, _dropped(now, config)
        steps: list[list[Any]] = []
        for step in supersteps:
            steps.append([])
            for update, *rest in step:
                update, dropped = self.prepare(update, dropped), None
                values = self._check(update, values)
                steps[-1].append(StateUpdate(update, *rest))
        return steps

    def stream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Iterator[Any]:
        with holding(self, config or {}):
            yield from super().stream(self.admit(input, config or {}), config, **self._saving(options, config or {}))

    async def astream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> AsyncIterator[Any]:
        try:
            async with _holding_async(self, config or {}):
                # An async checkpointer takes plain calls from any thread but that of its loop.
                given = await asyncio.to_thread(self.admit, input, config or {})
                run: Any = super().astream(given, config, **self._saving(options, config or {}))
                async with aclosing(run):
                    async for piece in run:
                        try:
                            yield piece
                        except GeneratorExit:
                            _closing[id(options)] = asyncio.get_running_loop()
                            raise
        finally:
            _closing.pop(id(options), None)

    def bulk_update_state(self, config: RunnableConfig, supersteps: Any) -> RunnableConfig:
        with holding(self, config):
            return super().bulk_update_state(config, self.admit_steps(supersteps, config))

    async def abulk_update_state(self, config: RunnableConfig, supersteps: Any) -> RunnableConfig:
        async with _holding_async(self, config):
            steps = await asyncio.to_thread(self.admit_steps, supersteps, config)
            return await super().abulk_update_state(config, steps)

    def _state(self, config: RunnableConfig) -> StateSnapshot | None:
        if not (address := address_of(self, config)):
            return None
        try:
            return self.get_state(address)
        except Exception:  # the writes of an unfinished step clash. New input must still be able to replace them.
            for snapshot in self.get_state_history(address, limit=1):
                return snapshot._replace(tasks=())
            raise

    def _by_id(self, resume: Any, config: RunnableConfig) -> Any:
        """Only answers to the pauses that are waiting. LangGraph would keep any other, and give it to a later pause."""
        check_can_be_saved(self.checkpointer, resume)
        options = dict((address_of(self, config) or {})["configurable"])
        wanted = options.pop("checkpoint_id", None)
        head = self.get_state({"configurable": options})
        if wanted and wanted != head.config["configurable"].get("checkpoint_id"):
            raise BadInput(
                "The thread has gone on since that checkpoint, so its pause cannot be answered. "
                "To be asked again from there, run app.invoke(None, config) with that checkpoint's config."
            )
        if isinstance(resume, dict) and all(re.fullmatch("[0-9a-f]{32}", str(key)) for key in resume):
            return {pause.id: resume[pause.id] for pause in head.interrupts if pause.id in resume}
        self.check_answer_without_id(resume, head.interrupts)
        return resume if head.interrupts[1:] else {pause.id: resume for pause in head.interrupts}

    def _check(self, update: Any, values: Any) -> Any:
        """The values after an update, or `BadInput`."""
        if not isinstance(update, Mapping):
            return values
        writes = {key: value for key, value in update.items() if key in self.builder.channels}
        check_can_be_saved(self.checkpointer, writes)
        return applied(self.channels, values, writes.items())

    def _saving(self, options: dict[str, Any], config: RunnableConfig) -> dict[str, Any]:
        """By default LangGraph starts a step before the last one is saved."""
        has_chosen = options.get("durability") or options.get("checkpoint_during") is not None
        return options if has_chosen or not address_of(self, config) else options | {"durability": "sync"}


def _dropped(now: StateSnapshot | None, config: RunnableConfig) -> StateSnapshot | None:
    """The tasks of a checkpoint in the past are the future that the caller wants to leave behind."""
    return None if config.get("configurable", {}).get("checkpoint_id") else now
