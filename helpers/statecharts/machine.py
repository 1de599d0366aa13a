"""Compile a statechart to nested LangGraph graphs.

Each state X becomes three nodes in its parent's graph: "enter X", "X" and "exit X". For a superstate, the node "X"
runs a subgraph. An event that X does not handle ends that graph, and is offered to X's parent.

The key ACTIVE holds each active state, with the event that it has ended on, or None. So a state can wait by ending
the run. The next event starts a new run, which follows ACTIVE back down through the subgraphs.
"""

import operator
from collections.abc import Callable, Mapping
from typing import Annotated, Any, TypedDict

from langgraph.graph import END, START
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Checkpointer, Command, interrupt

from helpers.statecharts.chart import ACTIVE, DONE, LEFT, Action, Chart, MachineError, Place
from helpers.statecharts.storage.builder import EVENT, Builder, Step
from helpers.statecharts.storage.guarded_machine import GuardedMachine
from helpers.statecharts.storage.updates import Channels, Level, Values, Writes, checked, is_nested
from helpers.statecharts.validation import validate
from helpers.timeouts import awaited

Graph = CompiledStateGraph[Any]
Work = Callable[[Values], tuple[Writes, str | None]]  # gives its updates, and its event; None if it waits
RECURSION_LIMIT = 100
RECEIVE = "receive event"


class MachineState(TypedDict, total=False):
    """What a machine notes about itself. Extend it in a graph that holds a machine as a node."""

    outcomes: Annotated[dict[str, str | None], operator.or_]  # the event with which the outermost state ended
    history: Annotated[dict[str, str | None], operator.or_]  # the last substate of each superstate


def build_machine(chart: Chart, state_type: type = MachineState, *, checkpointer: Checkpointer = None) -> Graph:
    """An ordinary compiled graph that runs `chart` over the keys of the TypedDict `state_type`."""
    validate(chart)
    graph, start = Builder.outermost(chart, state_type, MachineState), f"enter {chart.name}"
    _add_state(graph, Place(chart))
    graph.add_step(RECEIVE, _receive(chart, graph.keys), [chart.name])
    graph.add_conditional_edges(START, lambda values: RECEIVE if EVENT in values else start, [start, RECEIVE])
    return GuardedMachine.of(graph.build(checkpointer), RECURSION_LIMIT)


def _add_state(graph: Builder, place: Place) -> None:
    chart, parent, name = place.chart, place.parent, place.chart.name
    work = _run_subgraph(place, graph) if chart.children else _simple(place, graph.keys)
    join = f"join {parent.name}" if parent and place.is_region else None

    def enter(values: Values) -> tuple[Writes, str]:
        writes = _act(chart.entry, values, graph.keys, f"The entry action of {name}")
        if not parent:  # new input starts the machine again
            writes.append((ACTIVE, dict.fromkeys(values[ACTIVE], LEFT)))
        elif not join:
            writes.append(("history", {parent.name: name}))
        return [*writes, (ACTIVE, {name: None})], name

    def body(values: Values) -> tuple[Writes, str]:
        writes, event = work(values)
        # To end the run inside another graph would tell that graph to go on. So there, the machine pauses.
        wait = RECEIVE if not parent and is_nested() else END
        return [*writes, (ACTIVE, {name: event})], join or (f"exit {name}" if event else wait)

    def leave(values: Values) -> tuple[Writes, str]:
        if parent and join and not values[ACTIVE][parent.name]:  # regions are left together, after their join
            return [], END
        event = values[ACTIVE][name]
        writes = [*_act(chart.exit, values, graph.keys, f"The exit action of {name}"), (ACTIVE, {name: LEFT})]
        target = chart.on.get(event)
        if target and target != END:
            return writes, f"enter {target}"
        if not parent:
            writes.append(("outcomes", {name: event}))
        elif target == END:
            writes += [("history", {parent.name: None}), (ACTIVE, {parent.name: DONE})]
        elif not join:
            writes.append((ACTIVE, {parent.name: event}))
        return writes, END

    graph.add_step(f"enter {name}", enter, [name])
    graph.add_step(name, body, [join] if join else [f"exit {name}", END])
    graph.add_step(f"exit {name}", leave, [END, *(f"enter {to}" for to in chart.on.values() if to != END)])


