"""A conversation, and what a right run of it does."""

from collections.abc import Sequence
from dataclasses import dataclass

from langchain_core.tools import BaseTool

from helpers.evaluation.scoring import Task

Tools = Sequence[BaseTool]


@dataclass(frozen=True)
class Conversation:
    tools: Tools
    earlier: Sequence[str]  # the user's turns before the one that is scored
    task: Task


def ask(tools: Tools, turns: str, calls: str, says: str = "") -> Conversation:
    """Turns are parted by " // ", calls and phrases by ", ". A tool that `calls` does not name must not run."""
    *earlier, question = turns.split(" // ")
    wanted = calls.split(", ") if calls else []
    others = [tool.name for tool in tools if tool.name not in {call.split()[0] for call in wanted}]
    return Conversation(tools, earlier, Task(question, says.split(", ") if says else [], wanted, never_calls=others))


def look_up(key: object, table: dict[str, str]) -> str:
    """What an invented tool returns: the first entry whose name is part of the key."""
    found = (value for name, value in table.items() if name in str(key).lower())
    return next(found, f"Error: nothing found for {key!r}.")
