"""Draw a compiled LangGraph graph, with each subgraph as a labelled box."""

from collections.abc import Collection, Iterator
from typing import Any

from helpers.views.drawing.diagram import Arrow, Box, draw
from helpers.views.view import View

START, END = "__start__", "__end__"


def draw_graph(app: Any, active: str | Collection[str] = (), *, direction: str = "LR") -> View:
    """Draw `app`. `active` marks nodes, by name or by a path such as "WORKING/PLAN". Dashed arrows are choices."""
    if not hasattr(app, "builder"):
        raise TypeError("draw_graph takes a compiled graph. Call .compile() first, or use draw_chart for a chart.")
    arrows: list[Arrow] = []
    paths: list[str] = []
    boxes = _boxes(app, "", arrows, paths)
    wanted = [active] if isinstance(active, str) else list(active)
    lit = [path for path in paths if any(f"/{path}".endswith(f"/{name}") for name in wanted)]
    if unknown := [name for name in wanted if not any(f"/{path}".endswith(f"/{name}") for path in paths)]:
        raise ValueError(f"The graph has no node called {unknown[0]!r}. It has: {', '.join(paths)}.")
    links = (
        "; ".join(f"{arrow.source} -> {arrow.target}{f' ({arrow.label})' if arrow.label else ''}" for arrow in arrows)
        .replace(START, "START")
        .replace(END, "END")
    )
    description = f"Graph: {links}." + (f" Active: {', '.join(lit)}." if lit else "")
    parents = [path for path in paths if any(inner.startswith(f"{path}/") for inner in lit)]
    return draw(boxes, arrows, description, [*lit, *parents], direction)


def _boxes(app: Any, prefix: str, arrows: list[Arrow], paths: list[str]) -> list[Box]:
    subgraphs = dict(app.get_subgraphs())
    names = list(app.builder.nodes)
    # A node may also name a node of its parent, as a Command does. That arrow has no place in this box.
    edges = [edge for edge in _edges(app.builder) if edge[1] in (*names, END)]
    arrows += [Arrow(prefix + source, prefix + target, label, dashed) for source, target, label, dashed in edges]
    boxes = [Box(prefix + START, kind="start")]
    for name in names:
        paths.append(prefix + name)
        inside = _boxes(subgraphs[name], f"{prefix}{name}/", arrows, paths) if name in subgraphs else []
        boxes.append(Box(prefix + name, name, inside=inside))
    return boxes + [Box(prefix + END, kind="end")] * any(edge[1] == END for edge in edges)


def _edges(builder: Any) -> Iterator[tuple[str, str, str, bool]]:
    joins = [(source, target) for sources, target in builder.waiting_edges for source in sources]
    for source, target in sorted({*builder.edges, *joins}, key=lambda edge: (edge[0] != START, edge)):
        yield source, target, "", False
    for source, branches in builder.branches.items():
        for branch in branches.values():
            # With no list of targets, a router could go anywhere.
            ends = branch.ends or {name: name for name in [*builder.nodes, END]}
            for choice, target in ends.items():
                yield source, target, "?" if not branch.ends else "" if choice == target else str(choice), True
    for source, node in builder.nodes.items():
        for target in node.ends or ():
            yield source, target, node.ends[target] if isinstance(node.ends, dict) else "", True
