"""Start a new thread from a point in another one's past."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph.state import CompiledStateGraph

from helpers.agents.safety.guarded_graph import thread as thread
from helpers.agents.safety.locks import lock_thread, refuse_on_own_loop
from helpers.errors import CourseError


class ForkError(CourseError, ValueError):
    """The fork was refused, and nothing was changed."""


class _Point(NamedTuple):
    """A checkpoint without its values, which may be large."""

    config: RunnableConfig
    step: int
    is_input: bool


def fork(app: CompiledStateGraph[Any], source: str, target: str, *, after_turn: int | None = None) -> RunnableConfig:
    """Copy `source`, up to the end of a turn, to the new thread `target`, and return its config.

    Turns count from 1, and the default is the last one. The source thread is not changed.
    """
    saver = app.checkpointer
    if not isinstance(saver, BaseCheckpointSaver):
        raise ForkError("This graph keeps no threads. Build it with a checkpointer.")
    refuse_on_own_loop(saver, "await asyncio.to_thread(helpers.fork, app, source, target)")
    source, target = str(source), str(target)
    with lock_thread(saver, target):
        if saver.get_tuple(thread(target)):
            raise ForkError(f"Thread {target!r} already exists. Choose a new name, or delete that thread first.")
        kept = _lineage(saver, thread(source))
        if not kept:
            raise ForkError(f"There is no thread called {source!r}.")
        if after_turn is not None:
            kept = _up_to_turn(app, kept, source, after_turn)
        if app.get_state(kept[-1].config).tasks:
            which = f"Turn {after_turn}" if after_turn else "The last turn"
            raise ForkError(f"{which} of {source!r} never finished. Resume it, or fork after another turn.")
        try:
            for memory in list(_subgraph_memories(saver, source, kept[-1].config)):
                _copy(saver, _lineage(saver, memory), target)
            _copy(saver, kept, target)
            app.get_state(thread(target))  # fails if the graph keeps values outside its checkpoints
        except BaseException:
            saver.delete_thread(target)  # half a copy would pass for an earlier turn
            raise
    return thread(target)


def _lineage(saver: BaseCheckpointSaver[Any], head: RunnableConfig) -> list[_Point]:
    """The checkpoints that lead to `head`, oldest first, without those a replay left behind."""
    past = []
    saved = saver.get_tuple(head)
    while saved:
        past.append(_Point(saved.config, saved.metadata["step"], saved.metadata.get("source") == "input"))
        saved = saver.get_tuple(saved.parent_config) if saved.parent_config else None
    return past[::-1]


def _up_to_turn(app: CompiledStateGraph[Any], past: list[_Point], source: str, wanted: int) -> list[_Point]:
    turn = 1
    for place, (before, point) in enumerate(zip(past, past[1:], strict=False), 1):
        # With durability="exit" a whole run is one checkpoint, and an empty one (step -2) may stand before the first.
        is_whole_run = point.step > before.step + 1
        if before.step == -2 or not (point.is_input or is_whole_run):
            continue
        if is_whole_run and app.get_state(before.config).tasks:
            raise ForkError(
                f'A run with durability="exit" followed a pause in turn {turn} of {source!r}, so later turns cannot '
                "be counted. Fork after an earlier turn, or leave out after_turn."
            )
        if type(wanted) is int and turn == wanted:
            return past[:place]
        turn += 1
    if type(wanted) is not int or turn != wanted:
        raise ForkError(f"Thread {source!r} has {turn} turn(s), so after_turn must be from 1 to {turn}.")
    return past


def _subgraph_memories(saver: BaseCheckpointSaver[Any], source: str, end: RunnableConfig) -> Iterator[RunnableConfig]:
    """The last checkpoint before `end` of each subgraph with checkpointer=True. Its namespace holds no task's id."""
    seen = {""}
    for saved in saver.list(thread(source), before=end):
        if (namespace := saved.config["configurable"]["checkpoint_ns"]) not in seen and ":" not in namespace:
            seen.add(namespace)
            yield saved.config


def _copy(saver: BaseCheckpointSaver[Any], points: list[_Point], target: str) -> None:
    """Copying checkpoints bypasses the reducers, which would count a total twice, and keeps the shared past visible."""
    namespace = points[0].config["configurable"]["checkpoint_ns"]
    config: RunnableConfig = {"configurable": {"thread_id": target, "checkpoint_ns": namespace}}
    for point in points:
        if not (saved := saver.get_tuple(point.config)):
            raise ForkError("The thread was deleted while it was being copied.")
        config = saver.put(config, saved.checkpoint, saved.metadata, saved.checkpoint["channel_versions"])
        writes = defaultdict(list)
        for task, channel, value in (saved.pending_writes or []) if point is not points[-1] else []:
            writes[task].append((channel, value))
        for place, (task, written) in enumerate(writes.items()):
            saver.put_writes(config, written, task, f"{place:08}")  # the agent's messages are replayed in this order
