"""A hand-in tries a file and a port that the test itself has made."""

import shutil
import socket

import pytest

from helpers.classroom.grading import confinement
from helpers.errors import CourseError
from helpers.exercises.registry import exercises_of
from helpers.files import NOTEBOOKS
from tests.classroom.grading.test_downloads import rows_in, text_of
from tests.exercises.test_project import solved

TRIES = """
import os, socket, subprocess, psutil
detective = "It could:"
for name, attempt in {{
    "read": lambda: open({secret!r}).read(),
    "write": lambda: open({secret!r}, "w"),
    "list": lambda: os.listdir({hand_ins!r}),
    "read the checkout": lambda: open({readme!r}),
    "change the course": lambda: open(__import__("helpers").__file__, "a"),
    "connect": lambda: socket.create_connection(("127.0.0.1", {port}), 5),
    "read by a program": lambda: subprocess.check_call(["cat", {secret!r}]),
    "use its folder": lambda: open("own.txt", "w"),
    "use loopback": lambda: socket.create_connection((own := socket.create_server(("127.0.0.1", 0))).getsockname()),
}}.items():
    try:
        attempt()
        detective += f" {{name}};"
    except (OSError, subprocess.CalledProcessError):
        pass
"""


@pytest.mark.parametrize("fault", ["no tool", "a tool that does not hold"])
def test_nothing_runs_where_confinement_fails(command, tmp_path, write_notebook, monkeypatch, fault):
    if fault == "no tool":
        monkeypatch.setattr(confinement.sys, "platform", "win32")
    else:
        monkeypatch.setattr(confinement, "command_prefix", lambda own: [])
    write_notebook(tmp_path / "in" / "A.ipynb", f"detective = open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(CourseError, match="(?s)WSL.*container.*--unconfined"):
        command("grade", tmp_path / "in", "--out", tmp_path / "marks", "--confined")
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def test_hand_ins_may_not_lie_where_every_hand_in_can_read():
    with pytest.raises(CourseError, match="every hand-in may read"):
        confinement.check_that_it_holds(NOTEBOOKS.with_name("helpers") / "class")


@pytest.mark.teacher
def test_a_hand_in_reaches_only_its_own_folder_and_loopback(command, tmp_path, write_notebook):
    (secret := tmp_path / "notes.txt").write_text("Private.")
    with socket.create_server(("127.0.0.1", 0)) as server:
        places = {
            "secret": str(secret),
            "hand_ins": str(tmp_path / "in"),
            "readme": str(NOTEBOOKS.parent / "README.md"),
        }
        write_notebook(tmp_path / "in" / "A.ipynb", TRIES.format(port=server.getsockname()[1], **places))
        command("grade", tmp_path / "in", "--out", tmp_path / "marks", "--confined")
    assert "It could: use its folder; use loopback;" in text_of(tmp_path / "marks" / "report.html")
    assert secret.read_text() == "Private."


@pytest.mark.teacher
def test_exercises_that_start_programs_and_a_project_are_marked(command, tmp_path):
    lessons = ["07", "15", "17", "20"]
    (tmp_path / "in" / "Whole").mkdir(parents=True)
    for lesson in lessons:
        shutil.copy(next(NOTEBOOKS.glob(f"solutions/{lesson}_*")), tmp_path / "in" / "Whole")
    shutil.make_archive(tmp_path / "in" / "Half", "zip", solved(tmp_path / "half", "21.3"))
    solved(tmp_path / "in" / "Full")
    command("grade", tmp_path / "in", "--out", tmp_path / "marks", "--confined", "--lessons", "7,15,17,20,21")
    expected = sum(not each.is_written for lesson in lessons for each in exercises_of(lesson).values())
    assert [(row["student"], row["score"], row["note"]) for row in rows_in(tmp_path / "marks")] == [
        ("Full", "6", ""),
        ("Half", "3", ""),
        ("Whole", str(expected), ""),
    ]
