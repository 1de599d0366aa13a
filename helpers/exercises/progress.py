"""Which exercises a learner has solved, kept in one small file in their course folder."""

import json
import os
from contextlib import suppress
from html import escape
from pathlib import Path

from filelock import FileLock

from helpers.editions.catalogue import _
from helpers.exercises.registry import LESSONS, exercises_of
from helpers.files import write_whole
from helpers.settings import top_of_copy
from helpers.views.tables import show_table
from helpers.views.view import BLUE, GREEN, GREY, View

FILE_NAME = ".course-progress.json"
FORMAT = 1
_LOCK_SECONDS = 5


class NewerFormat(Exception):
    """A later version of the course wrote the file. We must not overwrite it."""


def progress() -> View:
    """The exercises that you have solved, and those that are left, across the course."""
    path, note = _path(), ""
    try:
        solved = _read(path) if path else set()
    except (OSError, ValueError, NewerFormat):
        solved, note = set(), f" {FILE_NAME} could not be read."
    rows, stripes, done, total = [], [], 0, 0
    for lesson in LESSONS:
        ids = [id for id, exercise in exercises_of(lesson).items() if not exercise.is_written]
        left = [id for id in ids if id not in solved]
        count = len(ids) - len(left)
        share = _("{done} of {total}").format(done=count, total=len(ids))
        rows.append((lesson, f"{'●' * count}{'○' * len(left)} {share}", ", ".join(left) or _("none")))
        stripes.append(GREY if not count else BLUE if left else GREEN)
        done, total = done + count, total + len(ids)
    table = show_table([_("Lesson"), _("Solved"), _("Left to do")], rows, stripes=stripes)
    headline = _("You have solved {done} of {total} exercises.").format(done=done, total=total) + note
    return View(f"{headline}\n{table.text}", f"<p><b>{escape(headline)}</b></p>{table.html}")


def record_solved(id: str) -> str:
    """Add an exercise to the file. Returns a note for the learner if that did not go smoothly."""
    note = ""
    try:
        path = _path()
        if path is None or Path.cwd().name == "solutions":  # running our answers is not the learner's progress
            return ""
        with FileLock(f"{path}.lock", timeout=_LOCK_SECONDS):
            try:
                solved = _read(path)
            except ValueError:
                kept = path.replace(f"{path}.damaged")
                solved, note = set(), f"Your progress file was damaged, so it starts again. The old one is {kept.name}."
            write_whole(path, (json.dumps({"format": FORMAT, "solved": sorted({*solved, id})}) + "\n").encode())
    except NewerFormat:
        return f"Your progress was not saved: {FILE_NAME} comes from a newer version of the course."
    except OSError as error:
        return f"Your progress was not saved: {error.strerror or error}"
    return note


def _path() -> Path | None:
    if os.environ.get("COURSE_DOTENV") == "off":  # tests, builds and marking
        return None
    return top_of_copy() / FILE_NAME


def _read(path: Path) -> set[str]:
    if not path.exists():
        return set()
    with suppress(RecursionError):
        match json.loads(path.read_bytes()):
            case {"format": int(version)} if version > FORMAT:
                raise NewerFormat
            case {"format": int(), "solved": list(ids)} if all(isinstance(id, str | float) for id in ids):
                return set(map(str, ids))  # version 0.1.0 stored `check(10.2, ...)` as a number
    raise ValueError(f"{path} does not hold progress.")
