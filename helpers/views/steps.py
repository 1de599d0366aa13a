"""Run a graph, and show what each node did."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from helpers.views.messages import describe
from helpers.views.tables import show_table
from helpers.views.view import View

_BOOKKEEPING = {"outcomes", "history"}  # what a machine from build_machine notes about itself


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
    if step.inside and all(inner.end for inner in step.inside):
        return "(the subgraph has finished)"
    lines = []
    for key, value in (step.end["result"] or {}).items():
        if key == "outcomes" and isinstance(value, dict):
            lines += [f"event: {event}" for event in value.values() if event]
        elif not key.startswith("_") and not (key in _BOOKKEEPING and isinstance(value, dict)):
            lines.append(describe(value) if key == "messages" else f"{key} = {describe(value)}")
    return "\n".join(lines) or "(no change)"
