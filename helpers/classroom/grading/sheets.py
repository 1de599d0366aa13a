"""Read a table as a platform or Excel saves it."""

import csv
import io
import re
from dataclasses import dataclass
from pathlib import Path

from helpers.errors import CourseError
from helpers.files import read_text

MOST_BYTES = 20_000_000


@dataclass
class Sheet:
    rows: list[list[str]]  # the header first, and all of its length
    delimiter: str

    @property
    def header(self) -> list[str]:
        return [cell.strip() for cell in self.rows[0]]

    def as_text(self) -> str:
        text = io.StringIO()
        csv.writer(text, delimiter=self.delimiter).writerows(self.rows)
        return text.getvalue()


def read_sheet(path: Path) -> Sheet:
    """Empty rows, and any title above the header, are left out."""
    if path.stat().st_size > MOST_BYTES:
        raise CourseError(f"{path} is larger than {MOST_BYTES // 10**6} MB.")
    text = read_text(path, 'In Excel, save it as "CSV UTF-8".')
    try:
        sheets = [_split(text, delimiter) for delimiter in ",;\t"]
    except csv.Error as error:
        raise CourseError(f"{path} cannot be read as a table: {error}.") from None
    # The right delimiter gives the same number of cells in each row, and more than one.
    sheet = max(sheets, key=lambda each: sum(len(row) * (len(row) == len(each.rows[0])) for row in each.rows))
    if not sheet.rows:
        raise CourseError(f'{path} holds no table. In Excel, save it as "CSV UTF-8".')
    for row in sheet.rows:
        if any(cell.strip() for cell in row[len(sheet.header) :]):
            raise CourseError(f"In {path}, the row of {row[0]!r} has more cells than the header.")
        row += [""] * (len(sheet.header) - len(row))
    return sheet


def _split(text: str, delimiter: str) -> Sheet:
    rows = [row for row in csv.reader(io.StringIO(text, newline=""), delimiter=delimiter) if "".join(row).strip()]
    start = next((place for place, row in enumerate(rows) if sum(bool(cell.strip()) for cell in row) > 2), len(rows))
    return Sheet(rows[start:], delimiter)


def number_in(cell: str) -> float | None:
    """A comma or a point before one or two digits is a decimal sign. 1,000 could be either, so it is no number."""
    found = re.fullmatch(r"\d{1,6}([.,]\d{1,2}|\.\d{4,})?", cell.strip())
    return float(found[0].replace(",", ".")) if found else None


def as_text(text: str) -> str:
    """So that a spreadsheet takes no name or note for a formula. It may start a new cell after a semicolon."""
    return re.sub(r'(^|;)(?=[\s"]*[=+\-@])', r"\1'", text)
