"""Export the course as linked pages and slides that open with no network."""

import posixpath
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

import nbformat

from helpers import files
from helpers.classroom import course_files
from helpers.classroom.handouts.copying import name_of, refuse_unfit
from helpers.classroom.handouts.links import destination, with_links_changed, without_dead_links
from helpers.classroom.handouts.manifest import Manifest, Selection
from helpers.classroom.kernels import METADATA
from helpers.classroom.output_folder import OutputFolder, output_folder
from helpers.classroom.pages import is_signed, render
from helpers.classroom.site import generator, slides
from helpers.classroom.site.still import make_still
from helpers.classroom.translations import NOTICE, in_language
from helpers.editions.catalogue import ENGLISH, N_, translate
from helpers.errors import CourseError

SITE_MANIFEST = ".course-site.json"
FORMS = {"": N_("Lesson"), "slides": N_("Slides"), "exercises": N_("Exercises"), "solutions": N_("Solutions")}


def export_course(target: Path, selection: Selection) -> int:
    """Add lessons to a site, write all its pages afresh from the stored outputs, and say how many there are."""
    refuse_unfit(target)
    projects = {name_of(path): path.read_bytes() for path in course_files.project_files()}
    with output_folder(target, SITE_MANIFEST) as out:
        index = target / "index.html"
        if index.exists() and "index.html" not in out.manifest.written and not is_signed(index):
            raise CourseError(f"{index} is not from an earlier export, and would be lost. Choose another folder.")
        manifest = replace(out.manifest)  # the site remembers a request only once it is built
        notebooks = _notebooks_for(target, manifest, selection)
        site = _Site(notebooks, list(projects), manifest.language or ENGLISH)
        contents = site.build() | projects
        out.manifest = manifest
        _clear_the_way(out, contents, selection.solutions is False)
        for name, content in contents.items():
            out.write(name, content)
        if out.kept:
            print("You have made or changed these, so they stay as they are:", *out.kept, sep="\n  ")
    return len(site.pages) + 1


def _notebooks_for(site: Path, manifest: Manifest, selection: Selection) -> dict[str, Path]:
    """What is asked for, and what the site had already. That goes by number, since a lesson may be renamed."""
    pages = [(form, path) for form in FORMS for path in (site / form).glob("[0-9][0-9]_*.html")]
    ours = manifest.written
    had = {(form, path.name[:2]) for form, path in pages if posixpath.join(form, path.name) in ours or is_signed(path)}
    if manifest.is_new and any(form == "exercises" for form, _ in had):
        manifest.solutions = any(form == "solutions" for form, _ in had)
    chosen, lessons_had, notebooks = manifest.add(selection).notebooks(), {number for _, number in had}, {}
    # Solutions from an earlier export must not go out with one that leaves them out.
    for path in Selection(None, selection.solutions is not False).notebooks():
        form, number = posixpath.dirname(name_of(path)), path.name[:2]
        if path in chosen or ((form, number) in had if form == "solutions" else number in lessons_had):
            notebooks[name_of(path)] = path
    return notebooks


def _clear_the_way(out: OutputFolder, contents: dict[str, bytes], without_solutions: bool) -> None:
    for name in out.manifest.written.keys() - contents.keys():
        out.remove(name)
    # A file of ours with no digest may have been edited. It moves out of the site, where it gives no solution away.
    unknown = [name for name in contents if name not in out.manifest.written and (out.path / name).is_file()]
    is_ours = is_signed(out.path / "search.html")  # and so are its index and its notebooks
    moving = [name for name in unknown if is_signed(out.path / name) or (is_ours and name.endswith((".js", ".ipynb")))]
    moving = [name for name in moving if (out.path / name).read_bytes() != contents[name]]
    if without_solutions:
        ours = {name for path in course_files.solutions() for name in (name_of(path), _page_of(name_of(path)))}
        moving += [name for name in sorted({*ours, *out.manifest.written}) if name.startswith("solutions/")]
    beside = out.path.resolve().with_name(f"{out.path.resolve().name}-earlier")
    if moving := [name for name in dict.fromkeys(moving) if (out.path / name).is_file() and ".." not in name]:
        for name in moving:
            out.set_aside(name, beside / name)
        print(f"{len(moving)} earlier file(s) may hold changes of yours. They are now in {beside}.")


