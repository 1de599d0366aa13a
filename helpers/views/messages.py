"""Views of a conversation: one message, a request, a trace, a state, and threads side by side."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from html import escape
from itertools import groupby, zip_longest
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage, convert_to_messages

from helpers.views.tables import show_table
from helpers.views.view import BLUE, GREEN, GREY, ORANGE, PURPLE, View, shorten

_ROLES = {"human": "user", "ai": "model"}
_STRIPES = {"Ask": GREY, "System": GREY, "Reason": PURPLE, "Act": ORANGE, "Observe": GREEN, "Answer": BLUE}


def as_message(message: Any) -> BaseMessage:
    """Accept a LangChain message, an `openai` message or a plain dict."""
    if hasattr(message, "to_dict"):
        message = message.to_dict()
    if not isinstance(message, dict):
        return convert_to_messages([message])[0]
    fields = {key: value for key, value in message.items() if value is not None and key != "tool_calls"}
    converted = convert_to_messages([fields | {"content": message.get("content") or message.get("refusal") or ""}])[0]
    # LangChain's own conversion raises on broken arguments, which are just what a learner needs to see.
    return converted.model_copy(update={"tool_calls": [_as_call(call) for call in message.get("tool_calls") or []]})


def _as_call(call: dict[str, Any]) -> dict[str, Any]:
    if "function" not in call:
        return call
    arguments = call["function"]["arguments"]
    with suppress(ValueError, TypeError):
        arguments = json.loads(arguments)
    return {"id": call.get("id"), "name": call["function"]["name"], "args": arguments}


def call_text(call: Any) -> str:
    arguments = call["args"]
    if isinstance(arguments, dict):
        arguments = ", ".join(f"{name}={value!r}" for name, value in arguments.items())
    return f"{call['name']}({arguments})"


def _calls(message: BaseMessage) -> list[Any]:
    return [*message.tool_calls, *message.invalid_tool_calls] if isinstance(message, AIMessage) else []


def _label(message: BaseMessage) -> str:
    return " (scripted)" if message.response_metadata.get("model_name") == "scripted" else ""


def one_line(message: Any, limit: int = 200) -> str:
    """Who spoke, and what they said or asked for."""
    message = as_message(message)
    parts = [message.text, "; ".join(f"calls {call_text(call)}" for call in _calls(message))]
    speaker = _ROLES.get(message.type, message.type) + _label(message)
    return shorten(f"{speaker}: {' -> '.join(filter(None, parts))}", limit)


def show_request(call: Any) -> View:
    """The JSON body of a request, as it was sent. Takes an entry from `watch()`, or the body itself."""
    text = json.dumps(getattr(call, "request", call), indent=2, ensure_ascii=False, sort_keys=True)
    return View(text, f'<pre style="white-space:pre-wrap">{escape(text)}</pre>')


def trace_rows(messages: Any) -> Iterator[tuple[str, str, str]]:
    """Round, step and text. A Reason row appears only where the model wrote words beside its calls."""
    round_number = 0
    if isinstance(messages, dict):
        messages = messages["messages"] if messages else []  # a thread with no turn yet has no values
    for message in _in_call_order(map(as_message, messages)):
        if isinstance(message, ToolMessage):
            yield str(round_number), "Observe", message.text
        elif isinstance(message, AIMessage):
            round_number += 1
            if message.text or not _calls(message):
                yield str(round_number), ("Reason" if _calls(message) else "Answer") + _label(message), message.text
            for call in _calls(message):
                yield str(round_number), "Act" + _label(message), call_text(call)
        else:
            round_number = 0
            yield "", "Ask" if message.type == "human" else "System", message.text


def _in_call_order(messages: Iterable[BaseMessage]) -> Iterator[BaseMessage]:
    """Results in the order of their calls. A refused call's result is stored ahead of the others."""
    places: dict[str, int] = {}
    for are_results, group in groupby(messages, lambda message: isinstance(message, ToolMessage)):
        run: list[Any] = list(group)
        if are_results:
            run.sort(key=lambda result: places.get(result.tool_call_id, 0))
        else:
            places = {call.get("id"): place for place, call in enumerate(_calls(run[-1]))}
        yield from run


def trace_table(rows: Sequence[tuple[str, str, str]]) -> View:
    stripes = [_STRIPES[step.split()[0]] for _, step, _ in rows]
    return show_table(["Round", "Step", "What happened"], rows, stripes=stripes)


def show_trace(messages: Any) -> View:
    """A run as reason, act and observe. Takes a list of messages, or a state that holds one."""
    return trace_table(list(trace_rows(messages)))


def describe(value: Any) -> str:
    """A state value, with messages as one line each."""
    if isinstance(value, BaseMessage):
        return one_line(value)
    if isinstance(value, list) and value and all(isinstance(item, BaseMessage) for item in value):
        return "\n".join(map(one_line, value))
    return shorten(repr(value), 300)


def show_state(snapshot: Any) -> View:
    """What `app.get_state(config)` holds: the values, what runs next, and any question for a person."""
    rows = [(key, describe(value)) for key, value in snapshot.values.items()] or [("(values)", "empty")]
    # LangGraph leaves a node that has paused for a second time out of `next`.
    upcoming = snapshot.next or [task.name for task in snapshot.tasks if task.interrupts]
    rows.append(("(next)", ", ".join(upcoming) or "nothing"))
    rows += [("(waiting on)", describe(pause.value)) for pause in snapshot.interrupts]
    return show_table(["Key", "Value"], rows)


def show_threads(app: Any, *thread_ids: str) -> View:
    """Threads side by side. A row that is the same in all of them is marked as shared."""
    threads = [app.get_state({"configurable": {"thread_id": name}}).values.get("messages", []) for name in thread_ids]
    rows, is_shared = [], len(threads) > 1
    for messages in zip_longest(*threads):
        lines = [one_line(message, 400) if message else "" for message in messages]
        is_shared = is_shared and len(set(lines)) == 1
        rows.append(["shared" if is_shared else "own", *lines])
    return show_table(
        ["", *map(str, thread_ids)], rows, stripes=[GREY if row[0] == "shared" else ORANGE for row in rows]
    )
