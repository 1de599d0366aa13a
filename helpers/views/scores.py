"""Views of an evaluation: its progress, its totals and its failures."""

from collections.abc import Generator, Mapping, Sequence
from html import escape
from typing import Any, TypeVar

import ipywidgets
from IPython.core.getipython import get_ipython
from IPython.display import display
from rich import markup
from rich.progress import track

from helpers.views.plots import plot_bars
from helpers.views.tables import show_table
from helpers.views.view import View, shorten
from helpers.views.widgets import WithStill

Item = TypeVar("Item")


def with_progress(tasks: Sequence[Item], label: str = "") -> Generator[Item, None, None]:
    """Go through the tasks under a progress bar, in a notebook or a terminal."""
    caption = f"{label}: {len(tasks)} task(s)" if label else f"Evaluation of {len(tasks)} task(s)"
    if get_ipython() is None:
        yield from track(tasks, description=markup.escape(caption), transient=True)
        return
    bar, still = ipywidgets.IntProgress(max=len(tasks)), View(caption, f"<div>{escape(caption)}</div>")
    display(WithStill([ipywidgets.HBox([bar, ipywidgets.HTML(still.html)])], still))
    for task in tasks:
        yield task
        bar.value += 1
    bar.bar_style = "success"


def plot_scores(results: Mapping[str, Sequence[Any]]) -> View:
    """The pass rate and the tokens of each named result of `evaluate`."""
    if not (results and all(results.values())):
        raise ValueError("Each result needs at least one task.")
    runs = results.values()
    panels = {
        "tasks passed (%)": [round(100 * sum(score.passed for score in run) / len(run)) for run in runs],
        "tokens for a task (mean)": [round(sum(score.tokens for score in run) / len(run)) for run in runs],
    }
    return plot_bars(list(results), panels)


def show_failures(scores: Sequence[Any]) -> View:
    """Each failed task, with what was wrong, the tools that ran and the answer."""
    rows = [
        (score.task.question, _listed(score.faults), _listed(score.calls) or "none", shorten(score.answer, 240))
        for score in scores
        if not score.passed
    ]
    return show_table(["Task", "Fault", "Tools run", "Answer"], rows or [("(none failed)", "", "", "")])


def _listed(items: Sequence[str]) -> str:
    return "\n".join(f"• {item}" for item in items)  # in a narrow column, one item takes several lines
