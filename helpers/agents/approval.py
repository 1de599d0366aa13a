"""Ask a person before a dangerous tool runs."""

from collections.abc import Collection, Sequence
from typing import Any

from langchain_core.messages import AnyMessage

from helpers.agents.safety.guarded_agent import ask_person
from helpers.agents.safety.history import error_result, is_json, last_reply, unanswered_calls
from helpers.agents.safety.tool_results import log

HOW_TO_ANSWER = 'Resume with "approve", "reject", {"reject": "a reason"} or {"edit": {the new arguments, as JSON}}.'
# Told only that a call was "rejected" or "not run", the local model reports that it succeeded.
REJECTED = "the action was cancelled by the user, and did not happen."


def review_calls(messages: Sequence[AnyMessage], dangerous: Collection[str]) -> list[AnyMessage]:
    """Pause once for each dangerous call, and return the changes that the decisions make.

    LangGraph runs this again from the top on every resume, so it must do nothing but ask.
    """
    decisions, edits, rejections = [], {}, []
    for call in unanswered_calls(messages):
        if call["name"] not in dangerous:
            continue
        question: dict[str, Any] = {"tool": call["name"], "args": call["args"]}
        while True:
            decision = ask_person(question)
            match decision:
                case "approve":
                    pass
                case "reject":
                    rejections.append(error_result(call, REJECTED))
                case {"reject": str(reason), **rest} if not rest:
                    rejections.append(error_result(call, f"{REJECTED} The reason: {reason}"))
                case {"edit": dict(arguments), **rest} if not rest and is_json(arguments):
                    edits[call["id"]] = call | {"args": arguments}
                case _:
                    # Raising would leave the bad answer stored, and the thread stuck on it.
                    question = question | {"problem": HOW_TO_ANSWER}
                    continue
            break
        decisions.append((call["name"], decision))
    for name, answer in decisions:
        log.info("decision on %s: %r", name, answer)
    if not edits:
        return [*rejections]
    reply = last_reply(messages)
    calls = [edits.get(call["id"], call) for call in reply.tool_calls]
    return [reply.model_copy(update={"tool_calls": calls}), *rejections]
