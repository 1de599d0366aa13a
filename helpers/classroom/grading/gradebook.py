"""Fill in the sheet that a teacher downloads from Moodle, Canvas, Blackboard or Brightspace."""

import io
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from helpers.classroom.grading.batch import Grade
from helpers.classroom.grading.own_marks import ID, NAME
from helpers.classroom.grading.results import Totals
from helpers.classroom.grading.sheets import Sheet, number_in, read_sheet
from helpers.errors import CourseError

_PARTICIPANT = re.compile(r"\s*[^\W\d]\D*(\d+)\s*")  # "Participant 48210", in any language


@dataclass(frozen=True)
class Layout:
    platform: str
    ids: list[set[str]]  # for each row below the header
    points: dict[int, float | None]  # for each column that takes marks


def layout_of(sheet: Sheet) -> Layout | None:
    header, body = sheet.header, sheet.rows[1:]
    names = [name.casefold() for name in header]

    def ids_in(*wanted: str) -> list[set[str]]:
        places = [place for place, name in enumerate(names) if name in wanted]
        return [{_as_id(row[place]) for place in places} - {""} for row in body]

    def points_in(pattern: str) -> dict[int, float | None]:
        found = {place: re.search(pattern, name, re.IGNORECASE) for place, name in enumerate(header)}
        return {place: number_in(each[1] or "") for place, each in found.items() if each}

    if points := points_in(r" Points Grade(?: <Numeric MaxPoints:([\d.,]+).*>)?$"):
        return Layout("Brightspace", ids_in("orgdefinedid", "username"), points)
    if points := points_in(r"^(?!.*\[[^:]*: up to)(?:.*\[[^:]*: ([\d.,]+) [^]]*\])?.*\| ?\d+$"):
        # A translated sheet has the username in its third column too.
        return Layout("Blackboard", ids_in("username" if "username" in names else names[2]), points)
    if names[0] in ("student", "lastname") and "id" in names[1:3]:
        possible = next((row for row in body if row[0].strip().casefold() == "points possible"), [""] * len(header))
        places = [place for place, name in enumerate(header) if re.search(r"\(\d+\)$", name)]
        return Layout("Canvas", ids_in("id"), {place: number_in(possible[place]) for place in places})
    if body and all(found := [_PARTICIPANT.fullmatch(row[0]) for row in body]):
        return Layout("Moodle", [{each[1]} for each in found if each], _moodle_points(sheet))
    return None


def _moodle_points(sheet: Sheet) -> dict[int, float | None]:
    """Headers are translated. But a grade is followed by its maximum, a yes or no, and at least two more columns."""
    columns = [{cell.strip() for cell in column} for column in zip(*sheet.rows[1:], strict=False)]
    for place in range(len(columns) - 5, 0, -1):
        grades, most, may_change = ({number_in(cell) for cell in cells - {""}} for cells in columns[place : place + 3])
        if None not in grades and len(most) == 1 and None not in most and may_change == {None}:
            return {place: most.pop()}
    return {}


def _as_id(cell: str) -> str:
    return cell.strip().removeprefix("#").casefold()  # Brightspace starts an id with #


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, unicodedata.normalize("NFKC", text).casefold()))


