"""Run random charts and events through our machines and through python-statemachine, and compare."""

import itertools
import random
from dataclasses import replace

import pytest

from helpers import Rehearsal, parallel, state, superstate
from helpers.statecharts.chart import DONE, END
from helpers.statecharts.validation import can_finish

pytestmark = pytest.mark.oracles

EVENTS = ["a", "b", "c", "d", "e"]
SEEDS = range(16)


def random_chart(seed):
    """Three levels of superstates inside the outermost one, with history, regions and final states."""
    rng, numbers = random.Random(seed), itertools.count()

    def any_state(depth, events, around, under_deep):
        name, luck = f"s{next(numbers)}", rng.random()
        own = rng.sample(events, rng.randint(1, min(2, len(events))))
        inner = [event for event in events if event not in {*own, *around}]
        if depth <= 2 and luck < 0.25 and inner:  # regions may not handle an event that is handled around them
            regions = [sequence(f"r{next(numbers)}", depth + 1, inner, set(), under_deep, not under_deep) for _ in "ab"]
            return parallel(name, regions), own
        if depth <= 3 and luck < 0.65:
            return sequence(name, depth, events, {*own, *around}, under_deep, True), own
        return state(name), own

    def sequence(name, depth, events, around, under_deep, may_finish):
        history = rng.choice([None, "shallow", "deep"])
        made = [any_state(depth + 1, events, around, under_deep or history == "deep") for _ in range(rng.randint(2, 3))]
        names = [chart.name for chart, _ in made]
        # We forget a history on finishing, where SCXML remembers the final state. So none that is remembered finishes.
        targets = names + [END, END] * (may_finish and not history)
        children = []
        for (chart, own), following in zip(made, [*names[1:], names[0]], strict=True):
            on = {own[0]: following} | {event: rng.choice(targets) for event in own[1:]}
            children.append(replace(chart, on=on | ({DONE: rng.choice(targets)} if can_finish(chart) else {})))
        return superstate(name, children, initial=names[0], history=history)

    return sequence("root", 0, EVENTS, set(), False, False)


def oracle(root, log):
    def define(chart, parent):
        definition = {
            "enter": lambda: log.append(f"enter {chart.name}"),
            "exit": lambda: log.append(f"exit {chart.name}"),
            "initial": parent is None or parent.initial == chart.name,
            "parallel": chart.kind == "parallel",
            "states": {child.name: define(child, chart) for child in chart.children},
            "on": {
                f"done.state.{chart.name}" if event == DONE else event: [
                    {"target": f"{parent.name}_final" if target == END else target}
                ]
                for event, target in chart.on.items()
            },
        }
        if chart.kind == "superstate" and can_finish(chart):
            definition["states"][f"{chart.name}_final"] = {"final": True}
        if chart.history:  # "always enter through the history" is an initial transition to the history state
            memory = f"{chart.name}_history"
            definition["history"] = {memory: {"type": chart.history, "transitions": [{"target": chart.initial}]}}
            definition["transitions"] = [{"target": memory, "initial": True}]
            definition["states"][chart.initial]["initial"] = False
        return definition

    checks = ["validate_disconnected_states", "validate_trap_states", "validate_final_reachability"]
    options = dict.fromkeys([*checks, "catch_errors_as_events"], False)
    from statemachine.io import create_machine_class_from_definition  # only `-m oracles` installs it

    return create_machine_class_from_definition("Oracle", states={"root": define(root, None)}, **options)()


def lanes(chart):
    """Groups of states whose entries and exits have a fixed order: no two are in regions side by side."""
    if chart.kind == "parallel":
        return [{chart.name} | lane for region in chart.children for lane in lanes(region)]
    inner = [lanes(child) for child in chart.children]
    widest = max(map(len, inner), default=1)
    return [{chart.name}.union(*(choices[place % len(choices)] for choices in inner)) for place in range(widest)]


def compare(chart, events):
    their_log = []
    ours, theirs = Rehearsal(chart), oracle(chart, their_log)
    active = ours.active
    for event in [*events, "nobody_handles_this"]:
        assert set(active) == {state.id for state in theirs.configuration if not state.final}
        for lane in lanes(chart):
            our_order, their_order = (
                [line for line in log if line.split()[1] in lane] for log in (ours.log, their_log)
            )
            assert our_order == their_order
        their_log.clear()
        active = ours.send(event)
        theirs.send(event)


@pytest.mark.parametrize("seed", SEEDS)
def test_same_active_states_and_same_order_of_entries_and_exits(seed):
    compare(random_chart(seed), random.Random(seed).choices(EVENTS, k=20))


def test_regions_join_when_the_last_has_finished():
    regions = [superstate(f"r{event}", [state(f"s{event}", on={event: END})], initial=f"s{event}") for event in "ab"]
    both = parallel("both", regions, on={DONE: "after", "c": "after"})
    compare(superstate("root", [both, state("after", on={"d": "both"})], initial="both"), "aabdbcdba")


def test_a_deep_history_restores_only_the_way_back_in():
    inner = superstate("inner", [state("one", on={"a": "two"}), state("two")], initial="one", on={"b": "inner"})
    outer = superstate("outer", [inner], initial="inner", history="deep", on={"c": "outer"})
    compare(superstate("root", [outer], initial="outer"), "acbac")


def test_the_random_charts_hold_every_feature():
    def depth(chart):
        return 1 + max(map(depth, chart.children)) if chart.children else 0

    charts = [random_chart(seed) for seed in SEEDS]
    states = [inner for chart in charts for inner in chart.walk()]
    assert max(map(depth, charts)) >= 4
    assert {(inner.kind, inner.history, can_finish(inner)) for inner in states} >= {
        ("superstate", "shallow", False),
        ("superstate", "deep", False),
        ("superstate", None, True),
        ("parallel", None, False),
    }
