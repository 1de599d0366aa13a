"""Run one notebook and mark its answers.

An answer is tried after the cell that defines it, where the learner checks it, and at the end. Its best mark counts.
A hang or a crash costs the kernel. The notebook is then run again in a new one, without the statement at fault.
"""

import ast
import json
import re
import time
from dataclasses import dataclass, field

from helpers.classroom.grading.archives import Unreadable
from helpers.classroom.grading.in_kernel import LONGEST_TEXT
from helpers.classroom.grading.kernel import Kernel, KernelLimits, Stopped, fresh_kernel
from helpers.classroom.grading.work import check_in, defines, statements
from helpers.exercises.registry import find
from helpers.views.view import shorten

MOST_STOPS = 3  # after these, the rest of the notebook is given up
PATIENCE = 120  # seconds for our own code: starting, and a check, which has shorter limits of its own
RANKS = ("not_attempted", "wrong", "unmarked", "correct")  # from worst to best; "unmarked" is a written answer
_MARKER = "get_ipython().marker"  # not a variable, which %reset would clear


@dataclass(frozen=True)
class Mark:
    status: str
    text: str  # the check's message, or a written answer


def better(old: Mark | None, new: Mark) -> Mark:
    """The better mark, or else the newer. No program can say which written answer is better, so both are kept."""
    if old and old.status == new.status == "unmarked" and old.text not in new.text:
        return old if new.text in old.text else Mark("unmarked", f"{old.text}\n\n{new.text}")
    return old if old and RANKS.index(old.status) > RANKS.index(new.status) else new


@dataclass
class NotebookRun:
    cells: dict[int, list[str]]
    ids: list[str]
    limits: KernelLimits
    marks: dict[str, Mark] = field(default_factory=dict)
    stops: list[str] = field(default_factory=list)
    errors: dict[int, str] = field(default_factory=dict)
    fatal: set[tuple[str, int]] = field(default_factory=set)  # answers that cost a kernel, with the cell of each

    @property
    def notes(self) -> list[str]:
        errors = [f"Code cell {number} raised {error}." for number, error in sorted(self.errors.items())]
        return self.stops + errors[:3] + [f"{len(errors) - 3} more cell(s) failed."] * (len(errors) > 3)


def run_and_mark(code: list[str], ids: list[str], limits: KernelLimits) -> NotebookRun:
    """Mark the exercises `ids`. One that no cell tries to answer gets no mark."""
    cells = {number: statements(cell, with_checks=True) for number, cell in enumerate(code, 1)}
    run, failed_starts, is_done = NotebookRun(cells, list(ids), limits), 0, not ids
    while not is_done:
        with fresh_kernel(limits) as kernel:
            if fault := _start_marker(kernel):
                failed_starts += 1  # once is bad luck: another program can take the kernel's port
                if failed_starts == 2:
                    raise Unreadable(f"The marker's kernel did not start ({fault}).")
            else:
                is_done = _KernelPass(kernel, run).survives()
    for id in ids:
        _tie_errors(run, id)
    return run


def _start_marker(kernel: Kernel) -> str | None:
    code = f"from helpers.classroom.grading.in_kernel import Marker\n{_MARKER} = Marker(get_ipython())"
    try:
        return kernel.run(code, time.monotonic() + PATIENCE)
    except Stopped as stop:
        return f"it {stop}"


def _tie_errors(run: NotebookRun, id: str) -> None:
    """An answer whose cell fails was attempted."""
    exercise = find(id)
    for number, error in run.errors.items():
        code = "\n".join(run.cells.get(number, []))
        is_missing = id not in run.marks or (run.marks[id].status == "not_attempted" and _is_syntax(error))
        if is_missing and defines(code, exercise.answer_name):
            written = Mark("unmarked", code[:LONGEST_TEXT])  # a stray quote must not keep it from the teacher
            failed = Mark("wrong", f"Code cell {number}, which has your answer, raised {error}.")
            run.marks[id] = written if exercise.is_written else failed


def _is_syntax(error: str) -> bool:
    return error.startswith(("SyntaxError", "IndentationError", "TabError"))


class _KernelPass:
    """One kernel's pass through a notebook."""

    def __init__(self, kernel: Kernel, run: NotebookRun) -> None:
        self.kernel, self.run = kernel, run
        self.names = {id: find(id).answer_name for id in run.ids}
        self.defined_in: dict[str, int] = {}
        self.tried: set[tuple[str, str]] = set()  # since the last statement ran
        self.seen: set[str] = set()  # the learner has seen the message for the answer as it stands

    def survives(self) -> bool:
        errors, waiting = self.run.errors, list(self.run.cells)
        errors.clear()
        try:
            while waiting:
                for number in waiting:
                    self._run_cell(number)
                # A cell that was moved up may need a name from further down. It gets another go while that helps.
                early = [number for number in waiting if errors.get(number, "").startswith("NameError")]
                waiting = early if early != waiting else []
            for id, name in self.names.items():
                self._try(id, name)
        except Stopped:
            return False
        return True

    def _run_cell(self, number: int) -> None:
        cell, seconds = self.run.cells[number], self.run.limits.seconds
        self.run.errors.pop(number, None)
        defined: dict[str, int] = {}
        for place, statement in enumerate(cell):
            if check := check_in(statement):
                if check[0] in self.names:
                    self.seen.discard(check[0])
                    self._try(*check)
                    self.seen.add(check[0])
                continue
            started = time.monotonic()
            try:
                error = self.kernel.run(statement, started + seconds)
            except Stopped as stop:
                self._leave_out(number, place, stop)
                raise
            seconds -= time.monotonic() - started
            self.tried.clear()
            # The rest of the cell still runs: a line that needs the learner's files or key worked for them.
            if error:
                error = shorten(re.sub(r"\(\d+\.py, ", "(", error), 120).rstrip(".")
                self.run.errors.setdefault(number, error)
            defined |= {id: number for id, name in self.names.items() if defines(statement, name)}
            self.defined_in |= defined
            self.seen -= defined.keys()
        for id in defined:
            self._try(id, self.names[id])

    def _leave_out(self, number: int, place: int, stop: Stopped) -> None:
        run, cell = self.run, self.run.cells[number]
        run.stops.append(f"Code cell {number} {stop} at `{shorten(cell.pop(place), 60)}`.")
        if len(run.stops) >= MOST_STOPS:
            del cell[place:]
            run.cells = {other: kept for other, kept in run.cells.items() if other <= number}
            run.stops.append("The rest of the notebook was not run.")

    def _try(self, id: str, expression: str) -> None:
        run, old = self.run, self.run.marks.get(id)
        version = (id, self.defined_in.get(id, 0))
        is_hopeless = version in run.fatal or sum(other == id for other, _ in run.fatal) >= MOST_STOPS
        if is_hopeless or (id, expression) in self.tried or (old and old.status == "correct"):
            return
        self.tried.add((id, expression))
        code = f"{_MARKER}.report({id!r}, lambda: ({expression}))"
        try:
            error, report = self.kernel.value_of(code, time.monotonic() + PATIENCE)
        except Stopped as stop:
            run.fatal.add(version)
            run.marks[id] = better(old, Mark("wrong", f"Your answer {stop} during the check."))
            raise
        failed = error and ("wrong", f"The check could not run: {shorten(error, 200)}")
        found = failed or json.loads(ast.literal_eval(report))
        if found and not (id in self.seen and old and old.status == found[0] == "wrong"):
            run.marks[id] = better(old, Mark(*found))
