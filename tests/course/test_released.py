"""A learner's copy of a released notebook still runs, and gets exactly the replies that its text describes."""

import json
import subprocess

import nbformat
import pytest

from helpers.classroom import course_files
from helpers.classroom.kernels import run_notebook
from helpers.settings import RECORDED_MODELS
from tests.stand_in import says

pytestmark = pytest.mark.released

# Each release, and the model whose replies its lessons describe.
RELEASES = {"248c657": RECORDED_MODELS[0], "aec37aa": RECORDED_MODELS[1]}
NAMES = [f"{folder}{number:02}" for folder, first in [("", 0), ("solutions/", 1)] for number in range(first, 13)]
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
    return subprocess.check_output(["git", *arguments], cwd=course_files.ROOT, encoding="utf-8")


def released(release, name):
    paths = git("ls-tree", "-r", "--name-only", release, "notebooks").split()
    (path,) = [path for path in paths if path.startswith(f"notebooks/{name}_")]
    return nbformat.reads(git("show", f"{release}:{path}"), as_version=4)


def words(cell):
    outputs = (output.get("text") or output.get("data", {}).get("text/plain", "") for output in cell.outputs)
    return " ".join(" ".join(outputs).split())


# The solutions call no model, so one backend is enough for them.
@pytest.mark.parametrize(
    ("name", "backend"), [(name, "recorded") for name in NAMES] + [(name, "local") for name in NAMES[:13]]
)
@pytest.mark.parametrize("release", RELEASES)
def test_a_released_notebook_gets_its_own_replies(release, name, backend, tmp_path, stand_in):
    notebook, log = released(release, name), tmp_path / "replies.jsonl"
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
    assert {reply["model"] for reply in heard} <= {RELEASES[release]}
    said = {" ".join((reply["choices"][0]["message"]["content"] or "").split()) for reply in heard}
    for before, cell in zip(stored, cells, strict=True):
        assert [text for text in said if text in before and text not in words(cell)] == [], cell.source
    if "solutions" in name:
        assert sum(words(cell).count(" Correct") for cell in cells) == " ".join(stored).count(" Correct") > 0
