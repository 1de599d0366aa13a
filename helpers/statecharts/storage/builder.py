"""A StateGraph for one level of a machine, with the keys that the level stores."""

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, Any, TypedDict, get_type_hints

from langgraph.channels import EphemeralValue, UntrackedValue
from langgraph.config import get_config
from langgraph.graph import StateGraph, add_messages
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Checkpointer, Command, Overwrite

from helpers.agents.safety.deltas import ListOfChanges
from helpers.agents.safety.history import add_in_batches
from helpers.statecharts.chart import ACTIVE, LEFT, Chart, MachineError
from helpers.statecharts.storage.migration import OLD_UPDATES
from helpers.statecharts.storage.updates import UPDATES, Channels, Level, Values, Writes, in_one_step, is_nested

EVENT = "__event__"  # the input of a run that `send` starts
Step = Callable[[Values], tuple[Writes, str | list[str]]]  # gives its updates, and the nodes to go to


class Builder(StateGraph[Any]):
    def __init__(self, chart: Chart, schema: Values, keys: Channels | None = None) -> None:
        super().__init__(_typed_dict(schema | {UPDATES: Annotated[list[Any], ListOfChanges(_extend)]}))
        self.chart, self.is_outermost = chart, keys is None
        self.keys: Channels = keys or {key: each for key, each in self.channels.items() if key not in (EVENT, UPDATES)}
        self.subgraphs: dict[str, CompiledStateGraph[Any]] = {}

    @classmethod
    def outermost(cls, chart: Chart, state_type: type, own_type: type) -> "Builder":
        if not (isinstance(state_type, type) and issubclass(state_type, dict)):
            raise MachineError(f"The state type must be a TypedDict, not {state_type!r}.")
        own = get_type_hints(own_type, include_extras=True)
        schema = own | get_type_hints(state_type, include_extras=True)
        if taken := [key for key in own if schema[key] != own[key]]:
            raise MachineError(f"The machine needs the key {taken[0]!r} for itself. Give yours another name.")
        # A list that grows is stored as its changes. A reducer of the user's own might not give the same list again.
        for key, channel in StateGraph(_typed_dict(schema)).channels.items():
            reducer = getattr(channel, "operator", None)
            if reducer is add_messages or (reducer is operator.add and channel.is_available() and channel.get() == []):
                schema[key] = Annotated[
                    list[Any], ListOfChanges(_extend if reducer is operator.add else add_in_batches)
                ]
        order = {each.name: place for place, each in enumerate(chart.walk())}

        def update_active(old: Values, new: Values) -> Values:
            merged = old | new
            return {
                name: merged[name]
                for name in sorted(merged.keys() & order, key=order.__getitem__)
                if merged[name] is not LEFT
            }

        return cls(
            chart, schema | {ACTIVE: Annotated[dict[str, Any], update_active], EVENT: Annotated[Any, EphemeralValue]}
        )

    def inside(self, chart: Chart) -> "Builder":
        """The user's keys are not stored in it. They are there so that a stream shows what each state wrote."""
        names = [*self.keys, OLD_UPDATES]
        return Builder(chart, {key: Annotated[Any, UntrackedValue(Any, guard=False)] for key in names}, self.keys)

    def add_step(self, name: str, step: Step, ends: Iterable[str]) -> None:
        def node(state: Any) -> Command[Any]:
            values = (
                {key: state[key] for key in state if key != UPDATES}
                if self.is_outermost
                else Level.current().values(state)
            )
            writes, goto = step(values)
            writes = in_one_step([*writes, (ACTIVE, {})], values, self.keys)
            listed: Any = [[get_config()["metadata"]["langgraph_step"], [list(pair) for pair in writes]]]
            if self.is_outermost and not is_nested():  # no graph around it needs the list
                return Command(update=writes, goto=goto)
            is_first = self.is_outermost and name.startswith("enter ")
            return Command(update=[*writes, (UPDATES, Overwrite(listed) if is_first else listed)], goto=goto)

        self.add_node(name, node, destinations=tuple(dict.fromkeys(ends)))

    def build(self, checkpointer: Checkpointer = None) -> CompiledStateGraph[Any]:
        graph = self.compile(checkpointer=checkpointer)
        for name, subgraph in self.subgraphs.items():  # so that `get_state` and `draw_graph` can look inside
            graph.nodes[name].subgraphs = [subgraph]
        if self.is_outermost:
            graph.output_channels = graph.stream_channels = list(self.keys)
        return graph


def _extend(items: list[Any], writes: Sequence[Any]) -> list[Any]:
    return [*items, *(item for write in writes for item in operator.add([], write))]


def _typed_dict(keys: Values) -> Any:
    return TypedDict("MachineValues", keys, total=False)  # type: ignore[operator]
