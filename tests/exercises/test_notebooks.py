"""The exercise notebooks, their hints and their quizzes, across the course."""

import re
import tempfile
from itertools import islice

import nbformat
import pytest
from bs4 import BeautifulSoup
from IPython.core.formatters import DisplayFormatter

import helpers
from helpers import files
from helpers.classroom import course_files
from helpers.classroom.kernels import run_notebook
from helpers.exercises.generate import without_solutions
from helpers.exercises.registry import LESSONS, all_exercises, questions_of
from helpers.exercises.solutions import cell_text, cells_of
from helpers.exercises.texts import texts_of
from helpers.settings import ISOLATED

EXERCISES = all_exercises()


def each(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.name[:2])


def test_every_lesson_has_exercises_and_each_answer_has_its_own_name():
    assert [path.name[:2] for path in course_files.exercises()] == LESSONS
    assert sum(not exercise.is_written for exercise in EXERCISES.values()) >= 40
    names = [exercise.answer_name for exercise in EXERCISES.values() if not exercise.is_milestone]
    assert len(set(names)) == len(names)


@pytest.mark.parametrize("lesson", LESSONS)
def test_the_texts_of_a_lesson_are_those_of_its_checks(lesson):
    assert list(texts_of(lesson)["exercises"]) == [id for id in EXERCISES if id.startswith(lesson)]


@each(course_files.solutions())
def test_the_exercises_are_generated_from_the_solutions(path):
    generated = files.NOTEBOOKS / "exercises" / path.name
    assert generated.read_text("utf-8") == without_solutions(path), "Run `agent-course build`."


@pytest.mark.marking
def test_the_untouched_notebooks_run_and_nothing_in_them_is_attempted(tmp_path):
    """One kernel serves them all, to import once. Each one's solutions run in a kernel of their own."""
    notebook = nbformat.v4.new_notebook()
    for path in course_files.exercises():
        afresh = f"%reset -f\n__import__('os').chdir({tempfile.mkdtemp(dir=tmp_path)!r})"
        code = [cell.source for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code"]
        notebook.cells += map(nbformat.v4.new_code_cell, [afresh, *code])
    nbformat.write(notebook, tmp_path / "all.ipynb")
    outputs = [output for cell in run_notebook(tmp_path / "all.ipynb", ISOLATED).cells for output in cell.outputs]
    text = "\n".join(output.get("data", {}).get("text/plain", "") for output in outputs)
    assert re.findall(r"^(\d\d\.\d+) Not attempted", text, re.MULTILINE) == list(EXERCISES)
    assert not [output for output in outputs if output.get("name") == "stderr"]


@each(course_files.lessons()[1:])
def test_a_lesson_links_to_its_exercises(path):
    assert f"(exercises/{path.name})" in nbformat.read(path, as_version=4).cells[-1].source


@pytest.mark.parametrize("id", EXERCISES)
def test_an_exercise_has_a_level_a_time_two_hints_and_a_solution(id):
    assert re.search(r"(?i)(easy|medium|hard)\b.*\d+ minutes", cell_text(cells_of(id)[0]))
    gentle, strong = EXERCISES[id].hints
    assert gentle != strong
    assert gentle in helpers.hint(id, 1).text
    assert strong in helpers.hint(id).text
    assert ("%%writefile" if EXERCISES[id].is_milestone else EXERCISES[id].answer_name) in helpers.solution(id).markdown


@pytest.mark.parametrize("lesson", LESSONS)
def test_every_option_of_a_quiz_explains_itself(lesson):
    questions = questions_of(lesson)
    assert 3 <= len(questions) <= 5
    stored = nbformat.read(course_files.exercises()[LESSONS.index(lesson)], as_version=4).cells[-2].outputs[0].data
    assert stored == helpers.quiz(lesson)._repr_mimebundle_()
    options = iter(BeautifulSoup(stored["text/html"], "html.parser").select("details"))
    for question in questions:
        assert len(set(question.options.values())) == len(question.options) >= 3
        assert all(len(why.split()) >= 3 for why in question.options.values())
        shown = {box.summary.text[3:]: box.div.text for box in islice(options, len(question.options))}
        assert shown == {
            option.replace("`", ""): f"{'Right.' if option == question.right else 'Not this one.'} {why}".replace(
                "`", ""
            )
            for option, why in question.options.items()
        }


@pytest.mark.parametrize("ask", [helpers.hint, helpers.solution])
def test_help_shows_once_wherever_it_stands_in_a_cell(ask, capsys):
    result = ask("01.2")
    assert capsys.readouterr().out == f"{result}\n"
    formatter = DisplayFormatter()
    formatter.ipython_display_formatter.enabled = True
    assert formatter.format(result) == ({}, {})


def test_what_a_hint_says_about_the_next_one_is_true(monkeypatch):
    monkeypatch.setattr("helpers.exercises.feedback._hinted", set())
    assert "Ask again" in helpers.hint("1.2").text and "Hint 2" in helpers.hint(1.2).text
    assert 'run `helpers.hint("01.2", 2)`' in helpers.hint("01.2", 1).text


@pytest.mark.parametrize("id", ["3", 3, "3.", ".1", "03.99", "99.1", None])
def test_an_unknown_exercise_is_refused_by_name(id):
    with pytest.raises(helpers.CourseError, match="There is no exercise"):
        helpers.check(id, 1)
