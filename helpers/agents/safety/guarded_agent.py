"""What the agent's graph does with input before it is stored."""

from collections.abc import Mapping
from typing import Any

from langchain_core.messages import ToolMessage
from langgraph.config import get_config
from langgraph.graph import START
from langgraph.types import Interrupt, Overwrite, StateSnapshot, interrupt

from helpers.agents.safety.call_log import FINISHED, latest_entries
from helpers.agents.safety.guarded_graph import BadInput, GuardedGraph
from helpers.agents.safety.history import valid_text, with_ids

NEEDS_ID = (
    "An answer that lets a tool run must name its pause. Sent twice, it could approve something that nobody has seen.\n"
    "Write:\n"
    "    pause = app.get_state(config).interrupts[0]  # when you show the question\n"
    "    app.invoke(Command(resume={pause.id: %s}), config)"
)


def ask_person(question: dict[str, Any]) -> Any:
    """`interrupt`, but it asks again after a yes that names no pause. A graph around the agent lets one through."""
    take_answer_without_id = get_config()["configurable"]["__pregel_scratchpad"].get_null_resume
    answer = take_answer_without_id(False)
    if answer is not None and not _is_rejection(answer):
        take_answer_without_id(True)
        question = question | {"problem": NEEDS_ID % repr(answer)}
    return interrupt(question)


def _is_rejection(answer: Any) -> bool:
    return bool(answer == "reject" or (isinstance(answer, dict) and answer.keys() == {"reject"}))


class GuardedAgent(GuardedGraph):
    def check_answer_without_id(self, answer: Any, pauses: tuple[Interrupt, ...]) -> None:
        if not _is_rejection(answer):
            raise BadInput(NEEDS_ID % f"{answer!r:.80}")

    def prepare(self, update: Any, dropped: StateSnapshot | None) -> Any:
        if not isinstance(update, Mapping) or "messages" not in update:
            return update
        if isinstance(given := update["messages"], Overwrite):
            return {**update, "messages": Overwrite(_as_stored(given.value))}
        if isinstance(given, dict) and "__overwrite__" in given:  # its spelling in JSON
            return self.prepare({**update, "messages": Overwrite(given["__overwrite__"])}, dropped)
        return {**update, "messages": [*self._finished_results(dropped), *_as_stored(given)]}

    def _finished_results(self, dropped: StateSnapshot | None) -> list[Any]:
        """New input makes LangGraph drop the whole unfinished step, with the results of the calls that did finish."""
        if not (dropped and dropped.tasks):
            return []
        logged, messages = latest_entries(self.checkpointer, dropped.config), []
        for task in dropped.tasks:
            if task.name != START and isinstance(task.result, dict):
                messages += _written(task.result.get("messages", []))
            elif task.id in logged and logged[task.id].status == FINISHED:
                messages += _messages_in(logged[task.id].result)
        return messages


def _written(value: Any) -> list[Any]:
    """LangGraph reports several writes by one task as {"$writes": [...]}."""
    return [each for write in value["$writes"] for each in write] if isinstance(value, dict) else list(value)


def _messages_in(result: Any) -> list[Any]:
    if isinstance(result, list):
        return [message for part in result for message in _messages_in(part)]
    return with_ids(result if isinstance(result, ToolMessage) else [] if result.graph else result.update["messages"])


def _as_stored(given: Any) -> list[Any]:
    try:
        return [each.model_copy(update={"content": valid_text(each.content)}) for each in with_ids(given)]
    except Exception as error:
        raise BadInput(f"{given!r:.60} is not a list of messages: {error}") from error
