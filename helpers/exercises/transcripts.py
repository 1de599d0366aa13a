"""Compare a list of messages with the right one, whatever form each message has."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage

from helpers.exercises.assertions import Slip, kind_of, returned
from helpers.exercises.exercise import Wrong
from helpers.views.messages import as_message, call_text, one_line, show_trace
from helpers.views.view import View

ANY_ERROR = "Error: ..."
_TRACE_MESSAGES = 30
_NAMES = {
    "system": "a system message",
    "user": "a user's message",
    "assistant": "a reply of the model",
    "tool": "a tool's result",
}


class Line(NamedTuple):
    role: str
    text: str
    calls: tuple[str, ...] = ()  # those that a reply makes, or the one that a result answers


def lines(messages: Sequence[Any], what: str = "the messages") -> list[Line]:
    """What matters in a history. Ids, the order of one round's results and the wording of an error do not."""
    found, calls = [], {}
    for place, item in enumerate(messages, 1):
        message = _readable(item, f"In {what}, item {place}")
        role, text = {"human": "user", "ai": "assistant"}.get(message.type, message.type), str(message.text)
        if isinstance(message, AIMessage):
            calls = {call.get("id"): call_text(call) for call in message.tool_calls}
            found.append(Line("assistant", text, tuple(calls.values())))
        elif isinstance(message, ToolMessage):
            found.append(
                Line(role, ANY_ERROR if text.startswith("Error") else text, (calls.get(message.tool_call_id, ""),))
            )
        else:
            found.append(Line(role, text))
    runs = groupby(found, lambda line: line.role == "tool")
    return [line for are_results, run in runs for line in (sorted(run) if are_results else run)]


def _readable(item: Any, where: str) -> BaseMessage:
    try:
        one_line(item)
    except Exception:
        match item:
            case {"role": str(role)} if role not in _NAMES:
                fault = f"has the role `{role}`. The roles are: {', '.join(_NAMES)}"
            case {"content": content} if not isinstance(content, str | None):
                fault = f"must have text as its `content`. It has {kind_of(content)}"
            case _:
                fault = f"is not a message. It is {kind_of(item)}"
        raise Wrong(f"{where} {fault}.", item) from None
    return as_message(item)


def trace(messages: Sequence[Any]) -> View:
    """The start of a trace. Every reply in a check is scripted, and the exercise notebooks say so once."""
    shown = [as_message(message) for message in messages[:_TRACE_MESSAGES]]
    return show_trace([message.model_copy(update={"response_metadata": {}}) for message in shown])


def expect_messages(got: Any, expected: Sequence[Any], what: str, *slips: Slip, asides: bool = False) -> None:
    """With `asides`, the learner may add words of their own, such as a system message or "Answer now"."""
    mine, right = lines(returned(got, list, "a list of messages"), what), lines(expected)
    if asides:
        mine = _without_asides(mine, right)
    if mine != right:
        causes = (cause for messages, cause in slips if mine == lines(messages))
        raise Wrong(next(causes, f"In {what}, {_difference(mine, right)}."), trace(expected), trace(got))


def _without_asides(mine: list[Line], right: list[Line]) -> list[Line]:
    kept: list[Line] = []
    for line in mine:
        due = right[len(kept) :][:1]
        if due and line.role == due[0].role == "user" and due[0].text in line.text:
            kept += due
        elif [line] == due or line.calls or (line.role == "assistant" and line in right):
            kept.append(line)
    return kept


def _difference(mine: list[Line], right: list[Line]) -> str:
    pairs = enumerate(zip(mine, right, strict=False))
    place = next((place for place, (one, other) in pairs if one != other), min(len(mine), len(right)))
    if _is_part(mine, right):
        count = len(right) - len(mine)
        return f"{_name(right[place])} is missing" if count == 1 else f"{count} messages are missing"
    if _is_part(right, mine):
        count = len(mine) - len(right)
        return f"{_name(mine[place])} is extra" if count == 1 else f"{count} messages are extra"
    if mine[place][1:] == right[place][1:]:
        return f"a message has the role `{mine[place].role}`. It must be `{right[place].role}`"
    return f"{_name(right[place])} is missing, or is not as expected"


def _is_part(part: list[Line], whole: list[Line]) -> bool:
    rest = iter(whole)
    return all(line in rest for line in part)


def _name(line: Line) -> str:
    return _NAMES.get(line.role, "a message")
