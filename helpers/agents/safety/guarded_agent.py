"""What the agent's graph does with input before it is stored."""

from collections.abc import Mapping
from typing import Any

from langgraph.graph import START
from langgraph.types import Overwrite

from helpers.agents.safety.guarded_graph import BadInput, GuardedGraph
from helpers.agents.safety.history import valid_text, with_ids


class GuardedAgent(GuardedGraph):
    def prepare(self, update: Any, dropped: tuple[Any, ...]) -> Any:
        if not isinstance(update, Mapping) or "messages" not in update:
            return update
        if isinstance(given := update["messages"], Overwrite):
            return {**update, "messages": Overwrite(_as_stored(given.value))}
        if isinstance(given, dict) and "__overwrite__" in given:  # its spelling in JSON
            return self.prepare({**update, "messages": Overwrite(given["__overwrite__"])}, dropped)
        # New input makes LangGraph drop the whole unfinished step, with the results of the calls that did finish.
        finished = [task.result for task in dropped if task.name != START and isinstance(task.result, dict)]
        saved = [message for result in finished for message in _written(result.get("messages", []))]
        return {**update, "messages": [*saved, *_as_stored(given)]}


def _written(value: Any) -> list[Any]:
    """LangGraph reports several writes by one task as {"$writes": [...]}."""
    return [each for write in value["$writes"] for each in write] if isinstance(value, dict) else list(value)


def _as_stored(given: Any) -> list[Any]:
    try:
        return [each.model_copy(update={"content": valid_text(each.content)}) for each in with_ids(given)]
    except Exception as error:
        raise BadInput(f"{given!r:.60} is not a list of messages: {error}") from error
