import shutil

import nbformat
import pytest
from typer.testing import CliRunner

from helpers import files
from helpers.classroom.cli import app


@pytest.fixture(scope="session")
def command():
    """Run `agent-course` in this process, and return what it printed. Only some machines can confine a hand-in."""

    def run(*arguments):
        if arguments[0] == "grade" and "--confined" not in arguments:
            arguments += ("--unconfined",)
        result = CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.output

    return run


@pytest.fixture(scope="session")
def write_notebook():
    def write(path, *cells, **metadata):
        cells = [nbformat.v4.new_code_cell(cell) if isinstance(cell, str) else cell for cell in cells]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(nbformat.writes(nbformat.v4.new_notebook(cells=cells, metadata=metadata)), "utf-8")
        return path

    return write


@pytest.fixture
def small_course(tmp_path, monkeypatch, write_notebook):
    """The notebooks folder of a three-lesson course that a test may change."""
    root = tmp_path.resolve() / "checkout"
    for name in ["00_start", "01_call", "02_tools"]:
        for kind in [""] if name == "00_start" else ["", "exercises", "solutions"]:
            write_notebook(root / "notebooks" / kind / f"{name}.ipynb", f"print('{kind}/{name}')")
    shutil.copy(files.ROOT / ".env.example", root)
    monkeypatch.setattr(files, "ROOT", root)
    monkeypatch.setattr(files, "NOTEBOOKS", root / "notebooks")
    return root / "notebooks"


@pytest.fixture
def project(small_course):
    """A project folder beside the lessons, as it looks after some use. Gives the files that belong to it."""
    shared = ["README.md", ".env.example", ".gitignore", "pyproject.toml", "agent/data/cities.txt"]
    private = [".env", ".env.local", ".venv/pyvenv.cfg", "agent/__pycache__/a.pyc", ".pytest_cache/a", "trips.db"]
    private += ["credentials.json", "server.key", ".vscode/launch.json"]
    (small_course / "handout.txt").write_text("".join(f"starter/{name}\n" for name in shared))
    for name in [*shared, *private, "threads.sqlite", "threads.sqlite-wal", "threads.sqlite-locks/a.lock"]:
        (small_course / "starter" / name).parent.mkdir(parents=True, exist_ok=True)
        (small_course / "starter" / name).write_text(name)
    return set(shared)
