"""Ask Graphviz where boxes of given sizes, and the arrows between them, should go.

Graphviz is given sizes and no text. Measuring text would start its bundled Fontconfig, which prints
warnings on many systems and finds no font on others.
"""

import json
import threading
from collections.abc import Sequence
from dataclasses import dataclass

import pygraphviz

Point = complex  # x + yj, with y growing downwards. A size is width + height j.
_POINTS_PER_INCH = 72
_one_at_a_time = threading.Lock()  # Graphviz keeps its work in global variables


@dataclass(frozen=True)
class Route:
    curve: list[Point]  # the control points of a chain of cubic Bezier curves
    tip: Point
    label: Point


@dataclass(frozen=True)
class Layout:
    size: Point
    centres: list[Point]
    routes: list[Route]


def lay_out(sizes: Sequence[Point], links: Sequence[tuple[int, int, Point]], direction: str) -> Layout:
    """Each link is a source, a target and the size of its label. `direction` is "LR" or "TB"."""
    if direction not in ("LR", "TB"):
        raise ValueError(f'direction must be "LR" (left to right) or "TB" (top to bottom), not {direction!r}.')
    lines = [f'rankdir={direction} nodesep=0.3 ranksep=0.35 node [shape=box fixedsize=true label=""]']
    for number, size in enumerate(sizes):
        lines.append(f"{number} [width={size.real / _POINTS_PER_INCH:f} height={size.imag / _POINTS_PER_INCH:f}]")
    for number, (source, target, size) in enumerate(links):
        room = f'<table fixedsize="true" width="{size.real:.0f}" height="{size.imag:.0f}"><tr><td></td></tr></table>'
        lines.append(f"{source} -> {target} [id={number} arrowsize=0.7 {f'label=<{room}>' if size else ''}]")
    with _one_at_a_time:
        placed = json.loads(pygraphviz.AGraph(string=f"digraph {{ {' '.join(lines)} }}").draw(None, "json0", "dot"))
    left, bottom, right, top = map(float, placed["bb"].split(","))

    def point(text: str) -> Point:
        x, y = map(float, text.removeprefix("e,").split(","))
        return complex(x - left, top - y)

    routes = []
    for edge in sorted(placed.get("edges", []), key=lambda edge: int(edge["id"])):
        tip, *curve = map(point, edge["pos"].split())
        routes.append(Route(curve, tip, point(edge.get("lp", "0,0"))))
    return Layout(complex(right - left, top - bottom), [point(node["pos"]) for node in placed["objects"]], routes)
