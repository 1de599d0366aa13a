"""Run a graph, and show what each node did."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from helpers.statecharts.chart import ACTIVE, LEFT
from helpers.statecharts.storage.updates import UPDATES
from helpers.views.messages import describe
from helpers.views.tables import show_table
from helpers.views.view import View


@dataclass
class _Step:
    name: str
    end: dict[str, Any] | None = None
    inside: list["_Step"] = field(default_factory=list)


def show_steps(app: Any, graph_input: Any, config: Any = None) -> View:
    """Run `app` and list its nodes in order, inside subgraphs too, each with the update that it returned."""
    top: list[_Step] = []
    steps: dict[str, _Step] = {}
    for namespace, task in app.stream(graph_input, config, stream_mode="tasks", subgraphs=True):
        if "result" in task:
            steps[task["id"]].end = task
            continue
        siblings = top
        for name, _, task_id in (part.partition(":") for part in namespace if not part.isdigit()):
            # A subgraph with checkpointer=True is known by its name alone.
            parent = steps.get(task_id) or next(step for step in reversed(siblings) if step.name == name)
            siblings = parent.inside
        # Steps are kept in the order in which they start, because parallel ones finish in any order.
        steps[task["id"]] = _Step(task["name"])
        siblings.append(steps[task["id"]])
    return show_table(["Node", "What it returned"], list(_rows(top, "")))


def _rows(steps: list[_Step], prefix: str) -> Iterator[tuple[str, str]]:
    for step in steps:
        yield from _rows(step.inside, f"{prefix}{step.name} / ")
        yield prefix + step.name, _outcome(step)


def _outcome(step: _Step) -> str:
    if step.end is None:
        return "(jumps out of the subgraph)"
    if pauses := step.end["interrupts"]:
        return "(paused)" if step.inside else f"(paused) {describe(pauses[0]['value'])}"
    result = dict(step.end["result"] or {})
    active = result.get(ACTIVE)  # only the nodes of build_machine write this key
    if step.inside and all(inner.end for inner in step.inside):
        return "(waits)" if active and not active.get(step.name) else "(the subgraph has finished)"
    notes = () if active is None else (ACTIVE, UPDATES, "history", "outcomes")
    lines = [
        describe(value) if key == "messages" else f"{key} = {describe(value)}"
        for key, value in result.items()
        if key not in notes
    ]
    if active and LEFT not in active.values():
        lines += [f"event: {event}" for event in dict.fromkeys(active.values()) if event]
    return "\n".join(lines) or ("(waits)" if active and step.name in active else "(no change)")
