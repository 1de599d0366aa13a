"""conftest.py, tried on a small notebook in a folder of its own."""

import shutil

import nbformat
from nbformat.v4 import new_code_cell, new_notebook, new_output

from helpers.files import ROOT

# This raises the event that a look-up would raise, so nothing is sent even if the guard is broken.
SWALLOWED = """import sys
try:
    sys.audit("socket.getaddrinfo", "elsewhere.invalid", 443, 0, 0, 0)
except OSError:
    pass"""
PICTURE = '<img src="data:image/png;base64,{}" width="{}" alt="{}">'


def printing(source, stored):
    return new_code_cell(source, execution_count=1, outputs=[new_output("stream", text=f"{stored}\n")])


def test_a_notebook_gets_no_key_leaves_no_file_and_cannot_hide_a_way_out(pytester, monkeypatch):
    for name in (
        "conftest.py",
        "pyproject.toml",
        "tests/fixtures.py",
        "tests/savers.py",
        "tests/stand_in.py",
        "tests/offline/sitecustomize.py",
    ):
        (pytester.path / name).parent.mkdir(exist_ok=True)
        shutil.copy(ROOT / name, pytester.path / name)
    stored = PICTURE.format("AAAA", 300, "A cat")
    cells = [
        printing("import os; print(os.environ['COURSE_BACKEND'], os.environ.get('OPENAI_API_KEY'))", "recorded None"),
        printing("print(open('left-behind', 'w').close())", "None"),
        printing(f"print({PICTURE.format('BBBB', 310, 'A cat')!r})", stored),
        printing(f"print({PICTURE.format('AAAA', 300, 'A dog')!r})", stored),
        new_code_cell(SWALLOWED, execution_count=1),
    ]
    nbformat.write(new_notebook(cells=cells), pytester.path / "trial.ipynb")
    monkeypatch.setenv("OPENAI_API_KEY", "a-paid-key")
    monkeypatch.setenv("COURSE_BACKEND", "local")
    result = pytester.runpytest_subprocess("trial.ipynb")
    result.assert_outcomes(passed=3, failed=2)
    result.stdout.fnmatch_lines(
        ["*reached outside the machine: elsewhere.invalid*", "FAILED*Cell 3*", "FAILED*Cell 4*"]
    )
    assert not (pytester.path / "left-behind").exists()
