"""Things to click. Each one also has a still view, for a reader with no kernel."""

from collections.abc import Callable, Sequence
from typing import Any

import ipywidgets

from helpers.statecharts.chart import DONE, Chart
from helpers.views.messages import trace_rows, trace_table
from helpers.views.statecharts import draw_chart
from helpers.views.view import GREEN, View, as_text


class WithStill(ipywidgets.VBox):  # type: ignore[misc]
    """Widgets in a running notebook, and `still` anywhere else."""

    def __init__(self, children: Sequence[Any], still: View) -> None:
        self._still = still
        super().__init__(children)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        return {**super()._repr_mimebundle_(**options), **self._still._repr_mimebundle_()}


class Panel(WithStill):
    """Controls above a view that they change."""

    def __init__(self, controls: Sequence[Any], still: View) -> None:
        self.screen = ipywidgets.HTML()
        self.show(still)
        self.controls = ipywidgets.HBox(list(controls), layout={"flex_flow": "row wrap"})
        super().__init__([self.controls, self.screen], still)

    def show(self, view: View, caption: str = "", notice: str = "") -> None:
        html = notice + view.html + (f"<div>{as_text(caption)}</div>" if caption else "")
        # With JupyterLab's class, a table in a widget looks like one in an ordinary output.
        self.screen.value = f'<div class="jp-RenderedHTMLCommon" style="line-height:normal">{html}</div>'


def notice(colour: str, text: str) -> str:
    style = f"border-left:4px solid {colour};background:{colour}18;padding:8px 12px;margin:4px 0;white-space:pre-wrap"
    return f'<div style="{style}">{as_text(text)}</div>' if text else ""


def button(label: str, action: Callable[[], object], style: str = "") -> Any:
    control = ipywidgets.Button(description=label, button_style=style, layout={"width": "auto"})
    control.on_click(lambda _: control.disabled or action())  # a click can be on its way when the button is turned off
    return control


def trace_slider(messages: Any) -> Panel:
    """Step through a finished run, one row of its trace at a time."""
    rows = list(trace_rows(messages))
    slider = ipywidgets.IntSlider(value=len(rows), min=0, max=len(rows), description="Step")
    panel = Panel([slider], trace_table(rows))
    slider.observe(lambda change: panel.show(trace_table(rows[: change["new"]])), "value")
    return panel


def machine_widget(machine: Any) -> Panel:
    """The diagram of a `Rehearsal`, with its active states lit and a button for each event."""

    def refresh() -> None:
        possible = machine.events
        for event, control in buttons.items():
            control.disabled = event not in possible
            control.button_style = "" if control.disabled else "primary"
        active = machine.active
        finished = _finished_regions(machine.chart, active, possible)
        words = [f"The region {name} has finished." for name in finished]
        if not possible:
            words = ["The machine has finished. Press Restart to go again."]
        view = draw_chart(machine.chart, [name for name in active if name not in finished])
        panel.show(view, ", ".join(machine.log), notice(GREEN, " ".join(words)))

    def press(action: Callable[..., object], *arguments: str) -> Callable[[], None]:
        def act() -> None:
            action(*arguments)
            refresh()

        return act

    buttons = {event: button(event, press(machine.send, event)) for event in _events_to_send(machine.chart)}
    panel = Panel(
        [*buttons.values(), button("Restart", press(machine.restart))], draw_chart(machine.chart, machine.active)
    )
    refresh()
    return panel


def _finished_regions(root: Chart, active: list[str], events: list[str]) -> list[str]:
    """A region that has reached its end stays active until the others have, but nothing in it waits any more."""
    regions = [region for chart in root.walk() if chart.kind == "parallel" for region in chart.children]
    return [
        region.name
        for region in regions
        if region.name in active
        and (all(child.name not in active for child in region.children) if region.children else DONE not in events)
    ]


def _events_to_send(root: Chart) -> list[str]:
    """A superstate raises "done" by itself, so that event needs a button only if a simple state waits for it."""
    events = []
    for chart in root.walk():
        events += [event for event in (*chart.on, *chart.guards) if event != DONE or not chart.children]
        if chart.kind == "parallel" and not all(region.children for region in chart.children):
            events.append(DONE)
    return list(dict.fromkeys(events))
