"""Choose what answers a request: a recording, the local model or a provider."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import httpx2

from helpers.model_server import weights
from helpers.models.calls import ModelCall
from helpers.models.providers.connection import http_client
from helpers.models.providers.live import LiveBackend, Unreachable
from helpers.models.recordings import SHIPPED, Recording, Recordings, own_folder, save, shipped_folder
from helpers.models.transport import Backend
from helpers.protocol.errors import ModelError
from helpers.protocol.messages import Json
from helpers.settings import LOCAL_MODEL, Settings, SettingsError, host_of

# Set by `agent-course record` for the kernels that it starts, and by nothing else.
RECORD_INTO = "COURSE_RECORD_INTO"
_loading = threading.Lock()


def backend_for(settings: Settings) -> Backend:
    record_into = Path(os.environ[RECORD_INTO]) if os.environ.get(RECORD_INTO) else None
    if record_into and settings.backend != "recorded":
        return _recording_backend(settings, record_into)
    if settings.backend == "api":
        return live_backend(settings)
    own = own_folder()
    live = live_backend(settings) if settings.backend == "local" else None

    @cache
    def recordings_in(shipped: Path) -> Recordings:
        return Recordings(*filter(None, [own, shipped]))

    def answer(request: Json) -> ModelCall | Iterator[bytes]:
        recordings = recordings_in(shipped_folder(request))
        if found := recordings.find(request):
            return ModelCall(request, found.reply, found.seconds, "recorded")
        if live is None:
            raise recordings.missing(request)
        return live(request)

    return answer


def _recording_backend(settings: Settings, folder: Path) -> Backend:
    if settings.tools == "live":
        raise SettingsError("Replies to live tool results can never be played back. Record with COURSE_TOOLS=sample.")
    live, is_provider = live_backend(settings), settings.backend == "api"
    server = host_of(settings.base_url) if is_provider else ""

    def answer(request: Json) -> ModelCall:
        # A provider is there to replace the shipped replies. The local model only adds to them.
        shipped = [] if is_provider else [shipped_folder(request)]
        # Read afresh, and in the order of playback: later recordings depend on this one's words.
        if found := Recordings(*([] if folder in shipped else [folder]), *shipped).find(request):
            return ModelCall(request, found.reply, found.seconds, "recorded")
        whole = {name: value for name, value in request.items() if name not in ("stream", "stream_options")}
        call = live(whole)
        assert isinstance(call, ModelCall)
        if folder.parent == SHIPPED.resolve() and call.reply.get("model") != folder.name:
            raise ModelError(f"The course is recorded on {folder.name}, but the server runs {call.reply.get('model')}.")
        kept = save(Recording(whole, call.reply, call.seconds), folder, server)
        return ModelCall(request, kept.reply, kept.seconds, call.source)

    return answer


def live_backend(settings: Settings) -> Backend:
    """The real model behind the settings, with no recordings in front of it."""
    server = LiveBackend(settings)
    if settings.backend == "api":
        return server

    def answer(request: Json) -> ModelCall | Iterator[bytes]:
        try:
            return server(request)
        except Unreachable:
            if not (path := _model_to_load()):
                raise Unreachable(
                    f"The local model is not running at {settings.base_url}.\n"
                    "Run `python start.py serve` in a second terminal, leave it open, and run the cell again."
                ) from None
        with _loading:
            chat = _model_in_this_process(path)
        started = time.monotonic()
        return ModelCall(request, chat.reply(request), time.monotonic() - started, "local")

    return answer


def local_model_name(settings: Settings) -> str:
    """The model that answers when no recording does: the server's, or else the one that a kernel would load."""
    with (
        suppress(httpx2.HTTPError, SettingsError, ValueError, LookupError, TypeError),
        http_client(settings.base_url, 2) as http,
    ):
        return str(http.get(f"{settings.base_url}/models").json()["data"][0]["id"])
    return LOCAL_MODEL


def _model_to_load() -> Path | None:
    return weights.model_path() if weights.model_path().exists() and weights.extra_is_installed() else None


@cache
def _model_in_this_process(path: Path) -> Any:
    from helpers.model_server.chat import LocalChat
    from helpers.model_server.engine import Engine

    print(
        f"No server is running, so this notebook is loading {weights.name_of(path)} itself "
        f"({path.stat().st_size / 1e9:.1f} GB, until its kernel stops).\n"
        "To share one copy among your notebooks, run `python start.py serve` and restart the kernel.",
        file=sys.stderr,
        flush=True,
    )
    return LocalChat(Engine(path), weights.name_of(path))
