"""Charts in the course's palette. Each series has its own pattern as well as its own colour."""

import io
import math
from collections.abc import Mapping, Sequence
from decimal import Decimal
from itertools import cycle
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from helpers.views.view import INK, PAPER, PIXEL_DENSITY, SERIES, View, picture, shorten


def plot_lines(x: Sequence[float], series: Mapping[Any, Sequence[float]], x_label: str, y_label: str) -> View:
    """One line for each named series. None and NaN leave a gap."""
    x = list(x)
    series = _aligned(series, len(x))
    figure, [axes] = _figure(1, 3.2)
    lines = [
        axes.plot(x, values, color=colour, marker=marker, markersize=4)[0]
        for values, colour, marker in zip(series.values(), cycle(SERIES), cycle("os^Dv"))
    ]
    axes.set(xlabel=_literal(x_label), ylabel=_literal(y_label))
    if not any(value < 0 for values in series.values() for value in values):
        axes.set_ylim(0, None)
    if all(isinstance(value, int) for value in x):
        axes.locator_params(axis="x", integer=True)
    figure.legend(lines, [_literal(name) for name in series], frameon=False, loc="outside upper center", ncols=3)
    ranges = "; ".join(f"{name} goes from {values[0]:g} to {values[-1]:g}" for name, values in series.items() if len(x))
    return _finish(figure, f"Line chart of {y_label} against {x_label}: {ranges}.")


def plot_bars(names: Sequence[object], panels: Mapping[Any, Sequence[float]]) -> View:
    """One bar for each name, in one panel for each measure. A panel's key labels its axis."""
    panels = _aligned(panels, len(names))
    figure, all_axes = _figure(len(panels), 0.9 + 0.38 * len(names))
    for axes, (measure, values), colour in zip(all_axes, panels.items(), cycle(SERIES)):
        lengths = [value if math.isfinite(value) else 0 for value in values]
        bars = axes.barh(range(len(names)), lengths, color=colour, height=0.6)
        unit = "%" if str(measure).endswith("(%)") else ""  # a bare 14 reads as a count
        axes.bar_label(bars, [_number(value) + unit * math.isfinite(value) for value in values], padding=3, color=INK)
        low, high = min([*lengths, 0]), max([*lengths, 0])
        room = (0.1 + 0.17 * len(panels)) * (high - low)  # for the number at the end of a bar
        ends = (low and low - room, high and high + room) if room else (0, 1)
        axes.set(xlabel=_literal(measure), xlim=ends)
        axes.xaxis.set_major_formatter(lambda value, _: _number(value))
        axes.locator_params(
            axis="x", nbins=3 if len(panels) < 3 else 2, integer=all(isinstance(value, int) for value in values)
        )
    all_axes[0].set_yticks(range(len(names)), [_literal(shorten(name, 40)) for name in names])
    all_axes[0].invert_yaxis()
    facts = (
        f"{measure}: {', '.join(f'{name} {_number(value)}' for name, value in zip(names, values, strict=True))}"
        for measure, values in panels.items()
    )
    return _finish(figure, f"Bar chart. {'. '.join(facts)}.")


def plot_intervals(ranges: Mapping[Any, tuple[float, float, float]], label: str) -> View:
    """A dot on a line for each named (rate, low end, high end), from 0 to 1. The axis shows them in per cent."""
    figure, [axes] = _figure(1, 0.9 + 0.38 * len(ranges))
    for row, (rate, low, high) in enumerate(ranges.values()):
        axes.plot([100 * low, 100 * high], [row, row], color=SERIES[0], marker="|", clip_on=False)
        axes.plot(100 * rate, row, color=SERIES[0], marker="o", clip_on=False)
    axes.set_yticks(range(len(ranges)), [_literal(shorten(name, 40)) for name in ranges])
    axes.set(xlabel=_literal(label), xlim=(0, 100), ylim=(len(ranges) - 0.5, -0.5))
    facts = "; ".join(f"{name} {rate:.0%}, from {low:.0%} to {high:.0%}" for name, (rate, low, high) in ranges.items())
    return _finish(figure, f"Intervals of {label}: {facts}.")


