"""Lesson 05: state machines."""

from itertools import product
from typing import Any

from helpers.exercises.assertions import expect, expect_entries, has_blank, returned, when
from helpers.exercises.exercise import Cases, Unfinished, Wrong, chance, exercise
from helpers.views.drawing.diagram import Arrow, Box, draw
from helpers.views.view import View

Table = dict[tuple[str, str], str]

TICKET = {
    ("held", "pay"): "paid",
    ("held", "timeout"): "expired",
    ("paid", "board"): "used",
}


def _as_table(answer: Any) -> Table:
    if has_blank(answer):
        raise Unfinished("Your table still has a `...` in it.")
    if isinstance(answer, dict) and all(
        isinstance(pair, tuple) and [type(name) for name in (*pair, target)] == [str] * 3
        for pair, target in answer.items()
    ):
        return answer
    raise Wrong('A table is a dictionary with entries such as `("held", "pay"): "paid"`.', answer)


def _expect_table(got: Table, expected: Table, advice: str = "") -> None:
    """Name the first transition that differs, and draw both machines."""
    for state, event in expected | got:
        mine, right = got.get((state, event)), expected.get((state, event))
        if mine != right:
            must = f"must lead to `{right}`" if right else "must have no transition"
            does = f"Yours leads to `{mine}`" if mine else "Your table has no entry for it"
            message = f"{advice} In `{state}`, the event `{event}` {must}. {does}."
            raise Wrong(message.strip(), _picture(expected), _picture(got))


def _picture(table: Table) -> View:
    """Unlike `draw_chart`, this also draws a machine that is wrong."""
    arrows = [Arrow(source, target, event) for (source, event), target in sorted(table.items())]
    names = sorted({name for arrow in arrows for name in (arrow.source, arrow.target)})
    description = "; ".join(f"{arrow.source} -> {arrow.target} ({arrow.label})" for arrow in arrows)
    return draw([Box(name, name) for name in names], arrows, f"Machine: {description}.", direction="TB")


def _random_table(own_rules: int) -> Table:
    """A chain of working states with one way back, and two final states. Some have their own rule for a timeout."""
    *names, end, failure = chance.sample(["read", "check", "plan", "draft", "edit", "sort", "send", "file"], 6)
    table = {(name, chance.choice(["done", "ok"])): after for name, after in zip(names, [*names[1:], end], strict=True)}
    table |= {(names[-1], "errors"): names[1], (names[1], "give up"): failure}
    table |= {(name, "timeout"): chance.choice([name, failure]) for name in chance.sample(names, own_rules)}
    return dict(chance.sample(list(table.items()), len(table)))


@exercise("05.1", "door_states")
def door_states(answer: Any) -> None:
    key = [
        ("locked", when(("open", "The table has no `push` for a locked door. Such an event changes nothing."))),
        ("closed", when(("open", "The key only unlocks the door. One event takes one transition."))),
        ("open", when()),
        ("open", when(("locked", "`key` has transitions, but none from `open`. Both state and event must match."))),
        ("closed", when()),
        ("locked", when()),
    ]
    if not isinstance(answer, list | tuple) or len(answer) != len(key):
        raise Wrong("Give a list of six states: one after each event, even if it changes nothing.")
    names = [f"event {number + 1}" for number in range(len(key))]
    expect_entries(dict(zip(names, answer, strict=True)), dict(zip(names, key, strict=True)))


@exercise("05.2", "refundable")
def refundable(answer: Any) -> None:
    new = {("paid", "refund"): "refunding", ("refunding", "accept"): "refunded", ("refunding", "decline"): "paid"}
    got = _as_table(answer)
    advice = "Keep the three transitions that the ticket already had." if got.keys().isdisjoint(TICKET) else ""
    _expect_table(got, TICKET | new, advice)


@exercise("05.3", "charge_card")
def charge_card(answer: Any) -> Cases:
    cards = [(3, 0), (3, 1), (3, 9), (3, 2), *product((1, 2, 5), (0, 1, 4, 5, 9))]
    for is_shared, (most, failures) in product((False, True), cards):
        # Each payment takes one outcome from the end, so the length shows how many were tried.
        outcomes = [True] * (99 - failures) + [False] * failures
        data = {"tries": 0, "max_tries": most, "pay": outcomes.pop}
        others = ". Between its tries, other machines run the same action with their own `data`" * is_shared
        yield f"`max_tries` is {most}, and the card fails {failures} time(s) before it works{others}"
        events: list[str] = []
        while events[-1:] in ([], ["retry"]) and len(events) < most + 4:
            if is_shared:
                answer({"tries": 0, "max_tries": 9, "pay": lambda: False})
            events.append(returned(answer(data), str, "the name of an event"))
            if len(outcomes) != 99 - len(events):
                raise Wrong('Each run of the action must call `data["pay"]()` exactly once.')
        expected = ["retry"] * min(failures, most - 1) + ["paid" if failures < most else "give up"]
        slips = [([*expected[:-1], "give up"], "The payment worked, but the machine gave up.")]
        if data["tries"] == 0:
            slips.append((["retry"] * (most + 4), 'The machine never gives up, and `data["tries"]` is still 0.'))
        expect(events, expected, "Your action returned other events.", *slips)


@exercise("05.4", "with_timeout")
def with_timeout(answer: Any) -> Cases:
    tables = [_random_table(own_rules) for own_rules in (0, 1, 2, 1, 4)]
    for table in [*tables, {("wait", "timeout"): "ask", ("ask", "yes"): "agreed"}, {}]:
        given, working = dict(table), {state for state, _ in table}
        yield f"`with_timeout({table})`"
        got = _as_table(returned(answer(given), dict, "a dictionary"))
        if given != table:
            raise Wrong("Your function changed the table that it was given. Work on a copy.")
        added, advice = {(state, "timeout"): "timed_out" for state in sorted(working)}, ""
        if got == added:
            advice = "The old transitions are missing."
        elif got == table | added:
            advice = "You replaced a state's own rule."
        _expect_table(got, added | table, advice)
        if got is given:
            raise Wrong("You returned the very table that you were given. Return a new one, even if nothing is added.")
