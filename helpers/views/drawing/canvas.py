"""Paint lines, shapes and text with Pillow. Lengths are in points."""

import cmath
import math
from collections.abc import Sequence
from functools import lru_cache
from importlib.metadata import distribution
from itertools import pairwise

from PIL import Image, ImageDraw, ImageFont

from helpers.errors import CourseError
from helpers.views.drawing.layout import Point
from helpers.views.view import GREY, INK, PAPER, PIXEL_DENSITY

_SMOOTHING = 2  # Pillow's lines are jagged, so they are painted large and then shrunk
_SCALE = 1.1 * PIXEL_DENSITY * _SMOOTHING
_DASH = 4
_MAX_PIXELS = 14_000_000  # to bound the memory, a larger drawing is painted at a smaller scale,
_MIN_SCALE = 0.6  # as long as its text can be read


@lru_cache(maxsize=16)
def _font(pixels: float) -> ImageFont.FreeTypeFont:
    # matplotlib's own font, so that a picture is the same on every computer.
    path = distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf")
    return ImageFont.truetype(str(path), pixels, layout_engine=ImageFont.Layout.BASIC)


def text_width(text: str, size: float) -> float:
    return _font(size * _SCALE).getlength(text) / _SCALE


class Canvas:
    def __init__(self, size: Point) -> None:
        self._scale = min(_SCALE, math.sqrt(_MAX_PIXELS / (size.real * size.imag)))
        if self._scale < _MIN_SCALE:
            raise CourseError("This is too large to be read as one picture. Draw a part of it.")
        self._image = Image.new("RGB", (math.ceil(size.real * self._scale), math.ceil(size.imag * self._scale)), PAPER)
        self._pen = ImageDraw.Draw(self._image)

    def finish(self) -> Image.Image:
        return self._image.reduce(_SMOOTHING) if self._scale >= _SCALE / _SMOOTHING else self._image

    def text(self, at: Point, text: str, size: float, *, centred: bool = True) -> None:
        self._pen.text(self._pixels([at])[0], text, INK, _font(size * self._scale), anchor="mm" if centred else "lm")

    def clear(self, corner: Point, size: Point, colour: str) -> None:
        self._pen.rectangle(self._pixels([corner, corner + size]), colour)

    def disc(self, centre: Point, radius: float, colour: str) -> None:
        self._pen.circle(self._pixels([centre])[0], radius * self._scale, colour)

    def box(self, corner: Point, size: Point, fill: str, edge: str, width: float, *, dashed: bool = False) -> None:
        radius, half = 8, size / 2
        outline = [
            corner + half + complex(x * (half.real - radius), y * (half.imag - radius)) + cmath.rect(radius, angle)
            for quarter, (x, y) in enumerate([(1, 1), (-1, 1), (-1, -1), (1, -1)])
            for angle in ((quarter + step / 8) * math.pi / 2 for step in range(9))
        ]
        self._pen.polygon(self._pixels(outline), fill)
        self._line([*outline, *outline[:2]], edge, width, dashed)

    def arrow(self, curve: Sequence[Point], tip: Point, *, dashed: bool = False) -> None:
        points = [
            (1 - t) ** 3 * a + 3 * t * (1 - t) ** 2 * b + 3 * t**2 * (1 - t) * c + t**3 * d
            for a, b, c, d in (curve[start : start + 4] for start in range(0, len(curve) - 1, 3))
            for t in (step / 24 for step in range(25))
        ]
        self._line(points, GREY, 1.1, dashed)
        sideways = (tip - curve[-1]) * 0.4j
        self._pen.polygon(self._pixels([tip, curve[-1] + sideways, curve[-1] - sideways]), GREY)

    def _line(self, points: Sequence[Point], colour: str, width: float, dashed: bool) -> None:
        strokes = [points]
        if dashed:
            dots = _evenly_spaced(points)
            strokes = [dots[start : start + _DASH + 1] for start in range(0, len(dots), 2 * _DASH)]
        for stroke in strokes:
            self._pen.line(self._pixels(stroke), colour, round(width * self._scale), joint="curve")

    def _pixels(self, points: Sequence[Point]) -> list[tuple[float, float]]:
        return [(point.real * self._scale, point.imag * self._scale) for point in points]


def _evenly_spaced(points: Sequence[Point]) -> list[Point]:
    """The same line, as points that are one unit apart."""
    dots: list[Point] = []
    travelled = 0.0
    for start, end in pairwise(points):
        length = abs(end - start)
        while len(dots) < travelled + length:
            dots.append(start + (end - start) * (len(dots) - travelled) / length)
        travelled += length
    return dots
