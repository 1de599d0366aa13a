"""Give a learner their own copy of the notebooks, and never overwrite their work."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from helpers.classroom import course_files
from helpers.classroom.handouts.links import without_dead_links
from helpers.classroom.handouts.manifest import Receipt, digest
from helpers.classroom.handouts.manifest import Selection as Selection
from helpers.errors import CourseError
from helpers.files import RECEIPT, write_whole


@dataclass
class CopyReport:
    added: list[str] = field(default_factory=list)
    outdated: list[str] = field(default_factory=list)
    solutions_note: str = ""


def own_copy() -> Path:
    """`my-course` beside `start.py`, wherever it is run from. One in the working folder comes first."""
    here = Path("my-course")
    is_shared = not (
        course_files.IS_CHECKOUT and os.access(course_files.ROOT, os.W_OK)
    )  # installed, or a teacher's folder
    return here if here.is_dir() or is_shared else course_files.ROOT / here


def copy_course(target: Path, selection: Selection | None = None) -> CopyReport:
    """With no selection, keep to what `target` was given before, so `lab` adds nothing a teacher left out."""
    refuse_unfit(target)
    receipt, report = Receipt.read(target / RECEIPT), CopyReport()
    if receipt.is_new and any(target.glob("exercises/*.ipynb")):  # a hidden file is easily lost on its way to a class
        receipt.solutions = (target / "solutions").is_dir()
    wanted = selection or Selection(receipt.lessons, None)
    chosen = receipt.add(wanted)
    originals = {name_of(path): path for path in chosen.notebooks() + course_files.project_files()}
    originals[".env.example"] = course_files.ROOT / ".env.example"
    # The notebooks of earlier weeks too, since their links may now lead somewhere.
    originals |= {name_of(path): path for path in Selection().notebooks() if (target / name_of(path)).exists()}
    coming = {*originals, *(parent.as_posix() for name in originals for parent in Path(name).parents)}

    for name, original in originals.items():
        content, copy = original.read_bytes(), target / name
        version = digest(content)
        if name.endswith(".ipynb"):
            content = without_dead_links(content, name, coming)
        if not copy.exists():
            write_whole(copy, content)
            report.added.append(name)
        elif (
            receipt.versions.get(name) == version and receipt.is_untouched(name, copy) and copy.read_bytes() != content
        ):
            write_whole(copy, content)  # only its links change
        if copy.read_bytes() == content:
            receipt.versions[name], receipt.written[name] = version, digest(content)
        elif receipt.versions.get(name, version) != version:
            report.outdated.append(name)
    receipt.write(target / RECEIPT)

    if wanted.solutions is None and not chosen.solutions:
        report.solutions_note = "This folder was made without solutions, so it gets none. --solutions adds them."
    elif wanted.solutions is False and any(target.glob("solutions/*.ipynb")):
        report.solutions_note = f"{target / 'solutions'} is from an earlier copy. Delete it before you hand this out."
    return report


def refuse_unfit(target: Path) -> None:
    if target.resolve().is_relative_to(course_files.NOTEBOOKS):
        raise CourseError(f"{target} holds the course's own notebooks. Choose another folder, such as my-course.")
    if target.is_file():
        raise CourseError(f"{target} is a file. Name a folder, such as my-course.")


def name_of(path: Path) -> str:
    return path.relative_to(course_files.NOTEBOOKS).as_posix()
