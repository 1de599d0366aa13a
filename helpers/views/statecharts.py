"""Draw a statechart."""

from collections import defaultdict
from collections.abc import Collection

from helpers.statecharts.chart import END, Chart
from helpers.statecharts.validation import validate
from helpers.views.drawing.diagram import Arrow, Box, draw
from helpers.views.view import View


def draw_chart(chart: Chart, active: Collection[str] = (), *, direction: str = "LR") -> View:
    """Draw the states as nested boxes, with the `active` ones lit. A dashed box is a parallel region."""
    validate(chart)
    lit = [active] if isinstance(active, str) else list(active)
    names = [inner.name for inner in chart.walk()]
    if unknown := [name for name in lit if name not in names]:
        raise ValueError(f"The chart has no state called {unknown[0]!r}. It has: {', '.join(names)}.")
    arrows: list[Arrow] = []
    box = _box(chart, arrows, is_region=False)
    nesting = [
        f"{outer.name} holds {', '.join(c.name for c in outer.children)}" for outer in chart.walk() if outer.children
    ]
    moves = [f"{arrow.source} -> {arrow.target} ({arrow.label})" for arrow in arrows if arrow.label]
    description = f"Statechart: {'; '.join(nesting + moves)}." + (f" Active: {', '.join(lit)}." if lit else "")
    return draw([box], arrows, description, lit, direction)


def _box(chart: Chart, arrows: list[Arrow], is_region: bool) -> Box:
    inside = [_box(child, arrows, is_region=chart.kind == "parallel") for child in chart.children]
    start, end = f"start of {chart.name}", f"end of {chart.name}"
    if chart.initial:
        inside.insert(0, Box(start, kind="start"))
        arrows.append(Arrow(start, chart.initial))
    for child in chart.children:
        events = defaultdict(list)
        for event, target in child.on.items():
            events[end if target == END else target].append(event)
        arrows += [Arrow(child.name, target, ", ".join(names)) for target, names in events.items()]
    if any(END in child.on.values() for child in chart.children):
        inside.append(Box(end, kind="end"))
    notes = [f"{chart.history} history"] if chart.history else []
    if chart.guards:
        notes.append(f"guards: {', '.join(chart.guards)}")
    return Box(chart.name, chart.name, "region" if is_region else "state", "\n".join(notes), inside)
