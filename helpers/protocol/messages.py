"""Read the parts of a message, and put a reply together."""

import base64
import json
import struct
import time
import uuid
from typing import Any

from helpers.protocol.errors import RefusedRequest

Json = dict[str, Any]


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
