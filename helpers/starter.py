"""The starter project in a notebook: find it, import it, serve it, and copy it for the final project."""

import importlib
import os
import socket
import sys
import time
from pathlib import Path
from threading import Thread
from typing import Any

from helpers import files
from helpers.errors import CourseError
from helpers.settings import top_of_copy
from helpers.tools.samples import sample_data

PACKAGE = "travel_agent"
_services: list[tuple[Any, Thread]] = []


def starter_project() -> Path:
    """The folder `travel_agent` beside this notebook, or else the course's own."""
    yours = Path(PACKAGE).resolve()
    return yours if (yours / "pyproject.toml").is_file() else files.NOTEBOOKS / PACKAGE


def use_starter(folder: Path | None = None) -> None:
    """Make `import travel_agent` read this project's files afresh. The default is `starter_project()`."""
    if not ((folder := folder or starter_project()) / PACKAGE / "evaluation.py").is_file():
        raise CourseError(f"{folder} is not today's starter. Rename that folder, and run `python start.py` again.")
    forget_starter()
    sys.path.insert(0, str(folder))


def forget_starter() -> None:
    sys.path[:] = [entry for entry in sys.path if not (entry and Path(entry, PACKAGE, "tools.py").is_file())]
    for name in [name for name in sys.modules if name.partition(".")[0] == PACKAGE]:
        del sys.modules[name]
    importlib.invalidate_caches()


def start_project(name: str) -> Path:
    """A copy of the starter with the sample data of lesson 21, at the top of your course. One that exists is kept."""
    folder = (top_of_copy() / name).resolve()
    if not folder.exists():
        draft = folder.with_name(f".{folder.name}-{os.getpid()}")  # so that an interruption leaves no half of a project
        for path in files.shipped_project_files():
            files.write_whole(draft / path.relative_to(files.NOTEBOOKS / PACKAGE), path.read_bytes())
        for place, text in sample_data("support").items():
            files.write_whole(draft / PACKAGE / place, text.encode())
        draft.rename(folder)
    return folder


def run_service(app: Any) -> str:
    """Serve a web application on loopback, in place of any earlier one, and return its address.

    It runs in a thread, so an interrupted cell does not stop it, and it ends with the kernel.
    """
    import uvicorn

    while _services:
        server, thread = _services.pop()
        server.should_exit = True
        thread.join()
    listener = socket.create_server(("127.0.0.1", 0))
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
    thread = Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    _services.append((server, thread))
    while not server.started:
        if not thread.is_alive():
            raise CourseError("The service did not start. The lines above say why.")
        time.sleep(0.01)
    return f"http://127.0.0.1:{listener.getsockname()[1]}"
