"""Draw the checkpoints of some threads as one tree."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from helpers.views.drawing.diagram import Arrow, Box, draw
from helpers.views.messages import one_line
from helpers.views.view import View

MAX_BOXES = 24  # a larger tree has its straight stretches folded


@dataclass
class _Node:
    parent: str
    change: str
    saved: tuple[str, str] | None = None  # its thread and its stored parent; None for a folded stretch


def draw_checkpoints(app: Any, *thread_ids: str) -> View:
    """One box for each checkpoint that changed the state. A thread's head, its latest checkpoint, is lit."""
    if not thread_ids:
        raise ValueError('Name the threads to draw, as in draw_checkpoints(app, "main").')
    if not app.checkpointer:
        raise ValueError("This graph keeps no threads. Build it with a checkpointer.")
    nodes: dict[str, _Node] = {}
    heads = defaultdict(list)
    for name in thread_ids:
        if not (history := _history(app, str(name))):
            raise ValueError(f"There is no thread called {name!r}.")
        heads[next(reversed(history))].append(str(name))
        nodes |= history
    nodes = _changing(nodes, set(heads))
    if len(nodes) > MAX_BOXES:
        nodes = _folded(nodes, set(heads))
    # Each state holds the whole conversation, so only those that are drawn are loaded.
    values = lru_cache(maxsize=4)(lambda *at: app.get_state(_config(*at)).values if at[1] else {})
    for key, node in nodes.items():
        if node.saved:
            node.change = _change(values(*node.saved), values(node.saved[0], key))
    nodes = _changing(nodes, set(heads))

    boxes, lines = [], ["Checkpoint tree:"]
    numbers = {key: number for number, key in enumerate(nodes, 1)}
    for key, node in nodes.items():
        note = f"head of {' and '.join(heads[key])}" if key in heads else ""
        boxes.append(Box(key, node.change, note=note))
        after = f" (after {numbers[node.parent]})" if node.parent else ""
        lines.append(f"{numbers[key]}{after}. {node.change}" + (f" [{note}]" if note else ""))
    arrows = [Arrow(node.parent, key) for key, node in nodes.items() if node.parent]
    return draw(boxes, arrows, "\n".join(lines), heads, direction="TB")


def _history(app: Any, thread_id: str) -> dict[str, _Node]:
    """A thread's checkpoints, oldest first. `change` says only whether anything was written to the state."""
    parents, versions = {}, {}
    for saved in app.checkpointer.list(_config(thread_id)):
        key, written = _id(saved.config), saved.checkpoint["channel_versions"]
        parents[key] = _id(saved.parent_config)
        versions[key] = {name: written[name] for name in app.stream_channels_list if name in written}
    return {
        key: _Node(parent, "written" if versions[key] != versions.get(parent, {}) else "", (thread_id, parent))
        for key, parent in reversed(parents.items())
    }


def _changing(nodes: dict[str, _Node], heads: set[str]) -> dict[str, _Node]:
    kept: dict[str, _Node] = {}
    drawn_as: dict[str, str] = {}  # a checkpoint that changed nothing is drawn as its parent
    for key, node in nodes.items():
        drawn_as[key] = drawn_as.get(node.parent, "")
        if node.change or key in heads:
            kept[key] = _Node(drawn_as[key], node.change or "(no change)", node.saved)
            drawn_as[key] = key
    return kept


def _folded(nodes: dict[str, _Node], heads: set[str]) -> dict[str, _Node]:
    """Keep each start, fork and head, with its neighbours. One box stands for each stretch in between."""
    children = Counter(node.parent for node in nodes.values())
    marks = {key for key, node in nodes.items() if key in heads or children[key] != 1 or not node.parent}
    kept = marks | {nodes[key].parent for key in marks} | {key for key, node in nodes.items() if node.parent in marks}
    folded: dict[str, _Node] = {}
    drawn_as, sizes = {"": ""}, Counter[str]()
    for key, node in nodes.items():
        if key in kept or node.parent in kept:
            drawn_as[key], folded[key] = key, _Node(drawn_as[node.parent], node.change, node.saved)
        else:
            first = drawn_as[key] = drawn_as[node.parent]
            sizes[first] += 1
            folded[first] = _Node(folded[first].parent, f"... {sizes[first] + 1} checkpoints ...")
    return folded


def _config(thread_id: str, checkpoint_id: str | None = None) -> Any:
    return {"configurable": {"thread_id": thread_id, "checkpoint_ns": "", "checkpoint_id": checkpoint_id}}


def _id(config: Any) -> str:
    return str(config["configurable"]["checkpoint_id"]) if config else ""


def _change(before: dict[str, Any], after: dict[str, Any]) -> str:
    old, new = (_by_id(values.get("messages", [])) for values in (before, after))
    lines = [one_line(message, 90) for key, message in new.items() if old.get(key) != message]
    if len(lines) > 3:
        lines = [f"... {len(lines) - 2} messages, then:", *lines[-2:]]
    if removed := old.keys() - new.keys():
        lines.insert(0, f"removes {len(removed)} message(s)")
    others = [key for key, value in after.items() if key != "messages" and before.get(key) != value]
    return "\n".join(lines) or (f"sets {', '.join(others)}" if others else "")


def _by_id(messages: list[Any]) -> dict[object, Any]:
    return {getattr(message, "id", None) or place: message for place, message in enumerate(messages)}
