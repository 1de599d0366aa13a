"""The code that lessons 18 to 20 write out, on more cases than they show."""

import re
from itertools import combinations

import nbformat
import pytest

from helpers.edits import code_of
from helpers.files import NOTEBOOKS


def names_after(lesson, *starts):
    """Run the set-up cell, and the cells that hold these words."""
    names, cells = {}, code_of(lesson)
    for cell in [cells[0].partition("helpers.show_setup")[0], *(c for c in cells if any(s in c for s in starts))]:
        exec(cell, names)
    return names


@pytest.mark.oracles
def test_the_interval_and_the_sign_test_are_scipys():
    from scipy.stats import binomtest

    names = names_after("18_reliability", "def interval")
    exec(next(cell for cell in code_of("18_reliability") if "def sign_test" in cell).partition("\npairs")[0], names)
    for passed, total in [(k, n) for n in (1, 2, 6, 10, 37) for k in range(n + 1)]:
        test = binomtest(passed, total)
        assert names["interval"](passed, total) == pytest.approx(test.proportion_ci(method="wilson"), abs=1e-6)
        assert names["sign_test"](passed, total - passed) == pytest.approx(test.pvalue)


@pytest.mark.oracles
def test_the_skills_follow_the_format():
    from skills_ref import validate

    folder = names_after("19_context_engineering", "PROCEDURES = ")["skills_folder"]
    assert [validate(skill) for skill in folder.iterdir()] == [[]] * 4
    assert validate((folder / "pets").rename(folder / "cats"))


def test_both_scores_for_k_tries_are_shares_of_all_the_picks():
    names = names_after("18_reliability", "def pass_all")
    names["pass_all"].__globals__["RUNS"] = 5
    for passes, k in [(passes, k) for passes in range(6) for k in range(1, 6)]:
        picks = list(combinations([run < passes for run in range(5)], k))
        assert names["pass_all"](passes, k) == pytest.approx(sum(map(all, picks)) / len(picks))
        assert names["pass_any"](passes, k) == pytest.approx(sum(map(any, picks)) / len(picks))


def test_lesson_18_quotes_the_chart_of_lesson_16():
    cells = nbformat.read(NOTEBOOKS / "16_untrusted_text.ipynb", as_version=4).cells
    chart = next(cell for cell in cells if "plot_bars" in cell.source).outputs[0].data["text/plain"]
    quoted = re.findall(r'"([a-z ]+)": (\d+)', next(cell for cell in code_of("18_reliability") if "OBEYED =" in cell))
    assert chart.endswith(": " + ", ".join(map(" ".join, quoted)) + ".")


@pytest.fixture(scope="module")
def coder():
    starts = ("FARES = ", "folder = Path", "def run_code", "def inside", "def outcome", "def edited", "def review")
    return names_after("20_coding_agent", *starts)


@pytest.mark.parametrize(
    "path",
    ["..", ".", "", "a/../../diary.txt", "..\\diary.txt", "\\diary.txt", "C:notes.txt", "notes.txt\0", "link.txt"],
)
def test_no_path_leads_an_edit_out_of_the_workspace(coder, path):
    assert coder["outcome"](coder["edit_file"], path, "Gone", "Edited").startswith("Error")
    assert coder["diary"].read_text() == "Gone."


@pytest.mark.parametrize(("old", "new"), [("", "x"), ("rains", "x"), ("buses", "x"), ("more", "\ud800")])
def test_a_failed_edit_changes_nothing(coder, old, new):
    before = sorted(coder["workspace"].iterdir())
    assert coder["outcome"](coder["edit_file"], "notes.txt", old, new).startswith("Error")
    assert (coder["read_file"]("notes.txt"), sorted(coder["workspace"].iterdir())) == (
        "Trains, and more trains.",
        before,
    )


@pytest.mark.parametrize(
    "code", ["print('a' * 10**6)", "import time\ntime.sleep(99)", "while True: list_cities()", "get_fare('Oz')", "("]
)
def test_the_sandbox_turns_any_fault_into_a_short_error(coder, code):
    assert re.fullmatch("Error: .{5,300}", coder["run_code"](code))