def _simple(place: Place, keys: Channels) -> Work:
    chart, events = place.chart, place.events

    def work(values: Values) -> tuple[Writes, str | None]:
        if (event := values[ACTIVE][chart.name] or _tripped(place, values)) or not chart.run:
            return [], event
        event, update = _split(awaited(chart.run(values)), DONE)
        if event not in events:
            raise MachineError(f"{chart.name} returned the event {event!r}, but only these are handled: {events}.")
        return checked(update, values, keys, chart.name), event

    return work


def _run_subgraph(place: Place, outer: Builder) -> Work:
    chart, graph = place.chart, outer.inside(place.chart)
    names = [child.name for child in chart.children]
    for child in place.children():
        _add_state(graph, child)
    joins = [f"join {chart.name}"] if chart.kind == "parallel" else []
    for join in joins:
        graph.add_step(join, _join(place), [END, *(f"exit {name}" for name in names)])

    def first(state: Any) -> list[str]:
        level = Level.current()
        values = level.values(state)
        if active := [name for name in names if name in values[ACTIVE]]:  # an event has come
            return [name for name in active if not (joins and values[ACTIVE][name])] or joins
        remembered = values["history"].get(chart.name) if chart.history or level.is_restoring else None
        return [f"enter {name}" for name in (names if joins else [remembered or chart.initial])]

    graph.add_conditional_edges(START, first, [*(f"enter {name}" for name in names), *names, *joins])
    subgraph = outer.subgraphs[chart.name] = graph.build()

    def work(values: Values) -> tuple[Writes, str | None]:
        above = Level.current() if place.parent else None
        # A deep history reaches only the first state that is entered at each level below it.
        is_restoring = bool(above and above.is_restoring and (place.is_region or above.is_at_first_state))
        is_returning = bool(chart.history == "deep" and values["history"].get(chart.name))
        level = Level(values, graph.keys, is_restoring or is_returning)
        writes, after = level.run(subgraph)
        return writes, after[ACTIVE][chart.name]

    return work


def _join(place: Place) -> Step:
    """After the regions have done all that they can: leave them together, or wait."""
    chart = place.chart

    def join(values: Values) -> tuple[Writes, str | list[str]]:
        ended = {region.name: values[ACTIVE][region.name] for region in chart.children}
        leaving = next((event for event in ended.values() if event not in (None, DONE)), None)
        if all(ended.values()):
            return [(ACTIVE, {chart.name: leaving or DONE})], [f"exit {name}" for name in ended]
        # A region that leaves takes the waiting ones along. So does a guard that another region's update has tripped.
        leaving = None if any(leaving in each.on for region in chart.children for each in region.walk()) else leaving
        events = {each.chart.name: leaving or _tripped(each, values) for each in place.waiting(values[ACTIVE])}
        return [(ACTIVE, events)], [name for name in ended if not ended[name]] if any(events.values()) else END

    return join


def _receive(root: Chart, keys: Channels) -> Step:
    """Note the event in each waiting state that it ends, and take in its update."""

    def receive(values: Values) -> tuple[Writes, str]:
        question: Values = {ACTIVE: list(values[ACTIVE])}
        while True:
            event, update = _split(values[EVENT] if EVENT in values else interrupt(question), None)
            try:
                writes = checked(update, values, keys, f"The event {event!r}")
                break
            except MachineError as error:  # raising would leave a bad answer stored, and the machine stuck on it
                if EVENT in values:
                    raise
                question = question | {"problem": str(error)}
        ended = {
            each.chart.name: _tripped(each, values) or (event if event in each.events else None)
            for each in Place(root).waiting(values[ACTIVE])
        }
        return [*writes, (ACTIVE, ended)], root.name

    return receive


def _tripped(place: Place, values: Values) -> str | None:
    return next((event for event, trips in place.guards if awaited(trips(values))), None)


def _split(result: Any, default: str | None) -> tuple[str | None, Any]:
    """The event and the update in what a state returned, or was sent."""
    if isinstance(result, Mapping):
        return result.get("event", default), {key: value for key, value in result.items() if key != "event"}
    return (result, None) if isinstance(result, str) else (default, result)


def _act(action: Action | None, values: Values, keys: Channels, source: str) -> Writes:
    update = awaited(action(values)) if action else None
    # Any other result is an accident, as of a lambda that writes to a file.
    return checked(update, values, keys, source) if isinstance(update, Mapping | Command) else []
