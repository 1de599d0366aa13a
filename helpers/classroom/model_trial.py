"""Try a model on all that the lessons ask of one: words, a tool call, and a reply that follows a schema."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from openai import OpenAIError

from helpers.errors import CourseError
from helpers.models.backends import backend_for, live_backend
from helpers.models.clients import client_on
from helpers.settings import Settings

# Lesson 01 asks the same, so the recorded backend has a reply to it.
QUESTION = [
    {"role": "system", "content": "You are a travel assistant. Answer in one or two sentences."},
    {"role": "user", "content": "What is the capital of Uzbekistan?"},
]
_WEATHER = "Get the current weather in one city."
_CITY = {
    "type": "object",
    "properties": {"city": {"type": "string"}},
    "required": ["city"],
    "additionalProperties": False,
}


def try_model(settings: Settings) -> str:
    is_live = settings.backend != "recorded"
    client = client_on(live_backend(settings) if is_live else backend_for(settings), settings.timeout)

    def ask(messages: list[Any], **options: Any) -> Any:
        return client.chat.completions.create(model=settings.model, messages=messages, **options).choices[0].message

    lines, failed = [f"{settings.backend} reply: {(ask(QUESTION).content or '')[:80]!r}"], False
    for name, trial in {"A tool call": _try_a_tool, "A JSON-schema reply": _try_a_schema}.items() if is_live else ():
        try:
            trial(ask)
            lines.append(f"{name} works.")
        except (CourseError, OpenAIError) as fault:
            failed = True
            lines.append(f"{name} failed, and lessons need one. {fault}")
    if failed:
        raise CourseError("\n".join([*lines, "If it fails again, choose another model. See docs/models.md."]))
    return "\n".join(lines)


def _try_a_tool(ask: Callable[..., Any]) -> None:
    """There and back, since some providers refuse only the history that holds the call."""
    tools = [{"type": "function", "function": {"name": "get_weather", "description": _WEATHER, "parameters": _CITY}}]
    question = {"role": "user", "content": "What is the weather in Tashkent now? Use the tool."}
    reply = ask([question], tools=tools)
    if not reply.tool_calls:
        raise CourseError(f"The model called no tool, and said: {(reply.content or '')[:80]!r}")
    for call in reply.tool_calls:
        _check_city(call.function.arguments)
    results = [{"role": "tool", "tool_call_id": call.id, "content": "18 °C, sunny"} for call in reply.tool_calls]
    ask([question, reply.to_dict(exclude_none=True), *results], tools=tools)


def _try_a_schema(ask: Callable[..., Any]) -> None:
    wanted = {"type": "json_schema", "json_schema": {"name": "City", "schema": _CITY, "strict": True}}
    _check_city(ask(QUESTION[1:], response_format=wanted).content or "")


def _check_city(text: str) -> None:
    with suppress(ValueError, LookupError, TypeError):
        if isinstance(json.loads(text)["city"], str):
            return
    raise CourseError(f"The model did not keep to the schema, and wrote: {text[:80]!r}")
