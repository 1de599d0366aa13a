"""Decide when two requests are the same, so that one recording answers both."""

import hashlib
import json
from typing import Any

from helpers.protocol.messages import Json, arguments_of, text_of

# Every other field counts, so an option that is new to us cannot be given a stale reply.
_NO_EFFECT = {"model", "stream", "stream_options", "user", "metadata", "store"}
_DEFAULTS = {"tool_choice": "auto", "parallel_tool_calls": True, "n": 1, "response_format": {"type": "text"}}


def normalise(request: Json) -> Json:
    """What shapes the reply, without the ids and spellings that differ between clients."""
    options = {
        "max_tokens" if name == "max_completion_tokens" else name: value
        for name, value in request.items()
        if name not in _NO_EFFECT and value not in (None, [], _DEFAULTS.get(name))
    }
    call_numbers: dict[str, int] = {}
    options["messages"] = [_normalise_message(message, call_numbers) for message in request["messages"]]
    if "tools" in options:
        options["tools"] = [_normalise_schema(tool["function"]) for tool in options["tools"]]
    if "json_schema" in options.get("response_format", {}):
        options["response_format"] = _normalise_schema(options["response_format"]["json_schema"]["schema"])
    if "temperature" in options:
        options["temperature"] = float(options["temperature"])
    return options


def _normalise_message(message: Json, call_numbers: dict[str, int]) -> Json:
    parts = message.get("content")
    has_media = isinstance(parts, list) and any(part["type"] != "text" for part in parts)
    kept = {"role": message["role"].replace("developer", "system"), "content": parts if has_media else text_of(message)}
    if calls := message.get("tool_calls"):
        call_numbers.update({call["id"]: number for number, call in enumerate(calls)})
        kept["calls"] = [[call["function"]["name"], arguments_of(call)] for call in calls]
    if message["role"] == "tool":
        kept["answers"] = call_numbers[message["tool_call_id"]]
    elif message.get("name"):
        kept["name"] = message["name"]
    return kept


def _normalise_schema(schema: Any) -> Any:
    if isinstance(schema, list):
        return [_normalise_schema(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    kept = {}
    for key, value in schema.items():
        if key == "properties" and isinstance(value, dict):  # a model fills these in order, so order counts
            kept[key] = [[name, _normalise_schema(item)] for name, item in value.items()]
        elif key in ("enum", "const", "default"):
            kept[key] = value
        elif key not in ("title", "strict") and (key, value) != ("additionalProperties", False):
            kept[key] = _normalise_schema(value)
    return kept


def key_of(request: Json) -> str:
    return hashlib.sha256(json.dumps(normalise(request), sort_keys=True).encode()).hexdigest()
