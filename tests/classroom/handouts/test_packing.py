"""`pack`, with pip's work left out. test_install.py does that work for real."""

import shutil
import subprocess

import pytest

from helpers import CourseError, files
from helpers.classroom import course_files
from helpers.classroom.handouts import packing


@pytest.fixture
def downloads(monkeypatch):
    ran = []
    monkeypatch.setattr(packing.subprocess, "call", lambda command: ran.append(command) or 0)
    return ran


def names(system, python="3.12.0"):
    return {pin.partition("==")[0] for pin in packing.pins_for(system, python)}


def test_the_lock_is_read_for_the_other_computer():
    assert "pywinpty" in names("windows") - names("linux")
    assert "pexpect" in names("linux") - names("windows")
    assert "appnope" in names("mac") - names("linux")
    assert "overrides" in names("linux", "3.11.9") - names("linux")


def test_a_pack_holds_no_private_file_and_takes_a_second_system(command, small_course, downloads, tmp_path):
    root = small_course.parent
    (root / "pyproject.toml").write_text('[build-system]\nrequires = ["hatchling"]')
    for name in ["helpers/a.py", "docs/a.md", ".env", "notebooks/.env", "my-course/work.ipynb", ".venv/python"]:
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).touch()
    for system in ["Windows", "mac"]:
        command("pack", tmp_path / "stick", "--system", system, "--python", "3.12")
    packed = {path.name for path in (tmp_path / "stick").rglob("*")}
    assert {"a.py", "00_start.ipynb", ".env.example", "wheels"} <= packed
    assert not {".env", "my-course", ".venv"} & packed
    assert "--platform=win_amd64" in downloads[0]


@pytest.mark.parametrize(
    ("folder", "system", "python", "message"),
    [
        ("new", "android", "3.12", "--system is one of"),
        ("new", "linux", "3.9", "--python is one of"),
        (".", "linux", "3.12", "holds other files"),
        (files.ROOT / "stick", "linux", "3.12", "a folder outside it"),
    ],
    ids=range(4),
)
def test_a_pack_that_cannot_work_writes_nothing(downloads, tmp_path, folder, system, python, message):
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(CourseError, match=message):
        packing.pack(tmp_path / folder, system, python)
    assert [path.name for path in tmp_path.iterdir()] == ["README.md"]
    assert downloads == []


def test_a_pack_holds_every_file_of_the_course_that_git_has():
    if not ((files.ROOT / ".git").exists() and shutil.which("git")):
        pytest.skip("This needs git, and the history.")
    tracked = subprocess.check_output(["git", "ls-files", "-z", "helpers", "notebooks", "docs"], cwd=files.ROOT)
    assert {files.ROOT / name for name in tracked.decode().split("\0") if name} - set(packing.packed_files()) == set()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_teachers_list_is_read_as_notepad_saves_it(small_course, encoding):
    (small_course / "data").mkdir()
    (small_course / "data" / "Хуҷанд cities.csv").touch()
    (small_course / "handout.txt").write_bytes("\r\n data\\Хуҷанд cities.csv \r\n".encode(encoding))
    assert course_files.project_files() == [small_course / "data" / "Хуҷанд cities.csv"]


@pytest.mark.parametrize("line", ["gone.csv", "exercises", "../.env.example"])
def test_the_teachers_list_names_only_files_beside_the_lessons(command, small_course, tmp_path, line):
    (small_course / "handout.txt").write_text(line)
    with pytest.raises(CourseError, match="which is no file in that folder"):
        command("copy", tmp_path / "handout")
    assert not (tmp_path / "handout").exists()


def test_a_pack_is_updated_unless_the_teacher_has_changed_it(command, small_course, downloads, tmp_path):
    (files.ROOT / "pyproject.toml").write_text("[build-system]\nrequires = []")
    (files.ROOT / "helpers").mkdir()
    original, packed = files.ROOT / "helpers" / "a.py", tmp_path / "stick" / "helpers" / "a.py"
    arguments = ["pack", tmp_path / "stick", "--system", "linux", "--python", "3.12"]
    for version in ["old", "new"]:
        original.write_text(version)
        command(*arguments)
        assert packed.read_text() == version
    packed.write_text("mine")
    with pytest.raises(CourseError, match="a.py.*would be lost"):
        command(*arguments)
    assert packed.read_text() == "mine"
