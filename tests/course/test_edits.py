"""Lessons as learners use them: with a small edit, and with cells run again in any order."""

import re
from itertools import islice

import nbformat
import pytest

from helpers.classroom.kernels import read_notebook, run_notebook
from helpers.edits import EDITS, code_of, edited_runs, edits_of_cell
from helpers.errors import CourseError
from helpers.files import NOTEBOOKS
from helpers.settings import ISOLATED

each_lesson = pytest.mark.parametrize("lesson", EDITS)
# The lesson says why each of these shows something else on a second run.
DIFFERS_WHEN_RUN_AGAIN = ("%%writefile", "helpers.approval_buttons(", 'None, thread("crash")', '("crash")).next')


def shown(cell):
    return "".join(output.get("text") or output.get("data", {}).get("text/plain", "") for output in cell.outputs)


def outputs_of(lesson, more_cells):
    """What each cell shows in Run All, and what each further cell shows after that."""
    cells = run_notebook(NOTEBOOKS / f"{lesson}.ipynb", ISOLATED, then=more_cells).cells
    texts = [shown(cell) for cell in cells if cell.cell_type == "code"]
    return texts[: -len(more_cells)], texts[-len(more_cells) :]


def test_lessons_01_to_20_have_edits():
    assert sorted(int(lesson[:2]) for lesson in EDITS) == list(range(1, 21))


@each_lesson
def test_each_try_this_is_an_edit_in_the_list(lesson):
    prose = "\n\n".join(cell.source for cell in read_notebook(NOTEBOOKS / f"{lesson}.ipynb").cells)
    asked = re.findall(r"^\*\*Try this\.\*\* .*?change `(.+?)` to `(.+?)`", prose, re.MULTILINE)
    invited = [edit for edit in EDITS[lesson] if edit.invited]
    assert asked == [(edit.change, edit.invited) for edit in invited]
    assert prose.count("**Try this") == len(asked) in (2, 3)
    assert all(edit.shows for edit in invited)


@pytest.mark.edits
@each_lesson
def test_an_edited_cell_is_recognised(lesson):
    cells = code_of(lesson)
    for edit in EDITS[lesson]:
        another_last_word = re.sub(r"\w+(?=\W*$)", "77", edit.change)
        assert edit in edits_of_cell(edit.made_in(cells[edit.place_in(cells)], another_last_word))
    assert edits_of_cell('model.invoke("A question of my own")') == []


@pytest.mark.edits
def test_a_missing_reply_names_the_edits_that_are_recorded_for_its_cell():
    lesson, edit = "01_stateless_call", EDITS["01_stateless_call"][0]
    cell = code_of(lesson)[edit.place_in(code_of(lesson))]
    with pytest.raises(CourseError) as refused:
        outputs_of(lesson, [edit.made_in(cell, "Peru")])
    message = str(refused.value)
    assert "yours:    user: What is the capital of Peru?" in message
    assert "in place of Uzbekistan:  Kyrgyzstan  |  Kazakhstan" in message
    assert "helpers.go_live()" in message


@pytest.mark.edits
@each_lesson
def test_cells_show_the_same_in_any_order_and_then_each_edit_shows_what_the_lesson_says(lesson):
    """In one kernel, to save a Run All."""
    cells, runs = code_of(lesson), edited_runs(lesson)
    order = [*sorted([*range(len(cells))] * 2), *reversed(range(len(cells))), *range(1, len(cells))]
    first, rest = outputs_of(lesson, [*(cells[place] for place in order), *(cell for *_, run in runs for cell in run)])
    rest = iter(rest)
    for place, text in zip(order, islice(rest, len(order)), strict=True):
        if not any(part in cells[place] for part in DIFFERS_WHEN_RUN_AGAIN):
            assert text == first[place], cells[place]
    for edit, value, run in runs:
        before, after = "\n".join(first[-len(run) :]), "\n".join(islice(rest, len(run)))
        if edit and value == edit.invited:
            assert [text for text in edit.shows if after.count(text) <= before.count(text)] == [], edit


@pytest.mark.edits
def test_a_typo_in_lesson_15s_server_is_named(tmp_path):
    cells = code_of("15_mcp")
    by_hand = cells[: 1 + next(place for place, cell in enumerate(cells) if "with LOG.open" in cell)]
    nbformat.write(nbformat.v4.new_notebook(), tmp_path / "typo.ipynb")
    with pytest.raises(CourseError, match="(?s)Its log says.*name 'sever' is not defined"):
        run_notebook(
            tmp_path / "typo.ipynb", ISOLATED, then=[each.replace("server.run", "sever.run") for each in by_hand]
        )


@pytest.mark.edits
def test_lesson_14_keeps_a_question_that_is_longer_than_the_room():
    code = 'long = HumanMessage("word " * 2000)\nprint(trimmed([*chat, long]) == cleared([*chat, long]) == [long])'
    assert outputs_of("14_memory", [code])[1] == ["True\n"]
