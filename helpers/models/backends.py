"""Choose what answers a request: a recording, the local model or a provider."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path

from helpers.editions.catalogue import _
from helpers.errors import CourseError
from helpers.model_server import background
from helpers.models.calls import ModelCall
from helpers.models.providers.listing import list_models
from helpers.models.providers.live import LiveBackend, Unreachable
from helpers.models.recordings import SHIPPED, Recording, Recordings, own_folder, save, shipped_folder
from helpers.models.transport import Backend
from helpers.protocol.errors import ModelError
from helpers.protocol.messages import Json
from helpers.settings import LOCAL_MODEL, Settings, SettingsError, host_of, load_settings

# Set by `agent-course record` for the kernels that it starts, and by nothing else.
RECORD_INTO = "COURSE_RECORD_INTO"


def following_settings(timeout: float | None = None, *, keeps_model: bool = False) -> Backend:
    """Reads the settings at each request, so that a client goes live with no restart."""
    first, backend_of = load_settings(), lru_cache(maxsize=1)(backend_for)

    def current() -> tuple[Settings, Backend]:
        settings = load_settings()
        return settings, backend_of(replace(settings, timeout=timeout or settings.timeout))

    def answer(request: Json) -> ModelCall | Iterator[bytes]:
        settings, backend = current()
        # The name that was right when the client was made stands for whichever model is chosen now.
        is_the_chosen_one = request.get("model") == first.model and not keeps_model
        return backend(request | {"model": settings.model} if is_the_chosen_one else request)

    current()  # a wrong setting is named at once
    return answer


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
    live, server = live_backend(settings), host_of(settings.base_url) if settings.backend == "api" else ""

    def answer(request: Json) -> ModelCall:
        # Read afresh: later recordings depend on this one's words.
        if found := Recordings(folder).find(request):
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
        background.keep_running(settings.base_url)
        with suppress(Unreachable):
            return server(request)
        if not background.can_start(settings.base_url):
            stopped = _("The local model is not running at {address}.").format(address=settings.base_url)
            way_on = _("To start it, run helpers.go_live() in a new cell, and then run this cell again.")
            raise Unreachable(f"{stopped}\n{way_on}")
        background.start(settings.base_url)
        return server(request)

    return answer


def local_model_name(settings: Settings) -> str | None:
    """The model that answers when no recording does: the server's, or else the one that would be started."""
    with suppress(CourseError):
        return next(iter(list_models(settings.base_url, seconds=2)), LOCAL_MODEL)
    return LOCAL_MODEL if background.can_start(settings.base_url) else None
