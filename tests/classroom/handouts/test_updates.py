"""A newer course reaches a learner's folder, and costs them nothing."""

import json
import random

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from helpers.classroom.handouts.copying import OLD_COPIES, copy_course
from helpers.files import MANIFEST

LESSON = "01_call.ipynb"


@pytest.fixture
def mine(small_course, tmp_path):
    copy_course(tmp_path / "mine")
    return tmp_path / "mine"


def run_and_save(path, output="my own reply"):
    """As JupyterLab does. Shift+Enter on the last cell adds an empty one."""
    notebook = nbformat.read(path, as_version=4)
    notebook.cells[0].update(execution_count=7, outputs=[new_output("stream", text=output)])
    notebook.cells.append(new_code_cell(""))
    notebook.metadata.language_info = {"name": "python", "version": "3.13.1"}
    nbformat.write(notebook, path)
    return path.read_bytes()


def edit(path, cell):
    notebook = nbformat.read(path, as_version=4)
    notebook.cells.append(cell)
    nbformat.write(notebook, path)
    return path.read_bytes()


def test_an_untouched_file_is_replaced_with_no_old_copy(command, small_course, mine, write_notebook):
    newer = write_notebook(small_course / LESSON, "'better'")
    assert "Updated 1 file(s)" in command("copy", mine)
    assert (mine / LESSON).read_bytes() == newer.read_bytes()
    assert not (mine / OLD_COPIES).exists()
    assert "Updated" not in command("copy", mine)


def test_a_notebook_that_was_only_run_is_replaced_and_each_old_copy_kept(command, small_course, mine, write_notebook):
    saved = []
    for version in ["'better'", "'best'"]:
        saved.append(run_and_save(mine / LESSON))
        newer = write_notebook(small_course / LESSON, version)
        assert str(mine / OLD_COPIES) in command("copy", mine)
        assert (mine / LESSON).read_bytes() == newer.read_bytes()
    assert [path.read_bytes() for path in sorted((mine / OLD_COPIES).iterdir())] == saved


def test_a_notebook_keeps_its_outputs_while_the_course_has_the_same_cells(small_course, mine):
    saved = run_and_save(mine / LESSON)
    copy_course(mine)
    run_and_save(small_course / LESSON, "the course's new output")
    report = copy_course(mine)
    assert ((mine / LESSON).read_bytes(), report.updated, report.outdated) == (saved, [], [])


@pytest.mark.parametrize("cell", [new_code_cell("x = 1"), new_markdown_cell("My note")], ids=["code", "note"])
def test_an_edited_notebook_stays_and_each_newer_version_is_announced_once(small_course, mine, write_notebook, cell):
    work = edit(mine / LESSON, cell)
    for version in ["'better'", "'best'"]:
        write_notebook(small_course / LESSON, version)
        assert [copy_course(mine).outdated for _ in range(2)] == [[LESSON], []]
        assert (mine / LESSON).read_bytes() == work


def test_a_project_is_updated_whole_or_not_at_all(small_course, project, mine):
    def release(text, *names):
        for name in names:
            (small_course / "starter" / name).write_text(text)

    def texts():
        return [(mine / "starter" / name).read_text() for name in ["README.md", "pyproject.toml"]]

    copy_course(mine)
    (mine / "starter" / "pyproject.toml").write_text("mine")
    release("second", "README.md")
    assert (copy_course(mine).outdated, texts()) == ([], ["second", "mine"])
    release("third", "README.md", "pyproject.toml")
    assert (copy_course(mine).outdated, texts()) == (["starter"], ["second", "mine"])
    (mine / "starter").rename(mine / "my-starter")
    assert (copy_course(mine).outdated, texts()) == ([], ["third", "third"])


@pytest.mark.parametrize("seed", range(10))
def test_nothing_that_a_learner_saved_is_ever_lost(small_course, mine, write_notebook, seed):
    rng, saved = random.Random(seed), None
    for step in range(25):
        action = rng.choice(["run", "run", "edit", "release", "release", "lose the manifest", "copy", "copy", "copy"])
        if action == "run":
            saved = run_and_save(mine / LESSON, f"reply {step}")
        elif action == "edit" and step > 15:
            saved = edit(mine / LESSON, new_code_cell(f"x = {step}"))
        elif action == "release":
            write_notebook(small_course / LESSON, f"'version {step}'")
        elif action == "lose the manifest":
            (mine / MANIFEST).write_text(json.dumps(None))
        else:
            copy_course(mine)
        assert saved in [None, *(path.read_bytes() for path in mine.rglob("01_call*.ipynb"))]
