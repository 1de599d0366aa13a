"""Name a thread, and start a new one from a point in its past."""

from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph.state import CompiledStateGraph

from helpers.agents.safety.checkpoints import Point, copy_checkpoints, lineage, subgraph_memories
from helpers.agents.safety.locks import lock_thread, refuse_on_own_loop
from helpers.errors import CourseError


class ForkError(CourseError, ValueError):
    """The fork was refused, and nothing was changed."""


def thread(thread_id: str) -> RunnableConfig:
    """The config that names a thread."""
    return {"configurable": {"thread_id": thread_id}}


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
        kept = lineage(saver, thread(source))
        if not kept:
            raise ForkError(f"There is no thread called {source!r}.")
        if after_turn is not None:
            kept = _up_to_turn(app, kept, source, after_turn)
        if app.get_state(kept[-1].config).tasks:
            which = f"Turn {after_turn}" if after_turn else "The last turn"
            raise ForkError(f"{which} of {source!r} never finished. Resume it, or fork after another turn.")
        try:
            for memory in list(subgraph_memories(saver, thread(source), kept[-1].config)):
                copy_checkpoints(saver, lineage(saver, memory), target)
            copy_checkpoints(saver, kept, target)
            app.get_state(thread(target))  # fails if the graph keeps values outside its checkpoints
        except BaseException:
            saver.delete_thread(target)  # half a copy would pass for an earlier turn
            raise
    return thread(target)


def _up_to_turn(app: CompiledStateGraph[Any], past: list[Point], source: str, wanted: int) -> list[Point]:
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
