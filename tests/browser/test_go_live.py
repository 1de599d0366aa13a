"""A learner changes a question, follows the message, and gets a stand-in provider's answer on the same page."""

import nbformat
import pytest

from helpers.classroom.handouts.copying import copy_course
from helpers.classroom.handouts.manifest import Selection
from tests.browser.conftest import serving
from tests.classroom.test_go_live import ABLE, models
from tests.stand_in import KEY, says

pytestmark = pytest.mark.browser
FRONT_ENDS = {
    "JupyterLab": (["helpers", "lab"], "lab/tree"),
    "Notebook 7": (["notebook", "--allow-root", "--LabApp.news_url="], "notebooks"),
}


def run_cell(page, cell):
    cell.locator(".cm-content").click()
    page.keyboard.press("Control+Enter")


def answer(page, expect, prompt, text):
    box = page.locator(".jp-Stdin").filter(has_text=prompt).locator("input")
    expect(page.locator(".jp-Stdin input")).to_have_count(1)  # the box before it may not have gone yet
    expect(box).to_have_js_property("type", "password" if text == KEY else "text")
    box.fill(text)
    box.press("Enter")


@pytest.mark.parametrize("front_end", FRONT_ENDS)
def test_going_live_with_a_provider_leaves_no_key_in_the_notebook(page, expect, learner_folder, stand_in, front_end):
    copy_course(learner_folder, Selection(["03"]))
    path, (module, route) = learner_folder / "03_tool_loop.ipynb", FRONT_ENDS[front_end]
    lesson = nbformat.read(path, as_version=4)
    code = [cell for cell in lesson.cells if cell.cell_type == "code"]
    lesson.cells = code[:2] + list(
        map(nbformat.v4.new_code_cell, ['ask(start("Is Nukus warm?"), [])', "helpers.go_live()"])
    )
    nbformat.write(lesson, path)
    stand_in.will_send(models("big"), *ABLE, says("A live reply."))

    with serving(learner_folder.parent, *module) as server:
        with page.expect_response(lambda response: "/api/sessions" in response.url and response.status == 201):
            page.goto(f"{server.address}/{route}/{path.name}?token={server.token}")
        expect(page.locator(".jp-Notebook-ExecutionIndicator")).to_have_attribute("data-status", "idle")
        cells = page.locator(".jp-Notebook:visible .jp-CodeCell")
        for place in range(3):
            run_cell(page, cells.nth(place))
        expect(cells.nth(2)).to_contain_text("run helpers.go_live() in a new cell")

        run_cell(page, cells.nth(3))
        typed = [
            ("1 to 5", "3"),
            ("1 to 5", "5"),
            ("The address", stand_in.url),
            ("key", KEY),
            ("1 to 1", "1"),
            ("yes", "yes"),
        ]
        for (prompt, text), shown in zip(
            typed, ["What should", "Which provider", "", "", "big", "charge"], strict=True
        ):
            expect(cells.nth(3)).to_contain_text(shown)
            answer(page, expect, prompt, text)
        expect(cells.nth(3)).to_contain_text("Backend: api")
        run_cell(page, cells.nth(2))
        expect(cells.nth(2)).to_contain_text("A live reply.")
        with page.expect_response(lambda response: response.request.method == "PUT" and "contents" in response.url):
            page.keyboard.press("Control+s")
        page.goto("about:blank")

    assert "A live reply." in path.read_text("utf-8")
    holders = [
        each for each in learner_folder.parent.rglob("*") if each.is_file() and KEY.encode() in each.read_bytes()
    ]
    assert [each.name for each in holders] == [".env"]
