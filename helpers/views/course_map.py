"""The map of the course, shown at the top of each lesson."""

from itertools import pairwise

from helpers.lessons import LESSONS
from helpers.views.drawing.diagram import Arrow, Box, draw
from helpers.views.view import View


def course_map(lesson: int | None = None) -> View:
    """The stages and their lessons, with the stage of `lesson` lit."""
    stages = list(dict.fromkeys(each.stage for each in LESSONS if each.stage))
    boxes = [
        Box(stage, stage, note="\n".join(f"{each.number} {each.label}" for each in LESSONS if each.stage == stage))
        for stage in stages
    ]
    lit = [each.stage for each in LESSONS if each.stage and int(each.number) == lesson]
    description = f"Course map: {' -> '.join(stages)}." + "".join(f" You are at: {stage}." for stage in lit)
    return draw(boxes, [Arrow(*pair) for pair in pairwise(stages)], description, lit)
