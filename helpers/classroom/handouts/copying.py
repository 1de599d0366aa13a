"""Give a learner their own copy of the notebooks, keep it up to date, and never overwrite their work."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from helpers import files
from helpers.classroom import course_files
from helpers.classroom.handouts.links import without_dead_links
from helpers.classroom.handouts.manifest import Manifest, Selection, digest, digest_of_cells
from helpers.classroom.output_folder import OutputFolder, output_folder
from helpers.classroom.translations import in_language
from helpers.editions.catalogue import ENGLISH
from helpers.errors import CourseError
from helpers.files import MANIFEST

OLD_COPIES = "old-copies"


@dataclass
class CopyReport:
    added: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    old_copies: list[Path] = field(default_factory=list)
    outdated: list[str] = field(default_factory=list)  # edited, and not announced before
    solutions_note: str = ""


@dataclass(frozen=True)
class _File:
    name: str
    copy: Path
    content: bytes  # as it is to be written
    version: str


def own_copy() -> Path:
    """`my-course` beside `start.py`, wherever it is run from. One in the working folder comes first."""
    here = Path("my-course")
    is_shared = not (files.IS_CHECKOUT and os.access(files.ROOT, os.W_OK))  # installed, or a teacher's folder
    return here if here.is_dir() or is_shared else files.ROOT / here


def copy_course(target: Path, selection: Selection | None = None, language: str | None = None) -> CopyReport:
    """With no selection, keep to what `target` was given before, so `lab` adds nothing a teacher left out."""
    refuse_unfit(target)
    projects = course_files.project_files()
    with output_folder(target, MANIFEST) as out:
        return _copy_into(out, selection or Selection(out.manifest.lessons, None, language), projects)


def _copy_into(out: OutputFolder, wanted: Selection, projects: list[Path]) -> CopyReport:
    target, manifest, report = out.path, out.manifest, CopyReport()
    if manifest.is_new and any(target.glob("exercises/*.ipynb")):  # a hidden file is easily lost on its way to a class
        manifest.solutions = (target / "solutions").is_dir()
    chosen = manifest.add(wanted)
    language = chosen.language or ENGLISH
    originals = {name_of(path): path for path in chosen.notebooks() + projects}
    originals[".env.example"] = files.ROOT / ".env.example"
    # The notebooks of earlier weeks too, since their links may now lead somewhere.
    originals |= {name_of(path): path for path in Selection().notebooks() if (target / name_of(path)).exists()}
    coming = {*originals, *(parent.as_posix() for name in originals for parent in Path(name).parents)}

    # A project is one program. With only some of its files replaced, it might not run.
    parts: dict[str, list[_File]] = {}
    for name, original in originals.items():
        content = in_language(original, language) if name.endswith(".ipynb") else original.read_bytes()
        written = without_dead_links(content, name, coming) if name.endswith(".ipynb") else content
        part = name.partition("/")[0] if original in projects else name
        parts.setdefault(part, []).append(_File(name, target / name, written, digest(content)))
    for part, members in parts.items():
        if any(_has_edits_and_an_update(file, manifest) for file in members):
            version = digest("".join(file.version for file in members).encode())
            report.outdated += [part] * (manifest.announced.get(part) != version)
            manifest.announced[part] = version
        else:
            for file in members:
                _hand_out(file, out, report)

    if wanted.solutions is None and not chosen.solutions:
        report.solutions_note = "This folder was made without solutions, so it gets none. --solutions adds them."
    elif wanted.solutions is False and any(target.glob("solutions/**/*.ipynb")):
        report.solutions_note = f"{target / 'solutions'} is from an earlier copy. Delete it before you hand this out."
    return report


def _has_edits_and_an_update(file: _File, manifest: Manifest) -> bool:
    if not file.copy.exists() or manifest.versions.get(file.name, file.version) == file.version:
        return False
    is_ours = manifest.is_untouched(file.name, file.copy) or manifest.is_unedited(file.name, file.copy)
    return not (is_ours or _is_current(file))


def _is_current(file: _File) -> bool:
    """Whether the copy differs from the course's file in nothing but its outputs and links."""
    mine, cells = file.copy.read_bytes(), digest_of_cells(file.content) if file.name.endswith(".ipynb") else ""
    return mine == file.content or bool(cells and cells == digest_of_cells(mine))


def _hand_out(file: _File, out: OutputFolder, report: CopyReport) -> None:
    name, manifest = file.name, out.manifest
    if not file.copy.exists():
        report.added += [name] * out.write(name, file.content)
    elif out.is_ours(name):
        is_newer = manifest.versions.get(name) != file.version  # or else only its links change
        report.updated += [name] * (is_newer and file.copy.read_bytes() != file.content)
        out.write(name, file.content)
    elif not _is_current(file):
        if not manifest.is_unedited(name, file.copy):
            return
        # Its outputs may hold replies that cost money.
        report.old_copies.append(out.set_aside(name, file.copy.with_name(OLD_COPIES) / file.copy.name))
        out.write(name, file.content)
        report.updated.append(name)
    manifest.versions[name], manifest.written[name] = file.version, digest(file.content)
    if name.endswith(".ipynb"):
        manifest.cells[name] = digest_of_cells(file.content)


def refuse_unfit(target: Path) -> None:
    if target.resolve().is_relative_to(files.NOTEBOOKS):
        raise CourseError(f"{target} holds the course's own notebooks. Choose another folder, such as my-course.")
    if target.is_file():
        raise CourseError(f"{target} is a file. Name a folder, such as my-course.")


def name_of(path: Path) -> str:
    return path.relative_to(files.NOTEBOOKS).as_posix()
