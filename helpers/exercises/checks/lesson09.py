"""Lesson 09: history and parallel regions."""

from collections.abc import Callable
from typing import Any

from langgraph.errors import InvalidUpdateError
from langgraph.graph import END
from langgraph.types import Send

from helpers.exercises.assertions import expect, expect_entries, returned
from helpers.exercises.exercise import Cases, Wrong, exercise
from helpers.exercises.fakes import MANY, cities, compiled, unique
from helpers.views.graphs import draw_graph


@exercise("09.1", "comes_back_to")
def comes_back_to(answer: Any) -> None:
    none = {"fill": "With no history, nothing is remembered.", "drain": "With no history, `RUNNING` starts afresh."}
    shallow = {"wash": "It does remember one level: `RINSE`.", "drain": "It does not remember inside `RINSE`."}
    deep = {"wash": "That is the initial state, and history overrides it.", "fill": "It remembers inside `RINSE` too."}
    expect_entries(answer, {"none": ("wash", none), "shallow": ("fill", shallow), "deep": ("drain", deep)})


@exercise("09.2", "build_lookups")
def build_lookups(answer: Any) -> Cases:
    for runs in (1, 2):  # each graph must use the nodes that it was given
        yield "the second run of one graph" if runs > 1 else ""
        _try_lookups(answer, runs)


def _try_lookups(answer: Any, times: int) -> None:
    facts = {name: unique(name) for name in ("weather", "train", "seat")}
    seen: dict[str, list[list[str]]] = {name: [] for name in (*facts, "report")}

    def node(name: str) -> Callable[[Any], Any]:
        def run(data: Any) -> Any:
            seen[name].append(sorted(data.get("facts", []), key=str))
            return {"facts": [facts[name]]} if name in facts else None

        return run

    app = compiled(answer(*map(node, seen)))
    try:
        for _ in range(times):
            seen.update({name: [] for name in seen})
            app.invoke({"facts": []})
    except InvalidUpdateError as error:
        if "'facts'" not in str(error):
            raise
        raise Wrong("Two nodes wrote `facts` in one superstep. That key needs a reducer.") from None
    for name, runs in seen.items():
        if len(runs) != 1:
            has_plain_edges = name == "report" and sum(end == name for _, end in app.builder.edges) > 1
            cause = " Two plain edges into a node are not a join." if has_plain_edges else ""
            raise Wrong(f"`{name}` ran {len(runs)} times, and must run once.{cause}", draw_graph(app))
    expect(seen["report"][0], sorted(facts.values()), "`report` must see each of the three facts once.")
    if seen["weather"][0] or seen["train"][0]:
        raise Wrong("The regions run one after the other. They must start at the same time.", draw_graph(app))
    if facts["train"] not in seen["seat"][0]:
        raise Wrong("`seat` ran before the train was found.", draw_graph(app))


@exercise("09.3", "one_each")
def one_each(answer: Any) -> Cases:
    a, b, c, *more = cities(7)
    villages = [f"Village {number}" for number in range(MANY)]
    for listed in ([a, b, c], [a], [a, b, a], [c, c], [b, a, a, c, *more, b], villages):
        yield f"`cities` has {MANY} different names" if listed is villages else f"`cities` is {listed}"
        got = returned(answer({"cities": list(listed)}), list | tuple, "a list of `Send` objects")
        expected = [Send("look_up", {"city": city}) for city in dict.fromkeys(listed)]
        if not all(isinstance(item, Send) and item in expected for item in got):
            raise Wrong('Each item must be a `Send` to "look_up", with the input `{"city": city}`.', expected, got)
        if not all(item in got for item in expected):
            raise Wrong("A city gets no look-up.", expected, got)
        if len(got) > len(expected):
            raise Wrong("A city is looked up more than once.", expected, got)
    yield "`cities` is empty"
    got = returned(answer({"cities": []}), object, "where to go next")
    targets = [getattr(target, "node", target) for target in (got if isinstance(got, list | tuple) else [got])]
    if targets != ["report"]:
        cause = "That ends the run, and the user gets no report." if targets in ([], [END]) else ""
        raise Wrong(f'With no cities, go to "report". {cause}'.strip(), "report", got)
