import os
import re
import shutil
from urllib.parse import unquote, urlsplit

import nbformat
import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from helpers import files
from helpers.classroom import course_files
from helpers.classroom.site import generator
from helpers.editions import catalogue
from helpers.errors import CourseError
from helpers.exercises.registry import questions_of
from helpers.views.drawing.diagram import Box, draw
from helpers.views.tables import show_table

pytestmark = pytest.mark.teacher
STILL = "A still view. In the notebook, it is interactive."
PREDICTION = "**Predict.** How many?\n\n<details><summary>Show the answer</summary>\n\nTwice.\n\n</details>"
# With every answer unfolded, the slides on which something is outside the box or too small to read.
CLIPPED = """() => slides.map((slide, at) => {
    show(at);
    slide.querySelectorAll("details").forEach((answer) => (answer.open = true));
    const sheet = slide.querySelector(".sheet");
    const small = [...sheet.children].some((block) => block.style.zoom);
    const spills = sheet.scrollHeight > sheet.clientHeight + 1 || sheet.scrollWidth > sheet.clientWidth + 1;
    return small || spills ? at + 1 : 0;
}).filter(Boolean)"""

# What would make a slide hard to read from the back of a room, as measured on the screen.
HARD_TO_READ = """() => slides.flatMap((slide, at) => {
    show(at);
    const faults = [], next = slides[at + 1]?.querySelector(".block"), blocks = [...slide.querySelectorAll(".block")];
    const size = (text) => parseFloat(getComputedStyle(text).fontSize) * stage.getBoundingClientRect().width / 1280;
    if ([...slide.querySelectorAll("pre, code, td")].some((text) => size(text) < 24)) faults.push("small code");
    if (blocks.at(-1).matches(".prose") && next?.matches(".code") && next.parentElement.previousSibling?.textContent
        === slide.querySelector("h2, h3")?.textContent && !slide.querySelector("h1"))
        faults.push("parted from its code");
    if (blocks.at(-1).querySelector("h1, h3") && next?.matches(".prose")) faults.push("a heading without its text");
    for (const picture of slide.querySelectorAll("img")) {
        const copies = [...stage.querySelectorAll("img")].filter((other) => other.src === picture.src);
        const isLegible = picture.width / picture.getAttribute("width") * smallestText(picture) >= 19.95;
        if (!isLegible && (picture.closest(".part") || !copies.some((copy) => copy.closest(".part"))))
            faults.push("small labels");
    }
    return faults.map((fault) => `${at + 1}: ${fault}`);
})"""
SIDEWAYS = """() => [document.documentElement, ...document.querySelectorAll(".output, .output div, article pre")]
    .filter((box) => box.scrollWidth > box.clientWidth + 1).map((box) => box.textContent.slice(0, 60))"""


def pages_in(site):
    """A project folder may have pages of its own."""
    return sorted(path for path in site.rglob("*.html") if "travel_agent" not in path.parts)


def read(path):
    return BeautifulSoup(path.read_bytes(), "html.parser")


