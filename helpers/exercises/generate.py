"""Make `notebooks/exercises/` from `notebooks/solutions/`."""

from collections.abc import Callable
from pathlib import Path

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from helpers.exercises.solutions import SOLUTIONS, cell_text, has_tag, starter_code

IN_CELLS = "In each exercise, replace every `...` or fix the code. Run your cell, then the check below it."
IN_FILES = "For each milestone, edit the files of your project, save them, and run its check."
HOW_TO = """\
Run the set-up cell, just below, first. {steps} Keep the names that you are given.

Stuck? Run `helpers.hint("{lesson}.1")` in a new cell, with the number of your exercise. Run it again for a stronger \
hint. `helpers.solution("{lesson}.1")` shows an answer, and `helpers.progress()` shows what you have solved.

The checks use scripted replies and invented data. A tag such as #482913 changes on every run, and only tells one \
message from another. The checks need no model and no internet."""


def write_exercises(solutions: Path = SOLUTIONS) -> list[Path]:
    """Write an exercise notebook for each solution notebook, into the folder `exercises` beside theirs."""
    folder = solutions.with_name("exercises")
    folder.mkdir(exist_ok=True)
    written = []
    for path in sorted(solutions.glob("*.ipynb")):
        (folder / path.name).write_text(without_solutions(path), "utf-8", newline="\n")
        written.append(folder / path.name)
    return written


def without_solutions(path: Path) -> str:
    notebook = nbformat.read(path, as_version=4)
    title, *rest = notebook.cells
    heading = cell_text(title).replace("solutions", "exercises", 1)
    heading = heading.replace("[Exercises](../exercises/", "[Solutions](../solutions/")
    steps = IN_CELLS if any(has_tag(cell, "starter") for cell in rest) else IN_FILES
    notebook.cells = [
        new_markdown_cell(heading, id=title.id),
        new_markdown_cell(HOW_TO.format(lesson=path.name[:2], steps=steps), id="how-to"),
    ]
    for cell in rest:
        if has_tag(cell, "starter"):
            notebook.cells.append(new_code_cell(starter_code(cell), id=cell.id))
        elif cell_text(cell).startswith("helpers.quiz("):  # with its output, so that it works before anything has run
            shown = [new_output("display_data", output.data) for output in cell.outputs]
            notebook.cells.append(new_code_cell(cell.source, id=cell.id, outputs=shown))
        elif not has_tag(cell, "solution"):
            fresh: Callable[..., object] = new_code_cell if cell.cell_type == "code" else new_markdown_cell
            notebook.cells.append(fresh(cell.source, id=cell.id))
    return f"{nbformat.writes(notebook)}\n"
