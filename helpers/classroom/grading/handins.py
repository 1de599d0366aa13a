"""Sort a download into one hand-in for each learner."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import count
from pathlib import Path

from helpers.classroom import course_files
from helpers.classroom.grading import archives
from helpers.classroom.grading.archives import File, Listing, Unreadable
from helpers.classroom.grading.names import Student, identify
from helpers.classroom.grading.projects import ProjectFolder, projects_in
from helpers.errors import CourseError

NOTEBOOK = re.compile(r"\.ipynb(\.txt|\.json)?$", re.IGNORECASE)  # browsers add the second ending
NOBODY = "(no name)"
Piece = File | ProjectFolder


class HandIn(list[Piece]):
    """One learner's files."""

    def __init__(self, student: Student) -> None:
        self.student = student
        self.texts: list[File] = []  # what they typed into the platform
        self.notes: list[str] = []


def find_hand_ins(download: Path, out: Path) -> dict[str, HandIn]:
    """Each hand-in under a label of its own. Whatever is in `download` gets a row, so no work is passed over."""
    is_zip = not download.is_dir()
    if is_zip and not archives.is_zip(download):
        raise CourseError(f"{download} is neither a zip nor a folder. Put it in a folder, and give that.")
    listing = archives.list_zip(download, archives.DOWNLOAD) if is_zip else archives.list_folder(download, out)
    while is_zip and len(tops := _entries(listing)) == 1 and (inside := _unwrapped(*tops.popitem())):
        listing = inside
    found: dict[tuple[object, ...], HandIn] = {}
    for place, entry, student, files in _owned(listing, ()):
        if "\ufffd" in entry:
            raise CourseError(f"The names in {download.name} are in an old code page. Unpack it, and give the folder.")
        # Without an id, a name means one learner only within one folder.
        key = (student.name, student.id) if student.id else (*place, student.name or f"/{entry}")
        hand_in = found.setdefault(key, HandIn(student))
        if not (student.name or student.id):
            hand_in.student = replace(student, name=f"{NOBODY} {entry}")
            hand_in.notes = [f"{entry} names nobody. Rename it after its learner."]
        if student.late == "yes":
            hand_in.student = student
        if student.is_text:
            hand_in.texts += [file for _, file in files if file and not student.is_receipt]
        else:
            hand_in += work_in(files)
    if not found:
        raise CourseError(
            f"{download} has no hand-ins. Give your platform's download, or a notebook or folder for each learner."
        )
    return _labelled(list(found.values()))


def work_in(listing: Listing) -> list[Piece]:
    """Projects, the files at the top, and the notebooks and zips below. A course folder may hold our solutions."""
    projects = projects_in(listing)
    for top in projects:
        listing = [(at, file) for at, file in listing if at[: len(top)] != top or NOTEBOOK.search("/".join(at))]
    return [*projects.values(), *_files_in(listing)]


def _files_in(listing: Listing) -> list[File]:
    return [
        file
        for parts, file in sorted(listing, key=lambda item: [Path(part).stem.casefold() for part in item[0]])
        if file
        and (len(parts) < 2 or NOTEBOOK.search(file.name) or archives.is_zip(file))
        and not (len(parts) > 1 and parts[-2].lower() == "solutions" and file.name in _solution_names())
    ]


def _entries(listing: Listing) -> dict[str, Listing]:
    entries: dict[str, Listing] = defaultdict(list)
    for parts, file in listing:
        if parts:
            entries[parts[0]].append((parts[1:], file))
    return entries


def _unwrapped(entry: str, inside: Listing) -> Listing:
    """What is in the one folder of a zip, unless that folder is a learner's."""
    is_wrapper = not identify([entry])[entry].platform
    return inside if is_wrapper and any(student.name for student in identify(_entries(inside)).values()) else []


def _owned(listing: Listing, place: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str, Student, Listing]]:
    entries = _entries(listing)
    students = identify(entries, partial(_first_line, entries))
    for entry, student in sorted(students.items(), key=lambda item: Path(item[0]).stem):
        if not student.id and (inside := _as_download(entries[entry], is_alone=len(entries) == 1)):
            yield from _owned(inside, (*place, entry))
        else:
            yield place, entry, student, entries[entry]


def _first_line(entries: dict[str, Listing], entry: str) -> str:
    for file in (file for _, file in entries.get(entry, []) if file):
        with suppress(Unreadable):
            return archives.read(file, megabytes=1).decode("utf-8-sig", "replace").partition("\n")[0].strip()
    return ""


def _as_download(listing: Listing, is_alone: bool) -> Listing:
    """The contents of a folder or zip that is, or holds, a platform's download, and not one learner's."""
    match listing:
        case [((), Path() as file)] if archives.is_zip(file):
            with suppress(Unreadable):  # marking it will give the reason
                listing = archives.list_zip(file, archives.DOWNLOAD)
    entries = _entries(listing)
    students = {(student.name, student.id) for student in identify(entries).values() if student.platform}
    if len(students) > 1 or (is_alone and any(id for _, id in students)):
        return listing
    holds_one = any(_as_download(inside, is_alone and len(entries) == 1) for inside in entries.values())
    return listing if holds_one else []


def _labelled(hand_ins: list[HandIn]) -> dict[str, HandIn]:
    labelled: dict[str, HandIn] = {}
    for hand_in in sorted(hand_ins, key=lambda each: (each.student.name.casefold(), each.student.id)):
        student = hand_in.student = replace(hand_in.student, name=hand_in.student.name or NOBODY)
        label = f"{student.name} ({student.id})" if student.id else student.name
        options = (label if number == 1 else f"{label} ({number})" for number in count(1))
        labelled[next(option for option in options if option not in labelled)] = hand_in
    return labelled


@cache
def _solution_names() -> set[str]:
    return {path.name for path in course_files.solutions()}
