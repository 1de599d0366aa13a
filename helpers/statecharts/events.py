"""Drive a machine that waits for events from outside."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base.id import uuid6
from langgraph.types import Command, Interrupt, StateSnapshot

from helpers.agents.safety.guarded_graph import check_can_be_saved, holding
from helpers.statecharts.chart import DONE, MachineError
from helpers.statecharts.machine import Graph
from helpers.statecharts.updates import SENT, checked


def active_states(app: Graph, config: RunnableConfig) -> list[str]:
    """The states that a paused machine is in, outermost first. Empty once it has finished."""
    return [task.name for task in _open_tasks(app.get_state(config, subgraphs=True))]


def send(app: Graph, config: RunnableConfig, event: str, **update: Any) -> list[str]:
    """Give an event, and any update, to every waiting state. Returns the states that are then active."""
    with holding(app, config) as held:
        waiting = list(_waiting(app.get_state(config, subgraphs=True)))
        if not waiting:
            raise MachineError(
                f"No state is waiting for {event!r}: the machine has not started, is busy or has finished."
            )
        for each in waiting:  # now, because a bad answer would be stored
            update = dict(checked(update, each.values, app.builder.channels, f"The event {event!r}"))
        check_can_be_saved(app.checkpointer, update)
        answer, told = {"event": event, **update}, set()
        while waiting:
            sending = str(uuid6())  # these sort by time
            app.invoke(Command(resume={w.pause.id: answer | {SENT: [sending, w.left_by]} for w in waiting}), held)
            told |= {(w.name, w.left_by) for w in waiting}
            # If a guard has now taken one region out, the others must follow.
            snapshot, answer = app.get_state(config, subgraphs=True), {"event": None}
            waiting = [w for w in _waiting(snapshot) if w.left_by and (w.name, w.left_by) not in told]
    return [task.name for task in _open_tasks(snapshot)]


def _open_tasks(snapshot: StateSnapshot) -> Iterator[Any]:
    for task in snapshot.tasks:
        yield task
        if isinstance(task.state, StateSnapshot):
            yield from _open_tasks(task.state)


class _Waiting(NamedTuple):
    name: str
    pause: Interrupt
    values: dict[str, Any]  # the state as it sees it
    left_by: str | None  # the event with which a region beside it has left


def _waiting(snapshot: StateSnapshot, left_by: str | None = None) -> Iterator[_Waiting]:
    ended = [task.result.get("outcomes", {}).get(task.name) for task in snapshot.tasks if isinstance(task.result, dict)]
    left_by = left_by or next((event for event in ended if event and event != DONE), None)
    for task in snapshot.tasks:
        if isinstance(task.state, StateSnapshot):
            yield from _waiting(task.state, left_by)
        for pause in () if task.result else task.interrupts:
            if isinstance(pause.value, dict) and pause.value.get("state") == task.name:
                yield _Waiting(task.name, pause, snapshot.values, left_by)
