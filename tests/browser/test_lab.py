"""The course as a learner meets it: in JupyterLab, in a browser."""

import re

import nbformat
import pytest

from helpers.classroom.handouts.manifest import Selection
from helpers.classroom.kernels import WIDGET
from helpers.classroom.lab import RUN_AGAIN
from helpers.classroom.site.exporting import export_course
from helpers.exercises.registry import questions_of
from helpers.views.approval_buttons import CHECK_THE_EDIT

pytestmark = pytest.mark.browser

MARKUP = "<script>window.ran = 1</script><img src=x onerror='window.ran = 1'> costs $5 or $6"
CELLS = {
    "setup": f"""
import helpers
from langgraph.checkpoint.memory import InMemorySaver

def book(city: str) -> str:
    "Book a train."
    return f"Booked {{city}}"

script = [helpers.tool_call("book", city=city) for city in ["Khiva", "Osh", "Nukus"]] + [{MARKUP!r}]
question = {{"messages": [("user", "Book my trains")]}}
run = helpers.build_agent(helpers.scripted_model(script), [book]).invoke(question)
""",
    "trace": "helpers.show_trace(run)",
    "slider": "helpers.trace_slider(run)",
    "machine": """
door = helpers.flat_chart("Door", {("Shut", "open"): "Open", ("Open", "close"): "Shut"})
helpers.machine_widget(helpers.Rehearsal(door))
""",
    "approval": """
app = helpers.build_agent(helpers.scripted_model(script), [book], checkpointer=InMemorySaver(), needs_approval=["book"])
app.invoke(question, helpers.thread("main"))
helpers.approval_buttons(app, helpers.thread("main"))
""",
    "quiz": 'helpers.quiz("03")',
    "progress": """
scores = helpers.evaluate(lambda question: "31", [helpers.Task("How warm?", says=["31"])])
""",
    "hint": 'helpers.hint("1.2")\nhelpers.hint("1.2")',
    "printed": 'print("Samarkand is lovely. " * 40)',
    "busy": 'import os, time\nwhile os.path.exists("busy"): time.sleep(0.05)',
}


def run_all(page, expect):
    expect(page.locator("#jp-main-statusbar")).to_contain_text("(ipykernel) | Idle")  # sooner, Run All does nothing
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.locator(".lm-Menu [data-command='runmenu:run-all']").click()


def test_the_lab_opens_on_the_first_lesson_and_it_runs(page, lab, expect):
    path = lab.folder / "00_start_here.ipynb"
    lesson = nbformat.read(path, as_version=4)
    cells = [cell for cell in lesson.cells if cell.cell_type == "code"]
    for cell in cells:  # so that whatever appears comes from this run
        cell.update(outputs=[], execution_count=None)
    nbformat.write(lesson, path)

    page.goto(f"{lab.address}/?token={lab.token}")
    expect(page.locator(".jp-mod-current.lm-TabBar-tab")).to_contain_text(path.name)
    run_all(page, expect)
    notebook = page.locator(".jp-Notebook:visible")
    expect(notebook.locator(".jp-CodeCell .jp-InputPrompt").last).to_have_text(f"[{len(cells)}]:")
    expect(notebook.locator(".jp-OutputArea").first).to_contain_text("Backend: recorded")
    expect(notebook.get_by_alt_text(re.compile("Course map"))).to_be_visible()
    expect(notebook.locator("[data-mime-type='application/vnd.jupyter.stderr']")).to_have_count(0)
    expect(page.get_by_text("Jupyter news")).to_have_count(0)


@pytest.fixture(scope="module")
def outputs(window, lab, expect):
    cells = [nbformat.v4.new_code_cell(source.strip()) for source in CELLS.values()]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), lab.folder / "widgets.ipynb")
    window.goto(f"{lab.address}/lab/workspaces/widgets/tree/widgets.ipynb?token={lab.token}")
    run_all(window, expect)
    areas = window.locator(".jp-Notebook:visible .jp-CodeCell .jp-OutputArea")
    return {name: areas.nth(place) for place, name in enumerate(CELLS)}


def press(output, label):
    output.get_by_role("button", name=label, exact=True).first.click()


def test_model_text_shows_as_text(page, outputs, expect):
    for name in ("trace", "slider"):
        expect(outputs[name].locator("td").last).to_have_text(MARKUP)
        expect(outputs[name].locator("script, img, mjx-container")).to_have_count(0)
    assert page.evaluate("window.ran") is None


def test_the_slider_steps_through_a_run(page, outputs, expect):
    rows = outputs["slider"].locator("tbody tr")
    expect(rows).to_have_count(8)
    for key, count in [("ArrowLeft", 7), ("ArrowRight", 8)]:
        outputs["slider"].get_by_role("slider").press(key)
        expect(rows).to_have_count(count)


def test_the_machine_follows_its_buttons(page, outputs, expect):
    for label, active in [("open", "Open"), ("Restart", "Shut")]:
        press(outputs["machine"], label)
        expect(outputs["machine"].locator("img")).to_have_attribute("alt", re.compile(f"Active: Door, {active}"))
    expect(outputs["machine"].get_by_role("button", name="close")).to_be_disabled()


