"""A real `agent-course lab`, and a Chromium that notes and refuses any request to another computer."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest

PATIENCE = 120  # seconds; a kernel's first imports are slow on a busy computer
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@dataclass
class Lab:
    folder: Path
    address: str
    token: str


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("lab"), "helpers", "lab") as server:
        yield server


@contextmanager
def serving(home, *module):
    """A Jupyter front end on the folder `course`."""
    token = secrets.token_hex()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    own = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR"]
    environment = os.environ | {name: str(home / name) for name in own} | {"JUPYTER_TOKEN": token}
    command = [sys.executable, "-m", *module, home / "course", "--port", str(port), "--no-browser"]
    with subprocess.Popen(command, env=environment, cwd=home, stdin=subprocess.DEVNULL) as server:
        try:
            deadline = time.monotonic() + PATIENCE
            while True:
                assert server.poll() is None and time.monotonic() < deadline, "JupyterLab did not start."
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.2)
            yield Lab(home / "course", f"http://127.0.0.1:{port}", token)
        finally:
            with suppress(psutil.NoSuchProcess):
                for kernel in psutil.Process(server.pid).children(recursive=True):
                    kernel.kill()
            server.kill()


@pytest.fixture(scope="session")
def expect():
    from playwright.sync_api import expect

    expect.set_options(timeout=PATIENCE * 1000)
    return expect


@pytest.fixture(scope="module")
def window(lab):
    from playwright.sync_api import sync_playwright

    chromium = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    assert chromium, "These tests need chromium on PATH."
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=FLAGS)
        # Tall, because JupyterLab renders only the cells in view.
        page = browser.new_page(viewport={"width": 1300, "height": 4000})
        page.set_default_timeout(PATIENCE * 1000)
        page.outside = []

        def is_outside(address):
            parts = urlsplit(address)
            if outside := parts.scheme not in ("data", "blob") and parts.hostname != "127.0.0.1":
                page.outside.append(address)
            return outside

        page.context.route(is_outside, lambda route: route.abort())
        page.on("websocket", lambda connection: is_outside(connection.url))
        yield page
        browser.close()


@pytest.fixture
def page(window):
    yield window
    assert window.outside == [], "The page asked for something outside this computer."
