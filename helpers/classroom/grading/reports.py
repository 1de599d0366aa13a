"""Write the marks: a spreadsheet, a page for each learner, and a chart and a page for the teacher."""

import re
from itertools import count

from markdown_it import MarkdownIt

from helpers.classroom.grading.batch import Grade
from helpers.classroom.grading.notebook_run import Mark
from helpers.classroom.grading.results import Totals
from helpers.classroom.grading.sheets import Sheet, as_text
from helpers.classroom.output_folder import OutputFolder
from helpers.classroom.pages import render
from helpers.exercises.exercise import Exercise
from helpers.exercises.solutions import cell_text, cells_of
from helpers.views.plots import plot_bars
from helpers.views.view import View

WORDS = {"correct": "correct", "wrong": "wrong", "not_attempted": "not attempted", "unmarked": "written"}
WAITING = "Marking stopped before this hand-in. Run the command again."


def write_spreadsheet(totals: Totals, out: OutputFolder) -> str:
    return out.write_beside("grades.csv", spreadsheet(totals))


def write_reports(totals: Totals, out: OutputFolder) -> tuple[str, dict[str, bytes]]:
    """Return the name of the teacher's page, and each learner's page."""
    shared = {"totals": totals, "words": WORDS, "mark_of": _mark_of}
    marked = [grade for grade in totals.grades if WAITING not in grade.asides]
    pages = {grade.label: render("feedback.html", title=grade.student, grade=grade, **shared) for grade in marked}
    names = {label: out.write_beside(f"feedback/{name}", pages[label]) for label, name in _page_names(marked).items()}
    written = {*names.values()}
    if (chart := _chart([grade for grade in totals.grades if grade.is_readable], totals.exercises)) and chart.png:
        written.add(out.write_beside("difficulty.png", chart.png))
    for name in out.manifest.written.keys() - written:  # or a learner of another assignment would get a page too
        if name.startswith(("feedback", "difficulty", "upload")):
            out.remove(name)
    whole = {"columns": totals.columns(totals.grades), "pages": names, "chart": chart, "points_of": _marking_points}
    return out.write_beside("report.html", render("report.html", title="Marks", **whole, **shared)), pages


def _marking_points(exercise: Exercise) -> str:
    """The words that follow the worked answer, as HTML."""
    return str(MarkdownIt("js-default").render(cell_text(cells_of(exercise.id)[-1])))


def _mark_of(grade: Grade, exercise: Exercise) -> Mark:
    missing = f"No cell that ran defines `{exercise.answer_name}`. An answer must keep the name that it was given."
    return grade.marks.get(exercise.id, Mark("not_attempted", missing))


def spreadsheet(totals: Totals) -> bytes:
    def number(value: float | None) -> str:
        return "" if value is None else f"{value:g}"

    def mark(grade: Grade, exercise: Exercise) -> str:
        return number(grade.written.get(exercise.id)) or WORDS[_mark_of(grade, exercise).status] * grade.is_readable

    exercises, platform = totals.columns(totals.grades), ["id", "late"] * any(grade.id for grade in totals.grades)
    total = [f"total (of {totals.out_of:g})"] * bool(totals.written)
    # Excel would read a bare 03.2 as a number, or as the third of February.
    rows = [["student", "score", *total, *platform, *(f"ex {exercise.id}" for exercise in exercises), "note"]]
    for grade in totals.grades:
        scores = [number(grade.score), *[number(totals.total(grade))] * len(total)]
        details = [as_text(getattr(grade, column)) for column in platform]
        note = " ".join([*grade.notes, *grade.asides, *["You corrected this score."] * (grade.corrected is not None)])
        rows.append([as_text(grade.student), *scores, *details, *(mark(grade, e) for e in exercises), as_text(note)])
    return Sheet(rows, ",").as_text().encode("utf-8-sig", "replace")  # with no signature, Excel guesses an encoding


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
