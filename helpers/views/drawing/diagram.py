"""Boxes and arrows, drawn offline. A box may hold other boxes.

Each level is laid out alone, innermost first, and then counts as one box in the level around it.
Graphviz's own nesting puts labels and arrowheads inside the wrong box.
"""

import re
import textwrap
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from helpers.views.drawing.canvas import Canvas, text_width
from helpers.views.drawing.layout import Point, lay_out
from helpers.views.view import BLUE, INK, LIT, PALE_BLUE, PALE_GREY, PAPER, View, picture

_MARGIN = 10
_LINE_HEIGHT = 1.3


@dataclass
class Box:
    key: str
    label: str = ""
    kind: str = "state"  # or "start", "end" or "region"
    note: str = ""
    inside: list["Box"] = field(default_factory=list)


@dataclass(frozen=True)
class Arrow:
    """Joins two boxes of the same level."""

    source: str
    target: str
    label: str = ""
    dashed: bool = False


@dataclass(frozen=True)
class _Part:
    """Something measured, which can paint itself given its top left corner."""

    size: Point
    paint: Callable[[Canvas, Point], None]


def draw(
    boxes: Sequence[Box], arrows: Sequence[Arrow], description: str, lit: Collection[str] = (), direction: str = "LR"
) -> View:
    """Draw the boxes. Those whose key is in `lit` get a colour and, for print, a thick border."""

    def level(boxes: Sequence[Box], depth: int) -> _Part:
        parts = [
            _box(box, box.key in lit, level(box.inside, depth + 1) if box.inside else None, depth) for box in boxes
        ]
        places = {box.key: place for place, box in enumerate(boxes)}
        links = [(places[arrow.source], places[arrow.target], arrow) for arrow in arrows if arrow.source in places]
        return _joined(parts, links, direction, _background(depth)) if links else _stacked(parts)

    whole, margin = level(boxes, 0), complex(_MARGIN, _MARGIN)
    canvas = Canvas(whole.size + 2 * margin)
    whole.paint(canvas, margin)
    return picture(canvas.finish(), description)


def _joined(parts: list[_Part], links: list[tuple[int, int, Arrow]], direction: str, background: str) -> _Part:
    labels = [_words(arrow.label, size=11, columns=20) for _, _, arrow in links]
    rooms = [label.size and label.size + 8 + 2j for label in labels]
    ends = [(source, target, room) for (source, target, _), room in zip(links, rooms, strict=True)]
    layout = lay_out([part.size for part in parts], ends, direction)

    def paint(canvas: Canvas, corner: Point) -> None:
        for part, centre in zip(parts, layout.centres, strict=True):
            part.paint(canvas, corner + centre - part.size / 2)
        for (_, _, arrow), route in zip(links, layout.routes, strict=True):
            canvas.arrow([corner + point for point in route.curve], corner + route.tip, dashed=arrow.dashed)
        for label, route in zip(labels, layout.routes, strict=True):
            if label.size:  # an arrow that crosses a label passes behind it
                canvas.clear(corner + route.label - label.size / 2 + 2j, label.size - 4j, background)
                label.paint(canvas, corner + route.label - label.size / 2)

    return _Part(layout.size, paint)


def _stacked(parts: list[_Part]) -> _Part:
    def paint(canvas: Canvas, corner: Point) -> None:
        for part in parts:
            part.paint(canvas, corner)
            corner += complex(0, part.size.imag + _MARGIN)

    height = sum(part.size.imag + _MARGIN for part in parts) - _MARGIN
    return _Part(complex(max((part.size.real for part in parts), default=0), height), paint)


def _box(box: Box, is_lit: bool, inside: _Part | None, depth: int) -> _Part:
    if box.kind in ("start", "end"):
        return _dot([(8, INK), (7, PAPER), (4.5, INK)] if box.kind == "end" else [(5, INK)])
    words, padding = _words(box.label, box.note, centred=not inside), complex(_MARGIN, 7)
    size = words.size + 2 * padding
    fill = LIT if is_lit else PALE_BLUE
    if inside:
        size = complex(max(size.real, inside.size.real + 2 * _MARGIN), size.imag + inside.size.imag + _MARGIN)
        fill = _background(depth + 1)
    size = complex(max(size.real, 40), max(size.imag, 28))

    def paint(canvas: Canvas, corner: Point) -> None:
        canvas.box(corner, size, fill, INK if is_lit else BLUE, 2.2 if is_lit else 1, dashed=box.kind == "region")
        words.paint(canvas, corner + (padding if inside else (size - words.size) / 2))
        if inside:
            inside.paint(canvas, corner + complex(_MARGIN, words.size.imag + 2 * padding.imag))

    return _Part(size, paint)


def _background(depth: int) -> str:
    return PALE_GREY if depth % 2 else PAPER


def _dot(rings: list[tuple[float, str]]) -> _Part:
    half = rings[0][0] * (1 + 1j)

    def paint(canvas: Canvas, corner: Point) -> None:
        for radius, colour in rings:
            canvas.disc(corner + half, radius, colour)

    return _Part(2 * half, paint)


def _words(text: str, note: str = "", *, size: float = 12, columns: int = 34, centred: bool = True) -> _Part:
    lines = [
        ("".join(filter(str.isprintable, line)), points)
        for words, points, width in [(text, size, columns), (note, 10, 40)]
        for paragraph in words.splitlines()
        for line in _wrapped(paragraph, width)
    ]
    width = max((text_width(*line) for line in lines), default=0)

    def paint(canvas: Canvas, corner: Point) -> None:
        for line, points in lines:
            height = points * _LINE_HEIGHT
            canvas.text(corner + complex(width / 2 if centred else 0, height / 2), line, points, centred=centred)
            corner += complex(0, height)

    return _Part(complex(width, sum(points * _LINE_HEIGHT for _, points in lines)), paint)


def _wrapped(paragraph: str, width: int) -> list[str]:
    """A dotted name that is too long for a line breaks after a dot, and not inside a word."""
    return textwrap.wrap(re.sub(rf"\S{{{width + 1},}}", lambda word: word[0].replace(".", ". "), paragraph), width)
