"""A reply as a stream of server-sent events."""

import json
from collections.abc import Iterable, Iterator

from helpers.protocol.messages import Json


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