def plot_points(groups: Mapping[Any, Mapping[Any, Sequence[float]]], x_label: str, y_label: str) -> View:
    """Named points on a plane, with one marker for each group."""
    figure, [axes] = _figure(1, 3.7)
    marks = []
    for points, colour, marker in zip(groups.values(), cycle(SERIES), cycle("os^Dv")):
        across, up = ([point[axis] for point in points.values()] for axis in (0, 1))
        marks.append(axes.scatter(across, up, s=28, color=colour, marker=marker))
    axes.set(xlabel=_literal(x_label), ylabel=_literal(y_label))
    axes.margins(0.2, 0.1)
    axes.autoscale_view()
    labelled: list[Any] = []
    for name, point in (pair for points in groups.values() for pair in points.items()):
        place = axes.transLimits.transform(point)  # as a share of the width and the height
        is_crowded = any((abs(place - other) < (0.15, 0.05)).all() for other in labelled)
        offset = (5, -12 if is_crowded else -3)
        axes.annotate(_literal(shorten(name, 30)), (point[0], point[1]), offset, textcoords="offset points", size=8)
        labelled.append(place)
    figure.legend(marks, [_literal(name) for name in groups], frameon=False, loc="outside upper center", ncols=4)
    listed = "; ".join(f"{group}: {', '.join(map(str, points))}" for group, points in groups.items())
    return _finish(figure, f"Points on a plane. {listed}.")


def plot_timeline(spans: Sequence[tuple[object, float, float]]) -> View:
    """A bar for each (name, start, end), in seconds. Its description has no times, since they differ on each run."""
    spans = sorted(spans, key=lambda span: span[1])
    figure, [axes] = _figure(1, 0.9 + 0.38 * len(spans))
    for row, (_, start, end) in enumerate(spans):
        bar = axes.barh(row, 1000 * (end - start), 0.6, 1000 * (start - spans[0][1]), color=SERIES[0])
        axes.bar_label(bar, [_number(1000 * (end - start))], padding=3, color=INK)
    axes.set_yticks(range(len(spans)), [_literal(shorten(name, 40)) for name, _, _ in spans])
    axes.set(xlabel="time (milliseconds)")
    axes.margins(x=0.12)
    axes.invert_yaxis()
    return _finish(figure, f"Timeline, in order of start: {', '.join(str(name) for name, _, _ in spans)}.")


def plot_rounds(calls: Sequence[Any], prices: Any = None) -> View:
    """Tokens for each call collected by `watch()` and, given `Prices`, what each one cost."""
    panels = {
        "input (tokens)": [call.input_tokens for call in calls],
        "output (tokens)": [call.output_tokens for call in calls],
    }
    if prices:
        panels["cost (your currency)"] = [prices.cost(call.input_tokens, call.output_tokens) for call in calls]
    labels = [f"round {number}{' (scripted)' * (call.source == 'scripted')}" for number, call in enumerate(calls, 1)]
    return plot_bars(labels, panels)


def _aligned(series: Mapping[Any, Sequence[float]], count: int) -> dict[Any, list[float]]:
    listed = {name: [math.nan if value is None else value for value in values] for name, values in series.items()}
    if not listed:
        raise ValueError('There is nothing to plot. Give at least one named list of numbers, as in {"cost": [1, 2]}.')
    for name, values in listed.items():
        if len(values) != count:
            raise ValueError(f"{name!r} has {len(values)} value(s), and {count} are needed.")
    return listed


def _figure(panels: int, height: float) -> tuple[Figure, list[Axes]]:
    margins = ConstrainedLayoutEngine(w_pad=0.1, h_pad=0.08)  # in a dark theme, the picture's edge shows
    figure = Figure(figsize=(5.2 + 0.9 * panels, height), layout=margins, facecolor=PAPER)
    all_axes = list(figure.subplots(1, panels, sharey=True, squeeze=False)[0])
    for axes in all_axes:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, all_axes


def _finish(figure: Figure, description: str) -> View:
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=90 * PIXEL_DENSITY)
    return picture(png.getvalue(), description)


def _number(value: float) -> str:
    if math.isnan(value):
        return "no value"
    return f"{value:,.0f}" if abs(value) >= 100 else format(Decimal(f"{value:.3g}"), "f")  # never 5e-05


def _literal(text: object) -> str:
    return str(text).replace("$", r"\$")  # matplotlib reads $...$ as a formula
