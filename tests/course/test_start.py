"""The decisions of start.py, with pip's work left out. test_install.py does that work for real."""

import ast
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import start

OLD_PYTHONS = [
    path
    for pattern in ("2.7.*", "3.6.*", "3.10.*")
    for path in Path.home().glob(f".pyenv/versions/{pattern}/bin/python")
]


@pytest.fixture
def commands(tmp_path, monkeypatch):
    """What start.py would run in the virtual environment."""
    ran = []
    monkeypatch.setattr(start, "VENV", tmp_path)
    monkeypatch.setattr(start, "PYTHON", Path(sys.executable))
    monkeypatch.setattr(start, "LOCK", Path(shutil.copy(start.LOCK, tmp_path)))
    monkeypatch.setattr(start.subprocess, "call", lambda *arguments, **options: 0)
    monkeypatch.setattr(start, "run", lambda *arguments: ran.append(" ".join(map(str, arguments))) or 0)
    monkeypatch.chdir(tmp_path)
    return ran


def test_a_second_start_installs_nothing_until_the_lock_changes(commands):
    start.main([])
    start.main(["copy", "here"])
    start.LOCK.write_text("newer==2\n")
    start.main([])
    assert [command.partition(" --")[0] for command in commands] == [
        *("pip install", "pip install", "helpers lab"),
        "helpers copy here",
        *("pip install", "pip install", "helpers lab"),
    ]


def test_an_option_with_no_command_is_for_the_lab(commands):
    for arguments in (["--port", "8901"], ["--no-browser"], ["--help"]):
        start.main(arguments)
    assert commands[-3:] == ["helpers lab --port 8901", "helpers lab --no-browser", "helpers --help"]


def test_a_failed_install_says_so_and_is_not_taken_for_done(commands, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="it will carry on"):
        patch.setattr(start, "run", lambda *arguments: 1)
        start.main([])
    start.main([])
    assert commands[0].startswith("pip install")


def test_wheels_for_another_computer_are_named_as_the_cause(commands, monkeypatch, tmp_path):
    monkeypatch.setattr(start, "WHEELS", tmp_path)
    monkeypatch.setattr(start, "run", lambda *arguments: 1)
    with pytest.raises(SystemExit, match="wheels folder lacks a library for this system"):
        start.main([])


@pytest.mark.parametrize(
    ("arguments", "package"),
    [(["serve"], "xllamacpp"), (["test"], "ruff"), (["test", "-m", "browser"], "playwright")],
)
def test_an_extra_is_installed_once_when_it_is_first_needed(commands, arguments, package):
    def installs():
        return sum(package in command for command in commands if command.startswith("pip"))

    start.main(["copy", "browser"])
    assert installs() == 0
    start.main(arguments)
    start.main(arguments)
    assert installs() == 1


@pytest.mark.parametrize("failing", ["ruff", "mypy", "pytest", None])
def test_one_failed_check_fails_the_tests_and_the_others_still_run(failing, commands, monkeypatch, capsys):
    monkeypatch.setattr(start, "run", lambda tool, *options: commands.append(tool) or tool == failing)
    assert start.run_tests([]) == (failing is not None)
    assert sorted(commands) == ["mypy", "pytest", "ruff", "ruff"]
    assert ("mypy" in capsys.readouterr().out) == (failing == "mypy")


def test_an_old_python_is_told_before_anything_is_installed(commands, monkeypatch):
    ast.parse(Path(start.__file__).read_text("utf-8"), feature_version=(3, 6))
    with (
        monkeypatch.context() as patch,
        pytest.raises(SystemExit, match="needs Python 3.11 or newer, and this is 3.10"),
    ):
        patch.setattr(sys, "version_info", (3, 10, 4))
        start.main([])
    assert commands == []


@pytest.mark.parametrize("python", OLD_PYTHONS, ids=lambda path: path.parts[-3])
def test_a_real_old_python_gets_the_message(python, tmp_path):
    result = subprocess.run([python, "-E", shutil.copy(start.__file__, tmp_path)], capture_output=True, text=True)
    assert result.returncode == 1
    assert "The course needs Python 3.11 or newer" in result.stderr
    assert not (tmp_path / ".venv").exists()
