"""The starter's own tests again, on PostgreSQL behind PgBouncer in transaction mode."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from benchmarks.service import STARTER_TESTS
from tests.starter.conftest import wait_until

SETTINGS = """
[databases]
* = host=127.0.0.1 port={server} user=course
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 2
server_round_robin = 1
server_idle_timeout = 1
"""


@pytest.fixture
def pgbouncer(postgres):
    program = shutil.which("pgbouncer", path=os.pathsep.join(["/usr/sbin", os.environ["PATH"]]))
    assert program, "This test needs pgbouncer."
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    def is_listening():
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        Path(folder, "settings.ini").write_text(SETTINGS.format(server=urlsplit(postgres).port, port=port))
        user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        with subprocess.Popen([program, "-q", "settings.ini"], cwd=folder, user=user) as process:
            try:
                wait_until(is_listening)
                yield f"postgresql://course@127.0.0.1:{port}"
            finally:
                process.kill()


def test_recipes_stopping_users_and_approvals(pgbouncer):
    files = [f"tests/test_{name}.py" for name in ("recipes", "stop", "users", "approval")]
    options = ["-q", "--tb=short", "-p", "on_postgres", "-p", "no:cacheprovider", "-k", "not no_token_is_stored"]
    environment = os.environ | {"TEST_SERVER": pgbouncer, "PYTHONPATH": str(Path(__file__).parent)}
    command = [sys.executable, "-m", "pytest", *options, *files]
    assert subprocess.call(command, cwd=STARTER_TESTS.parent, env=environment) == 0
