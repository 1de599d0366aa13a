"""Install the course as people do, away from the checkout, and run what it gives them."""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
import venv
from contextlib import suppress

import psutil
import pytest

from helpers import files
from helpers.classroom import course_files
from tests.fixtures import LEGACY_LOCALE

pytestmark = pytest.mark.install
LOG = "OFFLINE_TEST_LOG"  # see offline/sitecustomize.py
FOLDER = "Хуҷанд 7"
# These lessons show whether the wheel is whole, and works in any locale. From git, the first is enough.
USE_FILES_OR_PROCESSES = ("00", "07", "13", "14", "15", "17")
PRIVATE = (".env", "travel_agent.sqlite")  # what running the starter leaves in a checkout


def run(*command, cwd, **environment):
    result = subprocess.run(command, cwd=cwd, env=os.environ | environment, capture_output=True, timeout=1800)
    output = (result.stdout + result.stderr).decode("utf-8", "replace")
    assert result.returncode == 0, output[-4000:]
    return output


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The checkout as it is now, committed to a repository of its own, and then used."""
    folder = tmp_path_factory.mktemp("repository")
    names = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=files.ROOT)
    for name in names.split("\0"):
        if (files.ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(files.ROOT / name, folder / name)
    run("git", "init", cwd=folder)
    run("git", "add", ".", cwd=folder)
    author = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false")
    run("git", *author, "commit", "-m", "The course", cwd=folder)
    for name in PRIVATE:
        (folder / "notebooks" / "travel_agent" / name).write_text("private")
    return folder


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """The programs of a new virtual environment. The two ways to install share it, to fetch the libraries once."""
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder, with_pip=True)
    return folder / ("Scripts" if os.name == "nt" else "bin")


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_course_hands_out_lessons_that_run(source, repository, programs, tmp_path):
    pip = (programs / "python", "-m", "pip")
    run(*pip, "uninstall", "--yes", "from-llm-to-agent", cwd=tmp_path)
    if source == "wheel":
        run(*pip, "wheel", "--no-deps", repository, cwd=tmp_path)
    package = next(tmp_path.glob("*.whl")) if source == "wheel" else f"git+{repository.as_uri()}"
    run(*pip, "install", "--prefer-binary", "--constraint", repository / "requirements.txt", package, cwd=tmp_path)
    assert [path for name in PRIVATE for path in programs.parent.glob(f"**/site-packages/helpers/**/{name}")] == []

    locale = LEGACY_LOCALE if source == "wheel" else {}
    run(programs / "agent-course", "copy", FOLDER, cwd=tmp_path, **locale)
    copy = tmp_path / FOLDER
    handed_out = [path.relative_to(copy) for path in course_files.notebooks_in(copy)]
    originals = course_files.notebooks_in(repository / "notebooks")
    assert handed_out == [path.relative_to(repository / "notebooks") for path in originals]
    lessons = [path.name for path in sorted(copy.glob("*.ipynb")) if path.name[:2] in USE_FILES_OR_PROCESSES]
    execute = (programs / "jupyter-nbconvert", "--execute", "--inplace")  # like JupyterLab, it always reads UTF-8
    run(*execute, *(lessons if source == "wheel" else lessons[:1]), cwd=copy, **locale)
    assert (copy / "travel_agent" / "travel_agent" / "page" / "index.html").is_file()
    assert "recorded reply" in run(programs / "agent-course", "doctor", cwd=copy, **locale)
    for language, verdict in [("uz", "Hali toʻgʻri emas"), ("tg", "Ҳанӯз дуруст нест")]:
        run(
            programs / "agent-course",
            "copy",
            language,
            "--lessons",
            "0",
            "--language",
            language,
            cwd=tmp_path,
            **locale,
        )
        run(*execute, lessons[0], cwd=tmp_path / language, COURSE_DOTENV="", **locale)
        assert verdict in (tmp_path / language / lessons[0]).read_text("utf-8")


def test_a_lesson_runs_alone_in_an_empty_folder_after_the_cell_for_colab(repository, programs, tmp_path):
    [cell] = re.findall("^%pip .*", (repository / "docs" / "editors.md").read_text("utf-8"), re.MULTILINE)
    run("git", "archive", "--prefix=course-main/", f"--output={tmp_path / 'course.zip'}", "HEAD", cwd=repository)
    run(programs / "python", "-m", "pip", "uninstall", "--yes", "from-llm-to-agent", cwd=tmp_path)
    run(programs / "python", "-m", *cell[1:].split(), cwd=tmp_path, PIP_CONSTRAINT=str(repository / "requirements.txt"))
    (alone := tmp_path / "empty").mkdir()
    lesson = shutil.copy(repository / "notebooks" / "03_tool_loop.ipynb", alone)
    run(programs / "jupyter-nbconvert", "--execute", "--inplace", lesson, cwd=alone)


def test_the_set_up_command_of_the_dev_container_makes_the_python_that_it_names(repository, tmp_path):
    run("git", "clone", repository, tmp_path / "clone", cwd=tmp_path)
    container = json.loads((repository / ".devcontainer" / "devcontainer.json").read_bytes())
    _, *arguments = container["postCreateCommand"].split()
    run(sys.executable, *arguments, cwd=tmp_path / "clone")
    python = container["customizations"]["vscode"]["settings"]["python.defaultInterpreterPath"]
    python = python.replace("${containerWorkspaceFolder}", str(tmp_path / "clone"))
    python = python.replace("bin/python", "Scripts/python.exe") if os.name == "nt" else python
    assert "recorded reply" in run(python, "-m", "helpers", "doctor", cwd=tmp_path / "clone" / "my-course")


def test_a_packed_course_installs_with_no_index_resumes_if_it_is_cut_off_and_then_installs_nothing(tmp_path):
    systems = {
        "Windows": "windows",
        "Linux": "linux",
        "Darwin": "mac" if platform.machine() == "arm64" else "intel-mac",
    }
    here, python, stick = systems[platform.system()], "{}.{}".format(*sys.version_info), tmp_path / FOLDER
    for system in {here, "windows"}:
        run(sys.executable, "-m", "helpers", "pack", stick, "--system", system, "--python", python, cwd=tmp_path)
    assert any(stick.glob("wheels/pywinpty-*win_amd64.whl"))
    packed = {path.name for path in stick.iterdir()}
    no_other_source = LEGACY_LOCALE | {
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_NO_CACHE_DIR": "1",
        "PIP_FIND_LINKS": "",
        LOG: str(tmp_path / "log"),
    }
    start = (sys.executable, "start.py")
    with psutil.Popen(
        [*start, "doctor"], cwd=stick, stdout=subprocess.DEVNULL, env=os.environ | no_other_source
    ) as first:
        while not any(stick.glob(".venv/**/site-packages/idna")):  # some libraries are in, and most are not
            with pytest.raises(psutil.TimeoutExpired):
                first.wait(0.5)
        for process in [first, *first.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()

    resumed = run(*start, "doctor", cwd=stick, **no_other_source)
    assert "Installing the course" in resumed
    assert "recorded reply" in resumed
    assert not (tmp_path / "log").exists(), "The install reached for the network."
    moved = stick.rename(tmp_path / "moved")
    assert "Installing" not in run(*start, "copy", "my-course", cwd=moved, PIP_NO_INDEX="1")
    assert (moved / "my-course" / course_files.lessons()[0].name).is_file()
    assert {path.name for path in moved.iterdir()} - packed == {".venv", "my-course"}, "Git ignores only these."
