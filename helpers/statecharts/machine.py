"""Compile a statechart to nested LangGraph graphs.

Each state X becomes three nodes in its parent's graph: "enter X", "X" and "exit X". A pause reruns
only the node that it happened in, so the entry and exit actions run once. For a superstate, the
node "X" runs a subgraph. An event that X does not handle ends the graph, and is offered to its parent.
"""

import operator
from collections.abc import Callable, Mapping
from typing import Annotated, Any, TypedDict, get_type_hints

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Checkpointer, Command, interrupt

from helpers.agents.safety.guarded_graph import GuardedGraph
from helpers.statecharts.chart import DONE, Action, Chart, MachineError
from helpers.statecharts.updates import SENT, Channels, Writes, after, checked, for_parent, joined, write
from helpers.statecharts.validation import validate
from helpers.timeouts import awaited

Values = dict[str, Any]
Graph = CompiledStateGraph[Any]
Node = Callable[..., Command[Any]]
RECURSION_LIMIT = 100


class MachineState(TypedDict, total=False):
    """What a machine notes about itself. Extend it in a graph that holds a machine as a node."""

    outcomes: Annotated[dict[str, str | None], operator.or_]  # the event that each state last ended with
    history: Annotated[dict[str, str | None], operator.or_]  # the last substate of each superstate


class _Inside(TypedDict):
    _writes: Annotated[list[Any], operator.add]  # see updates.py
    _restoring: bool  # true on the way down into a deep history


def build_machine(chart: Chart, state_type: type = MachineState, *, checkpointer: Checkpointer = None) -> Graph:
    """An ordinary compiled graph that runs `chart` over the keys of the TypedDict `state_type`."""
    validate(chart)
    if not (isinstance(state_type, type) and issubclass(state_type, dict)):
        raise MachineError(f"The state type must be a TypedDict, not {state_type!r}.")
    keys = _keys(MachineState) | _keys(state_type)
    for key, kind in _keys(MachineState).items():
        if keys[key] != kind:
            raise MachineError(f"The machine needs the key {key!r} for itself. Give yours another name.")
    graph = StateGraph(_typed_dict(keys))
    _add_state(graph, chart, [], keys)
    graph.add_edge(START, f"enter {chart.name}").add_edge(f"exit {chart.name}", END)
    return GuardedGraph.of(graph.compile(checkpointer=checkpointer), RECURSION_LIMIT)


def _add_state(graph: StateGraph[Any], chart: Chart, around: list[Chart], keys: Values) -> None:
    name, parent = chart.name, around[-1] if around else None
    marker = {"history": {parent.name: name}} if parent and parent.kind == "superstate" else {}
    channels, is_region = graph.channels, bool(parent and parent.kind == "parallel")

    def enter(values: Any) -> Command[Any]:
        return write([*_act(chart.entry, values, channels, f"The entry action of {name}"), *marker.items()], channels)

    def leave(values: Any) -> Command[Any]:
        has_finished = parent and chart.on.get(values["outcomes"][name]) == END
        forget = {"history": {parent.name: None}} if parent and has_finished else {}
        if is_region:
            values = after(joined(values["_writes"], channels)[1], values, channels)
        return write([*_act(chart.exit, values, channels, f"The exit action of {name}"), *forget.items()], channels)

    body = _nested(chart, around, keys, channels) if chart.children else _simple(chart, around, channels)
    nodes: dict[str, Node] = {f"enter {name}": enter, name: body, f"exit {name}": leave}
    for node_name, node in nodes.items():
        graph.add_node(node_name, node)
    graph.add_edge(f"enter {name}", name)
    if chart.children or chart.run:
        graph.add_edge(name, f"exit {name}")
    else:  # an event that nobody handles leaves the state waiting
        out = f"exit {name}"
        graph.add_conditional_edges(name, lambda values: out if values["outcomes"][name] else name, [out, name])


