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
from langgraph.types import Command, StateSnapshot, StateUpdate

from helpers.agents.safety.locks import lock_thread
from helpers.errors import CourseError

_HELD = "__holds_thread"
_closing: dict[int, asyncio.AbstractEventLoop] = {}  # async streams that their readers have left


class BadInput(CourseError, ValueError):
    """The input was refused, and the thread is as it was."""


@contextmanager
def holding(app: CompiledStateGraph[Any], config: RunnableConfig) -> Iterator[RunnableConfig]:
    """Keep other runs off a thread. The holder checks its own input, and runs with the config that this gives."""
    address = _address(app, config)
    if not address or _HELD in address["configurable"]:
        yield config
        return
    with lock_thread(app.checkpointer, str(address["configurable"]["thread_id"])):
        yield {**config, "configurable": {**address["configurable"], _HELD: True}}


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


def _address(app: CompiledStateGraph[Any], config: RunnableConfig) -> RunnableConfig | None:
    """Where a run is saved. None if the graph keeps no thread, as when it runs as a part of another graph."""
    bound = (app.config or {}).get("configurable", {})
    options = bound | ensure_config({"configurable": {}, **config} if "thread_id" in bound else config)["configurable"]
    is_outermost = isinstance(app.checkpointer, BaseCheckpointSaver) and "__pregel_checkpointer" not in options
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

    def prepare(self, update: Any, dropped: tuple[Any, ...]) -> Any:
        """An update from outside, as it should be stored. It takes the place of the `dropped` tasks."""
        return update

    def stream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Iterator[Any]:
        with holding(self, config or {}):
            now = self._state(config or {})
            given = input if _HELD in (config or {}).get("configurable", {}) else self._admit(input, now)
            yield from super().stream(given, config, **_saving_each_step(options, now))

    async def astream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> AsyncIterator[Any]:
        try:
            async with _holding_async(self, config or {}):
                now = await self._state_async(config or {})
                run: Any = super().astream(self._admit(input, now), config, **_saving_each_step(options, now))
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
            return super().bulk_update_state(config, self._admit_steps(supersteps, self._state(config)))

    async def abulk_update_state(self, config: RunnableConfig, supersteps: Any) -> RunnableConfig:
        async with _holding_async(self, config):
            steps = self._admit_steps(supersteps, await self._state_async(config))
            return await super().abulk_update_state(config, steps)

    def _state(self, config: RunnableConfig) -> StateSnapshot | None:
        if not (address := _address(self, config)):
            return None
        try:
            return _to_go_on_from(self.get_state(address), address)
        except Exception:  # the writes of an unfinished step clash. New input must still be able to replace them.
            for snapshot in self.get_state_history(address, limit=1):
                return snapshot._replace(tasks=())
            raise

    async def _state_async(self, config: RunnableConfig) -> StateSnapshot | None:
        if not (address := _address(self, config)):
            return None
        try:
            return _to_go_on_from(await self.aget_state(address), address)
        except Exception:
            async for snapshot in self.aget_state_history(address, limit=1):
                return snapshot._replace(tasks=())
            raise

    def _admit(self, given: Any, now: StateSnapshot | None) -> Any:
        is_command = isinstance(given, Command)
        update = self.prepare(given.update if is_command else given, now.tasks if now and not is_command else ())
        if now:
            self._check(update, now.values)
        if not is_command:
            return update
        resume = given.resume
        if now:
            check_can_be_saved(self.checkpointer, resume)
            if isinstance(resume, dict) and all(re.fullmatch("[0-9a-f]{32}", str(key)) for key in resume):
                # LangGraph would give an answer with the id of a node's first pause to its next pause too.
                resume = {pause.id: resume[pause.id] for pause in now.interrupts if pause.id in resume}
        return replace(given, update=update, resume=resume)

    def _admit_steps(self, supersteps: Any, now: StateSnapshot | None) -> list[list[Any]]:
        values, dropped = (now.values, now.tasks) if now else ({}, ())
        steps: list[list[Any]] = []
        for step in supersteps:
            steps.append([])
            for update, *rest in step:
                update, dropped = self.prepare(update, dropped), ()
                values = self._check(update, values)
                steps[-1].append(StateUpdate(update, *rest))
        return steps

    def _check(self, update: Any, values: Any) -> Any:
        """The values after an update, or `BadInput`."""
        if not isinstance(update, Mapping):
            return values
        writes = {key: value for key, value in update.items() if key in self.builder.channels}
        check_can_be_saved(self.checkpointer, writes)
        return applied(self.channels, values, writes.items())


def _to_go_on_from(snapshot: StateSnapshot, address: RunnableConfig) -> StateSnapshot:
    """The tasks of a checkpoint in the past are the future that the caller wants to leave behind."""
    return snapshot._replace(tasks=()) if address["configurable"].get("checkpoint_id") else snapshot


def _saving_each_step(options: dict[str, Any], snapshot: StateSnapshot | None) -> dict[str, Any]:
    has_chosen = options.get("durability") or options.get("checkpoint_during") is not None
    return options if has_chosen or snapshot is None else options | {"durability": "sync"}
