"""A learner's copy of a released notebook still runs, and gets exactly the replies that its text describes."""

import json
import shutil
import subprocess
import sys

import nbformat
import pytest

from helpers import files
from helpers.classroom import course_files
from helpers.classroom.handouts.copying import copy_course
from helpers.classroom.kernels import run_notebook
from helpers.models.recordings import SHIPPED
from helpers.settings import LOCAL_MODEL
from tests.stand_in import says

pytestmark = pytest.mark.released

RELEASE = "829ebd8"  # the one place that names it
ON_LOCAL = ("00", "03", "06", "13", "17")
# Runs before the first cell. Every client reports through this one name.
LISTEN = """
import json as _json, helpers.models.transport as _transport
def _note(call, report=_transport.report):
    with open({log!r}, "a", encoding="utf-8") as log:
        print(_json.dumps([call.source, call.reply]), file=log)
    report(call)
_transport.report = _note
"""


def git(*arguments):
    return subprocess.check_output(["git", *arguments], cwd=files.ROOT, encoding="utf-8", stderr=subprocess.PIPE)


def released_notebooks():
    """Empty in a download with no history, where the other groups of tests must still be collected."""
    try:
        paths = git("ls-tree", "-r", "--name-only", RELEASE, "notebooks").split()
    except (OSError, subprocess.CalledProcessError):
        return []
    return [path for path in paths if path.endswith(".ipynb") and "/exercises/" not in path]


def words(cell):
    outputs = (output.get("text") or output.get("data", {}).get("text/plain", "") for output in cell.outputs)
    return " ".join(" ".join(outputs).split())


def test_the_recordings_of_the_release_are_unchanged():
    folders = [path.relative_to(files.ROOT) for path in SHIPPED.iterdir()]
    assert released_notebooks() and git("ls-tree", RELEASE, *folders)
    assert git("diff", "--name-only", "--no-renames", "--diff-filter=MD", RELEASE, "--", *folders) == ""


def add_cell(path, cell):
    notebook = nbformat.read(path, as_version=4)
    notebook.cells.append(cell)
    nbformat.write(notebook, path)


def test_a_folder_that_the_release_made_is_brought_up_to_date_with_its_edits_kept(tmp_path, monkeypatch):
    release, mine = tmp_path / "release", tmp_path / "my-course"
    git("archive", f"--output={release}.zip", RELEASE)
    shutil.unpack_archive(f"{release}.zip", release)
    subprocess.run([sys.executable, "-m", "helpers", "copy", mine], cwd=release, check=True)
    edited, *only_run = [mine / name.removeprefix("notebooks/") for name in released_notebooks()]
    for path in [edited, *only_run]:
        add_cell(path, nbformat.v4.new_code_cell("x = 1" if path == edited else ""))
    before = {path: path.read_bytes() for path in [edited, *only_run]}
    newer = shutil.copytree(files.NOTEBOOKS, tmp_path / "newer")
    monkeypatch.setattr(files, "NOTEBOOKS", newer)
    for path in course_files.notebooks_in(newer):
        add_cell(path, nbformat.v4.new_markdown_cell("A new paragraph."))

    report = copy_course(mine)

    assert (report.outdated, edited.read_bytes()) == ([edited.name], before[edited])
    assert sorted(path.read_bytes() for path in report.old_copies) == sorted(before[path] for path in only_run)
    names = [path.relative_to(newer) for path in course_files.notebooks_in(newer) if path != newer / edited.name]
    assert [name for name in names if (mine / name).read_bytes() != (newer / name).read_bytes()] == []


# Both backends look up a recording in the same way, so `local` takes one lesson for each kind of client.
@pytest.mark.parametrize(
    ("name", "backend"),
    [(name, "recorded") for name in released_notebooks()]
    + [(name, "local") for name in released_notebooks() if name.removeprefix("notebooks/")[:2] in ON_LOCAL],
)
def test_a_released_notebook_gets_its_own_replies(name, backend, tmp_path, stand_in):
    notebook, log = nbformat.reads(git("show", f"{RELEASE}:{name}"), as_version=4), tmp_path / "replies.jsonl"
    log.touch()
    stored = [words(cell) for cell in notebook.cells if cell.cell_type == "code"]
    notebook.cells.insert(0, nbformat.v4.new_code_cell(LISTEN.format(log=str(log))))
    nbformat.write(notebook, tmp_path / "copy.ipynb")
    stand_in.will_send(says("Live."))

    ran = run_notebook(tmp_path / "copy.ipynb", {"COURSE_BACKEND": backend, "COURSE_LOCAL_URL": stand_in.url})

    cells = [cell for cell in ran.cells[1:] if cell.cell_type == "code"]
    unrecorded = [cell for cell in cells if "unrecorded" in cell.metadata.get("tags", [])]
    assert len([request for request in stand_in.requests if request.body]) == len(unrecorded) * (backend == "local")
    heard = [reply for source, reply in map(json.loads, log.read_text("utf-8").splitlines()) if source == "recorded"]
    assert {reply["model"] for reply in heard} <= {LOCAL_MODEL}
    said = {" ".join((reply["choices"][0]["message"]["content"] or "").split()) for reply in heard}
    for before, cell in zip(stored, cells, strict=True):
        assert [text for text in said if text in before and text not in words(cell)] == [], cell.source
    if "solutions" in name:
        assert sum(words(cell).count(" Correct") for cell in cells) == " ".join(stored).count(" Correct") > 0
