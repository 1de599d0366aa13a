"""A machine's graph. It shows the work of an unfinished run, and hands a graph around it only its updates."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command, Interrupt, StateSnapshot, StateUpdate

from helpers.agents.safety.guarded_graph import (
    SAVER,
    BadInput,
    GuardedGraph,
    address_of,
    applied,
    check_can_be_saved,
    resumed_inside,
)
from helpers.statecharts.chart import ACTIVE
from helpers.statecharts.storage import migration
from helpers.statecharts.storage.builder import EVENT, Builder
from helpers.statecharts.storage.updates import UPDATES, Values, Writes, accumulates, as_stored, flattened, in_one_step


class GuardedMachine(GuardedGraph):
    builder: Builder

    def get_state(self, config: RunnableConfig, *, subgraphs: bool = False) -> StateSnapshot:
        """LangGraph would leave out all that the states of a paused or failed run have done."""
        snapshot = super().get_state(config, subgraphs=subgraphs)
        if self._is_unfinished(snapshot, config):
            return snapshot._replace(values=applied(self.builder.keys, snapshot.values, self._work_so_far(config)[1]))
        return snapshot

    async def aget_state(self, config: RunnableConfig, *, subgraphs: bool = False) -> StateSnapshot:
        return await asyncio.to_thread(self.get_state, config, subgraphs=subgraphs)

    def invoke(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Any:
        if parent := self._channels_of_parent(config):
            return self._for_parent(super().invoke(input, config, **self._with_updates(options)), input, parent)
        return self._with_work_so_far(super().invoke(input, config, **options), config or {})

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Any:
        if parent := self._channels_of_parent(config):
            return self._for_parent(await super().ainvoke(input, config, **self._with_updates(options)), input, parent)
        return await asyncio.to_thread(
            self._with_work_so_far, await super().ainvoke(input, config, **options), config or {}
        )

    def astream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> AsyncIterator[Any]:
        """Under `astream_events`, a graph streams its nodes, and takes the last piece for the result."""

        async def as_one_piece() -> AsyncIterator[Any]:
            yield await self.ainvoke(input, config)

        is_a_node = "stream_mode" not in options and self._channels_of_parent(config)
        return as_one_piece() if is_a_node else super().astream(input, config, **options)

    def prepare(self, update: Any, dropped: StateSnapshot | None) -> Any:
        if not isinstance(update, Mapping):
            return update
        try:
            return {key: as_stored(value, self.channels.get(key)) for key, value in update.items() if key != ACTIVE}
        except Exception as error:
            raise BadInput(f"{update!r:.60} holds something that is not a message: {error}") from error

    def check_answer_without_id(self, answer: Any, pauses: tuple[Interrupt, ...]) -> None:
        if not pauses:
            raise BadInput("No state has asked a question. To give an event, use helpers.send(app, config, event).")

    def admit(self, given: Any, config: RunnableConfig) -> Any:
        if isinstance(given, Mapping) and EVENT in given:  # `send` has read the state, and checked the event
            check_can_be_saved(self.checkpointer, given)
            return given
        given, own, inside = super().admit(given, config), address_of(self, config), resumed_inside(self, config)
        if not (own or inside):
            return given
        address: RunnableConfig = own or {"configurable": inside}
        is_new_input = own and not (given is None or isinstance(given, Command))
        if self._is_unfinished(snapshot := self._stored_state(address), address):
            values, writes = self._work_so_far(address)
            writes = in_one_step(writes, values, self.builder.keys)
            if is_new_input:  # it drops the unfinished run, but not the work that was done
                kept = StateUpdate(Command(update=writes), f"exit {self.builder.chart.name}")  # type: ignore[arg-type]
                CompiledStateGraph.bulk_update_state(self, address, [[kept]])
            elif migration.is_needed(snapshot):
                migration.save(self._saver(address), snapshot, writes, is_nested=not own)
        return given

    def admit_steps(self, supersteps: Any, config: RunnableConfig) -> list[list[Any]]:
        if address_of(self, config) and self._is_unfinished(self._stored_state(config), config):
            raise BadInput(
                "The machine is in the middle of a run, which an update would start again. "
                "Finish the run first: answer its pause, or use app.invoke(None, config)."
            )
        return super().admit_steps(supersteps, config)

    def _stored_state(self, config: RunnableConfig, subgraphs: bool = False) -> StateSnapshot:
        return super().get_state(config, subgraphs=subgraphs)

    def _saver(self, config: RunnableConfig) -> Any:
        return config.get("configurable", {}).get(SAVER, self.checkpointer)

    def _is_unfinished(self, snapshot: StateSnapshot, config: RunnableConfig) -> bool:
        """A config with a checkpoint's id asks for the past as it was stored."""
        is_running = any(task.name == self.builder.chart.name and not task.result for task in snapshot.tasks)
        return is_running and not config.get("configurable", {}).get("checkpoint_id")

    def _work_so_far(self, config: RunnableConfig) -> tuple[Values, Writes]:
        """The stored values, and the updates that are still inside the subgraphs."""
        snapshot = self._stored_state(config, subgraphs=True)
        if migration.is_needed(snapshot):
            return snapshot.values, migration.work_so_far(self._saver(config), snapshot, self.builder.chart)
        return snapshot.values, _updates_below(snapshot)

    def _with_work_so_far(self, result: Any, config: RunnableConfig) -> Any:
        if not (isinstance(result, dict) and "__interrupt__" in result and (address := address_of(self, config))):
            return result
        values = self.get_state({"configurable": {"thread_id": address["configurable"]["thread_id"]}}).values
        return result | values

    def _channels_of_parent(self, config: RunnableConfig | None) -> Mapping[str, Any]:
        """Empty unless this machine is itself a node. A node's own function that calls it needs its values."""
        options = (config or {}).get("configurable", {})
        task = options["__pregel_call"].args[0]() if "__pregel_call" in options else None
        is_a_node = task and getattr(task.proc, "steps", [None])[0] is self
        return options["__pregel_read"].args[1] if is_a_node else {}

    def _with_updates(self, options: dict[str, Any]) -> dict[str, Any]:
        return options | {"output_keys": [*self.builder.keys, UPDATES]}

    def _for_parent(self, result: Values, given: Any, parent: Mapping[str, Any]) -> Command[Any]:
        """Where both add up, the updates. Otherwise the value, if the parent does not have it."""
        keys, had = self.builder.keys, given if isinstance(given, Mapping) else {}
        writes = in_one_step(flattened(result[UPDATES]), {key: had[key] for key in had if key in keys}, keys)
        shared = [key for key in keys if key in parent and key in result and key != ACTIVE]
        added = {key for key in shared if accumulates(parent[key]) and accumulates(keys[key])}
        changed = {key for key, _ in writes}
        plain = [(key, result[key]) for key in shared if key not in added and (key in changed or key not in had)]
        return Command(update=[*(pair for pair in writes if pair[0] in added), *plain])


def _updates_below(snapshot: StateSnapshot) -> Writes:
    inside = [task.state for task in snapshot.tasks if isinstance(task.state, StateSnapshot) and not task.result]
    return [pair for each in inside for pair in (*flattened(each.values.get(UPDATES, [])), *_updates_below(each))]
