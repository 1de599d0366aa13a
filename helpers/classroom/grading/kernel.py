"""A throwaway kernel with limits, and none of the teacher's settings."""

import os
import queue
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import matplotlib
import psutil
from jupyter_client.blocking.client import BlockingKernelClient
from jupyter_client.manager import KernelManager

from helpers.classroom.grading.confinement import command_prefix
from helpers.classroom.kernels import kernel_options
from helpers.settings import ISOLATED

# A key can have any name, so only these are passed on.
_INHERITED = {"PATH", "PYTHONPATH", "LD_LIBRARY_PATH", "LANG", "LC_ALL", "SYSTEMROOT", "WINDIR", "COMSPEC", "PATHEXT"}
_FOLDERS = ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TMPDIR", "TEMP", "TMP")
_GLANCE_SECONDS = 0.5


class Stopped(Exception):
    """The kernel is lost. The message completes "The cell ..."."""


@dataclass(frozen=True)
class KernelLimits:
    seconds: float = 60
    megabytes: int = 2000
    is_confined: bool = True
    cancelled: threading.Event = field(default_factory=threading.Event)


@dataclass(frozen=True)
class Kernel:
    client: BlockingKernelClient
    process: psutil.Process
    folder: Path
    limits: KernelLimits

    def run(self, code: str, deadline: float) -> str | None:
        """Run code until `deadline` on the monotonic clock, and return its error in a line, if it has one."""
        return _error_in(self._reply_to(code, {}, deadline))

    def value_of(self, expression: str, deadline: float) -> tuple[str | None, str]:
        """An error, or else the `repr`. It comes in a message, since a file in its folder could be a link to ours."""
        reply = self._reply_to("", {"value": expression}, deadline)
        value = reply.get("user_expressions", {}).get("value", reply)
        return _error_in(value), value.get("data", {}).get("text/plain", "")

    def _reply_to(self, code: str, expressions: dict[str, str], deadline: float) -> Any:
        options = {"silent": True, "store_history": False, "allow_stdin": False, "stop_on_error": False}
        self.client.execute(code, user_expressions=expressions, **options)
        while not self.limits.cancelled.is_set():
            with suppress(queue.Empty):
                return self.client.get_shell_msg(timeout=_GLANCE_SECONDS)["content"]
            if not self.client.is_alive():
                raise Stopped("crashed Python")
            if time.monotonic() > deadline:
                raise Stopped("ran out of time")
            if self._megabytes() > self.limits.megabytes:
                raise Stopped(f"used more than {self.limits.megabytes} MB of memory")
        raise KeyboardInterrupt

    def _megabytes(self) -> float:
        with suppress(psutil.Error):
            return float(sum(process.memory_info().rss for process in _family(self.process))) / 1e6
        return 0


def _error_in(reply: Any) -> str | None:
    return None if reply["status"] == "ok" else f"{reply.get('ename')}: {reply.get('evalue')}"


def _family(process: psutil.Process) -> list[psutil.Process]:
    return [*process.children(recursive=True), process]


def private_environment(home: Path) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name.upper() in _INHERITED}
    own = {
        "PYTHONUTF8": "1",
        "PYTHON_DOTENV_DISABLED": "1",  # a learner's own load_dotenv() would search the folders above
        "PIP_NO_INDEX": "1",  # a stray %pip install would change the teacher's Python
        "MPLCONFIGDIR": str(home),
    }
    return inherited | dict.fromkeys(_FOLDERS, str(home)) | ISOLATED | own


class _ConfinedManager(KernelManager):
    def format_kernel_cmd(self, extra_arguments: list[str] | None = None) -> list[str]:
        return [*command_prefix(Path(self.connection_file).parent), *super().format_kernel_cmd(extra_arguments)]


@contextmanager
def fresh_kernel(limits: KernelLimits) -> Iterator[Kernel]:
    with ExitStack() as closing:
        # With no network, a kernel talks through sockets in its folder, whose paths must be short.
        folder = Path(tempfile.mkdtemp(prefix="hand-in-", dir="/tmp" if limits.is_confined else None))
        closing.callback(shutil.rmtree, folder, ignore_errors=True)
        for fonts in Path(matplotlib.get_cachedir()).glob("fontlist*.json"):  # or every kernel would list them anew
            shutil.copy(fonts, folder)
        options = kernel_options() | {"connection_file": str(folder / ".kernel.json")}
        sockets = {"transport": "ipc", "ip": str(folder / ".kernel"), "transport_encryption": "disabled"}
        manager = _ConfinedManager(**options | sockets) if limits.is_confined else KernelManager(**options)
        silent = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        manager.start_kernel(cwd=folder, env=private_environment(folder), **silent)
        process, client = psutil.Process(manager.provisioner.pid), manager.client()  # type: ignore[union-attr]
        try:
            # With nobody listening to its output, an endless print costs the marker nothing.
            client.start_channels(iopub=False, stdin=False, hb=False, control=False)
            yield Kernel(client, process, folder, limits)
        finally:
            client.stop_channels()
            with suppress(psutil.Error):
                for member in _family(process):
                    with suppress(psutil.Error):
                        member.kill()
            manager.shutdown_kernel(now=True)