def test_approve_reject_and_edit_while_the_kernel_is_busy(page, outputs, lab, expect):
    panel = outputs["approval"]
    approve = panel.get_by_role("button", name="Approve").bounding_box()
    for _ in range(2):  # a slow double click, whose second half comes when the next question is there
        page.mouse.click(approve["x"] + 10, approve["y"] + approve["height"] - 2)
        expect(panel.locator("td")).to_have_text("book(city='Osh')")
    press(panel, "Reject")
    expect(panel.locator("td")).to_have_text("book(city='Nukus')")

    # While the kernel is busy, JupyterLab holds back keystrokes, and a click overtakes them.
    busy = lab.folder / "busy"
    busy.touch()
    page.locator(".jp-Notebook:visible .jp-CodeCell .cm-content").last.click()
    page.keyboard.press("Control+Enter")
    expect(page.locator("#jp-main-statusbar")).to_contain_text("(ipykernel) | Busy")
    box = panel.get_by_role("textbox")
    box.click()
    box.evaluate("(box) => box.setSelectionRange(10, 15)")
    page.keyboard.type("Samarkand", delay=30)
    press(panel, "Approve")
    busy.unlink()
    expect(panel.locator("td")).to_have_text("book(city='Samarkand')")
    expect(page.locator("#jp-main-statusbar")).to_contain_text("(ipykernel) | Idle")
    expect(panel).to_contain_text(CHECK_THE_EDIT)
    press(panel, "Approve")
    expect(panel).to_contain_text(re.compile("Booked Khiva.*cancelled.*Booked Samarkand", re.DOTALL))


def try_the_quiz(place, expect):
    question = questions_of("03")[0]
    for option, why in question.options.items():
        expect(place.get_by_text(why)).to_be_hidden()
        place.locator("summary").filter(has_text=option).first.click()
        expect(place.get_by_text(why)).to_contain_text("Right." if option == question.right else "Not this one.")
        expect(place.get_by_text(why)).to_be_visible()


def test_a_quiz_explains_each_choice(page, outputs, expect):
    try_the_quiz(outputs["quiz"], expect)


def test_each_hint_in_a_cell_shows_once(page, outputs, expect):
    expect(outputs["hint"].locator("b")).to_have_text(["01.2 Hint 1 of 2.", "01.2 Hint 2 of 2."])


def test_a_long_printed_line_wraps_between_words(page, outputs, expect):
    lines_of_each_word = """(pre) => {
        const text = document.createTreeWalker(pre, NodeFilter.SHOW_TEXT).nextNode(), range = new Range();
        return [...text.data.matchAll(/\\S+/g)].map((word) => {
            range.setStart(text, word.index);
            range.setEnd(text, word.index + word[0].length);
            return [...range.getClientRects()].map((box) => box.top);
        });
    }"""
    expect(outputs["printed"]).to_contain_text("lovely")
    tops = outputs["printed"].locator("pre").evaluate(lines_of_each_word)
    assert {len(word) for word in tops} == {1} and tops[0] != tops[-1]


def test_a_saved_page_opens_with_its_pictures_when_its_kernel_has_gone(page, outputs, lab, expect):
    expect(outputs["printed"]).to_contain_text("lovely")
    with page.expect_response(lambda response: response.request.method == "PUT" and "contents" in response.url):
        page.locator(".jp-NotebookPanel:visible [data-command='docmanager:save']").first.click()
    assert WIDGET in (lab.folder / "widgets.ipynb").read_text("utf-8")
    page.goto("about:blank")
    key = {"Authorization": f"token {lab.token}"}
    for session in page.request.get(f"{lab.address}/api/sessions", headers=key).json():
        assert page.request.delete(f"{lab.address}/api/sessions/{session['id']}", headers=key).ok

    page.goto(f"{lab.address}/lab/workspaces/tomorrow/tree/widgets.ipynb?token={lab.token}")
    expect(page.locator("#jp-main-statusbar")).to_contain_text("(ipykernel) | Idle")
    for name in ("slider", "machine", "approval", "progress"):
        expect(outputs[name]).to_contain_text(RUN_AGAIN)
    expect(outputs["approval"]).to_contain_text(re.compile("You approved your edit.*Booked Samarkand", re.DOTALL))
    expect(outputs["approval"]).not_to_contain_text("Waiting for your decision")
    expect(outputs["machine"].get_by_alt_text(re.compile("Statechart"))).to_be_visible()
    expect(page.get_by_text(re.compile("displaying widget|Loading widget"))).to_have_count(0)
    try_the_quiz(outputs["quiz"], expect)


@pytest.mark.parametrize("where", ["lab", "site"])
def test_the_quiz_works_before_anything_has_run(page, lab, expect, where):
    """In the lab, a notebook that is fresh from the course is not trusted, so its HTML is sanitised."""
    if where == "site":
        export_course(lab.folder / "site", Selection(["03"], solutions=False))
        page.set_content((lab.folder / "site" / "exercises" / "03_tool_loop.html").read_text("utf-8"))
    else:
        page.goto(f"{lab.address}/lab/workspaces/fresh/tree/exercises/03_tool_loop.ipynb?token={lab.token}")
        page.locator(".jp-Notebook:visible .jp-MarkdownCell").first.hover()
        page.mouse.wheel(0, 9000)
    try_the_quiz(page, expect)
