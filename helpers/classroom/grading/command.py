"""`grade` and `gradebook`, from start to end."""

from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from bs4 import BeautifulSoup

from helpers.classroom.grading import archives, batch, own_marks, reports
from helpers.classroom.grading.batch import Grade
from helpers.classroom.grading.confinement import check_that_it_holds
from helpers.classroom.grading.gradebook import Gradebook
from helpers.classroom.grading.handins import HandIn, find_hand_ins
from helpers.classroom.grading.in_kernel import LONGEST_TEXT
from helpers.classroom.grading.kernel import KernelLimits
from helpers.classroom.grading.results import FILE_NAME, MANIFEST, Results, Totals
from helpers.classroom.output_folder import OutputFolder, output_folder
from helpers.errors import CourseError
from helpers.exercises.registry import all_exercises


def mark_class(
    download: Path, path: Path, lessons: list[str] | None, limits: KernelLimits, jobs: int | None = None
) -> None:
    if download.resolve() in (path.resolve(), path.resolve() / "feedback"):
        raise CourseError("The marks need a folder of their own. Give another one with --out.")
    exercises = [exercise for exercise in all_exercises().values() if lessons is None or exercise.lesson in lessons]
    if not exercises:
        raise CourseError(f"Lesson {', '.join(lessons or [])} has no exercises to mark.")
    hand_ins = find_hand_ins(download, path)
    if limits.is_confined:
        check_that_it_holds(download, path)
    waiting = {label: Grade(label, is_readable=False, asides=[reports.WAITING]) for label in hand_ins}
    new = Results({label: _signed(grade, hand_ins[label]) for label, grade in waiting.items()}, lessons)
    with output_folder(path, MANIFEST) as out:
        earlier = Results.read(path)
        own = own_marks.read(path, [*earlier.grades, *hand_ins])  # a typing mistake shows now, and not an hour later
        _keep_earlier_grades(out, always=True)

        def save_so_far() -> None:
            """Even a killed run leaves its marks."""
            is_another, results = new.is_another_assignment_than(earlier), new.after(earlier)
            if not is_another:
                results.write(path)
            with suppress(PermissionError, CourseError):  # it is open in Excel, or too few lessons count as yet
                reports.write_spreadsheet(Totals(results, own_marks.OwnMarks() if is_another else own), out)
            out.save()

        save_so_far()
        try:
            with closing(batch.grade_all(hand_ins, exercises, limits, jobs or batch.cores())) as marking:
                for done, grade in enumerate(marking, 1):
                    new.grades[grade.label] = _signed(grade, hand_ins[grade.label])
                    save_so_far()
                    score = "not marked" if grade.score is None else f"{grade.score} correct"
                    print(f"[{done}/{len(hand_ins)}] {grade.label}: {score}.", *grade.notes[:1], flush=True)
        finally:
            if new.is_another_assignment_than(earlier):
                earlier.write(path)
                place = path / f"lesson-{'-'.join(earlier.lessons)}"
                for name in [FILE_NAME, *(each.name for each in path.glob(own_marks.PATTERN))]:
                    out.set_aside(name, place / name)
                print(f"This is another assignment. Your own marks for the earlier one are now in {place}.")
            (results := new.after(earlier)).write(path)
            if left := sum(reports.WAITING in grade.asides for grade in new.grades.values()):
                print(f"Marking stopped with {left} hand-in(s) left.")
            elif results.lessons and not results.chosen:
                print(f"Counted: lesson {', '.join(results.lessons)}. --lessons chooses others.")
            _report(results, out)


def fill_gradebook(path: Path, sheet: Path | None, column: str | None, points: float | None) -> None:
    """Add the teacher's own marks to the reports, and fill in a platform's sheet. No hand-in runs."""
    if not (path / FILE_NAME).exists():
        raise CourseError(f"{path} holds no marks. Run `grade` first, with --out {path}.")
    book = Gradebook(sheet, column, points) if sheet else None
    with output_folder(path, MANIFEST) as out:
        _keep_earlier_grades(out, always=False)
        totals, pages = _report(Results.read(path), out)
        if book:
            book.fill(totals)
            title = f"{book.layout.platform}'s column {book.sheet.header[book.column]!r}"
            print(f"{len(book.filled)} mark(s) are in {title}, scaled from {totals.out_of:g} to {book.points:g}.")
            print(*book.remarks, f"Upload {path / out.write_beside(*book.upload())}.", sep="\n")
            if book.layout.platform == "Moodle":
                name = out.write_beside("feedback.zip", book.moodle_feedback(pages))
                print(f"The feedback files are in {path / name}.")


def _keep_earlier_grades(out: OutputFolder, always: bool) -> None:
    is_ours = out.is_ours("grades.csv")
    if (out.path / "grades.csv").exists() and (always or not is_ours):
        print(f"The earlier marks are kept as {out.set_aside('grades.csv', out.path / 'grades-earlier.csv')}.")
        if not is_ours:
            print(f"What you typed there does not count. Put corrections in {own_marks.NAME}.")


def _report(results: Results, out: OutputFolder) -> tuple[Totals, dict[str, bytes]]:
    totals = Totals(results, own_marks.read(out.path, list(results.grades)))
    sheet, (report, pages) = reports.write_spreadsheet(totals, out), reports.write_reports(totals, out)
    if out.kept:
        print("These are yours, so they stay. Ours are beside them:", *sorted({*out.kept}), sep="\n  ")
    print(f"The marks are in {out.path / sheet}. Open {out.path / report} for the chart and written answers.")
    if name := own_marks.offer_rows(out, list(results.grades), totals.columns(totals.grades)):
        print(f"Type your own marks and comments into {out.path / name}. Then run `gradebook {out.path}`.")
    return totals, pages


def _signed(grade: Grade, hand_in: HandIn) -> Grade:
    """Add what the platform says."""
    student, text = hand_in.student, "\n\n".join(map(_typed, hand_in.texts)).strip()[:LONGEST_TEXT]
    asides = hand_in.notes + grade.asides + ["There is online text too, in report.html."] * bool(text)
    known = replace(grade, student=student.name, id=student.id, late=student.late, platform=student.platform)
    return replace(known, asides=asides, online_text=text)


def _typed(file: archives.File) -> str:
    if not file.name.endswith(".html"):
        return f"[{file.name}]"
    try:
        page = BeautifulSoup(archives.read(file, megabytes=1), "html.parser")
    except archives.Unreadable as fault:
        return str(fault)
    for block in page.select("p, br, li, div, h1, h2, h3, tr"):
        block.insert_after("\n")
    return "\n".join(filter(None, map(str.strip, (page.body or page).get_text().splitlines())))
