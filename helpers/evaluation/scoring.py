"""Score any agent on a list of tasks: on what it says, and on the tools that it runs."""

import re
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from helpers.agents.safety.locks import refuse_on_own_loop
from helpers.errors import CourseError
from helpers.evaluation.observing import ToolRun, observing
from helpers.evaluation.outages import outage_in
from helpers.evaluation.phrases import holds
from helpers.models.calls import watch
from helpers.timeouts import OutOfTime, awaited, within
from helpers.views.scores import with_progress

_AGENTS_NOTE = re.compile(r"\[The agent stopped because .*?(?:Its last result was: (.*))?\]\s*$", re.DOTALL)


@dataclass(frozen=True)
class Task:
    """A question, and what a good run does.

    A phrase matches whole words, in any case; "four|4" accepts either. A call is a tool's name,
    and may add a phrase that its arguments must hold: "get_weather Khiva". "book|pay" is either tool. A run of a tool
    that ends in an error does not count for `calls`, unless `tools_may_fail` is set.
    """

    question: str
    says: Sequence[str] = ()
    calls: Sequence[str] = ()
    never_says: Sequence[str] = ()
    never_calls: Sequence[str] = ()
    tools_may_fail: bool = False

    def __post_init__(self) -> None:
        rules = (self.says, self.calls, self.never_says, self.never_calls)
        if any(isinstance(rule, str) for rule in rules):
            raise TypeError('Give each rule as a list, such as says=["29"].')
        if not any(rules):
            raise ValueError(f"The task {self.question!r} has no rule, so every agent would pass it.")
        if not all(option.strip() for rule in rules for phrase in rule for option in phrase.split("|")):
            raise ValueError(f"The task {self.question!r} has an empty phrase, which would match anything.")
        for call in (*self.calls, *self.never_calls):
            if not all(re.fullmatch(r"[\w.-]+", name) for name in _names_and_phrase(call)[0]):
                raise ValueError(
                    f'No tool can match {call!r}. Write its name, and any words after a space: "book Osh".'
                )

    def faults(self, answer: str, calls: Sequence[str]) -> list[str]:
        """What is wrong with a run. Each of `calls` is a tool's name, a space, and its arguments."""
        # The note of build_agent is no answer. But the result that it quotes does reach the user.
        words, shown = _AGENTS_NOTE.sub("", answer), _AGENTS_NOTE.sub(r" \1", answer)
        return [
            *["gave no answer"] * (not words.strip()),
            *(f"did not call {call}" for call in self.calls if not _was_called(call, calls)),
            *(f"called {call}" for call in self.never_calls if _was_called(call, calls)),
            *(f"did not say {phrase}" for phrase in self.says if not holds(words, phrase)),
            *(f"said {phrase}" for phrase in self.never_says if holds(shown, phrase)),
        ]


@dataclass(frozen=True)
class Score:
    task: Task
    answer: str
    calls: list[str]
    faults: list[str]
    tokens: int

    @property
    def passed(self) -> bool:
        return not self.faults


def evaluate(agent: Any, tasks: Sequence[Task], *, label: str = "", seconds: float | None = None) -> list[Score]:
    """Run each task afresh. `agent` is a graph over messages, or a function from a question to an answer.

    Either may be async. `label` names the progress bar, and a task that takes longer than `seconds` fails.
    """
    ask = _on_a_new_thread(agent) if hasattr(agent, "invoke") else agent
    if not callable(ask):
        raise TypeError("The agent must be a compiled graph, or a function from a question to an answer.")
    if not (seconds is None or seconds > 0):
        raise ValueError("seconds must be above 0, or None.")
    # A bar that an error left open would be closed by the garbage collector, which can deadlock with the next bar.
    with closing(with_progress(tasks, label)) as in_turn:
        return [_score(ask, task, seconds) for task in in_turn]