def _simple(chart: Chart, around: list[Chart], channels: Channels) -> Node:
    guards = [guard for outer in (*around, chart) for guard in outer.guards.items()]
    is_region = bool(around) and around[-1].kind == "parallel"
    events = [*chart.on, *(event for outer in reversed(around) for event in outer.on if event != DONE)]
    events = list(dict.fromkeys([*events, DONE] if is_region or (chart.run and not around) else events))

    in_a_region = any(outer.kind == "parallel" for outer in around)

    def tripped(values: Any) -> str | None:
        return next((event for event, trips in guards if awaited(trips(values))), None)

    def work(values: Any) -> tuple[str | None, Writes]:
        event, update = _split(awaited(chart.run(values)) if chart.run else None, DONE)
        if event not in events:
            raise MachineError(f"{chart.name} returned the event {event!r}, but only these are handled: {events}.")
        return event, checked(update, values, channels, chart.name)

    def wait(values: Any) -> tuple[str | None, Writes]:
        writes: Writes = []
        question: Values = {"state": chart.name, "events": events}
        while True:
            event, update = _split(interrupt(question), None)
            update = dict(update) if isinstance(update, Mapping) else {}
            sending, left_by = update.pop(SENT, (None, None))
            try:
                new = checked(update, values, channels, f"The event {event!r}")
            except MachineError as error:  # raising would leave the bad answer stored, and the machine stuck on it
                question = question | {"problem": str(error)}
                continue
            writes += [(SENT, [sending, new])] if sending and in_a_region else new
            values = after(new, values, channels)
            if left_by in dict(guards):  # the guard tripped in another region
                return left_by, writes
            # A region that returned with no event would hear nothing more until the other regions had ended.
            if event in events or not is_region:
                return event if event in events else None, writes
            if new and (guard := tripped(values)):
                return guard, writes

    def step(values: Any) -> Command[Any]:
        event, writes = (guard, []) if (guard := tripped(values)) else (work if chart.run else wait)(values)
        return write(writes, channels, {"outcomes": {chart.name: event}}, is_region=is_region)

    return step


def _split(result: Any, default: str | None) -> tuple[str | None, Any]:
    """The event and the update in what a state returned, or was sent."""
    if isinstance(result, Mapping):
        return result.get("event", default), {key: value for key, value in result.items() if key != "event"}
    return (result, None) if isinstance(result, str) else (default, result)


def _nested(chart: Chart, around: list[Chart], keys: Values, channels: Channels) -> Node:
    graph = StateGraph(_typed_dict(keys | _keys(_Inside)))
    for child in chart.children:
        _add_state(graph, child, [*around, chart], keys)
    (_wire_regions if chart.kind == "parallel" else _wire_sequence)(graph, chart)
    subgraph = graph.compile()
    is_region = bool(around) and around[-1].kind == "parallel"

    def run_subgraph(values: Any) -> Command[Any]:
        is_returning = bool(values["history"].get(chart.name))
        # A deep history reaches only the first state that is entered at each level below it.
        is_first = sum(key == "history" for key, _ in values.get("_writes", [])) <= 1
        restoring = (values.get("_restoring", False) and is_first) or (chart.history == "deep" and is_returning)
        result = subgraph.invoke({**values, "_writes": [], "_restoring": restoring})
        outcomes = result["outcomes"]
        if chart.kind == "parallel":
            event = next((outcomes[region.name] for region in chart.children if outcomes[region.name] != DONE), DONE)
        else:
            last = result["history"][chart.name]
            event = outcomes[last] if last else DONE
        inside = {inner.name for inner in chart.walk()}
        markers = {name: last for name, last in result["history"].items() if name in inside}
        notes = {"history": markers, "outcomes": {chart.name: event}}
        return write(for_parent(result["_writes"], channels), channels, notes, is_region=is_region)

    return run_subgraph


def _wire_sequence(graph: StateGraph[Any], chart: Chart) -> None:
    def first(values: Any) -> str | None:
        remembered = values["history"].get(chart.name) if chart.history or values["_restoring"] else None
        return remembered or chart.initial

    def next_after(child: Chart) -> Callable[[Any], str]:
        return lambda values: event if (event := values["outcomes"][child.name]) in child.on else END

    graph.add_conditional_edges(START, first, {child.name: f"enter {child.name}" for child in chart.children})
    for child in chart.children:
        targets: dict[Any, str] = {event: END if to == END else f"enter {to}" for event, to in child.on.items()}
        graph.add_conditional_edges(f"exit {child.name}", next_after(child), {**targets, END: END})


def _wire_regions(graph: StateGraph[Any], chart: Chart) -> None:
    for region in chart.children:
        graph.add_edge(START, f"enter {region.name}").add_edge(f"exit {region.name}", END)


def _act(action: Action | None, values: Any, channels: Channels, source: str) -> Writes:
    update = awaited(action(values)) if action else None
    # Any other result is an accident, as of a lambda that writes to a file.
    return checked(update, values, channels, source) if isinstance(update, Mapping | Command) else []


def _keys(state_type: type) -> Values:
    return get_type_hints(state_type, include_extras=True)


def _typed_dict(keys: Values) -> Any:
    return TypedDict("MachineValues", keys, total=False)  # type: ignore[operator]
