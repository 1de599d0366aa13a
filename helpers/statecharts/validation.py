"""Refuse a wrong statechart when it is built, and name the state at fault."""

import inspect
import re
from collections.abc import Mapping

from helpers.statecharts.chart import DONE, END, Action, Chart, MachineError

MAX_DEPTH = 10


def validate(root: Chart) -> None:
    if not isinstance(root, Chart):
        raise MachineError(f"A chart is one state, not a {type(root).__name__}. Put several in a superstate().")
    if root.on:
        raise MachineError(f"{root.name} is the outermost state, so its `on` has no sibling to go to.")
    _validate(root, [])
    names = [chart.name for chart in root.walk()]
    if twice := [name for name in names if names.count(name) > 1]:
        raise MachineError(f"Two states are called {twice[0]}. Give each state its own name.")


def _validate(chart: Chart, around: list[Chart]) -> None:
    name = chart.name
    _validate_name(name)
    if len(around) > MAX_DEPTH:
        raise MachineError(f"{name} is nested more than {MAX_DEPTH} levels deep.")
    if chart.history not in (None, "shallow", "deep") or (chart.history and chart.kind != "superstate"):
        raise MachineError(f'{name} has history={chart.history!r}. A superstate may have "shallow" or "deep".')
    if chart.kind != "simple" and (chart.run or not chart.children):
        raise MachineError(f"{name} needs substates, and only they can have `run`.")
    _validate_parts(chart)
    for outer in around:
        if hidden := outer.guards.keys() & {*chart.on, *chart.guards}:
            raise MachineError(f"{name} handles {min(hidden)!r}, which would let it escape the guard of {outer.name}.")
    if chart.kind == "superstate":
        _validate_transitions(chart)
    if chart.kind == "parallel":
        _validate_regions(chart, around)
    is_sequenced = bool(around) and around[-1].kind == "superstate"
    if is_sequenced and DONE not in chart.on and can_finish(chart):
        raise MachineError(f'{name} can finish, but has nowhere to go then. Give it on={{"done": ...}}.')
    for child in chart.children:
        _validate(child, [*around, chart])


def _validate_name(name: object) -> None:
    if not isinstance(name, str) or not re.fullmatch(r"[^\W_][\w-]*", name):
        raise MachineError(f"{name!r:.60} cannot name a state. Use letters, digits, - and _, starting with a letter.")


def _validate_parts(chart: Chart) -> None:
    name = chart.name
    if not all(isinstance(child, Chart) for child in chart.children):
        raise MachineError(f"The substates of {name} must be made with state(), superstate() or parallel().")
    for child in chart.children:
        _validate_name(child.name)
    if chart.initial and chart.kind != "superstate":
        raise MachineError(f"Only a superstate has an initial state, and {name} is not one.")
    if not isinstance(chart.guards, Mapping) or DONE in chart.guards or not all(map(callable, chart.guards.values())):
        raise MachineError(f'The guards of {name} must be {{event: function}}, and no event of theirs may be "done".')
    if not all(isinstance(child.on, Mapping) for child in chart.children):
        raise MachineError(f"In the substates of {name}, `on` must be {{event: target}}.")
    if not all(isinstance(event, str) and event for event in (*chart.on, *chart.guards)):
        raise MachineError(f"The events of {name} must be names.")
    for target in (chart.initial or "", *(target for child in chart.children for target in child.on.values())):
        if not isinstance(target, str):
            what = f"the state {target.name} itself" if isinstance(target, Chart) else repr(target)
            raise MachineError(f"In {name}, `initial` and each target in `on` must be a state's name, not {what}.")
    for part, action in [("run", chart.run), ("entry", chart.entry), ("exit", chart.exit), *chart.guards.items()]:
        if action is not None and not _takes_the_state(action):
            raise MachineError(f"`{part}` of {name} must be a function of the state alone, not {action!r:.60}.")
        if inspect.isgeneratorfunction(action) or inspect.isasyncgenfunction(action):
            raise MachineError(f"`{part}` of {name} uses `yield`, so its code would never run. Use `return`.")


def _takes_the_state(action: Action) -> bool:
    try:
        inspect.signature(action, follow_wrapped=False).bind({})
    except TypeError:
        return False
    except ValueError:  # a built-in that does not say what it takes
        pass
    return True


def can_finish(chart: Chart) -> bool:
    if chart.kind == "parallel":
        return all(not region.children or can_finish(region) for region in chart.children)
    return any(END in child.on.values() for child in chart.children)


def _validate_transitions(chart: Chart) -> None:
    children = {child.name: child for child in chart.children}
    choices = ", ".join(children)
    if chart.initial not in children:
        problem = "no initial state" if chart.initial is None else f"the unknown initial state {chart.initial}"
        raise MachineError(f"{chart.name} has {problem}. Set initial= to one of: {choices}.")
    for child in chart.children:
        for event, target in child.on.items():
            if target not in (*children, END):
                raise MachineError(
                    f"{child.name} goes to the unknown target {target} on {event!r}. Choose END or one of: {choices}."
                )
    reached = [chart.initial]
    for name in reached:
        reached += set(children[name].on.values()) - {END, *reached}
    if unreachable := [name for name in children if name not in reached]:
        raise MachineError(f"{', '.join(unreachable)} in {chart.name} cannot be reached from {chart.initial}.")


def _validate_regions(chart: Chart, around: list[Chart]) -> None:
    leaving = {event for outer in (*around, chart) for event in outer.on} - {DONE}
    for region in chart.children:
        if region.on:
            raise MachineError(f"The region {region.name} cannot have `on`. Put it on {chart.name}.")
        for inner in region.walk():
            # One region would leave while another stayed, and LangGraph cannot call a subgraph back.
            if clash := leaving & inner.on.keys():
                raise MachineError(
                    f"{min(clash)!r} is handled both by {inner.name} and around the regions of {chart.name}."
                )
