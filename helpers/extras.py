"""Libraries that only some learners need, installed into the running Python when they ask."""

import importlib
import subprocess
import sys
from importlib import metadata

from packaging.requirements import Requirement

from helpers.errors import CourseError
from helpers.files import ROOT

_LOCK = ROOT / "requirements-extras.txt"


def missing(extra: str) -> list[str]:
    wanted = map(Requirement, metadata.requires("from-llm-to-agent") or [])
    optional = [(each.name, each.marker) for each in wanted if each.marker and "extra" in str(each.marker)]
    ours = {name for name, marker in optional if marker.evaluate({"extra": extra})}
    return sorted(name for name in ours if not any(metadata.distributions(name=name)))


def is_installed(extra: str) -> bool:
    return not missing(extra)


def install(extra: str) -> None:
    """At the tested versions. What is there already stays, since a running kernel may have loaded it."""
    if names := missing(extra):
        print(f"Installing {', '.join(names)}. This can take a few minutes.", flush=True)
        command = [
            sys.executable,
            "-m",
            "pip",
            "install",
            "--quiet",
            "--prefer-binary",
            "--constraint",
            str(_LOCK),
            *names,
        ]
        ended = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
        if ended.returncode:
            raise CourseError(
                f"The install did not finish. Check your connection, and try again.\n{ended.stderr[-500:]}"
            )
        importlib.invalidate_caches()
