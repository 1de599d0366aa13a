"""Lesson 02: tools."""

import re
from typing import Any

from langchain_core.messages import AIMessage, ToolCall, ToolMessage
from langchain_core.tools import BaseTool, StructuredTool

from helpers.exercises.assertions import expect, expect_entries, kind_of, returned
from helpers.exercises.exercise import Cases, Wrong, chance, exercise
from helpers.exercises.fakes import FakeTools, call_of, cities, unique
from helpers.views.messages import call_text


@exercise("02.1", "after_the_reply")
def after_the_reply(answer: Any) -> None:
    key = {
        "model saw the docstring": (True, "The docstring becomes the description in the schema, which is sent."),
        "model saw the price": (False, "The price is in the body of the function. The body is not in the schema."),
        "reply holds the city": (True, "The model writes the arguments. They are in `reply.tool_calls`."),
        "seat is booked": (False, "The model only asks. No line here runs the function."),
    }
    expect_entries(answer, key)


@exercise("02.2", "travel_hours")
def travel_hours(answer: Any) -> Cases:
    if not isinstance(answer, BaseTool):
        raise Wrong("This is not a tool yet. Put `@tool` above the function, so that it gets a schema.")
    expect(answer.name, "travel_hours", "The tool has another name.")
    expect(sorted(answer.args), ["distance_km", "speed_kmh"], "The tool has other parameters.")
    for name, schema in answer.args.items():
        if all(option.get("type") != "number" for option in schema.get("anyOf", [schema])):
            raise Wrong(f"`{name}` may have decimals, so it needs the type `float`.")
    if len(answer.description.split()) < 3:
        raise Wrong("The docstring is too short to help a model choose. Say in a sentence what the tool works out.")
    journeys = [(150, 60), (160, 60), (100, 30), (240, 80), (12.9, 2.5), (2.2, 0.5), (0, 50), (9000, 7)]
    journeys += [(chance.randrange(100, 9999) / 10, chance.randrange(301, 999, 2) / 10) for _ in range(4)]
    for distance, speed in [*journeys, (100, 0), (100, -60), (0, 0), (7.5, -0.5), (-100, -20)]:
        yield f"`distance_km={distance}` and `speed_kmh={speed}`"
        got = returned(answer.invoke({"distance_km": distance, "speed_kmh": speed}), str, "text", "Your tool")
        if speed <= 0:
            if not got.startswith("Error"):
                raise Wrong('For this speed, the text must start with "Error".', "Error: ...", got)
            continue
        hours, numbers = f"{distance / speed:.1f}", re.findall(r"-?\d+(?:\.\d+)?", got.replace(",", ""))
        if got.startswith("Error") or hours not in numbers:
            is_close = any(f"{float(number):.1f}" == hours for number in numbers) and not got.startswith("Error")
            message = "Give the time to exactly one decimal place." if is_close else "Your tool gave another result."
            raise Wrong(message, f"{hours} hours", got)
        if re.search(r"\d *(min|sec|day|km)", got) and not re.search(r"\d *h", got):
            raise Wrong("The number is right, but not its unit.", f"{hours} hours", got)


@exercise("02.3", "answer_calls")
def answer_calls(answer: Any) -> Cases:
    here, there, far = cities(3)
    weather, train = ("get_weather", here), ("book_train", there)
    for runs in ([weather], [weather, train, ("get_weather", far)], [train], [], [train, weather, train]):
        fake_tools, calls = FakeTools(), [call_of(*run) for run in runs]
        reply = AIMessage("Let me look." if len(calls) != 1 else "", tool_calls=calls)
        yield f"a reply with {', '.join(f'`{call_text(call)}`' for call in calls) or 'no calls'}"
        got = returned(
            answer(reply, chance.sample(list(fake_tools.tools.values()), 2)), list, "a list of `ToolMessage`"
        )
        for item in got:
            if not isinstance(item, ToolMessage):
                raise Wrong(f"Each result must be a `ToolMessage`. Your list holds {kind_of(item)}.", got)
        if len(got) != len(calls):
            raise Wrong(f"The reply holds {len(calls)} call(s), and you returned {len(got)} result(s).")
        message = "Each `tool_call_id` must be the id of its call, in the same order."
        expect([result.tool_call_id for result in got], [call["id"] for call in calls], message)
        message = "Each message must hold what its tool returned."
        expect([str(result.text) for result in got], [fake_tools.result(*run) for run in runs], message)
        fake_tools.expect_runs(runs)


def _failing(error: Exception, name: str = "get_weather") -> BaseTool:
    def fail(city: str) -> str:
        raise error

    return StructuredTool.from_function(fail, name=name, description="Ask a server about a city.")


@exercise("02.4", "run_safely")
def run_safely(answer: Any) -> Cases:
    def text_for(call: ToolCall, tools: dict[str, BaseTool]) -> str:
        got = returned(answer(call, dict(tools)), ToolMessage, "a `ToolMessage`")
        expect(got.tool_call_id, call["id"], "The `tool_call_id` must be the id of the call.")
        return str(got.text)

    def expect_error(text: str, needed: list[str], message: str) -> None:
        if not text.startswith("Error"):
            raise Wrong('Start the text with "Error", so that the model can tell it from a result.', text)
        if not all(re.search(rf"\b{re.escape(words)}\b", text) for words in needed):
            raise Wrong(message, " ... ".join(["Error", *needed]), text)

    for run in zip(("get_weather", "book_train"), cities(2), strict=True):
        fake_tools = FakeTools()
        yield f"a good call of `{run[0]}`"
        text = text_for(call_of(*run), fake_tools.tools)
        if fake_tools.result(*run) not in text or text.startswith("Error"):
            raise Wrong("A good call must get the tool's own result.", fake_tools.result(*run), text)
        fake_tools.expect_runs([run])
    for kind in (ZeroDivisionError, TimeoutError, KeyError, ValueError, Exception):
        cause = unique("No answer from the server")
        tools = fake_tools.tools | {"get_weather": _failing(kind(cause))}
        yield f"a tool that raises `{kind.__name__}`"
        text = text_for(call_of("get_weather", "Khiva"), tools)
        expect_error(text, [cause], "The exception's own words are not in the text.")
    yield "a call with `town` in place of `city`"
    text = text_for(call_of("get_weather", "") | {"args": {"town": "Khiva"}}, fake_tools.tools)
    expect_error(text, ["city", "required"], "The exception's own words are not in the text.")
    for tools in (fake_tools.tools, {"ask_station": _failing(Exception(), "ask_station")} | fake_tools.tools):
        yield f"a call of `get_forecast`, when the tools are {', '.join(tools)}"
        text = text_for(call_of("get_forecast", "Khiva"), tools)
        expect_error(text, list(tools), "The text does not list all the tools that exist.")
