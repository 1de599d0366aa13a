"""Score any agent on a list of tasks: on what it says, and on the tools that it runs."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.tracers.context import register_configure_hook

from helpers.errors import CourseError
from helpers.models.calls import watch
from helpers.models.protocol import ModelError
from helpers.views.scores import with_progress


@dataclass(frozen=True)
class Task:
    """A question, and what a good run does.

    A phrase matches whole words, in any case; "four|4" accepts either. A call is a tool's name,
    and may add a phrase that its arguments must hold: "get_weather Khiva".
    """

    question: str
    says: Sequence[str] = ()
    calls: Sequence[str] = ()
    never_says: Sequence[str] = ()
    never_calls: Sequence[str] = ()

    def __post_init__(self) -> None:
        rules = (self.says, self.calls, self.never_says, self.never_calls)
        if any(isinstance(rule, str) for rule in rules):
            raise TypeError('Give each rule as a list, such as says=["29"].')
        if not any(rules):
            raise ValueError(f"The task {self.question!r} has no rule, so every agent would pass it.")
        if not all(option.strip() for rule in rules for phrase in rule for option in phrase.split("|")):
            raise ValueError(f"The task {self.question!r} has an empty phrase, which would match anything.")

    def faults(self, answer: str, calls: Sequence[str]) -> list[str]:
        """What is wrong with a run. Each of `calls` is a tool's name, a space, and its arguments."""
        return [
            *["gave no answer"] * (not answer.strip()),
            *(f"did not call {call}" for call in self.calls if not _was_called(call, calls)),
            *(f"called {call}" for call in self.never_calls if _was_called(call, calls)),
            *(f"did not say {phrase}" for phrase in self.says if not _holds(answer, phrase)),
            *(f"said {phrase}" for phrase in self.never_says if _holds(answer, phrase)),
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


def evaluate(agent: Any, tasks: Sequence[Task], *, label: str = "") -> list[Score]:
    """Run each task afresh. `agent` is a graph over messages, or a function from a question to an answer.

    Every LangChain tool that runs is seen, and so is every call through the course's clients.
    `label` names the progress bar.
    """
    ask = _on_a_new_thread(agent) if hasattr(agent, "invoke") else agent
    if not callable(ask):
        raise TypeError("The agent must be a compiled graph, or a function from a question to an answer.")
    return [_score(ask, task) for task in with_progress(tasks, label)]


def _score(ask: Callable[[str], Any], task: Task) -> Score:
    with watch() as model_calls, _tool_runs() as calls:
        try:
            answer = _last_words(ask(task.question))
            faults = task.faults(answer, calls)
        except ModelError:
            raise  # a missing recording or a provider's fault says nothing about the agent
        except Exception as error:
            answer, faults = "", [f"raised {type(error).__name__}: {error}"]
    return Score(task, answer, sorted(calls), faults, sum(call.tokens for call in model_calls))


def _on_a_new_thread(app: Any) -> Callable[[str], Any]:
    return lambda text: app.invoke({"messages": [("user", text)]}, {"configurable": {"thread_id": str(uuid4())}})


def _last_words(result: Any) -> str:
    match result:
        case str():
            return result
        case {"messages": [*_, last]} | [*_, last]:
            return _last_words(last)
        case {"role": role}:
            return str(result.get("content") or "") if role == "assistant" else ""
        case _ if hasattr(result, "text"):
            return str(result.text) if result.type == "ai" else ""
    raise CourseError(f"the agent returned {type(result).__name__}, and not text or messages")


def _holds(text: str, phrase: str) -> bool:
    options = "|".join(re.escape(_plain(option)) for option in phrase.split("|"))
    # 3 is not in 33, 3.5 or -3, but it is in 3°C.
    return bool(
        re.search(rf"(?<![^\W_])(?<!\d\.)(?:(?!\d)|(?<![^\w]-)(?<!^-))({options})(?![^\W_]|\.\d)", _plain(text))
    )


def _plain(text: str) -> str:
    text = " ".join(unicodedata.normalize("NFKC", text).casefold().replace("−", "-").split())
    text = re.sub(r"(?<=\d),(?=\d{3}\b)|(?<=\d)\.0+\b", "", text)
    return re.sub(r"(?<=\d)(?=[^\W\d]|°)", " ", text)


def _was_called(wanted: str, calls: Sequence[str]) -> bool:
    name, _, phrase = wanted.partition(" ")
    made = (call.partition(" ") for call in calls)
    return any(tool == name and (not phrase or _holds(arguments, phrase)) for tool, _, arguments in made)


class _ToolRuns(BaseCallbackHandler):
    def __init__(self) -> None:
        self.calls: list[str] = []

    def on_tool_start(self, serialized: dict[str, Any], input_str: str, **_: Any) -> None:
        self.calls.append(f"{serialized['name']} {input_str}")


_listener: ContextVar[_ToolRuns | None] = ContextVar("tool_runs", default=None)
register_configure_hook(_listener, inheritable=True)


@contextmanager
def _tool_runs() -> Iterator[list[str]]:
    runs = _ToolRuns()
    token = _listener.set(runs)
    try:
        yield runs.calls
    finally:
        _listener.reset(token)
