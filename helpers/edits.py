"""The small edits of the lessons that have recorded replies, read from `edits.toml`."""

import json
import re
import tomllib
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from pathlib import Path

from helpers.errors import CourseError
from helpers.files import NOTEBOOKS

_SAME_CELL = 0.7  # how much of a cell is left after a learner's edit


@dataclass(frozen=True)
class Edit:
    change: str
    within: str = ""  # the text around `change`, where that alone is in several places
    invited: str = ""  # what the lesson's "Try this" says to write
    shows: list[str] = field(default_factory=list)  # what that paragraph says to look for
    neighbours: list[str] = field(default_factory=list)

    @property
    def values(self) -> list[str]:
        return [*filter(None, [self.invited]), *self.neighbours]

    def place_in(self, cells: list[str]) -> int:
        places = [place for place, cell in enumerate(cells) if (self.within or self.change) in cell]
        if len(places) != 1:
            raise CourseError(f"edits.toml needs {self.within or self.change!r} in one cell, and not in {len(places)}.")
        return places[0]

    def made_in(self, cell: str, value: str) -> str:
        around = self.within or self.change
        return cell.replace(around, around.replace(self.change, value))


_LISTED = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
EDITS = {lesson: [Edit(**fields) for fields in edits] for lesson, edits in _LISTED.items()}


def code_of(lesson: str) -> list[str]:
    cells = json.loads((NOTEBOOKS / f"{lesson}.ipynb").read_bytes())["cells"]
    return ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]


def edited_runs(lesson: str) -> list[tuple[Edit | None, str, list[str]]]:
    """What to run after Run All: each edit, its new text, and the cells from the edited one to the end.

    Later cells come first, so each run undoes the edit before it. The last run keeps every invited edit at once,
    as a learner does who undoes nothing.
    """
    cells, edits = code_of(lesson), EDITS[lesson]
    runs: list[tuple[Edit | None, str, list[str]]] = []
    with_all = list(cells)
    for edit in sorted(edits, key=lambda edit: -edit.place_in(cells)):
        place = edit.place_in(cells)
        runs += [(edit, value, [edit.made_in(cells[place], value), *cells[place + 1 :]]) for value in edit.values]
        with_all[place] = edit.made_in(with_all[place], edit.invited or edit.change)
    return [*runs, (None, "", with_all)]


def edits_of_cell(source: str) -> list[Edit]:
    """The recorded edits of the lesson's cell that this is a changed copy of."""
    best, found = _SAME_CELL, []
    for lesson, edits in EDITS.items():
        cells = code_of(lesson)
        for place, cell in enumerate(cells):
            if (likeness := _likeness(source, cell)) > best:
                best, found = likeness, [edit for edit in edits if edit.place_in(cells) == place]
    return found


def _likeness(one: str, other: str) -> float:
    """Measured with the strings and without them, since a learner may write a whole new question."""
    patterns = [r"\w+|\S", r'"[^"]*"|(\w+|\S)']
    return sum(SequenceMatcher(None, re.findall(p, one), re.findall(p, other)).quick_ratio() for p in patterns) / 2
