"""Things to click. Each one also has a still view, for a reader with no kernel."""

import json
from collections.abc import Callable, Sequence
from html import escape
from typing import Any

import ipywidgets
from langgraph.types import Command

from helpers.statechart import DONE, Chart
from helpers.views.charts import draw_chart
from helpers.views.messages import call_text, describe, show_trace, trace_rows, trace_table
from helpers.views.view import View, show_table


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

    def show(self, view: View, caption: str = "") -> None:
        html = view.html + (f"<div>{escape(caption)}</div>" if caption else "")
        # With JupyterLab's class, a table in a widget looks like one in an ordinary output.
        self.screen.value = f'<div class="jp-RenderedHTMLCommon" style="line-height:normal">{html}</div>'


def button(label: str, action: Callable[[], object], style: str = "") -> Any:
    control = ipywidgets.Button(description=label, button_style=style, layout={"width": "auto"})
    control.on_click(lambda _: action())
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
        panel.show(draw_chart(machine.chart, machine.active), ", ".join(machine.log))

    def press(action: Callable[..., object], *arguments: str) -> Callable[[], None]:
        def act() -> None:
            if all(event in machine.events for event in arguments):  # a double click can outrun `disabled`
                action(*arguments)
            refresh()

        return act

    buttons = {event: button(event, press(machine.send, event)) for event in _events_to_send(machine.chart)}
    panel = Panel(
        [*buttons.values(), button("Restart", press(machine.restart))], draw_chart(machine.chart, machine.active)
    )
    refresh()
    return panel


def _events_to_send(root: Chart) -> list[str]:
    """A superstate raises "done" by itself, so that event needs a button only if a simple state waits for it."""
    events = []
    for chart in root.walk():
        events += [event for event in (*chart.on, *chart.guards) if event != DONE or not chart.children]
        if chart.kind == "parallel" and not all(region.children for region in chart.children):
            events.append(DONE)
    return list(dict.fromkeys(events))


def approval_buttons(app: Any, config: Any) -> Panel:
    """Approve, edit or reject the call that a thread is paused on."""

    def decide(decision: Any, asked: Sequence[Any]) -> None:
        note = "That question had already been answered."
        try:
            if app.get_state(config).interrupts == asked:
                note = ""
                app.invoke(Command(resume={asked[0].id: decision}), config)
        except Exception as error:  # Jupyter would hide an error in a callback
            note = f"{type(error).__name__}: {error}"
        view, controls = _question(app.get_state(config), decide)
        panel.controls.children = controls
        panel.show(view, note)

    still, controls = _question(app.get_state(config), decide)
    panel = Panel(controls, still)
    return panel


def _question(snapshot: Any, decide: Callable[[Any, Sequence[Any]], None]) -> tuple[View, list[Any]]:
    """A question with buttons of its own, which work once. A double click must not approve the next call unseen."""
    if not snapshot.interrupts:
        return show_trace(snapshot.values.get("messages", [])), []

    def answer(decision: Any) -> None:
        if not controls[0].disabled:
            for control in controls:
                control.disabled = True
            decide(decision, snapshot.interrupts)

    def run_edited() -> None:
        try:
            arguments = json.loads(editor.value)
        except ValueError:
            arguments = None
        if isinstance(arguments, dict):
            answer({"edit": arguments})
        else:
            advice.value = 'The arguments must be a JSON object, such as {"city": "Khiva"}.'

    question = snapshot.interrupts[0].value
    text = describe(question)
    controls = [button("Approve", lambda: answer("approve"), "success")]
    controls.append(button("Reject", lambda: answer("reject"), "danger"))
    if isinstance(question, dict) and {"tool", "args"} <= question.keys():
        text = call_text({"name": question["tool"], "args": question["args"]})
        typed = json.dumps(question["args"], ensure_ascii=False)
        editor, advice = ipywidgets.Text(typed, description="Arguments", layout={"width": "28em"}), ipywidgets.Label()
        controls += [editor, button("Run with my edit", run_edited), advice]
    return show_table(["Waiting for your decision"], [[text]]), controls
