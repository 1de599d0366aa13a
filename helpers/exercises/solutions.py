"""Read an exercise from its one source, a notebook in `notebooks/solutions/`.

An exercise starts at a heading such as "## 03.2 Title". Its text cell with the tag `starter` holds,
as a code block, what the learner is given. Its cells with the tag `solution` are hidden from the learner.
"""

import json
import re
from dataclasses import dataclass
from typing import Any

from helpers.editions.catalogue import N_
from helpers.errors import CourseError
from helpers.exercises.registry import WARM_UP
from helpers.files import NOTEBOOKS

Cell = dict[str, Any]

SOLUTIONS = NOTEBOOKS / "solutions"


@dataclass(frozen=True)
class Source:
    starter: str  # Python
    solution: str  # Markdown


_WARM_UP = Source(
    "def to_fahrenheit(celsius: float) -> float: ...",
    "```python\ndef to_fahrenheit(celsius: float) -> float:\n    return celsius * 1.8 + 32\n```\n\n"
    + N_("One Celsius degree is 1.8 Fahrenheit degrees, and water freezes at 32 °F. So multiply first, then add."),
)


def source_of(id: str) -> Source:
    if id == WARM_UP:
        return _WARM_UP
    cells = cells_of(id)
    solution = [
        f"```python\n{cell_text(cell)}\n```" if cell["cell_type"] == "code" else cell_text(cell)
        for cell in cells
        if has_tag(cell, "solution")
    ]
    return Source(next((starter_code(cell) for cell in cells if has_tag(cell, "starter")), ""), "\n\n".join(solution))


def cells_of(id: str) -> list[Cell]:
    """The cells from an exercise's heading up to the next heading."""
    found, heading = [], ""
    for path in SOLUTIONS.glob(f"{id.partition('.')[0]}_*.ipynb"):
        for cell in json.loads(path.read_bytes())["cells"]:
            if cell["cell_type"] == "markdown" and cell_text(cell).startswith("## "):
                heading = cell_text(cell).split()[1]
            if heading == id:
                found.append(cell)
    if not found:
        raise CourseError(f"The notebook of exercise {id} is missing from {SOLUTIONS}. Install the course again.")
    return found


def cell_text(cell: Cell) -> str:
    return "".join(cell["source"])


def has_tag(cell: Cell, tag: str) -> bool:
    return tag in cell["metadata"].get("tags", [])


def starter_code(cell: Cell) -> str:
    if block := re.search(r"^```python\n(.*)\n```", cell_text(cell), re.DOTALL | re.MULTILINE):
        return block[1]
    raise CourseError(f"A cell with the tag `starter` needs a ```python block. This one has none:\n{cell_text(cell)}")
