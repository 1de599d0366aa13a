"""Everything that names the lessons agrees with helpers/lessons.toml."""

import re

import nbformat
import pytest

from helpers import files
from helpers.classroom import course_files
from helpers.exercises.registry import exercises_of
from helpers.lessons import LESSONS


def text_of(lesson):
    return "\n".join(cell.source for cell in nbformat.read(files.NOTEBOOKS / lesson.file, as_version=4).cells)


def test_the_folders_hold_the_listed_notebooks():
    with_exercises = [lesson.file for lesson in LESSONS if lesson.stage]
    assert [path.name for path in course_files.lessons()] == [lesson.file for lesson in LESSONS]
    assert [path.name for path in course_files.solutions()] == with_exercises
    assert [path.name for path in course_files.exercises()] == with_exercises


def test_the_readme_lists_each_lesson_in_order():
    rows = re.findall(r"^\| \[(\d\d) (.*?)\]\(notebooks/(.*?)\)", (files.ROOT / "README.md").read_text("utf-8"), re.M)
    assert rows == [(lesson.number, lesson.title, lesson.file) for lesson in LESSONS]


def test_each_lesson_has_a_plan():
    planned = re.findall(r"^#+ (\d\d)", (files.ROOT / "docs/lesson-plans.md").read_text("utf-8"), re.M)
    assert planned == [lesson.number for lesson in LESSONS]


@pytest.mark.parametrize("place", range(len(LESSONS)))
def test_a_lesson_has_its_title_and_checks_and_links_to_its_neighbours(place):
    lesson, text = LESSONS[place], text_of(LESSONS[place])
    assert lesson.title in text.splitlines()[0]
    assert exercises_of(lesson.number)
    links = [other.file for other in LESSONS[max(0, place - 1) : place + 2] if other != lesson]
    links += [f"exercises/{lesson.file}"] if lesson.stage else []
    assert [link for link in links if f"]({link})" not in text] == []


@pytest.mark.parametrize("place", range(1, len(LESSONS) - 1))
def test_exercises_lead_on_to_the_next_lesson(place):
    last = nbformat.read(files.NOTEBOOKS / "exercises" / LESSONS[place].file, as_version=4).cells[-1].source
    assert f"](../{LESSONS[place + 1].file})" in last
