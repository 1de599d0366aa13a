"""Lesson 02: tools."""

import re
from typing import Any

from langchain_core.messages import AIMessage, ToolCall, ToolMessage
from langchain_core.tools import BaseTool, StructuredTool

from helpers.exercises.assertions import expect, expect_entries, kind_of, returned
from helpers.exercises.exercise import Cases, Question, Wrong, chance, exercise
from helpers.exercises.fakes import Station, call_of, cities, unique
from helpers.views.messages import call_text


@exercise(
    "02.1",
    "What has happened so far?",
    "after_the_reply",
    "A tool call is a message. Which of the two lines runs the Python function?",
    "The model gets a schema, made from the name, the parameters and the docstring. It sends back only a request.",
)
def after_the_reply(answer: Any) -> None:
    key = {
        "model saw the docstring": (True, "The docstring becomes the description in the schema, which is sent."),
        "model saw the price": (False, "The price is in the body of the function. The body is not in the schema."),
        "reply holds the city": (True, "The model writes the arguments. They are in `reply.tool_calls`."),
        "seat is booked": (False, "The model only asks. No line here runs the function."),
    }
    expect_entries(answer, key)


@exercise(
    "02.2",
    "Write a tool",
    "travel_hours",
    "A tool needs four things: the decorator, a type for each parameter, a docstring and a body.",
    "Put `@tool` above `def travel_hours(distance_km: float, speed_kmh: float) -> str:`. Test the speed first, and "
    'return "Error: ..." if it is not above 0.',
)
def travel_hours(answer: Any) -> Cases:
    if not isinstance(answer, BaseTool):
        raise Wrong("This is not a tool yet. Put `@tool` above the function, so that it gets a schema.")
    expect(answer.name, "travel_hours", "The tool has another name.")
    expect(sorted(answer.args), ["distance_km", "speed_kmh"], "The tool has other parameters.")
    for name, schema in answer.args.items():
        if all(option.get("type") != "number" for option in schema.get("anyOf", [schema])):
            raise Wrong(f"`{name}` may have decimals, so it needs the type `float`.")
    if len(answer.description.split()) < 4:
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


@exercise(
    "02.3",
    "Answer every call",
    "answer_calls",
    "`reply.tool_calls` is a list. Each call is a dictionary with the keys `name`, `args` and `id`.",
    'For each call, find the tool whose `.name` is `call["name"]`. `chosen.invoke(call)` returns a `ToolMessage` '
    "that already has the right id.",
)
def answer_calls(answer: Any) -> Cases:
    here, there, far = cities(3)
    weather, train = ("get_weather", here), ("book_train", there)
    for runs in ([weather], [weather, train, ("get_weather", far)], [train], [], [train, weather, train]):
        station, calls = Station(), [call_of(*run) for run in runs]
        reply = AIMessage("Let me look." if len(calls) != 1 else "", tool_calls=calls)
        yield f"a reply with {', '.join(f'`{call_text(call)}`' for call in calls) or 'no calls'}"
        got = returned(answer(reply, chance.sample(list(station.tools.values()), 2)), list, "a list of `ToolMessage`")
        for item in got:
            if not isinstance(item, ToolMessage):
                raise Wrong(f"Each result must be a `ToolMessage`. Your list holds {kind_of(item)}.", got)
        if len(got) != len(calls):
            raise Wrong(f"The reply holds {len(calls)} call(s), and you returned {len(got)} result(s).")
        message = "Each `tool_call_id` must be the id of its call, in the same order."
        expect([result.tool_call_id for result in got], [call["id"] for call in calls], message)
        message = "Each message must hold what its tool returned."
        expect([str(result.text) for result in got], [station.result(*run) for run in runs], message)
        station.expect_runs(runs)


def _failing(error: Exception, name: str = "get_weather") -> BaseTool:
    def fail(city: str) -> str:
        raise error

    return StructuredTool.from_function(fail, name=name, description="Ask a server about a city.")


@exercise(
    "02.4",
    "An error is an observation",
    "run_safely",
    "Three things can fail: finding the tool, its arguments, and the tool itself. Which of them does `try` cover?",
    "Test whether the name is in `tools` first. Then catch `Exception` as `error`, and put `error` in the text.",
)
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
        station = Station()
        yield f"a good call of `{run[0]}`"
        text = text_for(call_of(*run), station.tools)
        if station.result(*run) not in text or text.startswith("Error"):
            raise Wrong("A good call must get the tool's own result.", station.result(*run), text)
        station.expect_runs([run])
    for kind in (ZeroDivisionError, TimeoutError, KeyError, ValueError, Exception):
        cause = unique("No answer from the server")
        tools = station.tools | {"get_weather": _failing(kind(cause))}
        yield f"a tool that raises `{kind.__name__}`"
        text = text_for(call_of("get_weather", "Khiva"), tools)
        expect_error(text, [cause], "The exception's own words are not in the text.")
    yield "a call with `town` in place of `city`"
    text = text_for(call_of("get_weather", "") | {"args": {"town": "Khiva"}}, station.tools)
    expect_error(text, ["city", "required"], "The exception's own words are not in the text.")
    for tools in (station.tools, {"ask_station": _failing(Exception(), "ask_station")} | station.tools):
        yield f"a call of `get_forecast`, when the tools are {', '.join(tools)}"
        text = text_for(call_of("get_forecast", "Khiva"), tools)
        expect_error(text, list(tools), "The text does not list all the tools that exist.")


QUIZ = [
    Question(
        "A model keeps choosing the wrong tool. What should you look at first?",
        {
            "The names and docstrings of the tools": "They are what the model reads when it chooses.",
            "The code in the body of each tool": "The model never sees the body, so it cannot affect the choice.",
            "The comments above each tool's function": "Comments are not part of the schema.",
        },
    ),
    Question(
        'What does `tool_choice="auto"` mean?',
        {
            "The model may ask for a tool, or answer in words": "The choice is left to the model.",
            "The provider runs the chosen tool for you": "Your functions are on your computer. Your code runs them.",
            "The model must ask for at least one of the tools": 'That is "required". With "auto" it may decline.',
        },
    ),
    Question(
        "One reply asks for the weather in two cities. How does the model know which result is which?",
        {
            "Each result carries the id of its call": "That is the job of `tool_call_id`.",
            "Each result carries the tool's name": "Both calls use the same tool, so the name cannot tell them apart.",
            "It remembers the calls that it made": "It is stateless. The link has to be in the messages.",
        },
    ),
    Question(
        "A calculator returns 16 for `18^2`. Why is that worse than an error?",
        {
            "The model will trust the number": "An error can be mended. A wrong number looks like a right one.",
            "The provider will refuse the history": "The history is well formed. No provider checks your arithmetic.",
            "The run will stop with no answer": "It goes on happily, and that is the trouble.",
        },
    ),
]