@pytest.fixture(scope="module")
def site(tmp_path_factory, command):
    folder = tmp_path_factory.mktemp("site") / "Хуҷанд 7"
    command("export", folder)
    return folder


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = os.environ.get("CHROMIUM") or shutil.which("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


def test_every_page_is_reached_from_the_index_and_every_link_leads_to_a_file(site):
    reached, waiting, pages = set(), [site / "index.html", site / "search.html"], set(pages_in(site.resolve()))
    while waiting:
        assert (path := waiting.pop().resolve()).exists()
        if path in pages - reached:
            reached.add(path)
            page = read(path)
            assert not page.select("img:not([alt])")
            links = {urlsplit(link["href"]) for link in page.select("a[href], link[rel=stylesheet]")}
            waiting += [path.parent / unquote(link.path) for link in links if link.path and not link.scheme]
    assert reached == pages
    assert len(reached) == 3 + len(course_files.notebooks_in(files.NOTEBOOKS)) + len(course_files.lessons())
    assert (site / "03_tool_loop.ipynb").read_bytes() == (files.NOTEBOOKS / "03_tool_loop.ipynb").read_bytes()


def found_by_search(browser, site, words):
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.goto((site / "index.html").as_uri())
        page.get_by_role("search").first.locator("input[name=q]").fill(words)
        page.keyboard.press("Enter")
        page.wait_for_selector(".search-summary:not(:empty)")
        return [link.get_attribute("href").partition("#")[0] for link in page.locator("ul.search a").all()]


def test_search_works_from_a_folder_with_no_network(site, browser):
    assert {"glossary.html", "07_durable_memory.html"} <= set(found_by_search(browser, site, "idempotency"))


@pytest.mark.parametrize(("language", "word"), [("uz", "oʻtish"), ("tg", "ҳодиса")])
def test_an_edition_has_its_search_and_its_slides_fit(command, tmp_path, browser, language, word):
    command("export", tmp_path, "--language", language, "--no-solutions", "--lessons", "0,5,18,21")
    assert "05_state_machines.html" in found_by_search(browser, tmp_path, word)
    page, clipped = browser.new_page(), {}
    for path in sorted(tmp_path.glob("slides/*.html")):
        page.goto(path.as_uri())
        clipped[path.name] = page.evaluate(CLIPPED)
    assert {name: slides for name, slides in clipped.items() if slides} == {}
    assert read(tmp_path / "index.html").select_one("input[name=q]")["placeholder"] != "Search"


def test_every_quiz_has_its_questions(site):
    for path in site.glob("exercises/*.html"):
        options = sum(len(question.options) for question in questions_of(path.name[:2]))
        assert len(read(path).select(".output details")) == options > 0


def test_no_page_asks_its_reader_to_work_a_still_view(site):
    notes = [note for path in site.glob("*.html") for note in read(path).find_all("div", string=STILL)]
    beside = [paragraph for note in notes for paragraph in (note.find_previous("p"), note.find_next("p"))]
    assert notes and [each.text for each in beside if each and re.search(r"(?i)\b(click|drag)\b", each.text)] == []


@pytest.mark.parametrize("language", catalogue.languages())
def test_the_words_on_working_a_widget_are_left_out_in_every_language(command, tmp_path, language):
    command("export", tmp_path, "--lessons", "4", "--language", language)
    kept, left_out = (
        catalogue.translate(text, language)
        for text in ("The last row of the run tells the user which limit was hit.", "Drag the slider to go through it.")
    )
    for folder in (tmp_path, tmp_path / "slides"):
        text = read(folder / "04_workflow_or_agent.html").text
        assert kept in text and left_out not in text
    assert left_out in (tmp_path / "04_workflow_or_agent.ipynb").read_text("utf-8")


def test_an_export_that_fails_changes_nothing(command, small_course, tmp_path, monkeypatch):
    def contents():
        return {path: path.read_bytes() for path in (tmp_path / "site").rglob("*") if path.is_file()}

    command("export", tmp_path / "site", "--lessons", "1")
    before = contents()
    monkeypatch.setitem(generator._SETTINGS, "html_theme", "not installed")
    with pytest.raises(CourseError, match="nothing was written"):
        command("export", tmp_path / "site", "--lessons", "2", "--no-solutions", "--language", "uz")
    assert contents() == before


def test_code_and_output_stay_text(command, small_course, tmp_path, write_notebook):
    text = "<script>alert('Ташкент')</script>"
    write_notebook(
        small_course / "00_start.ipynb", new_code_cell(f'"{text}"', outputs=[new_output("stream", text=text)])
    )
    command("export", tmp_path / "site")
    page = read(tmp_path / "site" / "00_start.html")
    assert page.article.script is None
    assert text in page.select_one(".cell_input").text and text in page.select_one(".output").text


def test_leaving_out_solutions_removes_them_and_their_links(command, small_course, tmp_path, write_notebook):
    links = "[Answers](../solutions/01_call.ipynb) and [back](../01_call.ipynb#Top)"
    write_notebook(small_course / "exercises" / "01_call.ipynb", new_markdown_cell(links))
    write_notebook(small_course / "solutions" / "01_call.ipynb", new_markdown_cell("# Xylophone"), "xylophone = 1")
    site = tmp_path / "site"
    command("export", site)
    assert b"xylophon" in (site / "searchindex.js").read_bytes()
    (site / "solutions" / "01_call.html").write_text("My xylophone")
    command("export", site, "--no-solutions")
    assert [path for path in site.rglob("*") if path.is_file() and b"xylophon" in path.read_bytes().lower()] == []
    assert (tmp_path / "site-earlier" / "solutions" / "01_call-1.html").read_text() == "My xylophone"
    page = read(site / "exercises" / "01_call.html")
    assert "Answers and back" in page.text
    assert [link["href"] for link in page.select("article p:not(.forms) a")] == ["../01_call.html#Top"]


def test_a_page_that_the_teacher_changed_or_copied_stays(command, small_course, tmp_path):
    command("export", tmp_path / "site", "--lessons", "1")
    pages = [tmp_path / "site" / "slides" / name for name in ("01_call.html", "01_call_uzbek.html")]
    mine = pages[0].read_bytes() + b"<p>Mine</p>"
    for page in pages:
        page.write_bytes(mine)
    assert "slides/01_call.html" in command("export", tmp_path / "site", "--lessons", "2")
    assert [page.read_bytes() for page in pages] == [mine] * 2


def test_somebody_elses_page_is_not_overwritten(command, small_course, tmp_path):
    (tmp_path / "index.html").write_text("my home page")
    with pytest.raises(CourseError, match="would be lost"):
        command("export", tmp_path)
    assert (tmp_path / "index.html").read_text() == "my home page"


def test_pages_ask_for_nothing_and_slides_clip_nothing(site, browser):
    page, requests, faults = browser.new_context(offline=True).new_page(), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))  # a blocked request is reported here
    paths, clipped = pages_in(site), {}
    for path in paths:
        page.goto(path.as_uri())
        if path.parent.name == "slides":
            assert page.locator("details[open]").count() == 0
            clipped[path.name] = page.evaluate(CLIPPED) + page.evaluate(HARD_TO_READ)
    assert ([url for url in requests if not url.startswith(site.as_uri())], faults) == ([], [])
    assert clipped == {f"{lesson.stem}.html": [] for lesson in course_files.lessons()}


