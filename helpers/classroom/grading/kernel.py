"""A throwaway kernel with limits, and none of the teacher's settings. It guards against mistakes: it is no sandbox."""

import os
import queue
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import matplotlib
import psutil
from jupyter_client.blocking.client import BlockingKernelClient
from jupyter_client.manager import KernelManager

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
    cancelled: threading.Event = field(default_factory=threading.Event)


@dataclass(frozen=True)
class Kernel:
    client: BlockingKernelClient
    process: psutil.Process
    folder: Path
    limits: KernelLimits

    def run(self, code: str, deadline: float) -> str | None:
        """Run code until `deadline` on the monotonic clock, and return its error in a line, if it has one."""
        self.client.execute(code, silent=True, store_history=False, allow_stdin=False, stop_on_error=False)
        while not self.limits.cancelled.is_set():
            with suppress(queue.Empty):
                reply = self.client.get_shell_msg(timeout=_GLANCE_SECONDS)["content"]
                return None if reply["status"] == "ok" else f"{reply.get('ename')}: {reply.get('evalue')}"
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


def _family(process: psutil.Process) -> list[psutil.Process]:
    return [*process.children(recursive=True), process]


def private_environment(home: Path) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name.upper() in _INHERITED}
    own = {
        "PYTHONUTF8": "1",
        "PYTHON_DOTENV_DISABLED": "1",  # a learner's own load_dotenv() would search the folders above
        "PIP_NO_INDEX": "1",  # a stray %pip install would change the teacher's Python
        "MPLCONFIGDIR": matplotlib.get_cachedir(),  # or every kernel would list the fonts anew
    }
    return inherited | dict.fromkeys(_FOLDERS, str(home)) | ISOLATED | own


@contextmanager
def fresh_kernel(limits: KernelLimits) -> Iterator[Kernel]:
    with tempfile.TemporaryDirectory(prefix="hand-in-", ignore_cleanup_errors=True) as folder:
        manager = KernelManager(connection_file=str(Path(folder, ".kernel.json")), **kernel_options())
        silent = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        manager.start_kernel(cwd=folder, env=private_environment(Path(folder)), **silent)
        process, client = psutil.Process(manager.provisioner.pid), manager.client()  # type: ignore[union-attr]
        try:
            # With nobody listening to its output, an endless print costs the marker nothing.
            client.start_channels(iopub=False, stdin=False, hb=False, control=False)
            yield Kernel(client, process, Path(folder), limits)
        finally:
            client.stop_channels()
            with suppress(psutil.Error):
                for member in _family(process):
                    member.kill()
            manager.shutdown_kernel(now=True)
