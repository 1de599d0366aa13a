"""Run an answer as a learner's notebook would."""

import linecache
from functools import cache
from itertools import count, takewhile
from typing import Any

import nbformat

from helpers.exercises.registry import all_exercises, find
from helpers.exercises.solutions import SOLUTIONS, cell_text, cells_of, has_tag

CHECKED = [id for id, exercise in all_exercises().items() if not (exercise.is_written or exercise.is_milestone)]
_cell_numbers = count()


def solution_code(id: str) -> str:
    return next(cell_text(cell) for cell in cells_of(id) if has_tag(cell, "solution") and cell["cell_type"] == "code")


def answer_from(id: str, code: str) -> Any:
    """Run only the set-up cell and this exercise, so that no exercise depends on another."""
    names: dict[str, Any] = {"__name__": "__main__", "_ih": [*_cells_before(id), code]}  # IPython's history
    for cell in names["_ih"]:
        file = f"<cell {next(_cell_numbers)}>"
        linecache.cache[file] = (len(cell), None, cell.splitlines(keepends=True), file)  # so that `inspect` finds it
        exec(compile(cell, file, "exec"), names)
    return names[find(id).answer_name]


@cache
def _cells_before(id: str) -> list[str]:
    """Without the lines that only draw, which are slow."""
    notebook = nbformat.read(next(SOLUTIONS.glob(f"{find(id).lesson}_*.ipynb")), as_version=4)
    set_up = next(cell for cell in notebook.cells if cell.cell_type == "code")
    cells = [set_up, *takewhile(lambda cell: not has_tag(cell, "starter"), cells_of(id))]
    return [cell_text(cell).partition("\nhelpers.draw_")[0] for cell in cells if cell["cell_type"] == "code"]
