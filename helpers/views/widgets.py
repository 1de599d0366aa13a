"""Things to click. Each one also has a still view, for a reader with no kernel."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import ipywidgets
from langgraph.types import Command, Interrupt

from helpers.errors import CourseError
from helpers.statecharts.chart import DONE, Chart
from helpers.views.messages import call_text, describe, show_trace, trace_rows, trace_table
from helpers.views.statecharts import draw_chart
from helpers.views.tables import show_table
from helpers.views.view import GREEN, ORANGE, View, as_text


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
        active = machine.active
        finished = _finished_regions(machine.chart, active, possible)
        words = [f"The region {name} has finished." for name in finished]
        if not possible:
            words = ["The machine has finished. Press Restart to go again."]
        view = draw_chart(machine.chart, [name for name in active if name not in finished])
        panel.show(view, ", ".join(machine.log), notice(GREEN, " ".join(words)))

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


def approval_buttons(app: Any, config: Any) -> Panel:
    """Approve, edit or reject the call that a thread is paused on."""
    # Each decision adds a line above the buttons. So the second half of a double click misses the next question's.
    log = ipywidgets.HTML()

    def decide(asked: Interrupt, decision: Any, words: str, typed: str) -> None:
        trouble = ""
        try:
            if asked in _pauses(app, config):
                log.value += _log_line(words)
                app.invoke(Command(resume={asked.id: decision}), config)
            else:
                log.value += _log_line("Nothing was done.")
                trouble = "That question had already been answered."
        except Exception as error:  # Jupyter would hide an error in a callback
            cause = str(error) if isinstance(error, CourseError) else f"{type(error).__name__}: {error}"
            trouble = f"The run stopped after your decision. The table shows how far it got.\n{cause}"
        view, panel.controls.children = question(asked, typed)
        panel.show(view, notice=notice(ORANGE, trouble))

    def question(last: Interrupt | None = None, typed: str = "") -> tuple[View, list[Any]]:
        if not (pauses := _pauses(app, config)):
            return show_trace(app.get_state(config).values.get("messages", [])), []
        pause = pauses[0]
        is_asked_again = pause == last or _problem(pause)
        return _question(pause, partial(decide, pause), typed if is_asked_again else "")

    still, controls = question()
    panel = Panel(controls, still)
    panel.children = (log, *panel.children)
    return panel


def _log_line(words: str) -> str:
    return f'<div style="min-height:36px;line-height:36px">{as_text(words)}</div>'


def _pauses(app: Any, config: Any) -> list[Interrupt]:
    """LangGraph still lists the question of a parallel node that has had its answer."""
    return [pause for task in app.get_state(config).tasks if not task.result for pause in task.interrupts]


def _problem(pause: Interrupt) -> str:
    """Why the graph asks again, if it could not use the last answer."""
    return str(pause.value.get("problem", "")) if isinstance(pause.value, dict) else ""


def _question(pause: Interrupt, decide: Callable[[Any, str, str], None], typed: str) -> tuple[View, list[Any]]:
    """A question with buttons of its own, which work once."""
    is_call = isinstance(pause.value, dict) and {"tool", "args"} <= pause.value.keys()
    text = call_text({"name": pause.value["tool"], "args": pause.value["args"]}) if is_call else describe(pause.value)
    proposed = json.dumps(pause.value["args"], ensure_ascii=False, default=str) if is_call else ""
    editor = ipywidgets.Text(typed or proposed, description="Arguments", layout={"width": "28em"})
    advice = ipywidgets.Label()

    def answer(decision: Any, words: str) -> None:
        if not controls[0].disabled:
            for control in controls:
                control.disabled = True
            decide(decision, words, editor.value)

    def approve() -> None:
        """What is in the box is what runs, whichever of the two buttons is pressed."""
        if editor.value == proposed:
            answer("approve", f"You approved {text}")
        else:
            run_edited()

    def run_edited() -> None:
        try:
            arguments = json.loads(editor.value)
        except ValueError:
            arguments = None
        if isinstance(arguments, dict):
            edited = call_text({"name": pause.value["tool"], "args": arguments})
            answer({"edit": arguments}, f"You approved your edit, {edited}")
        else:
            advice.value = f"Nothing has run. The arguments must be a JSON object, such as {proposed}."

    controls = [button("Approve", approve, "success")]
    controls.append(button("Reject", lambda: answer("reject", f"You rejected {text}"), "danger"))
    controls += [editor, button("Run with my edit", run_edited), advice] if is_call else []
    return show_table(["Waiting for your decision"], [[row] for row in (text, _problem(pause)) if row]), controls
