"""Carry a machine's updates out through its subgraphs.

A subgraph returns its whole state, and a parent that adds that to its own counts a total twice. So
each subgraph also lists the updates made inside it, under `_writes`, and only those go to the parent.

Every region hears every `send`, and lists it as one entry, SENT. From the first of those on, a region's
list is HELD until all the regions have ended. Then the lists are joined in the order of the sends.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from langgraph.channels import LastValue
from langgraph.errors import InvalidUpdateError
from langgraph.graph import add_messages
from langgraph.types import Command

from helpers.agents.safety.guarded_graph import BadInput, applied
from helpers.agents.safety.history import with_ids
from helpers.statecharts.chart import MachineError

Writes = list[tuple[str, Any]]
Channels = Mapping[str, Any]
SENT, HELD = "_sent", "_held"


def checked(update: object, values: Mapping[str, Any], channels: Channels, source: str) -> Writes:
    """An update as pairs of key and value. LangGraph would drop an unknown key, and store what a reducer rejects."""
    if update is None:
        return []
    if not isinstance(update, Mapping):
        raise MachineError(f"{source} returned {update!r:.60}. Return an event's name, a dict or nothing.")
    if unknown := [key for key in update if key not in channels]:
        raise MachineError(f"{source} sets {unknown[0]!r}, which is not a key of the type given to build_machine.")
    try:
        applied(channels, values, update.items())
    except BadInput as error:
        raise MachineError(f"{source} has a wrong update. {error}") from error
    # Otherwise each level would give a new message an id of its own.
    return [
        (key, with_ids(value) if getattr(channels[key], "operator", None) is add_messages else value)
        for key, value in update.items()
    ]


def write(
    writes: Writes, channels: Channels, notes: Mapping[str, Any] = {}, *, is_region: bool = False
) -> Command[Any]:
    """What a node returns. `notes` are the machine's own keys, which are never held."""
    cut = next((place for place, (key, _) in enumerate(writes) if key == SENT and is_region), len(writes))
    now = [*writes[:cut], *notes.items()]
    listed = [*now, (HELD, writes[cut:])] if is_region else now
    return Command(update=[*_for_channels(now, channels), ("_writes", [list(pair) for pair in listed])])


def after(writes: Writes, values: Mapping[str, Any], channels: Channels) -> dict[str, Any]:
    return applied(channels, values, _for_channels(writes, channels))


def for_parent(listed: Writes, channels: Channels) -> Writes:
    """The updates in a subgraph's list, in order."""
    place, held = joined(listed, channels)
    writes = [*listed[:place], *held, *listed[place:]]
    return [(key, value) for key, value in writes if key not in ("outcomes", "history", HELD)]


def joined(listed: Writes, channels: Channels) -> tuple[int, Writes]:
    """Where the regions' held updates belong in a list, and those updates: each send once, then what it caused."""
    place, sends = 0, {}
    caused: dict[str, Writes] = defaultdict(list)
    writers: dict[tuple[str, str], int] = {}
    for region, (kind, held) in enumerate(listed, 1):
        if kind != HELD:
            continue
        place = region
        for key, value in held:
            if key == SENT:
                sending = value[0]
                sends[sending] = (key, value)
                continue
            if isinstance(channels[key], LastValue) and writers.setdefault((sending, key), region) != region:
                raise InvalidUpdateError(f"Two regions set {key!r} on one event. Give that key a reducer.")
            caused[sending].append((key, value))
    return place, [pair for sending in sorted(sends) for pair in (sends[sending], *caused[sending])]


def _for_channels(writes: Iterable[tuple[str, Any]], channels: Channels) -> Writes:
    """Every write to a key that has a reducer, and the last write to each other key."""
    pairs = [(k, v) for key, value in writes for k, v in (value[1] if key == SENT else [(key, value)])]
    last = {key: place for place, (key, _) in enumerate(pairs)}
    return [
        pair for place, pair in enumerate(pairs) if last[pair[0]] == place or hasattr(channels[pair[0]], "operator")
    ]
