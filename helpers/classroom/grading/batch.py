"""Mark a whole class, one kernel to a core."""

import os
import re
from collections.abc import Generator, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import reduce

from helpers.classroom.grading import archives
from helpers.classroom.grading.archives import File, Unreadable
from helpers.classroom.grading.handins import NOTEBOOK, Piece, work_in
from helpers.classroom.grading.in_kernel import LONGEST_TEXT
from helpers.classroom.grading.kernel import KernelLimits
from helpers.classroom.grading.notebook_run import Mark, better, run_and_mark
from helpers.classroom.grading.projects import ProjectFolder
from helpers.classroom.grading.work import Work, read_work
from helpers.exercises.exercise import Exercise
from helpers.views.view import shorten

MOST_NOTEBOOKS = 100  # from one learner


@dataclass
class Grade:
    student: str
    marks: dict[str, Mark] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # for the learner and the teacher
    is_readable: bool = True
    asides: list[str] = field(default_factory=list)  # for the teacher alone
    lessons: set[str] = field(default_factory=set)  # those that the learner has clearly worked on
    label: str = ""  # no two learners of a class share one
    id: str = ""
    late: str = ""
    online_text: str = ""
    platform: str = ""  # that gave the id
    # From the teacher:
    corrected: float | None = None
    written: dict[str, float] = field(default_factory=dict)
    comment: str = ""
    gradebook_id: str = ""

    def __post_init__(self) -> None:
        self.label = self.label or self.student

    @property
    def score(self) -> float | None:
        if self.corrected is not None:
            return self.corrected
        return sum(mark.status == "correct" for mark in self.marks.values()) if self.is_readable else None


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def grade_all(
    hand_ins: Mapping[str, Sequence[Piece]], exercises: list[Exercise], limits: KernelLimits, jobs: int
) -> Generator[Grade, None, None]:
    with ThreadPoolExecutor(jobs) as pool:  # a thread only waits for its kernel, which is a process
        try:
            yield from pool.map(lambda student: grade_one(student, hand_ins[student], exercises, limits), hand_ins)
        except BaseException:
            limits.cancelled.set()  # Ctrl+C must not wait for the kernels that are still at work
            raise


def grade_one(student: str, files: Sequence[Piece], exercises: list[Exercise], limits: KernelLimits) -> Grade:
    """The best mark for each exercise in any of a learner's notebooks."""
    grade, faults, others = Grade(student), [] if files else ["The hand-in has no .ipynb file."], []
    notebooks = list(_unzipped(files, faults))
    if sum(bool(NOTEBOOK.search(file.name)) for file in notebooks) > MOST_NOTEBOOKS:
        notebooks, faults = [], [f"The hand-in has more than {MOST_NOTEBOOKS} notebooks."]
    versions = []
    for file in notebooks:
        try:
            if isinstance(file, ProjectFolder):
                one = _grade_project(file, exercises, limits)
            else:
                one = _grade_notebook(file, exercises, limits)
        except Unreadable as fault:
            if isinstance(file, ProjectFolder) or NOTEBOOK.search(file.name):
                faults.append(str(fault))
            else:
                others.append(file.name)
            continue
        except Exception as fault:  # whatever one file does, the rest of the class gets its marks
            faults.append(f"{file.name} could not be marked: {fault!r}")
            continue
        grade.notes += [f"{file.name}: {note}" if len(notebooks) > 1 else note for note in one.notes]
        grade.lessons |= one.lessons
        versions.append(one)
    _join_versions(grade, versions)

    if others:
        faults.append(f"{shorten(', '.join(others), 200)}: not a Jupyter notebook, so not marked.")
    grade.notes[:0] = faults
    # The work may be in the file that could not be read, so a zero would be a guess.
    grade.is_readable = not faults or any(mark.status != "not_attempted" for mark in grade.marks.values())
    if not grade.is_readable:
        grade.asides.append("Ask for the .ipynb file again.")
    elif not grade.marks:
        grade.notes.append("No answers were found. They belong in the notebook of the exercises.")
    return grade


