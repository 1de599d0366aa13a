"""What a folder of marks holds for one assignment, so that a late hand-in joins the rest."""

import json
from collections import Counter
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from helpers.classroom.grading import own_marks
from helpers.classroom.grading.batch import Grade
from helpers.classroom.grading.notebook_run import Mark
from helpers.errors import CourseError
from helpers.exercises.exercise import Exercise
from helpers.exercises.registry import all_exercises, find
from helpers.files import write_whole

FILE_NAME, MANIFEST = ".course-results.json", ".course-marks.json"
FORMAT = 1


@dataclass
class Results:
    grades: dict[str, Grade] = field(default_factory=dict)  # by label, as the checks gave them
    chosen: list[str] | None = None  # with --lessons

    @classmethod
    def read(cls, out: Path) -> "Results":
        if not (path := out / FILE_NAME).exists():
            return cls()
        try:
            stored = json.loads(path.read_bytes())
            if stored["format"] != FORMAT:
                raise CourseError(f"{out} was marked by a newer version of the course. Update the course.")
            for each in stored["grades"]:
                each |= {"marks": {id: Mark(**m) for id, m in each["marks"].items()}, "lessons": set(each["lessons"])}
            return cls({each["label"]: Grade(**each) for each in stored["grades"]}, stored["chosen"])
        except (ValueError, LookupError, TypeError):
            raise CourseError(f"{path} is damaged. Delete it, and mark all the hand-ins again.") from None

    def write(self, out: Path) -> None:
        stored = {"format": FORMAT, "chosen": self.chosen, "grades": list(map(asdict, self.grades.values()))}
        write_whole(out / FILE_NAME, json.dumps(stored, default=sorted).encode())

    @property
    def lessons(self) -> list[str]:
        return self.chosen or lessons_set(list(self.grades.values()))

    def is_another_assignment_than(self, earlier: "Results") -> bool:
        return bool(self.lessons and earlier.lessons and not set(self.lessons) & set(earlier.lessons))

    def after(self, earlier: "Results") -> "Results":
        """Both together. A learner's new hand-in takes the place of their old one, unless it has no marks."""
        if self.is_another_assignment_than(earlier):
            return self
        grades = dict(earlier.grades)
        for label, grade in self.grades.items():
            old = grades.get(label)
            if old and old.is_readable and not grade.is_readable:
                grade = replace(old, asides=["A newer hand-in has no marks, so this is the earlier one.", *grade.notes])
            elif old and old.is_readable and old.marks != grade.marks:
                grade = replace(grade, asides=[*grade.asides, "This is new work. Look at your own marks again."])
            grades[label] = grade
        return Results(dict(sorted(grades.items(), key=lambda item: item[0].casefold())), self.chosen or earlier.chosen)


def lessons_set(grades: list[Grade]) -> list[str]:
    """The lesson that most learners worked on, and any that two or more, and a third as many, worked on."""
    workers = Counter(lesson for grade in grades for lesson in grade.lessons)
    workers = workers or Counter(lesson for grade in grades for lesson in {id[:2] for id in grade.marks})
    most = max(workers.values(), default=0)
    return sorted(lesson for lesson, count in workers.items() if count == most or count >= max(2, most / 3))


class Totals:
    """The results within the lessons that count, with the teacher's own marks."""

    def __init__(self, results: Results, own: own_marks.OwnMarks) -> None:
        lessons, everything = set(results.lessons), list(all_exercises().values())
        self.exercises = [exercise for exercise in everything if exercise.lesson in lessons] or everything
        self.checked = sum(not exercise.is_written for exercise in self.exercises)
        self.written, self.out_of = own.most, self.checked + sum(own.most.values())
        counted = {exercise.lesson for exercise in self.exercises}
        self.grades = [own.applied_to(_within(grade, counted), self.checked) for grade in results.grades.values()]

    def columns(self, grades: list[Grade]) -> list[Exercise]:
        """A written answer from a lesson that does not count can still be shown."""
        written = {id for grade in grades for id, mark in grade.marks.items() if mark.status == "unmarked"}
        return sorted({*self.exercises, *map(find, written)}, key=lambda exercise: exercise.id)

    def waiting(self, grade: Grade) -> list[str]:
        """The written answers that count, and that the teacher has yet to mark."""
        answered = {id for id, mark in grade.marks.items() if mark.status == "unmarked"}
        return sorted(answered & self.written.keys() - grade.written.keys())

    def total(self, grade: Grade) -> float | None:
        return None if grade.score is None or self.waiting(grade) else grade.score + sum(grade.written.values())


def _within(grade: Grade, lessons: set[str]) -> Grade:
    marks = {id: mark for id, mark in grade.marks.items() if id[:2] in lessons or mark.status == "unmarked"}
    extra = [f"The answers to lesson {lesson} are not in the score." for lesson in sorted(grade.lessons - lessons)]
    return replace(grade, marks=marks, notes=grade.notes + extra)
