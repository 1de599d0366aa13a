"""Export the course as linked pages and slides that open with no network."""

import posixpath
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, urlsplit

from helpers.classroom import course_files
from helpers.classroom.handouts.copying import name_of, refuse_unfit
from helpers.classroom.handouts.links import destination
from helpers.classroom.handouts.manifest import Manifest, Selection, digest
from helpers.classroom.pages import is_ours, write_page
from helpers.classroom.site.blocks import CODE_COLOURS, Block, blocks_of
from helpers.errors import CourseError
from helpers.files import write_whole

SITE_MANIFEST = ".course-site.json"
FORMS = {"Lesson": "", "Slides": "slides", "Exercises": "exercises", "Solutions": "solutions"}


@dataclass(frozen=True)
class IndexEntry:
    title: str
    links: dict[str, str]


def export_course(target: Path, selection: Selection) -> int:
    """Add lessons to a site, write all its pages afresh from the stored outputs, and say how many there are."""
    refuse_unfit(target)
    manifest = Manifest.read(target / SITE_MANIFEST)
    old = {
        path.relative_to(target).as_posix()
        for folder in FORMS.values()
        for path in (target / folder).glob("[0-9][0-9]_*.html")
        if is_ours(path)
    }
    had = {(posixpath.dirname(name), posixpath.basename(name)[:2]) for name in old}  # by number: a file may be renamed
    if manifest.is_new and any(form == "exercises" for form, _ in had):
        manifest.solutions = any(form == "solutions" for form, _ in had)
    chosen = manifest.add(selection).notebooks()
    # Solutions from an earlier export must not go out with one that leaves them out.
    kept = Selection(None, selection.solutions is not False).notebooks()
    lessons_had = {number for _, number in had}
    pages = {}
    for path in kept:
        form, number = posixpath.dirname(name_of(path)), path.name[:2]
        if path in chosen or ((form, number) in had if form == "solutions" else number in lessons_had):
            pages[_page_of(name_of(path))] = path
    lessons = [name for name in pages if "/" not in name]
    pages |= {f"slides/{name}": pages[name] for name in lessons}
    for path in (target / name for name in ["index.html", *pages]):
        if path.exists() and not is_ours(path):
            raise CourseError(f"{path} is not from an earlier export, and would be lost. Choose another folder.")

    for name in old - pages.keys():
        (target / name).unlink()
    present = {*pages, *_carry_projects(target, manifest)}
    manifest.write(target / SITE_MANIFEST)
    contents = []
    for lesson in lessons:
        links = {label: name for label, folder in FORMS.items() if (name := posixpath.join(folder, lesson)) in pages}
        for label, name in links.items():
            blocks, up = _linked_blocks(name, pages[name], present), "" if label == "Lesson" else "../"
            title = next((block.text for block in blocks if block.kind == "title"), pages[name].stem)
            template = "slides.html" if label == "Slides" else "notebook.html"
            values = {"title": title, "blocks": blocks, "links": links, "here": label, "up": up}
            write_page(target / name, template, code_colours=CODE_COLOURS, **values)
            if label == "Lesson":
                contents.append(IndexEntry(title, links))
    files = sorted(present - pages.keys())
    write_page(target / "index.html", "index.html", title="From LLM to Agent", lessons=contents, files=files)
    return len(pages) + 1


def _page_of(name: str) -> str:
    return re.sub(r"\.ipynb$", ".html", name)


def _carry_projects(target: Path, manifest: Manifest) -> list[str]:
    """Bring the project folders up to date. A file that somebody has changed in the site stays."""
    originals = {name_of(path): path for path in course_files.project_files()}
    for name in manifest.written:
        if (target / name).resolve().is_relative_to(target.resolve()) and manifest.is_untouched(name, target / name):
            (target / name).unlink()
    for name, original in originals.items():
        if not (target / name).exists():
            write_whole(target / name, original.read_bytes())
    manifest.written = {name: digest(original.read_bytes()) for name, original in originals.items()}
    return list(originals)


def _linked_blocks(name: str, notebook: Path, present: set[str]) -> list[Block]:
    def relink(address: str) -> str | None:
        if (place := destination(address, name_of(notebook))) is None:
            return address
        # A web server may not list a folder, so a link to one leads to its README.
        found = next((page for page in (_page_of(place), f"{place}/README.md") if page in present), None)
        return found and "../" * name.count("/") + urlsplit(address)._replace(path=quote(found)).geturl()

    return blocks_of(notebook, relink)