def _page_of(name: str) -> str:
    return re.sub(r"\.ipynb$", ".html", name)


class _Site:
    def __init__(self, notebooks: dict[str, Path], project_files: list[str], language: str) -> None:
        self.language, self.project_files = language, project_files
        self.editions = {name: in_language(path, language) for name, path in notebooks.items()}
        self.lessons = [name for name in notebooks if "/" not in name]
        self.pages = {*map(_page_of, notebooks), *(f"slides/{_page_of(name)}" for name in self.lessons)}
        self.translate: Callable[[str], str] = partial(translate, language=language)

    def build(self) -> dict[str, bytes]:
        sources = {name: self._source_of(name) for name in self.editions} | {"index.md": self._index().encode()}
        if (glossary := files.ROOT / "docs" / "glossary.md").exists():
            sources["glossary.md"] = glossary.read_bytes()
        contents = generator.build(sources, self.language, self.translate)
        contents |= {f"slides/{_page_of(name)}": self._slides_of(name) for name in self.lessons}
        present = {*self.editions, *self.project_files}
        return contents | {name: without_dead_links(each, name, present) for name, each in self.editions.items()}

    def _still(self, name: str, up: str) -> Any:
        def relink(address: str) -> str | None:
            if (place := destination(address, name)) is None:
                return address
            # A web server may not list a folder, so a link to one leads to its README.
            found = {_page_of(place), f"{place}/README.md"} & {*self.pages, *self.project_files}
            return up + urlsplit(address)._replace(path=quote(found.pop())).geturl() if found else None

        notebook = nbformat.reads(self.editions[name].decode(), as_version=4)
        make_still(notebook, self.translate)
        for cell in notebook.cells:
            cell.source = with_links_changed(cell.source, relink) if cell.cell_type == "markdown" else cell.source
        return notebook

    def _source_of(self, name: str) -> bytes:
        _, (own_form, file) = self.translate, posixpath.split(name)
        up = "../" * bool(own_form)
        notebook, forms = self._still(name, up), {posixpath.join(form, _page_of(file)): form for form in FORMS}
        links = [(up + page, _(FORMS[form])) for page, form in forms.items() if page in self.pages and form != own_form]
        menu = render("menu.html", links=links, notebook=file, _=_).decode()
        below = [f"{form}/{file}" for form in FORMS if not own_form and f"{form}/{file}" in self.editions]
        first = notebook.cells[0].source if notebook.cells else ""
        has_title = first.startswith("# ")
        title, *rest = (first if has_title else f"# {Path(file).stem}").split("\n", 1)
        top = "\n\n".join([title, menu, _contents(below, is_hidden=True), *rest])
        notebook.cells[:has_title] = [nbformat.v4.new_markdown_cell(top)]
        notebook.metadata = nbformat.from_dict(METADATA)
        return str(nbformat.writes(notebook)).encode()

    def _slides_of(self, name: str) -> bytes:
        blocks = slides.blocks_of(self._still(name, "../"))
        title = next((block.text for block in blocks if block.kind == "title"), Path(name).stem)
        values = {"title": title, "blocks": blocks, "lesson": _page_of(name), "language": self.language}
        return render("slides.html", code_colours=slides.CODE_COLOURS, _=self.translate, **values)

    def _index(self) -> str:
        _ = self.translate
        about = _(
            "These pages show each lesson with the outputs of a saved run. To run the code and check your answers, "
            "open the notebooks in JupyterLab."
        )
        parts = [f"# {generator.TITLE}", about, _(NOTICE) * (self.language != ENGLISH)]
        parts.append(_contents([*self.lessons, "glossary"], is_hidden=False))
        if self.project_files:
            listed = (f"- [`{name}`]({quote(name)})" for name in self.project_files)
            parts += ["## " + _("Project files"), "\n".join(listed)]
        return "\n\n".join(parts)


def _contents(names: list[str], is_hidden: bool) -> str:
    options = [":titlesonly:", ":hidden:" if is_hidden else ":maxdepth: 1", ""]
    return "\n".join(["```{toctree}", *options, *(name.removesuffix(".ipynb") for name in names), "```"]) * bool(names)
