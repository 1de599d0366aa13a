"""Describe a statechart as plain data. `machine.py` turns it into a graph, and `views` into a picture."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict, Unpack

from helpers.errors import CourseError

END = "__end__"  # LangGraph's END. As a target it finishes the superstate, which then raises DONE.
DONE = "done"
ACTIVE = "__active__"  # the key under which a machine keeps its active states
LEFT = False  # in an update of that key: this state is no longer active


Action = Callable[[Any], Any]
Guard = Callable[[Any], object]


class MachineError(CourseError, ValueError):
    """A machine is wrongly defined, or was given something that it cannot handle."""


@dataclass(frozen=True)
class Chart:
    """One state, and everything inside it."""

    name: str
    on: Mapping[str, str] = field(default_factory=dict)
    entry: Action | None = None
    exit: Action | None = None
    run: Action | None = None
    children: tuple["Chart", ...] = ()
    initial: str | None = None
    history: Literal["shallow", "deep"] | None = None
    guards: Mapping[str, Guard] = field(default_factory=dict)
    kind: Literal["simple", "superstate", "parallel"] = "simple"

    def walk(self) -> Iterator["Chart"]:
        yield self
        for child in self.children:
            yield from child.walk()


@dataclass(frozen=True)
class Place:
    """A state, seen together with the states around it."""

    chart: Chart
    around: tuple[Chart, ...] = ()  # outermost first

    @property
    def parent(self) -> Chart | None:
        return self.around[-1] if self.around else None

    @property
    def is_region(self) -> bool:
        return bool(self.parent and self.parent.kind == "parallel")

    @property
    def guards(self) -> list[tuple[str, Guard]]:
        """Its own and those that it inherits, outermost first."""
        return [guard for outer in (*self.around, self.chart) for guard in outer.guards.items()]

    @property
    def events(self) -> list[str]:
        """Those that it handles, and those that a state around it does."""
        inherited = [event for outer in reversed(self.around) for event in outer.on if event != DONE]
        may_just_finish = self.is_region or (self.chart.run and not self.around)
        return list(dict.fromkeys([*self.chart.on, *inherited, *([DONE] if may_just_finish else [])]))

    def children(self) -> list["Place"]:
        return [Place(child, (*self.around, self.chart)) for child in self.chart.children]

    def waiting(self, active: Mapping[str, str | None]) -> list["Place"]:
        """The simple states in it that are active, and have not ended on an event."""
        if self.chart.name not in active or active[self.chart.name]:
            return []
        return (
            [inner for child in self.children() for inner in child.waiting(active)] if self.chart.children else [self]
        )


class _Options(TypedDict, total=False):
    on: Mapping[str, str]
    entry: Action | None
    exit: Action | None
    guards: Mapping[str, Guard]
    history: Literal["shallow", "deep"] | None


def state(
    name: str,
    run: Action | None = None,
    *,
    on: Mapping[str, str] | None = None,
    entry: Action | None = None,
    exit: Action | None = None,
    guards: Mapping[str, Guard] | None = None,
) -> Chart:
    """A simple state. `on` is `{event: sibling}`, and `guards` is `{event: test}`.

    `run` returns an event's name, or an update that may hold one under "event"; the default is "done".
    A state with no `run` waits for an event from outside.
    """
    return Chart(name, on or {}, entry, exit, run, guards=guards or {})


def superstate(
    name: str, children: Sequence[Chart], *, initial: str | None = None, **options: Unpack[_Options]
) -> Chart:
    """A state with one active substate. Options: those of `state`, and `history`."""
    return Chart(name, children=_listed(name, children), initial=initial, kind="superstate", **options)


def parallel(name: str, regions: Sequence[Chart], **options: Unpack[_Options]) -> Chart:
    """A state whose regions are all active. It raises "done" when each has finished. Options: those of `state`."""
    return Chart(name, children=_listed(name, regions), kind="parallel", **options)


def _listed(name: str, children: Sequence[Chart]) -> tuple[Chart, ...]:
    try:
        return tuple(children)
    except TypeError:
        raise MachineError(f"Give the substates of {name} in a list, even if there is only one.") from None


def flat_chart(name: str, table: Mapping[tuple[str, str], str]) -> Chart:
    """A chart from a `{(state, event): next state}` table. The first state in it is the initial one."""
    for row in table.items() if isinstance(table, Mapping) else [table]:
        match row:
            case ((str(), str()), str()) if isinstance(table, Mapping):
                continue
        raise MachineError(f"The table of {name} must be {{(state, event): next state}}, but it holds {row!r:.60}.")
    names = list(
        dict.fromkeys(name for (source, _), target in table.items() for name in (source, target) if name != END)
    )
    states = [state(n, on={event: target for (source, event), target in table.items() if source == n}) for n in names]
    return superstate(name, states, initial=names[0] if names else None)
