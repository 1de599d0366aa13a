"""What nbval does not see: that outputs are stored and clean, that pictures are described, and that links work."""

import re
from html.parser import HTMLParser
from urllib.parse import unquote, urlsplit

import nbformat
import pytest
from markdown_it import MarkdownIt

from helpers.classroom.course_files import notebooks_in
from helpers.files import NOTEBOOKS, ROOT

LESSONS = sorted(NOTEBOOKS.glob("*.ipynb"))
WITH_OUTPUTS = LESSONS + notebooks_in(NOTEBOOKS / "solutions")
PAGES = [
    *ROOT.glob("*.md"),
    ROOT / "helpers" / "README.md",
    *sorted(ROOT.glob("docs/**/*.md")),
    *notebooks_in(NOTEBOOKS),
]
MACHINE_PATH = re.compile(r"(?<![\w.])/(home|Users|root|tmp|work|var)/\w|\b[A-Z]:\\\w+\\|site-packages|ipykernel_\d")
UNCOMPARED = re.compile(r"(?i)nbval.(skip|ignore.output)|skip-execution")


def each(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.relative_to(ROOT).as_posix())


def cells_of(path, kind):
    return [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == kind]


def elements(html):
    """Each element's tag and attributes."""
    found, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(html)
    return found


def prose_of(path):
    """A page's Markdown, as HTML."""
    texts = [path.read_text("utf-8")] if path.suffix == ".md" else [cell.source for cell in cells_of(path, "markdown")]
    return "".join(map(MarkdownIt().enable("table").render, texts))


def anchors_of(path):
    """GitHub's anchors for the headings of a Markdown file."""
    headings = re.findall(r"<h\d>(.*?)</h\d>", prose_of(path))
    return {re.sub(r"<.*?>|&\w+;|[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def broken_links(path, root):
    links = [attributes.get("href") or attributes.get("src") for _, attributes in elements(prose_of(path))]
    for link in map(urlsplit, filter(None, links)):
        target = (path.parent / unquote(link.path)).resolve() if link.path else path
        if link.scheme:
            continue
        is_there = target.exists() and target.is_relative_to(root)
        has_anchor = link.fragment and target.suffix == ".md"
        if not is_there or (has_anchor and unquote(link.fragment) not in anchors_of(target)):
            yield link.geturl()


@each(WITH_OUTPUTS)
def test_every_cell_has_a_stored_run_that_nbval_compares(path):
    cells = cells_of(path, "code")
    assert cells
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1)), "Run `agent-course build`."
    assert [cell.source for cell in cells if UNCOMPARED.search(f"{cell.source} {cell.metadata}")] == []


@each(WITH_OUTPUTS)
def test_outputs_hold_no_error_warning_or_path_of_a_machine(path):
    for cell in cells_of(path, "code"):
        for output in cell.outputs:
            assert output.output_type != "error", cell.source
            assert output.get("name") != "stderr", cell.source
            texts = [
                output.get("text", ""),
                *(text for kind, text in output.get("data", {}).items() if "text/" in kind),
            ]
            assert not MACHINE_PATH.search(re.sub(r"base64,[\w+/=]+", "", "\n".join(texts))), cell.source


@each(LESSONS)
def test_a_lesson_has_two_pictures_and_describes_each(path):
    shown = [output.get("data", {}) for cell in cells_of(path, "code") for output in cell.outputs]
    html = prose_of(path) + "".join(data.get("text/html", "") for data in shown)
    descriptions = [attributes.get("alt", "") for tag, attributes in elements(html) if tag == "img"]
    assert sum("You are at" not in description for description in descriptions) >= 2, "The course map does not count."
    assert all(len(description.split()) >= 3 for description in descriptions), descriptions
    assert all("text/html" in data for data in shown if "image/png" in data), "A bare picture has no alt text."


@each(PAGES)
def test_relative_links_resolve(path):
    # A learner's copy holds only the notebooks, so a notebook cannot link to anything above them.
    assert list(broken_links(path, NOTEBOOKS if path.suffix == ".ipynb" else ROOT)) == []


def test_the_link_check_finds_a_renamed_file_and_a_renamed_heading(tmp_path):
    page = tmp_path.resolve() / "page.md"
    page.write_text("# The `top`\n[a](page.md#the-top) [b](gone.ipynb) ![c](gone.png) [d](#end) [e](..) `[f](code)`")
    assert list(broken_links(page, page.parent)) == ["gone.ipynb", "gone.png", "#end", ".."]