class Gradebook:
    def __init__(self, path: Path, column: str | None, points: float | None) -> None:
        self.sheet = read_sheet(path)
        if not (layout := layout_of(self.sheet)) or not layout.points:
            raise CourseError(
                f"{path} has no column for points, as Moodle, Canvas, Blackboard and Brightspace write them. "
                "Download the assignment's sheet again, and keep its rows and columns as they are."
            )
        titles = {place: self.sheet.header[place] for place in layout.points}
        words = "" if layout.platform == "Moodle" else column or ""  # its sheet is for one assignment
        fitting = [place for place, title in titles.items() if words.casefold() in title.casefold()]
        if len(fitting) != 1:
            raise CourseError("\n  ".join(["Give --column with words that fit just one of these:", *titles.values()]))
        self.layout, self.column = layout, fitting[0]
        most = layout.points[self.column]
        self.points = points or most or 0
        if not self.points:
            raise CourseError(f"{path} does not say how many points {titles[self.column]!r} is worth. Give --points.")
        if most and self.points > most:
            raise CourseError(f"--points is above {most:g}, which is the most that {titles[self.column]!r} takes.")
        self.filled: dict[str, list[str]] = {}  # the row of each learner
        self.remarks: list[str] = []

    def fill(self, totals: Totals) -> None:
        places = {grade.label: self._places_of(grade) for grade in totals.grades}
        uses = Counter(place for found in places.values() for place in found)
        for grade in totals.grades:
            found, total = places[grade.label], totals.total(grade)
            if not found:
                reason = f"no row has this learner's id. Put it under {ID!r} in {NAME}"
            elif len(found) > 1 or uses[found[0]] > 1:
                reason = "the id is there twice"
            elif waiting := totals.waiting(grade):
                reason = f"you have not marked {', '.join(waiting)}"
            elif total is None:
                reason = "the hand-in has no score"
            elif (row := self.sheet.rows[found[0]])[self.column].strip().upper() == "EX":
                reason = "excused"
            else:
                self._put(grade, row, round(total / totals.out_of * self.points, 2))
                continue
            self.remarks.append(f"Not filled in: {grade.label}: {reason}.")
        rows = zip(self.sheet.rows[1:], self.layout.ids, strict=True)
        unused = [row for place, (row, ids) in enumerate(rows, 1) if ids and place not in uses]
        self.remarks += [f"No hand-in matches: {' '.join(row[:3])}" for row in unused]

    def _put(self, grade: Grade, row: list[str], mark: float) -> None:
        if (old := number_in(row[self.column])) not in (None, mark):
            self.remarks.append(f"Changed: {grade.label} had {old:g}, and now has {mark:g}.")
        row[self.column], self.filled[grade.label] = f"{mark:g}", row

    def _places_of(self, grade: Grade) -> list[int]:
        rows = list(enumerate(self.layout.ids, 1))
        if grade.gradebook_id:
            return [place for place, ids in rows if _as_id(grade.gradebook_id) in ids]
        # The number in Brightspace's downloads is neither of the two ids in its sheet.
        if grade.platform != self.layout.platform or grade.platform == "Brightspace":
            return []
        found = [place for place, ids in rows if _as_id(grade.id) in ids]
        if grade.platform == "Moodle":  # a group's number stands where a participant's would, so the name must fit too
            return [place for place in found if _letters(grade.student) in map(_letters, self.sheet.rows[place][:2])]
        return found

    def upload(self) -> tuple[str, bytes]:
        """The file's name and content, in the form that the platform reads, whatever Excel made of it."""
        platform, delimiter = self.layout.platform, self.sheet.delimiter
        if (platform, delimiter) == ("Blackboard", "\t"):
            return "upload.xls", self.sheet.as_text().encode("utf-16")
        # Canvas reads decimal commas only in a file with semicolons.
        sheet = Sheet(self.sheet.rows, ";" if (platform, delimiter) == ("Canvas", ";") else ",")
        return "upload.csv", sheet.as_text().encode("utf-8-sig")

    def moodle_feedback(self, pages: dict[str, bytes]) -> bytes:
        """Moodle cuts a folder's name at each underscore, and takes the second part for the participant."""
        content = io.BytesIO()
        with ZipFile(content, "w") as archive:
            for label, row in self.filled.items():
                name, id = re.sub(r"[\W_]+", " ", row[1]).strip() or "Participant", re.findall(r"\d+", row[0])[-1]
                file = ZipInfo(f"{name}_{id}_assignsubmission_file_/feedback.html")
                archive.writestr(file, pages[label], ZIP_DEFLATED)
        return content.getvalue()
