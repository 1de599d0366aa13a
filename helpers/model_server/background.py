"""The local model's server as a process in the background, which notebooks share.

Each process that uses it leaves a file in a folder. The server ends once those processes have, or the folder is gone.
"""

import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import psutil
from filelock import FileLock

from helpers.errors import CourseError
from helpers.model_server import weights
from helpers.settings import is_loopback

GRACE_SECONDS = 30.0  # so that it outlasts the restart of a kernel
READY = "is ready at"
_GLANCE_SECONDS = 0.2


def can_start(url: str) -> bool:
    return is_loopback(url) and weights.has_model()


def start(url: str) -> None:
    """Return when a server listens at this address."""
    host, port, users = urlsplit(url).hostname, _port(url), _users(_port(url))
    users.mkdir(parents=True, exist_ok=True)
    keep_running(url)
    with FileLock(users.with_suffix(".lock")):
        with suppress(OSError), socket.create_connection((host, port), 2):
            return
        print("Starting the local model. It stops by itself soon after your last notebook does.", file=sys.stderr)
        command = [sys.executable, "-m", "helpers", "serve", "--port", str(port), "--in-background"]
        # Apart from the kernel, so that to interrupt one notebook does not stop it for the others.
        apart = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0) | getattr(subprocess, "CREATE_NO_WINDOW", 0)
        log = users.with_suffix(".log")
        with log.open("wb") as output:
            server = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                creationflags=apart,
            )
        threading.Thread(target=server.wait, daemon=True).start()  # or it would be left as a zombie
        while READY not in log.read_text("utf-8", "replace"):
            if server.returncode is not None:
                raise CourseError(f"The local model did not start.\n{log.read_text('utf-8', 'replace')[-500:]}")
            time.sleep(_GLANCE_SECONDS)


def keep_running(url: str) -> None:
    """Keep a server that is in the background for as long as this process lives."""
    with suppress(OSError):  # there is none
        if is_loopback(url):
            (_users(_port(url)) / str(os.getpid())).write_text(str(psutil.Process().create_time()))


def stop() -> None:
    for users in weights.model_path().parent.glob("server-*.users"):
        shutil.rmtree(users, ignore_errors=True)


def wait_until_unused(port: int) -> None:
    users, last_used = _users(port), time.monotonic()
    while users.is_dir() and time.monotonic() - last_used < GRACE_SECONDS:
        time.sleep(_GLANCE_SECONDS)
        if any(map(_is_alive, users.glob("*"))):
            last_used = time.monotonic()
    shutil.rmtree(users, ignore_errors=True)


def _is_alive(user: Path) -> bool:
    with suppress(OSError, ValueError, psutil.Error):
        process = psutil.Process(int(user.name))  # the system gives an id out again, so its start must match too
        return bool(abs(process.create_time() - float(user.read_text())) < 5 and process.status() != "zombie")
    return False


def _port(url: str) -> int:
    return urlsplit(url).port or 80


def _users(port: int) -> Path:
    return weights.model_path().parent / f"server-{port}.users"