def test_keys_move_through_slides_and_long_outputs_lose_nothing(
    command, small_course, tmp_path, write_notebook, browser
):
    lines = [f"row-{number}-" for number in range(70)]
    table = show_table(["header"], [[line] for line in lines])
    outputs = [new_output("stream", text="\n".join(lines)), new_output("display_data", {"text/html": table.html})]
    cells = [new_markdown_cell(f"# 00 Start\n\n## Count\n\n{PREDICTION}"), new_code_cell("run()", outputs=outputs)]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), small_course / "00_start.ipynb")
    command("export", tmp_path / "site")
    page = browser.new_page(viewport={"width": 1024, "height": 768})
    page.goto((tmp_path / "site" / "slides" / "00_start.html").as_uri())

    def press(key):
        page.keyboard.press(key)
        return page.locator(".slide:visible").inner_text()

    question = press("ArrowRight")
    assert "How many?" in question and "Twice" not in question and "run()" not in question
    assert "Twice" in press("Space")
    assert "Twice" not in press("a")
    press("PageDown")
    assert "run()" in press("PageDown")
    page.reload()
    assert "How many?" in press("ArrowLeft")
    assert "row-69-" in press("End")
    assert "00 Start" in press("Home")
    assert page.evaluate(CLIPPED) == []
    assert [row.strip() for row in page.locator(".output .line, .output td").all_text_contents()] == lines * 2


def test_on_a_phone_nothing_is_cut_off_and_a_diagram_can_be_enlarged(site, browser):
    page = browser.new_page(viewport={"width": 390, "height": 800})
    for path in (path for path in pages_in(site) if path.parent.name != "slides"):
        page.goto(path.as_uri())
        assert page.evaluate(SIDEWAYS) == [], path
    page.goto((site / "03_tool_loop.html").as_uri())
    picture = page.get_by_alt_text("Course map")
    assert picture.bounding_box()["width"] < 390
    picture.click()
    assert picture.bounding_box()["width"] >= int(picture.get_attribute("width"))
    assert page.evaluate(SIDEWAYS) == []


def test_a_sparse_slide_grows_and_a_large_picture_and_a_long_cell_are_shown_in_parts(
    command, small_course, tmp_path, write_notebook, browser
):
    column = draw([Box(str(number), f"step {number}") for number in range(20)], [], "Twenty steps")
    lines = [f"step_{number} = {number}" for number in range(30)]
    cells = [new_markdown_cell("## Sparse\n\nOne line."), "x = 1", new_markdown_cell("## Long\n\nHere it is.")]
    picture = new_output("display_data", {"text/html": column.html})
    write_notebook(small_course / "00_start.ipynb", *cells, new_code_cell("\n".join(lines), outputs=[picture]))
    command("export", tmp_path / "site")
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    page.goto((tmp_path / "site" / "slides" / "00_start.html").as_uri())
    assert page.locator("pre:visible").evaluate("(code) => getComputedStyle(code).fontSize") == "36px"
    page.keyboard.press("ArrowRight")
    assert re.search(r"Here it is\.\s+step_0", page.locator(".slide:visible").inner_text())
    assert [line.strip() for line in page.locator(".line").all_text_contents()] == ["x = 1", *lines]
    assert page.locator(".part").count() > 1
    assert page.evaluate(CLIPPED) + page.evaluate(HARD_TO_READ) == []