def _unzipped(files: Sequence[Piece], faults: list[str]) -> Iterator[Piece]:
    """A zip in a learner's zip stays shut."""
    for file in files:
        if isinstance(file, ProjectFolder) or not archives.is_zip(file):
            yield file
            continue
        try:
            inside = work_in(archives.list_zip(file, archives.OWN_ZIP))
        except Unreadable as fault:
            faults.append(str(fault))
        else:
            faults += [] if inside else [f"{file.name} has no .ipynb file."]
            yield from inside


def _grade_project(project: ProjectFolder, exercises: list[Exercise], limits: KernelLimits) -> Grade:
    run = run_and_mark(project.as_code(), [exercise.id for exercise in exercises if exercise.is_milestone], limits)
    lessons = {id[:2] for id, mark in run.marks.items() if mark.status != "not_attempted"}
    return Grade(project.name, run.marks, run.notes, lessons=lessons)


def _grade_notebook(file: File, exercises: list[Exercise], limits: KernelLimits) -> Grade:
    work, grade = read_work(file), Grade(file.name)
    words = set(re.findall(r"\w+", "\n".join(work.code)))
    ids = [exercise.id for exercise in exercises if exercise.answer_name in words or exercise.id in work.checked]
    if work.is_untouched:  # a whole course folder has a dozen of these, and each would cost a kernel
        grade.marks = dict.fromkeys(ids, Mark("not_attempted", "It is still as you were given it."))
    else:
        run = run_and_mark(work.code, ids, limits)
        grade.marks, grade.notes = run.marks, run.notes
        _look_again(grade, work, work.passed & set(ids), limits)
    for id in (exercise.id for exercise in exercises if exercise.is_written):
        if text := work.prose_answer(id):
            grade.marks[id] = better(grade.marks.get(id), Mark("unmarked", text[:LONGEST_TEXT]))

    # Outside its own lesson, an answer's name is an ordinary word, such as `chat`. Only a pass shows that it is more.
    sure = {id for id, mark in grade.marks.items() if id[:2] in work.lessons or mark.status == "correct"}
    grade.lessons = {id[:2] for id in sure if grade.marks[id].status != "not_attempted"}
    if work.lessons:
        grade.marks = {id: grade.marks[id] for id in sure}
    return grade


def _look_again(grade: Grade, work: Work, passed: set[str], limits: KernelLimits) -> None:
    """A check that passed for the learner, and not from top to bottom, is tried in the order that they ran it."""

    def lost() -> list[str]:
        return sorted(id for id in passed if id not in grade.marks or grade.marks[id].status != "correct")

    if lost() and work.run_order not in ([], list(range(len(work.code)))):
        again = run_and_mark([work.code[place] for place in work.run_order], lost(), limits)
        grade.marks |= {id: mark for id, mark in again.marks.items() if mark.status == "correct"}
    if lost():
        grade.notes.append(f"The saved output shows {', '.join(lost())} as correct, but the saved code does not pass.")


def _join_versions(grade: Grade, versions: list[Grade]) -> None:
    """File names and dates do not say which version is the last, so none is allowed to hide another."""
    for id in {id for one in versions for id in one.marks}:
        marks = [(one.student, one.marks[id]) for one in versions if id in one.marks]
        written = {mark.text: file for file, mark in marks if mark.status == "unmarked"}
        if len(written) > 1:
            grade.marks[id] = Mark("unmarked", "\n\n".join(f"[{file}]\n{text}" for text, file in written.items()))
        else:
            grade.marks[id] = reduce(better, [mark for _, mark in marks])
    for lesson in sorted({id[:2] for id in grade.marks}):
        # An untouched one counts too: it may be all that a second learner of this name handed in.
        if len(files := [one.student for one in versions if any(id[:2] == lesson for id in one.marks)]) > 1:
            grade.notes.append(
                f"Lesson {lesson} came in {len(files)} versions: {', '.join(files)}. "
                "Each exercise has its best mark, and every written answer is shown."
            )
