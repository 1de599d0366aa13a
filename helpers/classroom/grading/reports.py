"""Write the marks: a spreadsheet, a page for each learner, and a chart and a page for the teacher."""

import csv
import io
import re
from itertools import count
from pathlib import Path

from helpers.classroom.grading.batch import Grade
from helpers.classroom.grading.sitting import Mark
from helpers.classroom.pages import write_page
from helpers.exercises.exercise import Exercise
from helpers.files import write_whole
from helpers.views.plots import plot_bars
from helpers.views.view import View

WORDS = {"correct": "correct", "wrong": "wrong", "not_attempted": "not attempted", "unmarked": "written"}


def keep_earlier_grades(out: Path) -> Path | None:
    """Move grades.csv aside, since the teacher may have typed in it."""
    if not (out / "grades.csv").exists():
        return None
    names = (out / f"grades-earlier-{number}.csv" for number in count(1))
    return (out / "grades.csv").rename(next(path for path in names if not path.exists()))


def write_reports(grades: list[Grade], exercises: list[Exercise], out: Path) -> None:
    """Report on the lessons that anyone handed in."""
    handed_in = {exercise.lesson for exercise in exercises if any(exercise.id in grade.marks for grade in grades)}
    exercises = [exercise for exercise in exercises if exercise.lesson in handed_in] or exercises
    write_whole(out / "grades.csv", _spreadsheet(grades, exercises))

    total = sum(not exercise.is_written for exercise in exercises)
    shared = {"exercises": exercises, "total": total, "words": WORDS, "mark_of": _mark_of}
    pages = _page_names(grades)
    for grade in grades:
        write_page(out / "feedback" / pages[grade.student], "feedback.html", title=grade.student, grade=grade, **shared)
    chart = _chart([grade for grade in grades if grade.is_readable], exercises)
    if chart and chart.png:
        write_whole(out / "difficulty.png", chart.png)
    else:
        (out / "difficulty.png").unlink(missing_ok=True)
    write_page(out / "report.html", "report.html", title="Marks", grades=grades, pages=pages, chart=chart, **shared)


def _mark_of(grade: Grade, exercise: Exercise) -> Mark:
    missing = f"No cell that ran defines `{exercise.answer_name}`. An answer must keep the name that it was given."
    return grade.marks.get(exercise.id, Mark("not_attempted", missing))


def _spreadsheet(grades: list[Grade], exercises: list[Exercise]) -> bytes:
    text = io.StringIO()
    table = csv.writer(text)
    # Excel would read a bare 03.2 as a number, or as the third of February.
    table.writerow(["student", "score", *(f"ex {exercise.id}" for exercise in exercises), "note"])
    for grade in grades:
        marks = [WORDS[_mark_of(grade, exercise).status] if grade.is_readable else "" for exercise in exercises]
        table.writerow([_as_text(grade.student), grade.score, *marks, _as_text(" ".join(grade.notes))])
    return text.getvalue().encode("utf-8-sig", "replace")  # without the signature, Excel guesses a legacy encoding


def _as_text(text: str) -> str:
    # Where the list separator is a semicolon, Excel starts a new cell after one.
    return re.sub(r'(^|;)(?=[\s"]*[=+\-@])', r"\1'", text)


def _page_names(grades: list[Grade]) -> dict[str, str]:
    names: dict[str, str] = {}
    taken = set()  # Windows and macOS take Aziza and aziza for one file
    for grade in grades:
        stem = grade.student.encode(errors="replace")[:200].decode(errors="ignore").replace("?", "_")
        options = (f"{stem}.html" if number == 1 else f"{stem} ({number}).html" for number in count(1))
        names[grade.student] = next(name for name in options if name.casefold() not in taken)
        taken.add(names[grade.student].casefold())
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
