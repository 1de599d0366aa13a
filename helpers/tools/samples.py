"""The longer sample data of the lessons, and the starter project."""

import tomllib
from pathlib import Path
from typing import Any

from helpers.errors import CourseError
from helpers.files import NOTEBOOKS

_FOLDER = Path(__file__).with_name("library")


def sample_data(name: str) -> dict[str, Any]:
    """Invented, model-written data: "handbook" for lesson 13, or "reviews" for lesson 16."""
    files = {path.stem: path for path in sorted(_FOLDER.glob("*.toml"))}
    if name not in files:
        raise CourseError(f"There is no sample data called {name!r}. There is: {', '.join(files)}.")
    return tomllib.loads(files[name].read_text("utf-8"))


def starter_project() -> Path:
    """The folder `travel_agent` beside this notebook, or else the course's own."""
    yours = Path("travel_agent").resolve()
    return yours if (yours / "pyproject.toml").is_file() else NOTEBOOKS / "travel_agent"
