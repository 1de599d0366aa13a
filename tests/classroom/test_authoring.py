import json
import sys
from types import SimpleNamespace

import nbformat
import pytest

from helpers import files
from helpers.classroom import authoring
from helpers.errors import CourseError
from helpers.models.recordings import SHIPPED
from helpers.settings import LOCAL_MODEL

# Leaves in the recordings folder what the kernel knew, where a backend would leave a reply.
REPORT_SETTINGS = """
import json, os, pathlib
from helpers.settings import load_settings
settings = load_settings()
pathlib.Path(os.environ["COURSE_RECORD_INTO"], "seen.json").write_text(json.dumps([settings.backend, settings.model]))
pathlib.Path("litter.txt").touch()
"""


@pytest.fixture
def runs(monkeypatch):
    """Note each notebook that would be run, and its environment, without starting a kernel."""
    started = {}

    def run_notebook(path, environment, **options):
        started[path.relative_to(files.NOTEBOOKS).as_posix()] = environment
        return nbformat.read(path, as_version=4)

    monkeypatch.setattr(authoring, "run_notebook", run_notebook)
    generator = SimpleNamespace(write_exercises=lambda: started.update(generated=True))
    monkeypatch.setitem(sys.modules, "helpers.exercises.generate", generator)
    return started


def test_build_is_quiet_and_byte_stable(command, tmp_path, write_notebook, capfd):
    code = "import ipywidgets\nprint('Хуҷанд', flush=True)\nprint(18**2)\nipywidgets.HTML('still')"
    path = write_notebook(tmp_path / "a.ipynb", code, kernelspec={"name": "private", "display_name": "Mine"})
    command("build", path)
    first = path.read_bytes()
    command("build", path)
    assert path.read_bytes() == first
    printed, widget = json.loads(first)["cells"][0]["outputs"]
    assert printed["text"] == ["Хуҷанд\n", "324\n"]
    assert list(widget["data"]) == ["text/plain"]
    assert "WARNING" not in capfd.readouterr().err


def test_a_failed_build_changes_nothing(command, tmp_path, write_notebook):
    path = write_notebook(tmp_path / "a.ipynb", "print(1)", "1 / 0")
    before = path.read_bytes()
    with pytest.raises(CourseError, match="(?s)a.ipynb failed.*ZeroDivisionError"):
        command("build", path)
    assert path.read_bytes() == before


@pytest.mark.parametrize("content", [b"", b"[]", b"{}", b"\xff\xfe"])
def test_build_names_a_file_that_is_no_notebook(command, tmp_path, content):
    (tmp_path / "a.ipynb").write_bytes(content)
    with pytest.raises(CourseError, match="a.ipynb is not a notebook"):
        command("build", tmp_path / "a.ipynb")


def test_build_runs_lessons_and_solutions_and_then_generates(command, small_course, runs):
    command("build")
    lessons = ["00_start.ipynb", "01_call.ipynb", "02_tools.ipynb"]
    assert list(runs) == [*lessons, "solutions/01_call.ipynb", "solutions/02_tools.ipynb", "generated"]


def test_only_a_solution_regenerates_the_exercises(command, small_course, runs):
    command("build", small_course / "01_call.ipynb")
    assert "generated" not in runs
    command("build", small_course / "solutions" / "01_call.ipynb")
    assert "generated" in runs
    with pytest.raises(CourseError, match="is generated"):
        command("build", small_course / "exercises" / "01_call.ipynb")


def test_authors_record_the_lessons_on_the_local_model(command, small_course, runs):
    command("record")
    assert list(runs) == ["00_start.ipynb", "01_call.ipynb", "02_tools.ipynb"]
    wanted = {"COURSE_BACKEND": "local", "COURSE_RECORD_INTO": str(SHIPPED / LOCAL_MODEL)}
    assert wanted.items() <= runs["00_start.ipynb"].items()


def test_an_installed_course_records_into_the_working_folder(command, small_course, runs, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "IS_CHECKOUT", False)
    monkeypatch.setenv("COURSE_BACKEND", "local")
    monkeypatch.chdir(tmp_path)
    command("record")
    assert runs["00_start.ipynb"]["COURSE_RECORD_INTO"] == str(tmp_path.resolve() / "recordings")


def test_record_into_runs_with_the_users_own_env_file(command, tmp_path, write_notebook, monkeypatch):
    monkeypatch.delenv("COURSE_DOTENV")
    monkeypatch.delenv("COURSE_BACKEND")
    monkeypatch.chdir(tmp_path)
    skipped = nbformat.v4.new_code_cell("1 / 0", metadata={"tags": ["unrecorded"]})
    path = write_notebook(tmp_path / "mine" / "a.ipynb", REPORT_SETTINGS, skipped)
    before = path.read_bytes()
    settings = "COURSE_BACKEND=api\nOPENAI_BASE_URL=http://127.0.0.1:9/v1\nOPENAI_MODEL=stronger\n"
    (tmp_path / "mine" / ".env").write_text(settings)

    assert "1 new recording" in command("record", "mine/a.ipynb", "--into", "saved")
    assert json.loads((tmp_path / "saved" / "seen.json").read_text()) == ["api", "stronger"]
    assert sorted(entry.name for entry in path.parent.iterdir()) == [".env", "a.ipynb"]
    assert path.read_bytes() == before


def test_record_into_needs_a_live_backend(command, small_course, tmp_path):
    with pytest.raises(CourseError, match="Set COURSE_BACKEND to local or api"):
        command("record", "--into", tmp_path / "saved")
    assert not (tmp_path / "saved").exists()
