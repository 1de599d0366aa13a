"""`serve`: put the local models behind the HTTP server."""

from contextlib import suppress
from pathlib import Path

from helpers.errors import CourseError, check_loads
from helpers.model_server import weights
from helpers.model_server.chat import LocalChat
from helpers.model_server.embedder import Embedder
from helpers.model_server.engine import Engine
from helpers.protocol.http_server import Handler, ModelServer
from helpers.settings import LOCAL_PORT


def serve_forever(host: str, port: int, gguf: Path | None = None) -> None:
    if not weights.extra_is_installed():
        raise CourseError(
            "The local model needs the `local` extra. Run `python start.py serve`, or install the course "
            'from its folder with: pip install ".[local]"'
        )
    check_loads("xllamacpp")  # this and the port come before the download, so that a fault is known at once
    try:
        server = ModelServer((host, port), Handler)
    except OSError as error:
        raise CourseError(f"Cannot listen on {host}:{port} ({error.strerror}). Choose another --port.") from None
    with server:
        path = gguf or weights.ensure_model()
        server.chat = LocalChat(Engine(path), weights.name_of(path))
        server.embed = Embedder().reply
        if not gguf:  # now, while there may be a connection. If this fails, the first embedding tries again.
            with suppress(weights.DownloadError):
                weights.ensure_embedding_model()
        print(f"{server.chat.name} is ready at http://{host}:{port}/v1. Leave this open; Ctrl+C stops it.")
        print("To use it, put this in .env:\n  COURSE_BACKEND=local", flush=True)
        if port != LOCAL_PORT:
            print(f"  COURSE_LOCAL_URL=http://{host}:{port}/v1", flush=True)
        server.serve_forever()
