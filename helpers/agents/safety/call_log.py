"""Note in the checkpointer what became of a tool call, from the Python thread that runs it.

LangGraph saves a result only if its run is still there to take it. A tool can outlast Ctrl-C or a cancellation.
"""

from dataclasses import dataclass
from typing import Any
from uuid import NAMESPACE_OID, uuid5

from langchain_core.runnables import RunnableConfig

from helpers.agents.safety.guarded_graph import SAVER

STARTED, PAUSED, FINISHED = "started", "paused", "finished"
_CHANNEL = "__call_log__"  # no graph has this key, and no task has our ids, so LangGraph passes over these writes


@dataclass
class Entry:
    status: str = ""
    result: Any = None
    number: int = 0


def latest_entries(saver: Any, checkpoint: RunnableConfig) -> dict[str, Entry]:
    """By the id of the call's task."""
    saved = saver.get_tuple(checkpoint)
    notes = [value for _, channel, value in (saved and saved.pending_writes) or [] if channel == _CHANNEL]
    return {task: Entry(*rest) for task, *rest in sorted(notes, key=lambda note: note[-1])}


class CallLog:
    """Of the task that has this config. With no checkpointer it keeps nothing."""

    def __init__(self, config: RunnableConfig) -> None:
        options = config["configurable"]
        self._saver, self._task, self.latest = options.get(SAVER), options["__pregel_task_id"], Entry()
        if self._saver:
            graph = options["checkpoint_ns"].rpartition("|")[0]
            place = {"checkpoint_ns": graph, "checkpoint_id": options["checkpoint_map"][graph]}
            self._checkpoint: RunnableConfig = {"configurable": {"thread_id": options["thread_id"], **place}}
            self.latest = latest_entries(self._saver, self._checkpoint).get(self._task, Entry())

    def note(self, status: str, result: Any = None) -> None:
        self.latest = Entry(status, result, self.latest.number + 1)
        if self._saver:
            own_id = str(uuid5(NAMESPACE_OID, f"{self._task} {self.latest.number}"))
            self._saver.put_writes(self._checkpoint, [(_CHANNEL, [self._task, *vars(self.latest).values()])], own_id)
