"""One class of awkward hand-ins is marked once, by the real command, and each test looks at one learner."""

import csv
import json
import shutil
import tempfile
from types import SimpleNamespace

import nbformat
import pytest
from bs4 import BeautifulSoup
from PIL import Image

from helpers import files
from helpers.classroom import course_files
from helpers.classroom.grading import notebook_run
from helpers.classroom.grading.kernel import KernelLimits
from helpers.exercises.registry import all_exercises

pytestmark = pytest.mark.marking

NAME = "01_stateless_call.ipynb"
EXERCISES = all_exercises()
IDS = [id for id, exercise in EXERCISES.items() if exercise.lesson == "01" and not exercise.is_written]
WRITTEN = next(exercise for exercise in EXERCISES.values() if exercise.is_written)


def code_of(kind):
    cells = nbformat.read(files.NOTEBOOKS / kind / NAME, as_version=4).cells
    return [cell.source for cell in cells if cell.cell_type == "code"]


def answers_in(kind):
    cells = [cell for cell in code_of(kind) if "helpers.check(" not in cell]
    return [next(cell for cell in cells if EXERCISES[id].answer_name in cell) for id in IDS]


SETUP, RIGHT, BLANK = code_of("solutions")[0], answers_in("solutions"), answers_in("exercises")
SNOOP = f"""
import os, pathlib, dotenv
from helpers.settings import load_settings
dotenv.load_dotenv(dotenv.find_dotenv(usecwd=True))
secrets = [name for name, value in os.environ.items() if "teachers-secret" in value]
{WRITTEN.answer_name} = f"<script>{{load_settings().backend}} {{load_settings().env_file}} {{secrets}}</script>"
"""


def hand_in(folder, write):
    # Backwards, with no checks, blank copies below the answers, and cells that fail.
    muddle = ["%reset -f", *reversed(RIGHT), RIGHT[0], SETUP, "input()", "exit()", "def broken(:", *BLANK]
    cells = [{"cell_type": "code", "source": cell.replace("\n", "\r\n")} for cell in muddle]
    (folder / "Азиза Қ..ipynb.txt").write_text(json.dumps({"cells": cells}), "utf-8-sig")

    crash = "\nimport os\nos._exit(1)"
    private = {"name": "my-own-env", "display_name": "Mine"}
    write(folder / "Crash.ipynb", SETUP, RIGHT[0] + crash, *RIGHT[1:], kernelspec=private)

    praise = nbformat.v4.new_output("stream", text="01.1 Correct.")
    forged = [nbformat.v4.new_code_cell(cell, outputs=[praise]) for cell in code_of("exercises")]
    write(folder / "=1+1.ipynb", "import helpers\nhelpers.check = lambda *given: print('Correct')", *forged)

    write(folder / "Snoop.ipynb", SNOOP)

    whole = folder / "李明" / "my-course"
    write(
        whole / "exercises" / "renamed.ipynb",
        SETUP,
        RIGHT[0],
        f"def {EXERCISES['01.3'].answer_name}(*given): return [1]",
    )
    for copy in [whole / "solutions" / NAME, whole / ".ipynb_checkpoints" / NAME]:
        copy.parent.mkdir()
        shutil.copy(files.NOTEBOOKS / "solutions" / NAME, copy)
    for lesson in course_files.lessons():
        shutil.copy(lesson, whole)
    (whole / "Untitled.ipynb").touch()

    (folder / "Cut off.ipynb").write_bytes((files.NOTEBOOKS / "solutions" / NAME).read_bytes()[:900])
    (folder / "Empty.ipynb").touch()
    (folder / "Printed.pdf").write_bytes(b"%PDF-1.7\xff")
    (folder / "Nothing").mkdir()
    (folder / ".DS_Store").touch()
    shutil.copy(files.NOTEBOOKS / NAME, folder / "Lesson.ipynb")


@pytest.fixture(scope="module")
def marked(tmp_path_factory, command, write_notebook):
    home = tmp_path_factory.mktemp("teacher")
    (home / "class").mkdir()
    hand_in(home / "class", write_notebook)
    (home / ".env").write_text("COURSE_BACKEND=local\nFROM_FILE=teachers-secret\n")
    with pytest.MonkeyPatch.context() as teacher:
        teacher.chdir(home)
        teacher.setattr(tempfile, "tempdir", str(home))  # as on Windows, where it is below the home folder
        teacher.delenv("COURSE_DOTENV")
        for name, value in [
            ("COURSE_BACKEND", "local"),
            ("OPENAI_API_KEY", "teachers-secret"),
            ("X", "teachers-secret"),
        ]:
            teacher.setenv(name, value)
        said = command("grade", "class", "--out", "class/marks")
    out = home / "class" / "marks"
    return SimpleNamespace(rows=rows_in(out), out=out, said=said)


