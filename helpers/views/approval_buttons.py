"""Buttons that answer a pause.

A click can overtake what was typed, while the kernel is busy. So a button never reads the box. Each one belongs to
the call that is shown beside it, and an edit brings a new call with new buttons.
"""

import json
from contextlib import suppress
from functools import partial
from typing import Any

import ipywidgets
from IPython.display import DisplayHandle
from langgraph.types import Command, Interrupt

from helpers.errors import CourseError
from helpers.views.messages import call_text, describe, show_trace
from helpers.views.tables import show_table
from helpers.views.view import ORANGE, View, as_text
from helpers.views.widgets import Panel, button, notice

CHECK_THE_EDIT = "Nothing has run yet. Check the edited call below, and then press Approve."


def approval_buttons(app: Any, config: Any) -> Panel:
    """Approve, edit or reject the call that a thread is paused on."""
    return _Approval(app, config)


class _Approval(Panel):
    def __init__(self, app: Any, config: Any) -> None:
        super().__init__([], View("", ""))
        self._app, self._config = app, config
        # Each decision adds a line above the buttons. So the second half of a double click misses the next question's.
        self._log, self._decisions = ipywidgets.HTML(), list[str]()
        self._outputs: list[DisplayHandle] = []
        self.children: tuple[Any, ...] = (self._log, self.controls, self.screen)
        self._ask()

    def _ipython_display_(self) -> None:
        self._outputs.append(DisplayHandle())
        self._outputs[-1].display(self._repr_mimebundle_(), raw=True)

    def _pauses(self) -> list[Interrupt]:
        """LangGraph still lists the question of a parallel node that has had its answer."""
        tasks = self._app.get_state(self._config).tasks
        return [pause for task in tasks if not task.result for pause in task.interrupts]

    def _ask(self, last: Interrupt | None = None, typed: str = "", trouble: str = "") -> None:
        """Show the next question or, if there is none, the run."""
        if pause := next(iter(self._pauses()), None):
            editor = None
            if isinstance(pause.value, dict) and {"tool", "args"} <= pause.value.keys():
                is_asked_again = pause == last or _problem(pause)
                text = typed if typed and is_asked_again else _as_json(pause)
                editor = ipywidgets.Text(
                    text, description="Arguments", continuous_update=False, layout={"width": "28em"}
                )
                editor.observe(lambda _: self._offer(pause, editor), "value")
            view = self._offer(pause, editor, trouble)
        else:
            view = show_trace(self._app.get_state(self._config).values.get("messages", []))
            self.controls.children = []
            self.show(view, notice=notice(ORANGE, trouble))
        self._still = View("\n".join([*self._decisions, view.text]), self._log.value + view.html)

    def _offer(self, pause: Interrupt, editor: Any, trouble: str = "") -> View:
        typed, text = editor.value if editor else "", describe(pause.value)
        answer: Any = "approve"
        if editor:
            arguments = pause.value["args"]
            if typed != _as_json(pause):
                edited = _json_object(typed)
                arguments, answer = (arguments, None) if edited is None else (edited, {"edit": edited})
                advice = f"Nothing has run. The arguments must be a JSON object, such as {_as_json(pause)}."
                trouble = trouble or (CHECK_THE_EDIT if answer else advice)
            text = call_text({"name": pause.value["tool"], "args": arguments})
        approved = f"You approved {text}" if answer == "approve" else f"You approved your edit, {text}"
        approve = button("Approve", partial(self._decide, pause, answer, approved, typed), "success")
        approve.disabled = answer is None
        reject = button("Reject", partial(self._decide, pause, "reject", f"You rejected {text}", typed), "danger")
        self._switch_off(keep=editor)
        self.controls.children = [approve, reject, *([editor] if editor else [])]
        view = show_table(["Waiting for your decision"], [[row] for row in (text, _problem(pause)) if row])
        self.show(view, notice=notice(ORANGE, trouble))
        return view

    def _switch_off(self, keep: Any = None) -> None:
        for control in self.controls.children:
            if control is not keep:
                control.disabled = True
                control.unobserve_all("value")

    def _decide(self, pause: Interrupt, decision: Any, words: str, typed: str) -> None:
        self._switch_off()
        trouble = ""
        try:
            is_waiting = pause in self._pauses()
            self._decisions.append(words if is_waiting else "Nothing was done.")
            self._log.value += f'<div style="min-height:36px;line-height:36px">{as_text(self._decisions[-1])}</div>'
            if is_waiting:
                self._app.invoke(Command(resume={pause.id: decision}), self._config)
            else:
                trouble = "That question had already been answered."
        except Exception as error:  # Jupyter would hide an error in a callback
            cause = str(error) if isinstance(error, CourseError) else f"{type(error).__name__}: {error}"
            trouble = f"The run stopped after your decision. The table shows how far it got.\n{cause}"
        self._ask(pause, typed, trouble)
        for output in self._outputs:  # this is what a saved notebook shows
            output.update(self._repr_mimebundle_(), raw=True)


def _as_json(pause: Interrupt) -> str:
    return json.dumps(pause.value["args"], ensure_ascii=False, default=str)


def _json_object(text: str) -> dict[str, Any] | None:
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(text), dict):
            return value
    return None


def _problem(pause: Interrupt) -> str:
    """Why the graph asks again, if it could not use the last answer."""
    return str(pause.value.get("problem", "")) if isinstance(pause.value, dict) else ""
