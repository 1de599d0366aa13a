"""A PostgreSQL server, and each kind of checkpointer."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver


@pytest.fixture(params=["memory", "sqlite"])
def saver(request):
    with SqliteSaver.from_conn_string(":memory:") as sqlite:
        yield sqlite if request.param == "sqlite" else InMemorySaver()


@pytest.fixture(scope="session")
def postgres():
    """The address of a PostgreSQL server of the test's own."""
    installed = map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))
    initdb = shutil.which("initdb", path=os.pathsep.join([*installed, os.environ["PATH"]]))
    assert initdb, "This test needs PostgreSQL's programs, initdb and pg_ctl."
    user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:  # pytest's own folders are closed to other users
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [Path(initdb).with_name(program), "-D", "data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, timeout=120)

        run("initdb", "--username=course", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
        run("pg_ctl", "--wait", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -c unix_socket_directories=", "start")
        yield f"postgresql://course@127.0.0.1:{port}/postgres"
        run("pg_ctl", "--wait", "--mode=immediate", "stop")
