import json
import os
import socket
import subprocess
import sys
import time
from urllib.error import HTTPError
from urllib.request import urlopen

import psutil
import pytest

from helpers import files
from helpers.classroom import course_files
from helpers.classroom.handouts.copying import copy_course, own_copy
from helpers.errors import CourseError
from helpers.files import MANIFEST


def names_in(folder):
    return [path.relative_to(folder).as_posix() for path in course_files.notebooks_in(folder)]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_copy_gives_every_notebook(command, tmp_path):
    command("copy", tmp_path / "Хуҷанд 7")
    assert names_in(tmp_path / "Хуҷанд 7") == names_in(files.NOTEBOOKS)
    assert (tmp_path / "Хуҷанд 7" / ".env.example").is_file()


def test_chosen_lessons_without_solutions(command, small_course, tmp_path):
    command("copy", tmp_path / "class", "--lessons", "0,2", "--no-solutions")
    assert names_in(tmp_path / "class") == ["00_start.ipynb", "02_tools.ipynb", "exercises/02_tools.ipynb"]


def test_next_weeks_lessons_join_the_folder(command, small_course, tmp_path):
    command("copy", tmp_path / "class", "--lessons", "0")
    command("copy", tmp_path / "class", "--lessons", "1", "--no-solutions")
    assert names_in(tmp_path / "class") == ["00_start.ipynb", "01_call.ipynb", "exercises/01_call.ipynb"]


@pytest.mark.parametrize(("text", "numbers"), [("1", ["01"]), ("02, 0", ["00", "02"]), ("0-2,1", ["00", "01", "02"])])
def test_ways_to_name_lessons(small_course, text, numbers):
    assert course_files.choose_lessons(text) == numbers


@pytest.mark.parametrize("text", ["", ",", "7", "2-1", "1-", "0-1-2", "tools", "1-99"])
def test_a_wrong_lesson_copies_nothing(command, small_course, tmp_path, text):
    with pytest.raises(CourseError, match="Choose from 00 to 02"):
        command("copy", tmp_path / "class", "--lessons", text)
    assert not (tmp_path / "class").exists()


def test_work_is_kept_and_only_updates_are_reported(command, small_course, tmp_path, write_notebook):
    mine = tmp_path / "mine"
    command("copy", mine)
    for name in ["00_start.ipynb", "01_call.ipynb"]:
        (mine / name).write_text("my work")
    updated = write_notebook(small_course / "01_call.ipynb", "'a better lesson'")

    said = command("copy", mine)
    assert "01_call" in said and "00_start" not in said
    assert (mine / "01_call.ipynb").read_text() == "my work"

    (mine / "01_call.ipynb").rename(mine / "old.ipynb")
    assert "newer" not in command("copy", mine)
    assert (mine / "01_call.ipynb").read_bytes() == updated.read_bytes()


@pytest.mark.parametrize("damage", [b"", b"\xff", b"[]", b'{"versions": 3, "lessons": 4, "solutions": null}'])
def test_a_damaged_receipt_loses_nothing(small_course, tmp_path, damage):
    (tmp_path / "00_start.ipynb").write_text("my work")
    (tmp_path / MANIFEST).write_bytes(damage)
    assert "01_call.ipynb" in copy_course(tmp_path).added
    assert (tmp_path / "00_start.ipynb").read_text() == "my work"


def test_the_lab_opens_one_copy_from_any_folder_and_keeps_to_one_that_is_there(
    command, small_course, monkeypatch, tmp_path
):
    opened = []
    monkeypatch.setattr("helpers.classroom.lab.launch", lambda folder, *options: opened.append(folder.resolve()))
    older = tmp_path.resolve() / "home" / "my-course"
    command("copy", older)
    for folder in (files.ROOT, tmp_path, older.parent):
        monkeypatch.chdir(folder)
        command("lab")
    assert opened == [files.ROOT / "my-course"] * 2 + [older]
    assert not (tmp_path / "my-course").exists()


def test_an_installed_course_makes_its_copy_in_the_working_folder(monkeypatch, tmp_path):
    monkeypatch.setattr(files, "IS_CHECKOUT", False)
    monkeypatch.chdir(tmp_path)
    assert own_copy().resolve() == tmp_path.resolve() / "my-course"


def test_folders_that_cannot_hold_a_copy(small_course):
    with pytest.raises(CourseError, match="own notebooks"):
        copy_course(small_course / "solutions")
    with pytest.raises(CourseError, match="is a file"):
        copy_course(small_course.parent / ".env.example")


def test_lab_serves_what_the_teacher_chose_behind_a_token(command, tmp_path):
    folder = tmp_path / "class 7"
    command("copy", folder, "--lessons", "3", "--no-solutions")
    handed_out = names_in(folder)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    private = {f"JUPYTER_{name}_DIR": str(tmp_path / name) for name in ("CONFIG", "DATA", "RUNTIME")}
    arguments = [sys.executable, "-m", "helpers", "lab", folder, "--no-browser", "--port", str(port)]
    with subprocess.Popen(arguments, env=os.environ | private, stderr=subprocess.PIPE, errors="replace") as lab:
        try:
            address = next(line.split()[-1] for line in lab.stderr if "?token=" in line and "127.0.0.1" in line)
            server, token = address.partition("/lab")[0], address.partition("?")[2]
            while lab.poll() is None and not is_listening(port):  # it prints the address a moment too soon
                time.sleep(0.05)
            with pytest.raises(HTTPError, match="403"):
                urlopen(f"{server}/api/contents", timeout=60)
            listing = json.load(urlopen(f"{server}/api/contents?{token}", timeout=60))
            assert {"03_tool_loop.ipynb", ".env.example"} <= {entry["name"] for entry in listing["content"]}
            assert "/lab/tree/03_tool_loop.ipynb" in address
        finally:
            for process in [*psutil.Process(lab.pid).children(recursive=True), lab]:
                process.kill()
    assert names_in(folder) == handed_out
