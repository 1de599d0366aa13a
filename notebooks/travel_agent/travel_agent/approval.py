"""Pauses: what is asked, who may answer, and what the agent is told of the answer."""

import hashlib
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain.tools import BaseTool
from langgraph.types import Command, StateSnapshot

CANCELLED = "The action was cancelled, and did not happen."


class StaffApproval(HumanInTheLoopMiddleware[Any, Any, Any]):
    """A second pause, in a node of its own. It comes after the user's."""


def asking_about(tools: Sequence[BaseTool]) -> dict[str, Any]:
    def is_open(request: Any) -> bool:  # staff are not asked about a call that the user rejected
        results = takewhile(lambda each: each.type == "tool", reversed(request.state["messages"]))
        return request.tool_call["id"] not in [result.tool_call_id for result in results]

    def in_words(call: Any, *_: Any) -> str:
        details = "".join(f"\n{name}: {value}" for name, value in call["args"].items())
        return titles[call["name"]] + details

    titles = {tool.name: tool.description.partition("\n")[0] for tool in tools}
    rule = {"allowed_decisions": ["approve", "reject"], "description": in_words, "when": is_open}
    return dict.fromkeys(titles, rule)


def pause_of(state: StateSnapshot) -> dict[str, Any] | None:
    """The first pause that waits. Several tools may each have called `interrupt()`."""
    for task in (task for task in state.tasks if task.interrupts and not task.result):
        id, value = task.interrupts[0].id, task.interrupts[0].value
        if not task.name.endswith(".after_model"):
            # One tool's questions can share an id, and a late click must not answer the next one.
            id += "-" + hashlib.sha256(str(value).encode()).hexdigest()[:8]
            return {"id": id, "actions": [], "question": str(value), "approver": "user"}
        calls = value["action_requests"]
        return {
            "id": id,
            "actions": [{"name": call["name"], "args": call["args"]} for call in calls],
            "question": "\n\n".join(call["description"] for call in calls),
            "approver": "staff" if task.name.startswith(StaffApproval.__name__) else "user",
        }
    return None


def answer_to(pause: dict[str, Any], decision: str, text: str) -> Command[Any]:
    answer: Any = (text or decision) if decision == "approve" else ""  # for a tool's own question
    if pause["actions"]:
        reason = f" The {pause['approver']} said: {text}" if text else ""
        no = {"type": "reject", "message": CANCELLED + reason}
        each = {"type": "approve"} if decision == "approve" else no
        answer = {"decisions": [each] * len(pause["actions"])}
    return Command(resume={pause["id"].partition("-")[0]: answer})
