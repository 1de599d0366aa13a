"""Choose what answers a request for embeddings. The course's model is recorded one text at a time."""

import hashlib
import json
import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from helpers.editions.catalogue import _
from helpers.files import write_whole
from helpers.model_server import weights
from helpers.models.backends import RECORD_INTO
from helpers.models.missing import NoRecording
from helpers.models.providers.live import LiveBackend, Unreachable
from helpers.models.providers.redact import quote
from helpers.models.providers.vectors import embed_on_provider
from helpers.models.recordings import FORMAT, SHIPPED, name_for, reading
from helpers.protocol.errors import ModelError
from helpers.protocol.messages import Json, embedding_reply
from helpers.settings import EMBEDDING_MODEL, Settings, folders_to_search, load_embedding_settings


def embedding_settings() -> Settings:
    # Replies that are recorded on a provider's search results could not be played back without it.
    return load_embedding_settings(from_provider=not os.environ.get(RECORD_INTO))


def embed(request: Json) -> Json:
    settings = embedding_settings()
    if settings.backend == "api":
        return embed_on_provider(settings, request)
    if request.get("model") != EMBEDDING_MODEL:  # one model's vectors mean nothing to another
        raise ModelError(
            f"The course's embeddings are those of {EMBEDDING_MODEL}. "
            "For another model, set COURSE_BACKEND=api and OPENAI_EMBEDDING_MODEL in .env."
        )
    ask = None
    if settings.backend == "local":  # the model is small enough for each notebook to load its own
        ask = _embedder().reply if weights.has_embedding_model() else LiveBackend(settings).embed
    replies = [_recorded(text) or _asked(text, ask) for text in request["input"]]
    vectors = [reply["data"][0]["embedding"] for reply in replies]
    return embedding_reply(request, EMBEDDING_MODEL, vectors, sum(each["usage"]["total_tokens"] for each in replies))


def file_name(text: str) -> str:
    key = hashlib.sha256(json.dumps(text).encode()).hexdigest()
    return name_for(re.findall("[a-z0-9]+", text.lower()), key, "text")


def _recorded(text: str) -> Json | None:
    folders = [*(folder / "recordings" for folder in folders_to_search()), SHIPPED]
    for path in (folder / EMBEDDING_MODEL / file_name(text) for folder in folders):
        if path.is_file():
            with reading(path) as stored:
                if stored["request"]["input"] == [text] and stored["reply"]["data"][0]["embedding"]:
                    return dict(stored["reply"])
    return None


def _asked(text: str, ask: Callable[[Json], Json] | None) -> Json:
    request = {"model": EMBEDDING_MODEL, "input": [text], "encoding_format": "base64"}
    try:
        reply = ask(request) if ask else None
    except Unreachable:
        reply = None
    if reply is None:
        missing = _("No embedding is recorded for this text: {text}").format(text=quote(text, limit=60))
        way_on = _(
            "Your own texts need a download of 90 MB. "
            "To get it, run helpers.go_live() in a new cell, and then run this cell again."
        )
        raise NoRecording(f"{missing}\n{way_on}")
    if reply.get("model") != EMBEDDING_MODEL:
        raise ModelError(f"The server at COURSE_LOCAL_URL embeds with {reply.get('model')}, and not {EMBEDDING_MODEL}.")
    if os.environ.get(RECORD_INTO):
        into = Path(os.environ[RECORD_INTO])
        folder = (SHIPPED if into.parent == SHIPPED.resolve() else into) / EMBEDDING_MODEL
        stored = {"format": FORMAT, "model": EMBEDDING_MODEL, "request": request, "reply": reply}
        write_whole(folder / file_name(text), (json.dumps(stored, indent=1) + "\n").encode())
    return reply


@cache
def _embedder() -> Any:
    from helpers.model_server.embedder import Embedder

    return Embedder()
