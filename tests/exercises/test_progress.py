import json
import subprocess
import sys

import pytest

import helpers
from helpers.exercises.progress import FILE_NAME, record_solved
from helpers.exercises.registry import all_exercises
from helpers.files import MANIFEST
from tests.mutation.answers import CHECKED, answer_from, solution_code

FIRST = CHECKED[0]

MILESTONES = 6


def solve(id=FIRST):
    return helpers.check(id, answer_from(id, solution_code(id)))


def saved(folder):
    return json.loads((folder / FILE_NAME).read_bytes())


def test_only_a_correct_answer_is_saved(learner_folder):
    assert helpers.check(FIRST, ...).status == "not_attempted"
    assert helpers.check(FIRST, lambda *_: 0).status == "wrong"
    assert f"solved 0 of {len(CHECKED) + MILESTONES}" in helpers.progress().text
    solve()
    assert saved(learner_folder) == {"format": 1, "solved": [FIRST]}
    assert f"solved 1 of {len(CHECKED) + MILESTONES}" in helpers.progress().text


@pytest.mark.parametrize(("written", "id"), [("1.3", "01.3"), (1.3, "01.3"), (11.2, "11.2"), (" 11.2", "11.2")])
def test_a_number_in_another_form_is_saved_in_the_usual_one(learner_folder, written, id):
    solve()
    assert helpers.check(written, answer_from(id, solution_code(id))).status == "correct"
    assert saved(learner_folder)["solved"] == [FIRST, id]


def test_a_number_that_the_first_release_stored_is_kept(learner_folder):
    (learner_folder / FILE_NAME).write_text('{"format": 1, "solved": [10.2]}')
    solve()
    assert saved(learner_folder)["solved"] == [FIRST, "10.2"]


def test_a_copy_has_one_file_and_our_solutions_do_not_count(learner_folder, monkeypatch):
    (learner_folder / MANIFEST).touch()
    for folder, id in [("exercises", "01.1"), ("solutions", "02.1")]:
        (learner_folder / folder).mkdir()
        monkeypatch.chdir(learner_folder / folder)
        record_solved(id)
    assert saved(learner_folder)["solved"] == ["01.1"]


def test_two_kernels_lose_nothing(learner_folder):
    code = "import sys; from helpers.exercises.progress import record_solved as r; print(flush=True); input()"
    code += "; sys.exit(''.join(map(r, sys.argv[1:])) or None)"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    kernels = [subprocess.Popen([sys.executable, "-c", code, *CHECKED[half::2]], **pipes) for half in (0, 1)]
    for kernel in kernels:
        kernel.stdout.readline()
    for kernel in kernels:  # both are ready, so now they write at the same time
        kernel.stdin.write(b"\n")
        kernel.stdin.flush()
    assert [(kernel.communicate(), kernel.returncode)[1] for kernel in kernels] == [0, 0]
    assert saved(learner_folder)["solved"] == sorted(CHECKED)


@pytest.mark.parametrize(
    "damage",
    [b"", b'{"format": 1, "sol', b"\xff\x00\xfe", b"[]", b'{"format": 1, "solved": [1]}', b"[" * 100_000],
    ids=range(6),
)
def test_a_damaged_file_is_kept_and_stops_no_check(learner_folder, damage, capsys):
    (learner_folder / FILE_NAME).write_bytes(damage)
    assert "could not be read" in helpers.progress().text
    assert solve().status == "correct"
    assert "was damaged" in capsys.readouterr().out
    assert (learner_folder / f"{FILE_NAME}.damaged").read_bytes() == damage
    assert saved(learner_folder)["solved"] == [FIRST]


def test_a_file_from_a_newer_course_is_left_alone(learner_folder, capsys):
    (learner_folder / FILE_NAME).write_text('{"format": 2}')
    assert solve().status == "correct"
    assert "newer version" in capsys.readouterr().out
    assert saved(learner_folder) == {"format": 2}


def test_a_file_that_cannot_be_written_stops_no_check(learner_folder, capsys):
    (learner_folder / FILE_NAME).mkdir()
    assert solve().status == "correct"
    assert "was not saved" in capsys.readouterr().out


def test_format_1_opens_and_keeps_ids_that_this_course_lacks(learner_folder):
    (learner_folder / FILE_NAME).write_bytes(b'\xef\xbb\xbf{"format": 1, "solved": ["01.1", "99.9"]}\r\n')
    assert "99.9" not in all_exercises()
    assert "solved 1 of" in helpers.progress().text
    record_solved("02.1")
    assert saved(learner_folder)["solved"] == ["01.1", "02.1", "99.9"]
