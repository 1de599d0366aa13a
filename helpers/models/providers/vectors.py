"""Ask a provider for embeddings, in batches of a size that it takes."""

import base64
import struct
from typing import Any

from helpers.models.providers.live import LiveBackend
from helpers.protocol.errors import ModelError, RefusedRequest
from helpers.protocol.messages import Json, embedding_reply
from helpers.settings import Settings

_TOO_LARGE = (400, 413, 422)
_batch_sizes: dict[tuple[str, str], int] = {}  # for the process, so that each limit is met only once


def embed_on_provider(settings: Settings, request: Json) -> Json:
    server, source, texts = LiveBackend(settings), (settings.base_url, settings.model), request["input"]
    # Not every server has both forms. Asked for neither, it sends its own.
    options = {name: value for name, value in request.items() if name != "encoding_format"}
    size, tokens = _batch_sizes.get(source, len(texts)), 0
    vectors: list[str] = []
    while batch := texts[len(vectors) :][:size]:
        try:
            reply = server.embed(options | {"input": batch})
        except (RefusedRequest, ModelError) as fault:
            status = fault.status if isinstance(fault, RefusedRequest) else fault.status_code
            if status not in _TOO_LARGE or len(batch) == 1:
                raise
            size = len(batch) // 2
            continue
        # The order is in the index. A server may leave out one that is 0.
        vectors += [
            _packed(item["embedding"]) for item in sorted(reply["data"], key=lambda item: item.get("index") or 0)
        ]
        tokens += (reply.get("usage") or {}).get("total_tokens") or 0
    if size < len(texts):
        _batch_sizes[source] = size
    return embedding_reply(request, str(request.get("model")), vectors, tokens)


def _packed(vector: Any) -> str:
    try:
        return (
            vector if isinstance(vector, str) else base64.b64encode(struct.pack(f"<{len(vector)}f", *vector)).decode()
        )
    except (struct.error, TypeError):
        raise ModelError(
            "The provider did not send one list of numbers for each text. Check OPENAI_EMBEDDING_MODEL."
        ) from None
