"""Lesson 02: tools."""

import random
import re
from typing import Any

from langchain_core.messages import AIMessage, ToolCall, ToolMessage
from langchain_core.tools import BaseTool, tool

from helpers.exercises.cards import verbatim
from helpers.exercises.exercise import Question, Wrong, exercise, expect, expect_entries
from helpers.exercises.props import Station, cities, trace, unique


def _call(name: str, **arguments: Any) -> ToolCall:
    return ToolCall(name=name, args=arguments, id=unique("call"), type="tool_call")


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
def travel_hours(answer: Any) -> None:
    if not isinstance(answer, BaseTool):
        raise Wrong("This is not a tool yet. Put `@tool` above the function, so that it gets a schema.")
    types = {name: schema.get("type", "no type") for name, schema in answer.args.items()}
    wanted = {"distance_km": "number", "speed_kmh": "number"}
    expect(types, wanted, "The schema is not right. It needs these two parameters, each with the type `float`.")
    if len(answer.description.split()) < 4:
        raise Wrong("The docstring is too short to help a model choose. Say in a sentence what the tool works out.")
    for _ in range(4):
        hours, speed = random.randrange(11, 99, 2) / 10, random.randrange(30, 200, 10)
        arguments = {"distance_km": round(hours * speed), "speed_kmh": speed}
        got = answer.invoke(arguments)
        if not any(abs(float(number) - hours) < 0.01 for number in re.findall(r"\d+\.?\d*", str(got))):
            message = "The result must hold the distance divided by the speed, to one decimal place."
            raise Wrong(message, f"{hours} hours", got, given=f"`{arguments}`")
    for speed in (0, -random.randint(1, 90)):
        try:
            got = answer.invoke({"distance_km": 100, "speed_kmh": speed})
        except (ZeroDivisionError, ValueError):
            raise Wrong(f"A speed of {speed} raises an exception. Return the error as text, for the model.") from None
        if not str(got).startswith("Error"):
            raise Wrong(f"A speed of {speed} makes no sense, but your tool answers as if it did.", "Error: ...", got)


@exercise(
    "02.3",
    "Answer every call",
    "answer_calls",
    "`reply.tool_calls` is a list. Each call is a dictionary with the keys `name`, `args` and `id`.",
    'For each call, find the tool whose `.name` is `call["name"]`. `chosen.invoke(call)` returns a `ToolMessage` '
    "that already has the right id.",
)
def answer_calls(answer: Any) -> None:
    price = unique("One ticket is left, number")

    @tool
    def find_ticket(city: str) -> str:
        """Find a train ticket to a city."""
        return price

    for names in (["get_weather"], ["get_weather", "find_ticket", "get_weather"], ["find_ticket"], []):
        station = Station()
        calls = [_call(name, city=city) for name, city in zip(names, cities(3), strict=False)]
        texts = [station.reading(call["args"]["city"]) if call["name"] == "get_weather" else price for call in calls]
        expected = [ToolMessage(text, tool_call_id=call["id"]) for call, text in zip(calls, texts, strict=True)]
        reply = AIMessage("" if calls else "Hello!", tool_calls=calls)
        got = answer(reply, [station.tool, find_ticket])
        if not isinstance(got, list) or not all(isinstance(result, ToolMessage) for result in got):
            raise Wrong("Return a list of `ToolMessage`. Bare text does not say which call it answers.")
        sides = trace([reply, *expected]), trace([reply, *got])
        if len(got) != len(calls):
            raise Wrong("One reply can hold several calls, or none. Each call needs exactly one result.", *sides)
        ids = [call["id"] for call in calls]
        message = "Each `tool_call_id` must be the id of its call, in the same order."
        expect([result.tool_call_id for result in got], ids, message)
        if [result.text for result in got] != texts:
            raise Wrong("Run the tool that each call names, with that call's arguments.", *sides)


@exercise(
    "02.4",
    "An error is an observation",
    "run_safely",
    "Three things can fail: finding the tool, its arguments, and the tool itself. Which of them does `try` cover?",
    "Test whether the name is in `tools` first. Then catch `Exception` as `error`, and put `error` in the text.",
)
def run_safely(answer: Any) -> None:
    station, cause, city = Station(), unique("No answer from server"), cities(1)[0]

    @tool
    def find_ticket(city: str) -> str:
        """Find a train ticket to a city."""
        raise random.choice([TimeoutError, RuntimeError, ConnectionError])(cause)

    cases = [
        ("a good call", _call("get_weather", city=city), station.reading(city), "Return the tool's own result."),
        ("a tool that raises", _call("find_ticket", city=city), cause, "Put the exception's own words in the text."),
        ("wrong arguments", _call("get_weather", town=city), "city", "Pass on what was wrong with the arguments."),
        ("an unknown tool", _call("get_forecast"), "get_weather", "List the tools that exist, so it can pick one."),
    ]
    for case, call, needed, advice in cases:
        start = "" if case == "a good call" else "Error"
        try:
            got = answer(call, {"get_weather": station.tool, "find_ticket": find_ticket})
        except Exception as error:
            message = f"With {case}, your function raised {type(error).__name__}. That would end the whole run."
            raise Wrong(message, verbatim("a ToolMessage"), error, given=case) from None
        if not isinstance(got, ToolMessage) or got.tool_call_id != call["id"]:
            raise Wrong("Every call needs a `ToolMessage` with its id, even a call that fails.", given=case)
        if not got.text.startswith(start):
            raise Wrong('Start the text with "Error", so that the model can tell it from a result.', given=case)
        if needed not in got.text:
            message = f"The model can act only on what it reads. {advice}"
            raise Wrong(message, f"{start} ... {needed} ...".strip(), got.text, given=case)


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
