"""Find an exercise or a quiz. A lesson's checks load on first use."""

from importlib import import_module

from helpers import lessons
from helpers.errors import CourseError
from helpers.exercises.exercise import Exercise
from helpers.exercises.texts import Question, texts_of

LESSONS = [lesson.number for lesson in lessons.LESSONS if lesson.stage]
WARM_UP = "00.1"


def all_exercises() -> dict[str, Exercise]:
    """Every exercise in course order, without the warm-up of lesson 00."""
    return {id: exercise for lesson in LESSONS for id, exercise in exercises_of(lesson).items()}


def exercises_of(lesson: str) -> dict[str, Exercise]:
    module = import_module(f"helpers.exercises.checks.lesson{lesson}")
    return {found.id: found for found in vars(module).values() if isinstance(found, Exercise)}


def find(id: str | float) -> Exercise:
    """The exercise "01.2", which may also be written "1.2" or 1.2."""
    lesson, _, number = str(id).strip().partition(".")
    lesson = lesson.zfill(2) if lesson else ""
    if lesson not in ("00", *LESSONS):
        raise CourseError(f'There is no exercise {id!r}. Write its number in quotes, such as "03.2".')
    exercises = exercises_of(lesson)
    if f"{lesson}.{number}" not in exercises:
        raise CourseError(f"There is no exercise {id!r}. Lesson {lesson} has {', '.join(exercises)}.")
    return exercises[f"{lesson}.{number}"]


def questions_of(lesson: str) -> list[Question]:
    number = str(lesson).zfill(2)
    if number not in LESSONS:
        raise CourseError(f'There is no quiz {lesson!r}. The quizzes go from "{LESSONS[0]}" to "{LESSONS[-1]}".')
    return [Question(**fields) for fields in texts_of(number)["quiz"]]
