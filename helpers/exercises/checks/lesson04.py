"""Lesson 04: workflow or agent, and four risks."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

from langchain_core.messages import HumanMessage

from helpers.exercises.assertions import expect_entries, expect_result
from helpers.exercises.exercise import Cases, Exercise, Wrong, exercise
from helpers.exercises.fakes import FakeModel, FakeTools, cities, unique
from helpers.exercises.scenarios import Scenario, rounds_of
from helpers.exercises.transcripts import trace
from helpers.models.calls import watch
from helpers.protocol.messages import text_of

# A request can be put in too many ways to list. So a prompt is refused only if it has no words but these.
_ABOUT_THE_REPORT = re.compile(
    r"[a-z]{1,2}|about|and|are|city|conditions|current|currently|data|describe|following|for|forecast|here|how"
    r"|like|now|report|result|says|summari[sz]e|tell|temperature|the|there|this|today|weather|what"
)


@exercise("04.1", "design_for")
def design_for(answer: Any) -> None:
    key = {
        "review": ("workflow", {"agent": "The model makes a judgement, but it chooses no steps. One call is enough."}),
        "flights": ("agent", {"workflow": "Which search comes next depends on the last one. So does when to stop."}),
        "name and date": ("workflow", {"agent": "The emails differ, but the step is always the same: extract."}),
        "meeting": ("agent", {"workflow": "It sounds like three steps. But each setback calls for a different move."}),
    }
    expect_entries(answer, key)


@exercise("04.2", "packing_advice")
def packing_advice(answer: Any) -> Cases:
    reports = ["{}: 31 °C and windy", "{}: -4 °C and snow", "Error: no city is called {}", "Error 503 for {}"]
    for city, report in zip(cities(5), [*reports, "{}: 18 °C. Error margin: 1 °C"], strict=True):
        fake_model, fake_tools = FakeModel(), FakeTools()
        report = fake_tools.results["get_weather", city] = unique(report.format(city))
        yield f"the tool's report for {city} is {report!r}"
        got = answer(fake_model.model, fake_tools.weather, city)
        if any(request.get("tools") for request in fake_model.requests):
            raise Wrong("You offered the model a tool, so it picks the steps. In a workflow, your code calls the tool.")
        fake_tools.expect_runs([("get_weather", city)])
        if report.startswith("Error"):
            if fake_model.requests:
                raise Wrong("The look-up failed, but you still asked the model. It has no facts to give advice on.")
            expect_result(got, report)
            continue
        fake_model.expect_calls(1)
        prompt = " ".join(map(text_of, fake_model.heard))
        if report not in prompt:
            raise Wrong("The report is not in the prompt, so the model would have to invent the weather.", prompt)
        own_words = re.findall(r"\w+", prompt.replace(report, "").replace(city, "").lower())
        if all(map(_ABOUT_THE_REPORT.fullmatch, own_words)):
            raise Wrong("The prompt does not ask what to pack.", prompt)
        expect_result(got, fake_model.last_words)


own_risks = Exercise("04.3", "shop_risks")

_SAFEGUARDS = {
    "step cap": "A step cap only counts rounds.",
    "budget": "A budget only adds up what was spent.",
    "validate": "Validation only tests what a tool returned.",
    "ask a person": "A person is asked only about dangerous tools.",
}


def _best(right: str, clue: str) -> tuple[str, dict[str, str]]:
    return right, {name: f"{limit} {clue}" for name, limit in _SAFEGUARDS.items() if name != right}


@exercise("04.4", "guard_for")
def guard_for(answer: Any) -> None:
    key = {
        "hotel": _best("validate", "Here one impossible number spoiled every later step."),
        "brochure": _best("budget", "Here the rounds were few and harmless, but each was huge."),
        "tidy": _best("ask a person", "Here one cheap call worked perfectly, and should never have run."),
        "ferry": _best("step cap", "Here each round was tiny and correct, but there was no end to them."),
    }
    expect_entries(answer, key)


@exercise("04.5", "guarded_loop")
def guarded_loop(answer: Any) -> Cases:
    rounds = rounds_of(2, 3, 1, 2)
    (first, second), (third, fourth, _), *_ = rounds
    yield from _try_rules(answer, rounds[:1], 9)
    yield from _try_rules(answer, rounds[:2], 9, refused={second, third})
    yield from _try_rules(answer, rounds[:2], 9, doubted={first, fourth})
    for cap in (2, 1, 3, 5):
        yield from _try_rules(answer, rounds, cap, refused={fourth}, doubted={first})

    # A run with no budget shows what each call costs. The budget then ends exactly with a call, or just after it.
    with watch() as calls:
        yield from _try_rules(answer, rounds, 9, refused={second}, doubted={third})
    used = list(accumulate(call.tokens for call in calls))
    for cap, budget, allowed in [(9, used[1] - 1, 2), (9, used[1], 2), (9, used[2] + 1, 4), (9, 1, 1), (2, used[2], 2)]:
        yield from _try_rules(answer, rounds, cap, {second}, {third}, budget, used[:allowed])


@dataclass
class _Rules:
    max_steps: int
    max_tokens: int
    allows: Callable[[Any], bool]
    believes: Callable[[str], bool]


def _try_rules(
    answer: Any,
    rounds: list[list[str]],
    cap: int,
    refused: Collection[str] = (),
    doubted: Collection[str] = (),
    budget: int = 1_000_000,
    used: Sequence[int] = (),
) -> Cases:
    """`used` is the total of tokens after each call that the rules allow, in a case that has a real budget."""
    scenario = Scenario(rounds, both_tools=True)
    scenario.refused, scenario.doubted = set(refused), set(doubted)
    impossible = [scenario.fake_tools.result(*run) for run in scenario.runs(len(rounds)) if run[1] in doubted]
    rules = _Rules(
        max_steps=cap,
        max_tokens=budget,
        allows=lambda call: not any(city in refused for city in call["args"].values()),
        believes=lambda text: not any(result in text for result in impossible),
    )
    case = [f"`max_steps={cap}`, and {scenario}."]
    case += [f"`rules.allows` refuses the call for {city}." for city in sorted(refused)]
    case += [f"`rules.believes` refuses the result for {city}." for city in sorted(doubted)]
    if used:
        case.append(f"`max_tokens={budget}`, and the total of tokens after each reply is {', '.join(map(str, used))}.")
    yield " ".join(case)
    given = replace(rules)
    got = answer(scenario.fake_model.model, dict(scenario.tools), [HumanMessage(scenario.question)], given)
    if given != rules:
        raise Wrong("Your function changed `rules`, so the next run would get other limits.")
    if any(city in refused for _, city in scenario.fake_tools.ran):
        raise Wrong("A tool ran although `rules.allows` refuses its call.")
    for messages in (request["messages"] for request in scenario.fake_model.requests):
        if not rules.believes(" ".join(map(text_of, messages))):
            raise Wrong("The model read a result that `rules.believes` refuses.", trace(messages))
    scenario.expect_loop(got, len(used) or cap)
