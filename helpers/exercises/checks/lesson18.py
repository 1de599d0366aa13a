"""Lesson 18: reliability."""

from collections import Counter
from fractions import Fraction
from itertools import product
from math import isclose
from typing import Any

from helpers.exercises.assertions import Key, expect, expect_entries, returned
from helpers.exercises.exercise import Cases, Wrong, chance, exercise
from helpers.exercises.fakes import MANY, unique


@exercise("18.1", "scores_for_two")
def scores_for_two(answer: Any) -> None:
    once, always = "Count the tasks with at least one pass.", "Count the tasks in which both runs passed."
    key: Key = {
        "steady pass@2": (50, f"{once} Give per cent."),
        "steady pass^2": (50, always),
        "lucky pass@2": (100, once),
        "lucky pass^2": (0, always),
    }
    expect_entries(answer, key)


@exercise("18.2", "wins_and_losses")
def wins_and_losses(answer: Any) -> Cases:
    yes, no = True, False
    many = [
        {f"task {n}": [chance.random() < 0.5 for _ in range(chance.randint(1, 9))] for n in range(MANY)} for _ in "ab"
    ]
    cases = [
        ({"bag": [yes, yes], "taxi": [yes, no]}, {"bag": [yes, no], "taxi": [no, no]}, "A higher rate is a win."),
        ({"bag": [no, no]}, {"bag": [no, yes]}, "A lower rate is a loss."),
        ({"bag": [yes, no]}, {"bag": [no, yes]}, "A tie is neither a win nor a loss."),
        ({"bag": [yes], "taxi": [no]}, {"taxi": [no], "bag": [yes]}, "Pair the tasks by their names."),
        ({"bag": [yes]}, {"bag": [yes, yes, no]}, "Compare rates, and not numbers of passes."),
        ({"bag": [yes], "room": [no]}, {"taxi": [yes], "room": [yes]}, "Count only the tasks that both ran."),
        ({"bag": [yes] * MANY + [no]}, {"bag": [yes] * (MANY - 1) + [no]}, "Even a small gain is a win."),
        ({}, {}, "With no tasks, nobody wins."),
        (many[0], many[1], "Count every task."),
    ]
    for new, old, rule in cases:
        rates = [[Fraction(sum(runs[task]), len(runs[task])) for runs in (new, old)] for task in new if task in old]
        yield f"`wins_and_losses({new}, {old})`" if len(str(new)) < 99 else "the designs have many results"
        got = returned(answer(new, old), tuple | list, "two numbers")
        expect(tuple(got), (sum(a > b for a, b in rates), sum(a < b for a, b in rates)), rule)


@exercise("18.3", "judge_errors")
def judge_errors(answer: Any) -> Cases:
    kinds = [(True, True), (True, False), (False, True), (False, False)]  # the label, and the verdict
    for counts in [(3, 1, 1, 2), (0, 2, 0, 7), (2, 0, 0, 0), (0, 0, 3, 1), (0, 0, 0, 0), (MANY, 7, 11, MANY)]:
        marked = [
            (unique(f"Answer {n}"), *kind) for kind, count in zip(kinds, counts, strict=True) for n in range(count)
        ]
        marked += marked[:1]  # an agent can give one answer twice
        chance.shuffle(marked)
        seen, asked = Counter((label, verdict) for _, label, verdict in marked), list[str]()

        def judge(text: str, marked: Any = marked, asked: list[str] = asked) -> bool:
            asked.append(text)
            return any(verdict for each, _, verdict in marked if each == text)

        right, wrong = (seen[label, True] + seen[label, False] for label in (True, False))
        fails, passes = seen[True, False], seen[False, True]
        yield f"the judge fails {fails} of {right} right answers, and passes {passes} of {wrong} wrong ones"
        got = returned(answer(judge, [(text, label) for text, label, _ in marked]), dict, "a dictionary")
        expect(sorted(map(str, got)), ["false fails", "false passes"], "The dictionary has other keys.")
        if Counter(asked) != Counter(text for text, *_ in marked):
            raise Wrong(f"Ask the judge once for each pair. There were {len(marked)}, and {len(asked)} call(s).")
        for name, count, total in [("false passes", passes, wrong), ("false fails", fails, right)]:
            if not total:
                expect(got[name], None, f"No answer is of this kind, so `{name}` was not measured.")
            elif not (isinstance(got[name], int | float | Fraction) and isclose(got[name], count / total)):
                raise Wrong(f"`{name}` is not the share that the task asks for.", count / total, got[name])


@exercise("18.4", "fair_choice")
def fair_choice(answer: Any) -> Cases:
    for as_given, swapped in product(["first", "second", "Both are good.", "Not the first."], repeat=2):
        a, b, asked = unique("One answer"), unique("Another"), list[tuple[str, str]]()

        def judge(first: str, second: str, replies: Any = (a, as_given, swapped), asked: Any = asked) -> str:
            asked.append((first, second))
            return str(replies[1] if first == replies[0] else replies[2])

        yield f"the judge says {as_given!r} when `a` is first, and {swapped!r} when `b` is first"
        got = returned(answer(judge, a, b), str, "text")
        if Counter(asked) != Counter([(a, b), (b, a)]):
            raise Wrong("Ask the judge exactly twice, once in each order.")
        winner = {("first", "second"): "a", ("second", "first"): "b"}.get((as_given, swapped))
        rule = f"It picked `{winner}` both times." if winner else "It did not pick one answer both times."
        expect(got, winner or "tie", rule)
