"""Each lesson's titles, hints and quiz. They are data, so that they can be changed and translated with no code."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Question:
    """A quiz question. Each option maps to its explanation. The first is the right one; the quiz shuffles them."""

    text: str
    options: Mapping[str, str]

    @property
    def right(self) -> str:
        return next(iter(self.options))


@cache
def texts_of(lesson: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(f"{lesson}.toml").read_text("utf-8"))
