"""Make whatever a tool returns safe to store and to send."""

import json
import logging
from dataclasses import replace
from typing import Any

from langchain_core.messages import ToolCall, ToolMessage

from helpers.agents.safety.guarded_graph import BadInput, check_can_be_saved
from helpers.agents.safety.history import add_and_mend, is_json, unanswered_calls, valid_text, with_ids

log = logging.getLogger("helpers.agent")


def safe_result(result: Any, call: ToolCall, history: list[Any], room: int, saver: Any) -> tuple[Any, list[Any]]:
    """A message, a `Command` or a list of them, cut to `room` characters, and the messages that it adds.

    Raises if it cannot be made safe.
    """
    parts = []
    added: list[Any] = []
    for part in result if isinstance(result, list) else [result]:
        if isinstance(part, ToolMessage):
            # With an id of the tool's choosing, it could replace an earlier message or answer another call.
            changes = {"id": None, "tool_call_id": call["id"], "name": call["name"]}
            added.append(part := _safe_message(part.model_copy(update=changes), room, saver))
        elif part.graph is None:
            given = with_ids((part.update or {}).get("messages", []))
            messages = [_safe_message(each, room, saver) if isinstance(each, ToolMessage) else each for each in given]
            check_can_be_saved(saver, messages)
            added += messages
            if part is result and call["id"] in [each["id"] for each in unanswered_calls(add_and_mend(history, added))]:
                raise ValueError("its Command holds no ToolMessage for this call")
            part = replace(part, update={**(part.update or {}), "messages": messages})
        parts.append(part)
    return parts if isinstance(result, list) else parts[0], added


def _safe_message(result: ToolMessage, room: int, saver: Any) -> ToolMessage:
    result = result.model_copy(update={"content": _cut(result.content, room)})
    try:
        if result.artifact is not None or result.additional_kwargs or result.response_metadata:
            check_can_be_saved(saver, result)
    except BadInput as error:
        log.warning("only the text of the result of %s is kept: %s", result.name, error)
        return result.model_copy(update={"artifact": None, "additional_kwargs": {}, "response_metadata": {}})
    return result


def _cut(content: Any, room: int) -> Any:
    if not isinstance(content, str):
        if not (content and is_json(content) and all(map(_is_block, content))):
            return _cut(json.dumps(content, ensure_ascii=False, default=str), room)
        text = "\n".join(block["text"] for block in content if block["type"] == "text")
        others = [block for block in content if block["type"] != "text"]
        return content if len(text) <= room else [{"type": "text", "text": _cut(text, room)}, *others]
    if len(content) > room:
        content = f"{content[:room]}\n[Cut: these are the first {room:,} of {len(content):,} characters.]"
    return valid_text(content)


def _is_block(item: object) -> bool:
    """LangChain takes plain data, such as [{"type": "file", "name": "a.txt"}], for a part of a message."""
    match item:
        case {"type": "text", "text": str()}:
            return True
        case {"type": "image" | "image_url" | "file" | "document" | "search_result", **rest}:
            return bool(rest.keys() & {"image_url", "url", "base64", "data", "source", "file", "file_id"})
    return False
