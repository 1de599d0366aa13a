"""Read a request, and refuse what a real provider would refuse."""

import json
from collections.abc import Callable
from typing import Any

import fastjsonschema  # jsonschema would add over a second of imports to every lesson

from helpers.protocol.errors import RefusedRequest
from helpers.protocol.messages import Json

MOST_TEXTS = 2048  # in one request for embeddings, as at OpenAI


def _object(*required: str, **properties: Json) -> Json:
    return {"type": "object", "required": list(required), "properties": properties}


_TEXT = {"type": "string"}
_COUNT = {"type": ["integer", "null"], "minimum": 1}
_CALL = _object("id", "function", id=_TEXT, function=_object("name", "arguments", name=_TEXT, arguments=_TEXT))
_MESSAGE = _object(
    "role",
    role={"enum": ["system", "developer", "user", "assistant", "tool"]},
    content={"type": ["string", "array", "null"], "items": _object("type", text=_TEXT)},
    tool_calls={"type": ["array", "null"], "items": _CALL},
    tool_call_id=_TEXT,
)
_TOOL = _object("function", function=_object("name", name=_TEXT, parameters={"type": "object"}))
_check_shape = fastjsonschema.compile(
    _object(
        "messages",
        messages={"type": "array", "minItems": 1, "items": _MESSAGE},
        tools={"type": ["array", "null"], "items": _TOOL},
        tool_choice={"anyOf": [{"enum": ["auto", "none", "required", None]}, _TOOL]},
        response_format=_object("type", json_schema=_object("schema", schema={"type": "object"})),
        stream_options={"type": ["object", "null"]},
        temperature={"type": ["number", "null"], "minimum": 0, "maximum": 2},
        top_p={"type": ["number", "null"], "minimum": 0, "maximum": 1},
        seed={"type": ["integer", "null"]},
        stop={"type": ["string", "array", "null"], "items": _TEXT},
        logprobs={"type": ["boolean", "null"]},
        top_logprobs={"type": ["integer", "null"], "minimum": 0, "maximum": 20},
        max_tokens=_COUNT,
        max_completion_tokens=_COUNT,
    )
)
_check_embedding_shape = fastjsonschema.compile(
    _object(
        "input",
        input={"type": ["string", "array"], "minItems": 1, "maxItems": MOST_TEXTS},
        encoding_format={"enum": ["float", "base64", None]},
    )
)


def read_request(content: bytes) -> Json:
    request = _parsed(content, _check_shape)
    _check_calls_are_answered(request["messages"])
    return request


def read_embedding_request(content: bytes) -> Json:
    """As `read_request`. Its `input` becomes a list of texts."""
    request = _parsed(content, _check_embedding_shape)
    texts = [request["input"]] if isinstance(request["input"], str) else request["input"]
    if not all(isinstance(text, str) for text in texts):
        raise RefusedRequest(
            "Send texts, and not token numbers. Give OpenAIEmbeddings check_embedding_ctx_length=False."
        )
    if not all(text.strip() for text in texts):
        raise RefusedRequest("An empty text has no embedding.")
    return request | {"input": [text.encode(errors="replace").decode() for text in texts]}


def _parsed(content: bytes, check: Callable[[Any], object]) -> Json:
    try:
        request: Json = json.loads(content)
        check(request)
    except fastjsonschema.JsonSchemaValueException as fault:
        raise RefusedRequest(f"Invalid request: {fault.message.removeprefix('data.')[:300]}") from None
    except (ValueError, RecursionError):
        raise RefusedRequest("The body of the request is not valid JSON.") from None
    return request


def _check_calls_are_answered(messages: list[Json]) -> None:
    waiting: list[str] = []
    for position, message in enumerate(messages):
        if message["role"] == "tool":
            if message.get("tool_call_id") not in waiting:
                raise RefusedRequest(
                    f"messages[{position}] is a tool result that no call asked for. "
                    "It must follow the assistant message that holds its tool call."
                )
            waiting.remove(message["tool_call_id"])
        elif waiting:
            break
        else:
            waiting = [call["id"] for call in message.get("tool_calls") or []]
    if waiting:
        raise RefusedRequest(
            f"The history has {len(waiting)} tool call(s) with no result. "
            "Follow each tool call with a tool message that carries its tool_call_id."
        )