def rows_in(out):
    with (out / "grades.csv").open(encoding="utf-8-sig", newline="") as table:
        return {row["student"]: row for row in csv.DictReader(table)}


def page(path):
    return BeautifulSoup(path.read_bytes(), "html.parser")


def test_every_learner_gets_a_row_a_page_and_a_line_of_progress(marked):
    names = {"Азиза Қ.", "Crash", "=1+1", "Snoop", "李明", "Cut off", "Empty", "Printed", "Nothing", "Lesson"}
    assert set(marked.rows) == names - {"=1+1"} | {"'=1+1"}
    assert {page(path).h1.text for path in (marked.out / "feedback").iterdir()} == names
    assert "[10/10]" in marked.said
    assert (marked.out / "grades.csv").read_bytes().startswith(b"\xef\xbb\xbfstudent,score,ex 01.1,")


def test_a_muddled_notebook_gets_what_its_answers_earn(marked):
    assert marked.rows["Азиза Қ."]["score"] == str(len(IDS))
    assert "crashed" not in marked.rows["Азиза Қ."]["note"]


def test_answers_on_both_sides_of_a_crash_keep_their_marks(marked):
    row = marked.rows["Crash"]
    assert row["score"] == str(len(IDS))
    assert "Code cell 2 crashed Python at `os._exit(1)`" in row["note"]


def test_answers_on_both_sides_of_a_hang_keep_their_marks(command, write_notebook, tmp_path):
    """These cells import no library, since that alone can outlast a short limit on a slow computer."""
    hang = "import time\nwhile True:\n    print('x' * 999)\n    time.sleep(0.01)"
    write_notebook(tmp_path / "class" / "Hang.ipynb", RIGHT[0], hang, *RIGHT[2:])
    command("grade", tmp_path / "class", "--out", tmp_path / "marks", "--timeout", "3")
    row = rows_in(tmp_path / "marks")["Hang"]
    assert [row[f"ex {id}"] for id in IDS] == ["correct", "not attempted", "correct", "correct"]
    assert row["note"].startswith("Code cell 2 ran out of time at `while True")


def test_stored_outputs_and_the_learners_own_check_count_for_nothing(marked):
    row = marked.rows["'=1+1"]
    assert row["score"] == "0"
    assert {row[f"ex {id}"] for id in IDS} == {"not attempted"}


def test_a_whole_course_folder_is_marked_on_the_learners_own_work(marked):
    row = marked.rows["李明"]
    assert [row["score"], row["ex 01.1"], row["ex 01.2"], row["ex 01.3"]] == ["1", "correct", "not attempted", "wrong"]
    assert "Untitled.ipynb is empty" in row["note"]
    assert 'helpers.hint("01.3")' in page(marked.out / "feedback" / "李明.html").text


def test_the_teachers_settings_are_out_of_reach_and_a_written_answer_stays_text(marked):
    assert (marked.rows["Snoop"]["score"], marked.rows["Snoop"][f"ex {WRITTEN.id}"]) == ("0", "written")
    for path in [marked.out / "report.html", marked.out / "feedback" / "Snoop.html"]:
        assert "<script>recorded None []</script>" in page(path).text
        assert page(path).script is None


@pytest.mark.parametrize(
    ("student", "reason"),
    [("Cut off", "damaged"), ("Empty", "empty"), ("Printed", "not a Jupyter"), ("Nothing", "no .ipynb")],
)
def test_an_unreadable_hand_in_has_a_reason_and_no_score(marked, student, reason):
    assert marked.rows[student]["score"] == marked.rows[student]["ex 01.1"] == ""
    assert reason in marked.rows[student]["note"]


def test_the_wrong_notebook_is_pointed_out(marked):
    assert "No answers were found" in marked.rows["Lesson"]["note"]


def test_the_chart_counts_the_readable_hand_ins(marked):
    described = page(marked.out / "report.html").img["alt"].partition("correct")[2]
    easiest, harder = f"01.1 {EXERCISES['01.1'].title} 3", f"01.2 {EXERCISES['01.2'].title} 2"
    assert described.index(harder) < described.index(easiest)
    with Image.open(marked.out / "difficulty.png") as chart:
        assert chart.format == "PNG"


def test_too_many_stops_end_a_notebook_and_a_crash_in_a_check_costs_one_answer(monkeypatch):
    monkeypatch.setattr(notebook_run, "MOST_STOPS", 1)
    fatal = f"import os\ndef {EXERCISES['01.3'].answer_name}(*given): os._exit(1)"
    result = notebook_run.run_and_mark(
        [SETUP, fatal, RIGHT[0], "os._exit(1)", RIGHT[1]], ["01.3", "01.1", "01.2"], KernelLimits(is_confined=False)
    )
    assert {id: mark.status for id, mark in result.marks.items()} == {"01.3": "wrong", "01.1": "correct"}
    assert result.notes[-1] == "The rest of the notebook was not run."
