"""Drive a machine that waits for events from outside."""

from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.types import Command, Interrupt, StateSnapshot

from helpers.agents.safety.checkpoints import SAME_TURN
from helpers.agents.safety.guarded_graph import holding
from helpers.statecharts.chart import ACTIVE, MachineError
from helpers.statecharts.machine import Graph
from helpers.statecharts.storage.builder import EVENT, Builder
from helpers.statecharts.storage.migration import is_old_wait
from helpers.statecharts.storage.updates import checked


def active_states(app: Graph, config: RunnableConfig) -> list[str]:
    """The states that a machine is in, outermost first. Empty once it has finished."""
    return _active_in(app.get_state(config, subgraphs=True))


def send(app: Graph, config: RunnableConfig, event: str, **update: Any) -> list[str]:
    """Give an event, and any update, to every waiting state. Returns the states that are then active."""
    with holding(app, config) as held:
        now = app.get_state(config)
        if any(is_old_wait(pause.value) for pause in now.interrupts):
            app.invoke(None, held)
            now = app.get_state(config)
        if pauses := _waits(now):  # the machine is a node of this graph
            result = app.invoke(Command(resume={pause.id: {"event": event, **update} for pause in pauses}), held)
            for pause in result.get("__interrupt__", []):
                if ACTIVE in _question(pause) and "problem" in pause.value:
                    raise MachineError(pause.value["problem"])
        elif now.tasks:
            way_on = "Answer its pause first" if now.interrupts else "Finish it with app.invoke(None, config)"
            raise MachineError(f"No state is waiting for {event!r}: the last run has not ended. {way_on}.")
        elif isinstance(app.builder, Builder) and now.values.get(ACTIVE):
            update = dict(checked(update, now.values, app.builder.keys, f"The event {event!r}"))
            metadata = {**held.get("metadata", {}), SAME_TURN: True}
            return list(app.invoke({EVENT: {"event": event, **update}}, {**held, "metadata": metadata})[ACTIVE])
        else:
            raise MachineError(f"No state is waiting for {event!r}: the machine has not started, or has finished.")
        options = {key: value for key, value in held["configurable"].items() if key != "checkpoint_id"}
        return active_states(app, {"configurable": options})


def _waits(snapshot: StateSnapshot) -> list[Interrupt]:
    return [pause for pause in snapshot.interrupts if ACTIVE in _question(pause)]


def _question(pause: Interrupt) -> dict[str, Any]:
    return pause.value if isinstance(pause.value, dict) else {}


def _active_in(snapshot: StateSnapshot) -> list[str]:
    if ACTIVE in snapshot.values:
        return list(snapshot.values[ACTIVE])
    inside = [_active_in(task.state) if isinstance(task.state, StateSnapshot) else [] for task in snapshot.tasks]
    return [name for task, names in zip(snapshot.tasks, inside, strict=True) for name in (task.name, *names)]
