"""Try a statechart by hand."""

from dataclasses import replace
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver

from helpers.agents.fork import thread
from helpers.statecharts.chart import ACTIVE, Chart, Place
from helpers.statecharts.events import active_states, send
from helpers.statecharts.machine import build_machine


class Rehearsal:
    """A chart with its work taken out, so that you supply every event yourself. It calls no model."""

    def __init__(self, chart: Chart) -> None:
        self.chart = chart
        self.log: list[str] = []
        self._tripped: str | None = None
        self._app = build_machine(self._without_work(chart), checkpointer=InMemorySaver())
        self._runs = 0
        self.restart()

    def restart(self) -> None:
        self._runs += 1
        # One region at a time, so that the log is the same in every run.
        self._config: RunnableConfig = {**thread(str(self._runs)), "max_concurrency": 1}
        self.log.clear()
        self._app.invoke({}, self._config)

    @property
    def active(self) -> list[str]:
        return active_states(self._app, self._config)

    @property
    def events(self) -> list[str]:
        """The events that would have an effect now, the guards of the active states included."""
        active = self._app.get_state(self._config).values[ACTIVE]
        guards = [event for chart in self.chart.walk() if chart.name in active for event in chart.guards]
        handled = [event for place in Place(self.chart).waiting(active) for event in place.events]
        return list(dict.fromkeys([*handled, *guards]))

    def send(self, event: str) -> list[str]:
        """Send one event. `log` then holds the entries and exits that it caused."""
        self.log.clear()
        self._tripped = event
        try:
            return send(self._app, self._config, event)
        finally:
            self._tripped = None

    def _without_work(self, chart: Chart) -> Chart:
        def leave(values: Any) -> None:
            self.log.append(f"exit {chart.name}")

        def enter(values: Any) -> None:
            self._tripped = None
            self.log.append(f"enter {chart.name}")

        guards = {event: lambda values, event=event: self._tripped == event for event in chart.guards}
        children = tuple(map(self._without_work, chart.children))
        return replace(chart, run=None, entry=enter, exit=leave, guards=guards, children=children)
