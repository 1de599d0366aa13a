"""Write the marks: a spreadsheet, a page for each learner, and a chart and a page for the teacher."""

import csv
import io
import re
from itertools import count
from pathlib import Path

from helpers.classroom.grading.batch import Grade
from helpers.classroom.grading.notebook_run import Mark
from helpers.classroom.pages import is_ours, write_page
from helpers.exercises.exercise import Exercise
from helpers.exercises.registry import find
from helpers.files import write_whole
from helpers.views.plots import plot_bars
from helpers.views.view import View

WORDS = {"correct": "correct", "wrong": "wrong", "not_attempted": "not attempted", "unmarked": "written"}
WAITING = "Marking stopped before this hand-in. Run the command again."


def keep_earlier_grades(out: Path) -> Path | None:
    """Move grades.csv aside, since the teacher may have typed in it."""
    if not (out / "grades.csv").exists():
        return None
    names = (out / f"grades-earlier-{number}.csv" for number in count(1))
    return (out / "grades.csv").rename(next(path for path in names if not path.exists()))


def write_spreadsheet(grades: list[Grade], exercises: list[Exercise], out: Path) -> None:
    write_whole(out / "grades.csv", _spreadsheet(grades, _columns(grades, exercises)))


def write_reports(grades: list[Grade], exercises: list[Exercise], out: Path) -> None:
    write_spreadsheet(grades, exercises, out)
    pages = _page_names([grade for grade in grades if WAITING not in grade.asides])
    for path in (out / "feedback").glob("*.html"):
        if is_ours(path):  # or a learner of an earlier run would get a page too
            path.unlink()
    total = sum(not exercise.is_written for exercise in exercises)
    shared = {"total": total, "words": WORDS, "mark_of": _mark_of}
    for grade in (grade for grade in grades if grade.label in pages):
        own = {"title": grade.student, "grade": grade, "exercises": _columns([grade], exercises)}
        write_page(out / "feedback" / pages[grade.label], "feedback.html", **own, **shared)
    chart = _chart([grade for grade in grades if grade.is_readable], exercises)
    if chart and chart.png:
        write_whole(out / "difficulty.png", chart.png)
    else:
        (out / "difficulty.png").unlink(missing_ok=True)
    whole = {"grades": grades, "exercises": _columns(grades, exercises), "pages": pages, "chart": chart}
    write_page(out / "report.html", "report.html", title="Marks", **whole, **shared)


def _columns(grades: list[Grade], exercises: list[Exercise]) -> list[Exercise]:
    """A written answer is in no score, so one from a lesson that does not count can still be shown."""
    written = {id for grade in grades for id, mark in grade.marks.items() if mark.status == "unmarked"}
    return sorted({*exercises, *map(find, written)}, key=lambda exercise: exercise.id)


def _mark_of(grade: Grade, exercise: Exercise) -> Mark:
    missing = f"No cell that ran defines `{exercise.answer_name}`. An answer must keep the name that it was given."
    return grade.marks.get(exercise.id, Mark("not_attempted", missing))


def _spreadsheet(grades: list[Grade], exercises: list[Exercise]) -> bytes:
    text = io.StringIO()
    table = csv.writer(text)
    platform = ["id", "late"] if any(grade.id for grade in grades) else []
    # Excel would read a bare 03.2 as a number, or as the third of February.
    table.writerow(["student", "score", *platform, *(f"ex {exercise.id}" for exercise in exercises), "note"])
    for grade in grades:
        marks = [WORDS[_mark_of(grade, exercise).status] if grade.is_readable else "" for exercise in exercises]
        details, note = [getattr(grade, column) for column in platform], " ".join(grade.notes + grade.asides)
        table.writerow([_as_text(grade.student), grade.score, *details, *marks, _as_text(note)])
    return text.getvalue().encode("utf-8-sig", "replace")  # without the signature, Excel guesses a legacy encoding


def _as_text(text: str) -> str:
    # Where the list separator is a semicolon, Excel starts a new cell after one.
    return re.sub(r'(^|;)(?=[\s"]*[=+\-@])', r"\1'", text)


def _page_names(grades: list[Grade]) -> dict[str, str]:
    names: dict[str, str] = {}
    taken = set()  # Windows and macOS take Aziza and aziza for one file
    for grade in grades:
        stem = re.sub(r'[\0-\x1f<>:"/\\|?*]', "_", grade.label.encode(errors="replace")[:200].decode(errors="ignore"))
        options = (f"{stem}.html" if number == 1 else f"{stem} ({number}).html" for number in count(1))
        names[grade.label] = next(name for name in options if name.casefold() not in taken)
        taken.add(names[grade.label].casefold())
    return names


def _chart(grades: list[Grade], exercises: list[Exercise]) -> View | None:
    statuses = {
        f"{exercise.id} {exercise.title}": [_mark_of(grade, exercise).status for grade in grades]
        for exercise in exercises
        if not exercise.is_written
    }
    if not (grades and statuses):
        return None
    hardest_first = sorted(statuses, key=lambda name: statuses[name].count("correct"))
    panels = {
        f"{WORDS[status]}\n(learners)": [statuses[name].count(status) for name in hardest_first]
        for status in ("not_attempted", "wrong", "correct")
    }
    return plot_bars(hardest_first, panels)
