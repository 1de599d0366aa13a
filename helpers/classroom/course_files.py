"""The course's own notebooks and lock."""

import os
import re
from pathlib import Path

from helpers import files
from helpers.errors import CourseError

LOCK = files.ROOT / "requirements.txt"
_PRIVATE = re.compile(
    r"\.env.*|.*\.env|\.?venv|\.git|\.course-.*|\.DS_Store"
    r"|__pycache__|\..*cache|\.hypothesis|\.ipynb_checkpoints|.*\.(egg-info|pyc|partial)"
    r"|.*\.(db|sqlite3?)(-.*)?",  # with their journals and locks
    re.IGNORECASE,
)


def notebooks_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*.ipynb") if ".ipynb_checkpoints" not in path.parts)


def lessons() -> list[Path]:
    return sorted(files.NOTEBOOKS.glob("*.ipynb"))


def exercises() -> list[Path]:
    return sorted(files.NOTEBOOKS.glob("exercises/*.ipynb"))


def solutions() -> list[Path]:
    return sorted(files.NOTEBOOKS.glob("solutions/*.ipynb"))


def private(names: list[str]) -> list[str]:
    """Those of a folder's names that never leave this computer."""
    return [name for name in names if name != ".env.example" and _PRIVATE.fullmatch(name)]


def project_files() -> list[Path]:
    """The files in the other folders beside the lessons, such as a starter project."""
    found = []
    for folder, below, names in os.walk(files.NOTEBOOKS):
        is_top = Path(folder) == files.NOTEBOOKS
        below[:] = set(below) - {*private(below), *(("exercises", "solutions") if is_top else ())}
        found += [Path(folder, name) for name in set(names) - set(private(names)) if not is_top]
    return sorted(found)


def choose_lessons(text: str) -> list[str]:
    """Turn "1,3-5" into ["01", "03", "04", "05"]."""
    known = [path.name[:2] for path in lessons()]
    chosen: set[str] = set()
    for part in text.replace(",", " ").split() or [text]:
        ends = [end.zfill(2) for end in part.split("-")]
        if not re.fullmatch(r"\d+(-\d+)?", part) or not set(ends) <= set(known) or ends[0] > ends[-1]:
            raise CourseError(f"{part!r} names no lesson. Choose from {known[0]} to {known[-1]}, as in 1,3 or 0-7.")
        chosen.update(number for number in known if ends[0] <= number <= ends[-1])
    return sorted(chosen)
