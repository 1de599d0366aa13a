"""Shut a hand-in in: it gets its own folder, can read Python and the course, and has no network."""

import os
import shutil
import site
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from helpers import files
from helpers.classroom import course_files
from helpers.errors import CourseError

WAYS_ON = (
    "To mark safely, use Linux with bubblewrap (`sudo apt install bubblewrap`); on Windows, that works in WSL 2. "
    "In a container or a virtual machine that holds nothing private, or for work that you trust, add --unconfined."
)
_SYSTEM = ["/usr", "/bin", "/lib", "/lib64", "/etc/ld.so.cache", "/etc/alternatives", "/etc/fonts", "/etc/hosts"]
_MAC_SYSTEM = ["/System", "/usr", "/bin", "/private/etc/hosts", "/opt/homebrew/Cellar", "/opt/homebrew/lib"]
_SEATBELT = """(version 1) (deny default) (import "system.sb")
(allow process-fork process-exec sysctl-read file-read-metadata ipc-posix-sem)
(allow signal process-info* (target same-sandbox))
(allow file* network* (subpath (param "OWN")))
(allow network-bind network-inbound (local ip "localhost:*")) (allow network-outbound (remote ip "localhost:*"))"""
# Each wall is tried on a file or a port that we made ourselves.
_PROBE = """
import socket, sys, helpers, ipykernel
open("own", "w").close()
tries = {"read a file": lambda: open(sys.argv[1]), "change a file": lambda: open(sys.argv[1], "r+")}
if sys.platform == "linux":
    tries["reach a server"] = lambda: socket.create_connection(("127.0.0.1", int(sys.argv[2])), 5)
for what, attempt in tries.items():
    try:
        attempt()
    except OSError:
        continue
    sys.exit("A hand-in could still " + what)
"""


def readable() -> list[str]:
    """Not the whole of the course's folder, nor of `notebooks`, since a teacher's .env and marks may be there."""
    pythons = {Path(sys.prefix), Path(sys.base_prefix), Path(sys.executable).resolve().parents[1]}
    paths = [top / part for top in pythons for part in ("bin", "lib", "lib64", "pyvenv.cfg", "Python")]
    paths += [*map(Path, site.getsitepackages()), Path(site.getusersitepackages()), Path(files.__file__).parent]
    paths += [*course_files.lessons(), *course_files.solutions(), *files.shipped_project_files()]
    return sorted({str(path) for path in paths if path.exists()})


def command_prefix(own: Path) -> list[str]:
    """What to put before a command, so that it runs confined to the folder `own`."""
    if sys.platform == "darwin":
        places = {f"READ{n}": os.path.realpath(path) for n, path in enumerate([*_MAC_SYSTEM, *readable()])}
        rules = "".join(f'(allow file-read* (subpath (param "{name}")))' for name in places)
        values = [f"-D{name}={path}" for name, path in (places | {"OWN": str(own.resolve())}).items()]
        return ["sandbox-exec", *values, "-p", _SEATBELT + rules]
    if not (sys.platform == "linux" and shutil.which("bwrap")):
        raise CourseError(f"Marking runs the learners' code, and this computer has no way to confine it.\n{WAYS_ON}")
    # Its own network has only a loopback. It sees no other process, and all that it starts ends with it.
    options = ["--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--new-session"]
    options += ["--unsetenv", "JPY_PARENT_PID", "--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev"]
    binds = [word for path in [*_SYSTEM, *readable()] for word in ("--ro-bind-try", path, path)]
    return ["bwrap", *options, *binds, "--bind", str(own), str(own), "--chdir", str(own), "--remount-ro", "/", "--"]


def check_that_it_holds(*private: Path) -> None:
    shared = [*_SYSTEM, *_MAC_SYSTEM, *readable()]
    if seen := [path for path in private if any(map(path.resolve().is_relative_to, shared))]:
        raise CourseError(f"{seen[0]} is among the programs that every hand-in may read. Use a folder of your own.")
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as server:
        own, outside = Path(folder, "own"), Path(folder, "outside")
        own.mkdir()
        outside.touch()
        command = [*command_prefix(own), sys.executable, "-c", _PROBE, str(outside), str(server.getsockname()[1])]
        ended = subprocess.run(command, cwd=own, capture_output=True, text=True, errors="replace")
    if ended.returncode:
        reason = ended.stderr.strip().rpartition("\n")[2]
        raise CourseError(f"The learners' code cannot be confined here, so none was run. {reason}\n{WAYS_ON}")
