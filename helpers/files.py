"""Where the course's own files are, and how it writes a learner's."""

import getpass
import json
import os
import subprocess
import uuid
from pathlib import Path

from helpers.errors import CourseError

_PACKAGE = Path(__file__).resolve().parent
IS_CHECKOUT = not (_PACKAGE / "bundled").is_dir()  # an installed package holds its own copy of the notebooks
ROOT = _PACKAGE.parent if IS_CHECKOUT else _PACKAGE / "bundled"
NOTEBOOKS = ROOT / "notebooks"
# At the top of a learner's copy. It notes which version of each file was handed out.
MANIFEST = ".course-copy.json"


def shipped_project_files() -> list[Path]:
    """The starter's files. They are listed, because a key can be in a file of any name."""
    paths = (NOTEBOOKS / name for name in (_PACKAGE / "project_files.txt").read_text("utf-8").split())
    return list(filter(Path.is_file, paths))


def read_text(path: Path, advice: str = "Save it as UTF-8.") -> str:
    """Text in any form of Unicode. An old code page is refused, since its letters could only be guessed."""
    content = path.read_bytes()
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeError:
        raise CourseError(f"{path} is not Unicode text. {advice}") from None


def write_whole(path: Path, content: bytes, *, is_secret: bool = False) -> None:
    """An interruption, or a second writer, leaves the old file or a new one, and never half of each."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{uuid.uuid4().hex[:12]}.partial")
    try:
        if is_secret:
            _create_for_owner_only(unfinished)
        unfinished.write_bytes(content)
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def _create_for_owner_only(path: Path) -> None:
    path.touch(0o600, exist_ok=False)
    if os.name == "nt":  # Windows ignores the mode. This fails on a drive that has no permissions, such as a stick.
        subprocess.run(["icacls", path, "/inheritance:r", "/grant:r", f"{getpass.getuser()}:F"], capture_output=True)
