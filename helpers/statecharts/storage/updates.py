"""Carry a machine's updates out through its subgraphs.

A subgraph that held the whole state would store a copy of it for every event, and its parent would count a total
twice. So a subgraph stores only the updates made inside it, under UPDATES, and only those go to its parent.
"""

from collections.abc import Mapping
from contextvars import ContextVar
from typing import Any

from langgraph.channels import BinaryOperatorAggregate, DeltaChannel, LastValue, Topic
from langgraph.config import get_config
from langgraph.errors import InvalidUpdateError
from langgraph.types import Overwrite

from helpers.agents.safety.guarded_graph import BadInput, applied
from helpers.agents.safety.history import add_in_batches, with_ids
from helpers.statecharts.chart import ACTIVE, MachineError

Values = dict[str, Any]
Writes = list[tuple[str, Any]]
Channels = Mapping[str, Any]
UPDATES = "__updates__"  # for each node that has run: its superstep, and its writes

_level: ContextVar["Level"] = ContextVar("level")


class Level:
    """One run of a subgraph. Its states see the values that it began with, and the updates made since."""

    def __init__(self, values: Values, keys: Channels, is_restoring: bool) -> None:
        self.is_restoring = is_restoring  # on the way down into a deep history
        self._keys, self._latest = keys, (0, values)

    @staticmethod
    def current() -> "Level":
        return _level.get()

    @property
    def is_at_first_state(self) -> bool:
        return self._latest[0] <= 1

    def values(self, state: Mapping[str, Any]) -> Values:
        (count, values), updates = self._latest, state[UPDATES]
        new = updates[count:]
        written = [(step, key) for step, writes in new for key, _ in writes if isinstance(self._keys[key], LastValue)]
        if len(set(written)) < len(written):
            key = next(key for step, key in written if written.count((step, key)) > 1)
            raise InvalidUpdateError(f"Two regions set {key!r} on one event. Give that key a reducer.")
        values = applied(self._keys, values, flattened(new))
        self._latest = (len(updates), values)
        return dict(values)

    def run(self, subgraph: Any) -> tuple[Writes, Values]:
        """All that its states wrote, and the values after that."""
        token = _level.set(self)
        try:
            state = subgraph.invoke({}, output_keys=[UPDATES])
        finally:
            _level.reset(token)
        return flattened(state[UPDATES]), self.values(state)


def is_nested() -> bool:
    """For an outermost node: whether its machine runs inside another graph."""
    return "|" in get_config()["configurable"]["checkpoint_ns"]


def flattened(updates: Any) -> Writes:
    return [(key, value) for _, writes in updates for key, value in writes]


def checked(update: object, values: Mapping[str, Any], keys: Channels, source: str) -> Writes:
    """An update as pairs of key and value. LangGraph would drop an unknown key, and store what a reducer rejects."""
    if update is None:
        return []
    if not isinstance(update, Mapping):
        raise MachineError(f"{source} returned {update!r:.60}. Return an event's name, a dict or nothing.")
    if unknown := [key for key in update if key not in keys or key == ACTIVE]:
        raise MachineError(f"{source} sets {unknown[0]!r}, which is not a key of the type given to build_machine.")
    try:
        applied(keys, values, update.items())
    except BadInput as error:
        raise MachineError(f"{source} has a wrong update. {error}") from error
    return [(key, as_stored(value, keys[key])) for key, value in update.items()]


def as_stored(value: Any, channel: Any) -> Any:
    """Messages with their ids. Otherwise each level would give a new message an id of its own."""
    if getattr(channel, "reducer", None) is not add_in_batches:
        return value
    return Overwrite(with_ids(value.value)) if isinstance(value, Overwrite) else with_ids(value)


def accumulates(channel: Any) -> bool:
    return isinstance(channel, BinaryOperatorAggregate | DeltaChannel | Topic)


def in_one_step(writes: Writes, values: Values, keys: Channels) -> Writes:
    """Writes that followed each other, in a form that has the same effect within one superstep."""
    by_key: dict[str, list[Any]] = {}
    for key, value in writes:
        by_key.setdefault(key, []).append(value)
    for key, given in by_key.items():
        if not accumulates(keys[key]):
            by_key[key] = given[-1:]
        elif any(isinstance(value, Overwrite) for value in given):  # it would cancel the writes after it too
            by_key[key] = [Overwrite(applied(keys, values, [(key, value) for value in given])[key])]
        elif key in (ACTIVE, "history"):
            by_key[key] = [{name: note for value in given for name, note in value.items()}]
    return [(key, value) for key, given in by_key.items() for value in given]
