"""What authors and teachers do to notebooks: record a model's replies, and store outputs."""

from contextlib import chdir
from pathlib import Path

from helpers import files
from helpers.classroom.kernels import run_notebook, store
from helpers.edits import EDITS, edited_runs
from helpers.errors import CourseError
from helpers.models.backends import RECORD_INTO
from helpers.models.recordings import SHIPPED
from helpers.settings import ISOLATED, LOCAL_MODEL, Settings, load_settings


def record(path: Path, into: Path | None) -> int:
    """Run a notebook on a live model, and say how many replies were saved. With no folder, they join the course.

    For the course, a lesson is also run with each of its edits.
    """
    is_a_lesson = path.stem in EDITS and path.resolve().parent == files.NOTEBOOKS
    runs = edited_runs(path.stem) if into is None and is_a_lesson else []
    if into is None:
        into, environment, below = SHIPPED / LOCAL_MODEL, ISOLATED | {"COURSE_BACKEND": "local"}, None
    else:
        # The kernel runs below the .env and finds it as any notebook does, so no key is copied about.
        env_file = _live_settings(path).env_file
        environment, below = ({}, env_file.parent) if env_file else ({"COURSE_DOTENV": "off"}, None)
    into.mkdir(parents=True, exist_ok=True)
    before = set(into.glob("*.json"))
    edited = [cell for _, _, cells in runs for cell in cells]
    recording = environment | {RECORD_INTO: str(into.resolve())}
    run_notebook(path, recording, skip_tag="unrecorded", below=below, then=edited)
    return len(set(into.glob("*.json")) - before)


def _live_settings(path: Path) -> Settings:
    """The settings that the notebook sees or, if it has no .env, those of the working folder."""
    with chdir(path.parent):
        settings = load_settings()
    if settings.env_file is None or path.resolve().is_relative_to(files.NOTEBOOKS):
        settings = load_settings()
    if settings.backend == "recorded":
        raise CourseError(
            "Recording needs a live model. Set COURSE_BACKEND to local or api, in the environment "
            f"or in {settings.env_file or Path('.env').resolve()}."
        )
    return settings


def build(path: Path) -> None:
    """Run a notebook on the recordings, and store its outputs. If a cell fails, the file stays as it was."""
    if path.resolve().parent == files.NOTEBOOKS / "exercises":
        raise CourseError(f"{path} is generated. Edit and build {files.NOTEBOOKS / 'solutions' / path.name}.")
    store(run_notebook(path, ISOLATED), path)
