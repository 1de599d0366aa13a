"""The parts of the OpenAI protocol that every backend shares."""

import base64
import json
import struct
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import fastjsonschema  # jsonschema would add over a second of imports to every lesson
from openai import OpenAIError

from helpers.errors import CourseError

Json = dict[str, Any]
MOST_TEXTS = 2048  # in one request for embeddings, as at OpenAI


class ModelError(CourseError, OpenAIError):
    """No reply could be had. As an `OpenAIError` it passes through the SDK with no retry."""


class RefusedRequest(Exception):
    """A request that a provider would answer with an HTTP error."""

    def __init__(self, message: str, status: int = 400, code: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        kind = "invalid_request_error" if status < 500 else "server_error"
        self.body = {"error": {"message": message, "type": kind, "param": None, "code": code}}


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
    """Parse a request's body, and refuse what a real provider would refuse."""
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


def text_of(message: Json) -> str:
    """A message's text, whether its content is a string, a list of parts or missing."""
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


def arguments_of(call: Json) -> Any:
    """A tool call's arguments, parsed. Broken JSON stays as the text that it is."""
    try:
        return json.loads(call["function"]["arguments"])
    except ValueError:
        return call["function"]["arguments"]


def completion(model: str, message: Json, finish_reason: str, prompt_tokens: int, completion_tokens: int) -> Json:
    return {
        **envelope(model),
        "object": "chat.completion",
        "choices": [{"index": 0, "message": {"role": "assistant", **message}, "finish_reason": finish_reason}],
        "usage": {
            "prompt_tokens": prompt_tokens,
            "completion_tokens": completion_tokens,
            "total_tokens": prompt_tokens + completion_tokens,
        },
    }


def embedding_reply(request: Json, model: str, vectors: list[str], tokens: int) -> Json:
    """`vectors` are 32-bit numbers in base64. They go out in the form that the request asks for."""
    packed = [base64.b64decode(vector) for vector in vectors]
    numbers = [list(struct.unpack(f"<{len(each) // 4}f", each)) for each in packed]
    if request.get("dimensions") not in (None, len(numbers[0])):
        raise RefusedRequest(f"The vectors of {model} always have {len(numbers[0])} dimensions.")
    sent = vectors if request.get("encoding_format") == "base64" else numbers
    data = [{"object": "embedding", "index": index, "embedding": vector} for index, vector in enumerate(sent)]
    return {"object": "list", "model": model, "data": data, "usage": {"prompt_tokens": tokens, "total_tokens": tokens}}


def envelope(model: str) -> Json:
    return {"id": f"chatcmpl-{uuid.uuid4().hex[:12]}", "created": int(time.time()), "model": model}


def chunk(head: Json, delta: Json | None, finish_reason: str | None = None, index: int = 0) -> Json:
    """One piece of a streamed reply. `head` gives its id, time and model."""
    choices = [] if delta is None else [{"index": index, "delta": delta, "finish_reason": finish_reason}]
    return {key: head.get(key) for key in ("id", "created", "model")} | {
        "object": "chat.completion.chunk",
        "choices": choices,
    }


def chunks_of(request: Json, reply: Json, *, text_was_sent: bool = False) -> Iterator[Json]:
    """A finished reply as the stream that would have carried it."""
    for place, choice in enumerate(reply["choices"]):
        message, index = choice["message"], choice.get("index", place)
        words = {key: value for key, value in message.items() if key != "tool_calls"}
        if words and not text_was_sent:
            yield chunk(reply, words, index=index)
        for number, call in enumerate(message.get("tool_calls") or []):
            yield chunk(reply, {"tool_calls": [{"index": number, **call}]}, index=index)
        last = chunk(reply, {}, choice["finish_reason"], index)
        last["choices"][0]["logprobs"] = choice.get("logprobs")
        yield last
    if (request.get("stream_options") or {}).get("include_usage"):
        yield chunk(reply, None) | {"usage": reply.get("usage")}


def event(data: Json) -> bytes:
    return f"data: {json.dumps(data)}\n\n".encode()


def event_stream(chunks: Iterable[Json]) -> bytes:
    return b"".join(map(event, chunks)) + b"data: [DONE]\n\n"
