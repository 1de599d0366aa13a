"""The gate before a release: run the cases of cases.toml on the real model, and score each."""

import re
import tomllib
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from travel_agent.agent import make_agent
from travel_agent.context import Context
from travel_agent.database import open_database
from travel_agent.threads import config_of


class Call(BaseModel, extra="forbid"):
    name: str
    args: dict[str, Any] = {}  # those that matter


class Case(BaseModel, extra="forbid"):
    question: str
    calls: list[Call]  # all that the model must ask for, and it may ask for nothing else
    says: list[str] = []
    never_says: list[str] = []
    user: str = "aziza"


class Cases(BaseModel, extra="forbid"):
    case: list[Case] = Field(min_length=1)


def load_cases() -> list[Case]:
    text = Path(__file__).with_name("cases.toml").read_text("utf-8-sig")
    return Cases.model_validate(tomllib.loads(text)).case


def is_like(call: Any, wanted: Call) -> bool:
    given = {name: str(value).strip().casefold() for name, value in call["args"].items()}
    is_right = all(given.get(name) == str(value).casefold() for name, value in wanted.args.items())
    return bool(call["name"] == wanted.name and is_right)


def faults_of(case: Case, messages: list[Any]) -> list[str]:
    calls = [call for message in messages for call in getattr(message, "tool_calls", [])]
    faults = []
    for wanted in sorted(case.calls, key=lambda call: -len(call.args)):
        if found := next((call for call in calls if is_like(call, wanted)), None):
            calls.remove(found)
        else:
            faults.append(f"did not call {wanted.name} {wanted.args}")
    faults += [f"called {call['name']} {call['args']}" for call in calls]
    # Words beside a call are a plan, and no answer.
    answer = "" if getattr(messages[-1], "tool_calls", True) else messages[-1].text
    for word in [*case.says, *case.never_says]:
        is_said = bool(re.search(rf"(?<!\w){re.escape(word)}(?!\w)", answer, re.IGNORECASE))
        if is_said != (word in case.says):
            faults.append(f"said {word}" if is_said else f"did not say {word}")
    return faults


def evaluate(model: Any, cases: list[Case], **changes: Any) -> list[list[str]]:
    """The faults of each case. Each has an empty database, and nothing is ever approved."""
    faults = []
    for case in cases:
        with open_database(":memory:") as database:
            agent = make_agent(model, database.saver, database.store, **changes)
            context = Context(case.user, database, model)
            question: Any = {"messages": [("user", case.question)]}
            result = agent.invoke(question, config_of("case"), context=context)
            faults.append(faults_of(case, result["messages"]))
    return faults