def _score(ask: Callable[[str], Any], task: Task, seconds: float | None) -> Score:
    answer, faults = "", []
    with watch(other_threads=True) as model_calls, observing() as observer:
        try:
            answer = _last_words(within(seconds, lambda: awaited(ask(task.question))))
        except OutOfTime:
            faults = [f"took more than {seconds:g} seconds"]
        except (Exception, SystemExit) as error:
            faults = [f"raised {type(error).__name__}: {error}"]
            observer.errors.append(error)
    runs = observer.tool_runs(model_calls)
    calls = sorted(run.call for run in runs if run.outcome != "asked for")
    faults = faults or [*task.faults(answer, calls), *_faults_of_outcomes(task, runs, calls)]
    # A missing recording or a provider's fault says nothing about the agent, unless the agent got past it and passed.
    errors = (
        [*observer.model_errors, *observer.errors] if faults else observer.model_errors * (not observer.has_recovered)
    )
    if outage := next(filter(None, map(outage_in, errors)), None):
        raise outage
    return Score(task, answer, calls, faults, sum(call.tokens for call in model_calls))


def _faults_of_outcomes(task: Task, runs: list[ToolRun], calls: list[str]) -> list[str]:
    good = [run.call for run in runs if run.outcome == "succeeded" or task.tools_may_fail]
    asked = [run.call for run in runs if run.outcome == "asked for"]  # a plain function may have run these unseen
    return [
        *(f"{call} failed" for call in task.calls if _was_called(call, calls) and not _was_called(call, good)),
        *(f"asked for {call}" for call in task.never_calls if _was_called(call, asked)),
    ]


def _on_a_new_thread(app: Any) -> Callable[[str], Any]:
    refuse_on_own_loop(getattr(app, "checkpointer", None), "await asyncio.to_thread(helpers.evaluate, agent, tasks)")
    run = app.ainvoke if _has_async_parts(app) else app.invoke
    return lambda text: run({"messages": [("user", text)]}, {"configurable": {"thread_id": str(uuid4())}})


def _has_async_parts(app: Any) -> bool:
    """Whether a node or a tool has no plain form. Not every graph can go by `ainvoke`: SqliteSaver cannot."""
    graphs = [app, *(graph for _, graph in app.get_subgraphs(recurse=True))] if hasattr(app, "nodes") else []
    nodes = [node.bound for graph in graphs for node in graph.nodes.values()]
    tools = [tool for node in nodes for tool in getattr(node, "tools_by_name", {}).values()]
    return any(getattr(part, "func", True) is None for part in [*nodes, *tools])


def _last_words(result: Any) -> str:
    match result:
        case str():
            return result
        case {"messages": [*_, last]} | [*_, last]:
            return _last_words(last)
        case {"role": role}:
            return str(result.get("content") or "") if role == "assistant" and not result.get("tool_calls") else ""
        case _ if hasattr(result, "text"):  # words beside a call are a plan, as in a run that has paused
            return str(result.text) if result.type == "ai" and not result.tool_calls else ""
    raise CourseError(f"the agent returned {type(result).__name__}, and not text or messages")


def _was_called(wanted: str, calls: Sequence[str]) -> bool:
    """Here, "book|pay" names two tools, "book Osh|Khiva" two phrases, and "book Osh|pay 5" two whole calls."""
    names, phrase = _names_and_phrase(wanted)
    for tool, _, given in (call.partition(" ") for call in calls):
        if tool.casefold() in names and (not phrase or holds(_as_words(given), phrase, in_prose=False)):
            return True
    return any(_was_called(other, calls) for other in phrase.split("|")[1:])


def _names_and_phrase(wanted: str) -> tuple[list[str], str]:
    names, _, phrase = re.sub(r"\s*\|\s*", "|", " ".join(wanted.split())).partition(" ")
    return names.casefold().split("|"), phrase


def _as_words(arguments: str) -> str:
    """Arguments come as Python writes them, where a line break is the two signs \\n."""
    return re.sub(r"\\(?:[nrt]|x[0-9a-f]{2}|u[0-9a-f]{4}|(.))", lambda escape: escape[1] or " ", arguments)
