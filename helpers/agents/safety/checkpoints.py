"""Walk back through a thread's checkpoints, and copy them to another thread."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver

from helpers.errors import CourseError

SAME_TURN = "same_turn"  # in the metadata of a run whose input does not begin a turn, such as an event


class Point(NamedTuple):
    """A checkpoint without its values, which may be large."""

    config: RunnableConfig
    step: int
    is_input: bool


def lineage(saver: BaseCheckpointSaver[Any], head: RunnableConfig) -> list[Point]:
    """The checkpoints that lead to `head`, oldest first, without those a replay left behind."""
    past = []
    saved = saver.get_tuple(head)
    while saved:
        is_input = saved.metadata.get("source") == "input" and not saved.metadata.get(SAME_TURN)
        past.append(Point(saved.config, saved.metadata["step"], is_input))
        saved = saver.get_tuple(saved.parent_config) if saved.parent_config else None
    return past[::-1]


def subgraph_memories(
    saver: BaseCheckpointSaver[Any], source: RunnableConfig, end: RunnableConfig
) -> Iterator[RunnableConfig]:
    """The last checkpoint before `end` of each subgraph with checkpointer=True. Its namespace holds no task's id."""
    seen = {""}
    for saved in saver.list(source, before=end):
        if (namespace := saved.config["configurable"]["checkpoint_ns"]) not in seen and ":" not in namespace:
            seen.add(namespace)
            yield saved.config


def copy_checkpoints(saver: BaseCheckpointSaver[Any], points: list[Point], target: str) -> None:
    """Copying checkpoints bypasses the reducers, which would count a total twice, and keeps the shared past visible."""
    namespace = points[0].config["configurable"]["checkpoint_ns"]
    config: RunnableConfig = {"configurable": {"thread_id": target, "checkpoint_ns": namespace}}
    for point in points:
        if not (saved := saver.get_tuple(point.config)):
            raise CourseError("The thread was deleted while it was being copied.")
        config = saver.put(config, saved.checkpoint, saved.metadata, saved.checkpoint["channel_versions"])
        writes = defaultdict(list)
        for task, channel, value in (saved.pending_writes or []) if point is not points[-1] else []:
            writes[task].append((channel, value))
        for place, (task, written) in enumerate(writes.items()):
            saver.put_writes(config, written, task, f"{place:08}")  # the agent's messages are replayed in this order
