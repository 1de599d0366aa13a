"""`serve`: put the local models behind the HTTP server."""

import os
import threading
from contextlib import suppress
from pathlib import Path

from helpers import extras
from helpers.errors import CourseError, check_loads
from helpers.model_server import background, weights
from helpers.model_server.chat import LocalChat
from helpers.model_server.download import DownloadError, Refused
from helpers.model_server.embedder import Embedder
from helpers.model_server.engine import Engine
from helpers.protocol.http_server import Handler, ModelServer
from helpers.settings import LOCAL_PORT


def serve_forever(
    host: str, port: int, gguf: Path | None = None, convert: bool = False, in_background: bool = False
) -> None:
    if not extras.is_installed("local"):
        raise CourseError(
            "The local model needs more libraries. `python start.py setup`, or `agent-course setup`, installs them."
        )
    check_loads("xllamacpp")  # this and the port come before the download, so that a fault is known at once
    try:
        server = ModelServer((host, port), Handler)
    except OSError as error:
        raise CourseError(
            f"Cannot listen on {host}:{port} ({error.strerror}). A notebook may have started the model already. "
            "If it is another program, choose another --port, and set COURSE_LOCAL_URL to match."
        ) from None
    if in_background:
        threading.Thread(target=_end_when_unused, args=[port], daemon=True).start()
    with server:
        path = gguf or _the_courses_model(convert)
        server.chat = LocalChat(Engine(path), weights.name_of(path))
        server.embed = Embedder().reply
        if not (gguf or in_background):  # now, while there may be a connection. The first embedding tries again.
            with suppress(DownloadError):
                weights.ensure_embedding_model()
        print(f"{server.chat.name} {background.READY} http://{host}:{port}/v1. Leave this open; Ctrl+C stops it.")
        print("To use it, put this in .env:\n  COURSE_BACKEND=local", flush=True)
        if port != LOCAL_PORT:
            print(f"  COURSE_LOCAL_URL=http://{host}:{port}/v1", flush=True)
        server.serve_forever()


def _the_courses_model(convert: bool) -> Path:
    try:
        return weights.ensure_converted() if convert else weights.ensure_model()
    except Refused as refusal:
        other_way = "\nTo fetch the original weights (5.1 GB) and convert them here, run this again with --convert."
        raise Refused(f"{refusal}{'' if convert else other_way}") from None


def _end_when_unused(port: int) -> None:
    background.wait_until_unused(port)
    os._exit(0)  # at once, even in the middle of a reply. It has nothing to save.
