"""The teacher's own marks, comments and corrections, which they type into my-marks.csv."""

import re
import unicodedata
from dataclasses import dataclass, field, replace
from pathlib import Path

from helpers.classroom.grading.batch import Grade
from helpers.classroom.grading.sheets import Sheet, as_text, number_in, read_sheet
from helpers.classroom.output_folder import OutputFolder
from helpers.errors import CourseError
from helpers.exercises.exercise import Exercise

NAME, PATTERN = "my-marks.csv", "my-marks*.csv"
LEARNER, SCORE, COMMENT, ID = "learner", "corrected score", "comment", "gradebook id"
POINTS, CAPSTONE_POINTS = 6, {"12.4": 20}  # as in the rubrics of docs/lesson-plans.md
_WRITTEN = re.compile(r"ex (\d\d\.\d+) \(of ([\d.,]+)\)")


@dataclass
class OwnMarks:
    rows: dict[str, dict[str, str]] = field(default_factory=dict)  # by learner; only the cells that are filled
    most: dict[str, float] = field(default_factory=dict)  # for each written answer that somebody has a mark for

    def applied_to(self, grade: Grade, checked: int) -> Grade:
        row = self.rows.get(_key(grade.label), {})
        numbers = {name: number_in(row[name]) or 0 for name in [SCORE, *self.most] if name in row}
        if numbers.get(SCORE, 0) > checked:
            raise CourseError(f"In {NAME}, the corrected score of {grade.label} is above {checked}, the most there is.")
        own = {"corrected": numbers.pop(SCORE, None), "comment": row.get(COMMENT, ""), "gradebook_id": row.get(ID, "")}
        return replace(grade, written=numbers, **own)  # type: ignore[arg-type]


def _key(label: str) -> str:
    """A name as it comes back from a spreadsheet, which may drop a leading apostrophe, or the zeros of a number."""
    name = " ".join(unicodedata.normalize("NFC", re.sub("(^|;)'", r"\1", label)).split())
    return name.lstrip("0") if name.isdigit() else name


def read(out: Path, labels: list[str]) -> OwnMarks:
    marks, known = OwnMarks(), set(map(_key, labels))
    for path in sorted(out.glob(PATTERN)):
        sheet = read_sheet(path)
        header = [name.lower() for name in sheet.header]
        if LEARNER not in header:
            raise CourseError(f"{path} needs a column called {LEARNER!r}.")
        for row in sheet.rows[1:]:
            label = row[header.index(LEARNER)]
            own = marks.rows.setdefault(_key(label), {})
            typed = [(name, cell.strip()) for name, cell in zip(header, row, strict=False) if name != LEARNER]
            for name, cell in (pair for pair in typed if pair[1]):
                if _key(label) not in known:
                    raise CourseError(f"{path} has a mark for {label!r}, who is not in grades.csv. Fix that name.")
                _add(marks, own, name, cell, f"In {path}, {name!r} of {label}")
    return marks


def _add(marks: OwnMarks, row: dict[str, str], name: str, cell: str, place: str) -> None:
    written, number = _WRITTEN.fullmatch(name), number_in(cell)
    if not (written or name in (SCORE, COMMENT, ID)):
        raise CourseError(f"{place} is in a column that is not known. Keep the headers, and use {COMMENT!r} for notes.")
    if (written or name == SCORE) and number is None:
        raise CourseError(f"{place} is {cell!r}. Write a number, such as 4 or 4.5.")
    if written:
        name, most = written[1], number_in(written[2]) or 0
        if marks.most.setdefault(name, most) != most:
            raise CourseError(f"{place} is out of {most:g}, and another file has {marks.most[name]:g} in its header.")
        if (number or 0) > most:
            raise CourseError(f"{place} is {cell}, which is above {most:g}.")
    if row.setdefault(name, cell) != cell:
        raise CourseError(f"{place} is given twice, as {row[name]!r} and as {cell!r}. Delete one.")


def offer_rows(out: OutputFolder, labels: list[str], exercises: list[Exercise]) -> str | None:
    """Give each learner an empty row. A file that the teacher has saved is theirs, so latecomers get a new one."""
    for path in out.path.glob(PATTERN):
        out.remove(path.name)
    marks = read(out.path, labels)
    if not (new := [label for label in labels if _key(label) not in marks.rows]):
        return None
    most = {each.id: CAPSTONE_POINTS.get(each.id, POINTS) for each in exercises if each.is_written}
    header = [LEARNER, SCORE, *(f"ex {id} (of {marks.most.get(id, most[id]):g})" for id in most), COMMENT, ID]
    rows = [[as_text(label), *[""] * (len(header) - 1)] for label in new]
    return out.write_beside(NAME, Sheet([header, *rows], ",").as_text().encode("utf-8-sig", "replace"))
