"""Keep a conversation in a shape that every provider accepts."""

import json
import math
import uuid
from collections.abc import Sequence
from itertools import groupby
from typing import Annotated, Any, TypedDict, cast

from langchain_core.messages import (
    AIMessage,
    AnyMessage,
    HumanMessage,
    RemoveMessage,
    ToolCall,
    ToolMessage,
    convert_to_messages,
    message_chunk_to_message,
)
from langchain_core.messages.tool import default_tool_parser
from langgraph.graph import add_messages

from helpers.agents.safety.deltas import ListOfChanges

INTERRUPTED = "the run was interrupted, so this call has no result. It may or may not have taken effect."
NOT_AN_OBJECT = "had arguments that are not a JSON object"
_MAX_NESTING = 50


def error_result(call: ToolCall, reason: str) -> ToolMessage:
    return ToolMessage(valid_text(f"Error: {reason}"), tool_call_id=call["id"], name=call["name"], status="error")


def not_run(call: ToolCall, fault: str) -> ToolMessage:
    return error_result(call, f"this call {fault}, so it was not run. Send it again.")


def mend(messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    """A history that a provider accepts: each call is well-formed, and is followed by one result in plain text.

    Only good calls in the last reply may still wait for theirs. A result that answers no call is left out.
    """
    groups: list[tuple[AnyMessage, dict[str | None, ToolMessage]]] = []
    results_for: dict[str | None, dict[str | None, ToolMessage]] = {}
    for message in map(_as_message, messages):
        if isinstance(message, ToolMessage):
            results_for.get(message.tool_call_id, {})[message.tool_call_id] = _in_plain_text(message)
        else:
            message, results = _with_whole_calls(message) if isinstance(message, AIMessage) else (message, {})
            groups.append((message, results))
            results_for |= {call["id"]: results for call in getattr(message, "tool_calls", [])}
    return _with_missing_results([each for message, results in groups for each in (message, *results.values())])


def _as_message(message: Any) -> AnyMessage:
    if isinstance(message, dict) and any("function" in call for call in message.get("tool_calls") or []):
        calls, broken = default_tool_parser(message["tool_calls"])  # LangChain's own conversion raises on a broken one
        changes = {"tool_calls": calls, "invalid_tool_calls": broken}
        return _as_message(message | {"tool_calls": []}).model_copy(update=changes)
    return cast(AnyMessage, convert_to_messages([message])[0])


def _in_plain_text(result: ToolMessage) -> ToolMessage:
    """Providers refuse a picture or a file in a result, and some refuse any list of parts."""
    if isinstance(result.content, str):
        return result
    return result.model_copy(update={"content": "\n".join(map(_part_as_text, result.content))})


def _part_as_text(part: Any) -> str:
    match part:
        case str(text) | {"type": "text", "text": str(text)}:
            return text
        case {"type": "image" | "image_url" | "file" | "audio" | "video" | "document" as kind}:
            return f"[A part of this result is left out, since it is not text: {kind.removesuffix('_url')}.]"
    return json.dumps(part, ensure_ascii=False, default=str)


def _with_whole_calls(reply: AIMessage) -> tuple[AIMessage, dict[str | None, ToolMessage]]:
    """The reply with empty arguments in place of broken ones, and an error result for each such call."""
    good = [call for call in reply.tool_calls if isinstance(call["args"], dict) and is_json(call["args"])]
    if len(good) == len(reply.tool_calls) and not reply.invalid_tool_calls:
        return reply, {}
    emptied = [
        ToolCall(name=call["name"] or "unnamed", args={}, id=call["id"] or f"broken_{place}", type="tool_call")
        for place, call in enumerate([*reply.tool_calls, *reply.invalid_tool_calls])
        if call not in good
    ]
    return with_calls(reply, good + emptied), {call["id"]: not_run(call, NOT_AN_OBJECT) for call in emptied}


def with_calls(reply: AIMessage, calls: list[ToolCall]) -> AIMessage:
    """A reply with these calls and no others. LangChain keeps calls in three places."""
    extras = {key: value for key, value in reply.additional_kwargs.items() if key != "tool_calls"}
    return reply.model_copy(update={"tool_calls": calls, "invalid_tool_calls": [], "additional_kwargs": extras})


def _with_missing_results(messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    """Give a result to every tool call that the conversation moved on from without one."""
    mended: list[AnyMessage] = []
    waiting: dict[str | None, ToolCall] = {}
    asker_id = None
    for message in messages:
        if isinstance(message, ToolMessage):
            waiting.pop(message.tool_call_id, None)
        else:
            # A fixed id, because LangGraph may apply a reducer more than once.
            mended += [
                error_result(call, INTERRUPTED).model_copy(update={"id": f"{asker_id}-{call['id']}"})
                for call in waiting.values()
            ]
            waiting, asker_id = {call["id"]: call for call in getattr(message, "tool_calls", [])}, message.id
        mended.append(message)
    return mended


def with_ids(value: Any) -> list[AnyMessage]:
    """One message or several, in any spelling. A stored write is read many times, and must give the same ids."""
    messages = map(message_chunk_to_message, convert_to_messages(value if isinstance(value, list) else [value]))
    return [cast(Any, each if each.id else each.model_copy(update={"id": str(uuid.uuid4())})) for each in messages]


def add_and_mend(old: Any, new: Any) -> list[AnyMessage]:
    return _with_missing_results(cast(list[AnyMessage], add_messages(old, new)))


def add_writes(old: Any, writes: Sequence[Any]) -> list[AnyMessage]:
    """`add_and_mend` for each write in turn. A write that only appends does not go through the whole history."""
    messages = _with_missing_results(with_ids(old))
    known = {message.id for message in messages}
    for write in map(with_ids, writes):
        start = 0
        if not (_removes(write) or any(message.id in known for message in write)):
            start = next((at for at in reversed(range(len(messages))) if messages[at].type != "tool"), 0)
        messages[start:] = add_and_mend(messages[start:], write)
        known.update(message.id for message in messages[start:])
    return messages


def add_in_batches(old: Any, writes: Sequence[Any]) -> list[AnyMessage]:
    """`add_messages` for each write in turn. Those that remove nothing go through the history together."""
    messages = old
    for removes, group in groupby(map(with_ids, writes), _removes):
        for batch in group if removes else [[message for write in group for message in write]]:
            messages = add_messages(messages, cast(Any, batch))
    return cast(list[AnyMessage], messages)


def _removes(write: Sequence[object]) -> bool:
    return any(isinstance(message, RemoveMessage) for message in write)


class AgentState(TypedDict):
    # A checkpoint holds what its step added. With a plain reducer, each would hold the whole conversation.
    messages: Annotated[list[AnyMessage], ListOfChanges(add_writes)]


def this_turn(messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    """Everything after the user's last message."""
    start = next((place for place in range(len(messages), 0, -1) if isinstance(messages[place - 1], HumanMessage)), 0)
    return list(messages[start:])


def last_reply(messages: Sequence[AnyMessage]) -> AIMessage:
    return next(message for message in reversed(messages) if isinstance(message, AIMessage))


def unanswered_calls(messages: Sequence[AnyMessage]) -> list[ToolCall]:
    """The calls in the model's last reply that have no result yet."""
    answered = set()
    for message in reversed(messages):
        if not isinstance(message, ToolMessage):
            return [call for call in getattr(message, "tool_calls", []) if call["id"] not in answered]
        answered.add(message.tool_call_id)
    return []


def valid_text(content: Any) -> Any:
    """Replace half characters, such as half an emoji. One of them would make every later request fail."""
    if isinstance(content, list):
        return list(map(valid_text, content))
    if isinstance(content, dict):
        return {key: valid_text(value) for key, value in content.items()}
    return content.encode(errors="replace").decode() if isinstance(content, str) else content


def is_json(value: object, depth: int = 0) -> bool:
    """Whether a checkpointer can save it and a provider will take it back. Python reads more JSON than that."""
    match value:
        case dict():
            return all(isinstance(key, str | int) for key in value) and is_json([*value, *value.values()], depth)
        case list() | tuple():
            return depth < _MAX_NESTING and all(is_json(item, depth + 1) for item in value)
        case str():
            return bool(valid_text(value) == value)
        case int():
            return abs(value) < 2**63
        case float():
            return math.isfinite(value)
    return value is None
