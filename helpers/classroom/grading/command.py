"""Mark a download from start to end, and decide which lessons count."""

from collections import Counter
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from bs4 import BeautifulSoup

from helpers.classroom.grading import archives, batch, reports
from helpers.classroom.grading.batch import Grade
from helpers.classroom.grading.handins import HandIn, find_hand_ins
from helpers.classroom.grading.in_kernel import LONGEST_TEXT
from helpers.classroom.grading.kernel import KernelLimits
from helpers.errors import CourseError
from helpers.exercises.exercise import Exercise
from helpers.exercises.registry import all_exercises


def mark_class(
    download: Path, out: Path, lessons: list[str] | None, limits: KernelLimits, jobs: int | None = None
) -> None:
    if download.resolve() in (out.resolve(), out.resolve() / "feedback"):
        raise CourseError("The marks need a folder of their own. Give another one with --out.")
    exercises = [exercise for exercise in all_exercises().values() if lessons is None or exercise.lesson in lessons]
    if not exercises:
        raise CourseError(f"Lesson {', '.join(lessons or [])} has no exercises to mark.")
    hand_ins = find_hand_ins(download, out)
    # Find out now, and not after the marking, that the folder is read-only or the old marks are open in Excel.
    (out / "feedback").mkdir(parents=True, exist_ok=True)
    if earlier := reports.keep_earlier_grades(out):
        print(f"The earlier marks are kept as {earlier}.")
    grades = {
        label: _signed(Grade(label, is_readable=False, asides=[reports.WAITING]), hand_in)
        for label, hand_in in hand_ins.items()
    }

    def so_far() -> tuple[list[Grade], list[Exercise]]:
        counted = lessons or lessons_set(list(grades.values()))
        kept = [exercise for exercise in exercises if exercise.lesson in counted] or exercises
        return [_within(grade, {exercise.lesson for exercise in kept}) for grade in grades.values()], kept

    reports.write_spreadsheet(*so_far(), out)
    try:
        with closing(batch.grade_all(hand_ins, exercises, limits, jobs or batch.cores())) as marking:
            for done, grade in enumerate(marking, 1):
                grades[grade.label] = _signed(grade, hand_ins[grade.label])
                with suppress(PermissionError):  # the teacher is looking at it in Excel
                    reports.write_spreadsheet(*so_far(), out)  # even a killed run leaves the marks so far
                score = "not marked" if grade.score is None else f"{grade.score} correct"
                print(f"[{done}/{len(grades)}] {grade.label}: {score}.", *grade.notes[:1], flush=True)
    finally:
        final, counted = so_far()
        reports.write_reports(final, counted, out)
        if left := sum(reports.WAITING in grade.asides for grade in final):
            print(f"Marking stopped with {left} hand-in(s) left.")
        elif lessons is None:
            print(f"Counted: lesson {', '.join(sorted({each.lesson for each in counted}))}. --lessons chooses others.")
        print(f"The marks are in {out / 'grades.csv'}. Open {out / 'report.html'} for the chart and written answers.")


def lessons_set(grades: list[Grade]) -> list[str]:
    """The lesson that most learners worked on, and any that two or more, and a third as many, worked on."""
    workers = Counter(lesson for grade in grades for lesson in grade.lessons)
    workers = workers or Counter(lesson for grade in grades for lesson in {id[:2] for id in grade.marks})
    most = max(workers.values(), default=0)
    return sorted(lesson for lesson, count in workers.items() if count == most or count >= max(2, most / 3))


def _within(grade: Grade, lessons: set[str]) -> Grade:
    marks = {id: mark for id, mark in grade.marks.items() if id[:2] in lessons or mark.status == "unmarked"}
    extra = [f"The answers to lesson {lesson} are not in the score." for lesson in sorted(grade.lessons - lessons)]
    return replace(grade, marks=marks, notes=grade.notes + extra)


def _signed(grade: Grade, hand_in: HandIn) -> Grade:
    """Add what the platform says."""
    student, text = hand_in.student, "\n\n".join(map(_typed, hand_in.texts)).strip()[:LONGEST_TEXT]
    asides = hand_in.notes + grade.asides + ["There is online text too, in report.html."] * bool(text)
    return replace(grade, student=student.name, id=student.id, late=student.late, asides=asides, online_text=text)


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
