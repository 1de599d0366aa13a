"""A learner gets the mark that they saw, whatever else their notebook holds."""

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from helpers import files
from helpers.classroom import course_files
from helpers.classroom.grading.batch import grade_one
from helpers.classroom.grading.kernel import KernelLimits
from helpers.classroom.grading.work import read_work
from helpers.exercises.registry import all_exercises

pytestmark = pytest.mark.marking

NAME = "03_tool_loop.ipynb"
SOLVED = {cell.id: cell.source for cell in nbformat.read(files.NOTEBOOKS / "solutions" / NAME, as_version=4).cells}
SCRATCH = "def ask(question):\n    return question"


class Exercises:
    """The exercises of lesson 03, to be changed as a learner would."""

    def __init__(self, path):
        self.path, self.notebook = path, nbformat.read(files.NOTEBOOKS / "exercises" / NAME, as_version=4)
        self.cells = {cell.id: cell for cell in self.notebook.cells}

    def solve(self, *numbers):
        for number in numbers:
            self.cells[f"03-{number}-starter"].source = SOLVED[f"03-{number}-answer"]

    def add_after(self, id, cell):
        self.notebook.cells.insert(self.notebook.cells.index(self.cells[id]) + 1, cell)

    def save(self):
        nbformat.write(self.notebook, self.path)
        return self.path

    def grade(self):
        return grade_one("Sample", [self.save()], list(all_exercises().values()), KernelLimits(is_confined=False))


@pytest.fixture
def mine(tmp_path):
    return Exercises(tmp_path / NAME)


def statuses(grade):
    return {id: mark.status for id, mark in grade.marks.items() if mark.status != "not_attempted"}


def test_scratch_cells_prompts_and_stray_names_change_no_mark(mine):
    mine.solve(2, 3, 4, 5)
    prompts = "from getpass import getpass\nkey = getpass()\nrounds = int(input('How many?'))\n"
    mine.cells["set-up"].source = prompts + mine.cells["set-up"].source
    mine.cells["03-2-starter"].source = f"while input() != 'quit':\n    pass\n{SOLVED['03-2-answer']}"
    mine.cells[
        "03-3-starter"
    ].source = f"if key and rounds:\n    my_own_name = {SOLVED['03-3-answer'].partition('=')[2]}"
    mine.cells["03-3-check"].source = "helpers.check(3.3, my_own_name)\nmy_own_name.clear()"
    mine.cells["03-4-check"].source = SCRATCH
    mine.add_after("03-5-check", new_code_cell("chat = ['hello']\nreport = 'a stray text'"))
    grade = mine.grade()
    assert statuses(grade) == dict.fromkeys(["03.2", "03.3", "03.4", "03.5"], "correct")
    assert grade.lessons == {"03"} and {id[:2] for id in grade.marks} == {"03"}


def test_cells_are_tried_in_the_order_that_they_ran_and_an_old_pass_earns_nothing(mine):
    mine.solve(4)
    mine.add_after("03-4-given", new_code_cell(SCRATCH, execution_count=9))
    for count, id in enumerate(["set-up", "03-4-given", "03-4-starter", "03-4-check", "03-5-check"], 1):
        mine.cells[id].execution_count = count
    for number in (4, 5):
        said = {"text/plain": f"03.{number} Correct. Your answer passed every case."}
        mine.cells[f"03-{number}-check"].outputs = [new_output("display_data", said)]
    grade = mine.grade()
    assert statuses(grade) == {"03.4": "correct"}
    assert grade.notes == ["The saved output shows 03.5 as correct, but the saved code does not pass."]


def test_a_cell_that_fails_is_tied_to_its_exercise_and_a_wrong_answer_keeps_its_message(mine):
    mine.cells["03-1-starter"].source = 'detective = "She says "aha" and acts."'
    mine.cells["03-2-starter"].source = "three_cities = {'careful': 1 / 0}"
    mine.cells["03-4-starter"].source = SOLVED["03-4-answer"].replace("range(max_steps)", "range(1)")
    mine.cells["03-5-starter"].source = SOLVED["03-5-answer"].replace("-> str:", "-> str")
    mine.add_after("03-5-check", new_code_cell(SCRATCH))
    grade = mine.grade()
    assert statuses(grade) == {"03.1": "unmarked", "03.2": "wrong", "03.4": "wrong", "03.5": "wrong"}
    assert 'She says "aha" and acts.' in grade.marks["03.1"].text
    assert "ZeroDivisionError" in grade.marks["03.2"].text and "SyntaxError" in grade.marks["03.5"].text
    assert "TypeError" not in grade.marks["03.4"].text


def test_a_written_answer_in_a_text_cell_is_a_written_answer(mine):
    mine.add_after("03-1-check", new_markdown_cell("## My answer\n\nОна думает.\n\nShe acts."))
    mine.add_after("03-2-check", new_markdown_cell("A note on another exercise."))
    grade = mine.grade()
    assert statuses(grade) == {"03.1": "unmarked"}
    assert grade.marks["03.1"].text == "## My answer\n\nОна думает.\n\nShe acts."


@pytest.mark.parametrize(
    ("edit", "answer"),
    [
        (lambda task: task, ""),
        (lambda task: task.replace("Five or six", "Four"), ""),
        (lambda task: f"{task}\n\nShe reasons.", "She reasons."),
        (lambda task: f"{task} She reasons.".replace("\n", "\r\n"), "She reasons."),
    ],
)
def test_an_answer_typed_into_the_task_is_told_from_the_task(mine, edit, answer):
    mine.cells["03-1-task"].source = edit(mine.cells["03-1-task"].source)
    assert read_work(mine.save()).prose_answer("03.1") == answer


def test_none_of_the_courses_own_text_is_taken_for_an_answer():
    for path in course_files.exercises():
        work = read_work(path)
        assert work.is_untouched and work.lessons == {path.name[:2]}
        assert {work.prose_answer(id) for id in work.checked} == {""}
