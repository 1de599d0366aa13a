import csv
import threading
import time
import unicodedata

import psutil
import pytest

from helpers.classroom import course_files
from helpers.classroom.grading import batch, handins, reports
from helpers.classroom.grading.archives import Unreadable
from helpers.classroom.grading.batch import Grade
from helpers.classroom.grading.kernel import KernelLimits, Stopped, fresh_kernel
from helpers.classroom.grading.notebook_run import Mark, NotebookRun
from helpers.classroom.grading.own_marks import OwnMarks
from helpers.classroom.grading.results import Results, Totals
from helpers.classroom.grading.work import read_work, statements
from helpers.errors import CourseError
from helpers.exercises.registry import all_exercises

EXERCISES = list(all_exercises().values())


def test_a_kernel_that_eats_memory_is_stopped_with_its_children():
    with fresh_kernel(KernelLimits(megabytes=400, is_confined=False)) as kernel:
        later = time.monotonic() + 120
        start = "import subprocess, sys, time; subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(200)'])"
        assert kernel.run(start, later) is None
        family = [kernel.process, *kernel.process.children(recursive=True)]
        with pytest.raises(Stopped, match="400 MB"):
            kernel.run("hoard = b'x' * 450_000_000; time.sleep(200)", later)
    assert len(family) > 1
    _, left = psutil.wait_procs(family, timeout=1)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in left)
    assert not kernel.folder.exists()


def test_learners_are_marked_side_by_side(monkeypatch):
    meeting = threading.Barrier(3, timeout=30)
    monkeypatch.setattr(batch, "grade_one", lambda student, *rest: (meeting.wait(), student)[1])
    assert list(batch.grade_all({"a": [], "b": [], "c": []}, [], KernelLimits(is_confined=False), jobs=3)) == [
        "a",
        "b",
        "c",
    ]


def test_stopping_the_batch_stops_a_running_kernel(monkeypatch):
    started, ended = threading.Event(), []

    def grade_one(student, files, exercises, limits):
        if student == "quick":
            return started.wait(120)
        with fresh_kernel(limits) as kernel, pytest.raises(KeyboardInterrupt):
            started.set()
            kernel.run("import time; time.sleep(200)", time.monotonic() + 120)
        ended.append(student)

    monkeypatch.setattr(batch, "grade_one", grade_one)
    marking = batch.grade_all({"quick": [], "slow": []}, [], KernelLimits(is_confined=False), jobs=2)
    next(marking)
    marking.close()
    assert ended == ["slow"]


def test_the_best_of_several_notebooks_counts_and_a_fault_in_one_is_a_note(tmp_path, write_notebook, monkeypatch):
    def run_and_mark(code, ids, limits):
        if code == ["fault"]:
            raise OSError("no space")
        return NotebookRun({}, [], limits, {"01.1": Mark(code[0], "")})

    monkeypatch.setattr(batch, "run_and_mark", run_and_mark)
    files = [
        write_notebook(tmp_path / f"{cell}.ipynb", cell) for cell in ["wrong", "fault", "correct", "not_attempted"]
    ]
    grade = batch.grade_one("Farid", files, EXERCISES, KernelLimits(is_confined=False))
    assert grade.score == 1
    assert "fault.ipynb could not be marked" in grade.notes[0]
    assert batch.grade_one("Farid", [files[1], files[3]], EXERCISES, KernelLimits(is_confined=False)).score is None


def test_files_with_one_name_are_one_learner(tmp_path):
    for name in [unicodedata.normalize("NFD", "Андрей.IPYNB"), "Андрей.pdf", "A. B.ipynb", "Thumbs.db", "._A. B.ipynb"]:
        (tmp_path / name).touch()
    found = handins.find_hand_ins(tmp_path, tmp_path / "marks")
    assert {name: len(files) for name, files in found.items()} == {"A. B": 1, "Андрей": 2}


@pytest.mark.parametrize("content", ["[]", "null", '{"cells": 1}', '{"cells": [1]}', '{"cells": [{"source": 1}]}'])
def test_other_json_is_unreadable(tmp_path, content):
    (tmp_path / "a.ipynb").write_text(content)
    with pytest.raises(Unreadable, match="not a Jupyter notebook"):
        read_work(tmp_path / "a.ipynb")


def test_cells_are_cut_at_statements():
    cell = "@tool\ndef f():\n    pass\nx = 1; helpers.check('01.2', f)\ncheck('tyres')\nawait f()"
    assert statements(cell) == ["@tool\ndef f():\n    pass", "x = 1", "check('tyres')", "await f()"]


def test_no_lesson_is_taken_for_a_hand_in():
    assert [path.name for path in course_files.lessons() if read_work(path).code] == []


def test_names_stay_text_and_never_share_a_page(tmp_path):
    formulas = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1"]
    plain = ["Aziza", "aziza", "Nur-Ali, O'g'li", "Ғафур", "محمد"]
    grades = [Grade(name, notes=[name], is_readable=False) for name in [*formulas, *plain, "a;=1"]]
    with (tmp_path / "grades.csv").open("wb") as table:
        table.write(reports.spreadsheet(Totals(Results({grade.label: grade for grade in grades}), OwnMarks())))
    with (tmp_path / "grades.csv").open(encoding="utf-8-sig", newline="") as table:
        rows = list(csv.DictReader(table))
    expected = [f"'{name}" for name in formulas] + plain + ["a;'=1"]
    assert [row["student"] for row in rows] == [row["note"] for row in rows] == expected
    assert len({name.casefold() for name in reports._page_names(grades).values()}) == len(grades)


def test_marking_again_keeps_what_the_teacher_typed_and_takes_chosen_lessons(command, tmp_path):
    (tmp_path / "Farid.ipynb").touch()
    out = tmp_path / "marks"
    for text in ["first", "second"]:
        command("grade", tmp_path, "--out", out)
        (out / "grades.csv").write_text(text)
    command("grade", tmp_path, "--out", out, "--lessons", "1")
    assert [(out / f"grades-earlier-{number}.csv").read_text() for number in (1, 2)] == ["first", "second"]
    header, row = csv.reader((out / "grades.csv").read_text("utf-8-sig").splitlines())
    assert {column[:5] for column in header[2:-1]} == {"ex 01"}
    assert row[:2] == ["Farid", ""]


@pytest.mark.parametrize(
    ("out", "options", "message"),
    [("marks", [], "no hand-ins"), (".", [], "of their own"), ("marks", ["--lessons", "0"], "no exercises")],
)
def test_a_command_that_cannot_work_writes_nothing(command, tmp_path, out, options, message):
    with pytest.raises(CourseError, match=message):
        command("grade", tmp_path, "--out", tmp_path / out, *options)
    assert list(tmp_path.iterdir()) == []
