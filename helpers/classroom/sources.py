"""The course's own notebooks and lock."""

import re
from pathlib import Path

from helpers.errors import CourseError
from helpers.files import IS_CHECKOUT as IS_CHECKOUT
from helpers.files import NOTEBOOKS as NOTEBOOKS
from helpers.files import ROOT as ROOT

LOCK = ROOT / "requirements.txt"


def notebooks_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*.ipynb") if ".ipynb_checkpoints" not in path.parts)


def lessons() -> list[Path]:
    return sorted(NOTEBOOKS.glob("*.ipynb"))


def exercises() -> list[Path]:
    return sorted(NOTEBOOKS.glob("exercises/*.ipynb"))


def solutions() -> list[Path]:
    return sorted(NOTEBOOKS.glob("solutions/*.ipynb"))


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
