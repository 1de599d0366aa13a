"""The longer sample data of the lessons."""

import tomllib
from pathlib import Path
from typing import Any

from helpers.errors import CourseError

_FOLDER = Path(__file__).with_name("library")


def sample_data(name: str) -> dict[str, Any]:
    """Invented, model-written data: "handbook", "reviews" and "support", for lessons 13, 16 and 21."""
    files = {path.stem: path for path in sorted(_FOLDER.glob("*.toml"))}
    if name not in files:
        raise CourseError(f"There is no sample data called {name!r}. There is: {', '.join(files)}.")
    return tomllib.loads(files[name].read_text("utf-8"))
