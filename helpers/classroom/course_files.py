"""The course's own notebooks, project files and lock."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from helpers import files
from helpers.errors import CourseError

LOCK = files.ROOT / "requirements.txt"
TEACHERS_LIST = "handout.txt"


def notebooks_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*.ipynb") if ".ipynb_checkpoints" not in path.parts)


def lessons() -> list[Path]:
    return sorted(files.NOTEBOOKS.glob("*.ipynb"))


def exercises() -> list[Path]:
    return sorted(files.NOTEBOOKS.glob("exercises/*.ipynb"))


def solutions() -> list[Path]:
    return sorted(files.NOTEBOOKS.glob("solutions/*.ipynb"))


def project_files() -> list[Path]:
    """What is handed out beside the notebooks."""
    return sorted({*files.shipped_project_files(), *_named_by_the_teacher()})


def _named_by_the_teacher() -> Iterator[Path]:
    listed = files.NOTEBOOKS / TEACHERS_LIST
    lines = files.read_text(listed).splitlines() if listed.is_file() else []
    for name in filter(None, map(str.strip, lines)):
        path = Path(os.path.normpath(files.NOTEBOOKS / name.replace("\\", "/")))
        if not (path.is_file() and path.is_relative_to(files.NOTEBOOKS)):
            raise CourseError(f"{listed} names {name!r}, which is no file in that folder. Write one file on each line.")
        yield path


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
