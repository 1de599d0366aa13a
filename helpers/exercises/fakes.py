"""What the checks hand to an answer: invented data, scripted models and tools that note their use."""

import json
import secrets
import warnings
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

from langchain_core.messages import ToolCall
from langchain_core.tools import BaseTool, tool
from langchain_openai import ChatOpenAI
from langgraph.graph.state import CompiledStateGraph
from langgraph.store.base import BaseStore
from openai import OpenAI

from helpers.agents.agent import build_agent
from helpers.exercises.assertions import expect, returned
from helpers.exercises.exercise import Wrong, chance
from helpers.models.scripted import Reply, scripted_client, scripted_model, tool_call
from helpers.protocol.messages import Json
from helpers.tools.weather import SAMPLE_CITIES

MOST_CALLS = 20
MOST_STEPS = 30
MANY = 300  # items in a case that shows a limit which the task does not have


def cities(count: int) -> list[str]:
    return chance.sample([city.name for city in SAMPLE_CITIES], count)


def unique(text: str) -> str:
    """Text that an answer cannot know in advance."""
    return f"{text} #{100_000 + secrets.randbelow(900_000)}"


def says(role: str, text: str) -> Json:
    return {"role": role, "content": text}


def call_of(name: str, city: str) -> ToolCall:
    """A call of one of the fake tools."""
    arguments = {"city": city} if name == "get_weather" else {"to": city, "seats": 2}
    return ToolCall(name=name, args=arguments, id=unique("call"), type="tool_call")


def asking_for(calls: Sequence[ToolCall]) -> Json:
    """A reply with these calls. Some have words too, so words alone do not show that a reply is the answer."""
    raw = [
        {
            "id": call["id"],
            "type": "function",
            "function": {"name": call["name"], "arguments": json.dumps(call["args"])},
        }
        for call in calls
    ]
    return says("assistant", "Let me look." if len(calls) > 1 else "") | {"tool_calls": raw}


class FakeModel:
    """A scripted model that keeps its requests, and stops an agent that would call it for ever.

    It gives its replies in order. After them, or whenever it is offered no tools, it says `last_words`.
    """

    def __init__(self, replies: Sequence[Reply] | Callable[[Json], Reply] = ()) -> None:
        self.requests: list[Json] = []
        self.last_words = unique("Here is my answer")
        self._replies = replies

    @property
    def model(self) -> ChatOpenAI:
        return scripted_model(self._reply)

    @property
    def client(self) -> OpenAI:
        return scripted_client(self._reply)

    @property
    def heard(self) -> list[Json]:
        """The messages of the latest request."""
        return list(self.requests[-1]["messages"]) if self.requests else []

    def expect_calls(self, count: int) -> None:
        if len(self.requests) != count:
            raise Wrong(f"Your code called the model {len(self.requests)} time(s). This case needs {count}.")

    def _reply(self, request: Json) -> Reply:
        turn = len(self.requests)
        self.requests.append(request)
        if turn >= MOST_CALLS:
            raise Wrong(f"Your code called the model {MOST_CALLS} times, so the check stopped it. What ends your loop?")
        if callable(self._replies):
            reply = self._replies(request)
        else:
            reply = self._replies[turn] if turn < len(self._replies) else self.last_words
        return reply if isinstance(reply, str) or request.get("tools") else self.last_words


class FakeTools:
    """Two tools with invented results. `ran` lists their runs, each as the tool's name and the city."""

    def __init__(self) -> None:
        self.ran: list[tuple[str, str]] = []
        self.results: dict[tuple[str, str], str] = {}

        @tool
        def get_weather(city: str) -> str:
            """Get the current weather in one city."""
            self.ran.append(("get_weather", city))
            return self.result("get_weather", city)

        @tool
        def book_train(to: str, seats: int) -> str:
            """Book seats on the train to a city."""
            self.ran.append(("book_train", to))
            return self.result("book_train", to)

        self.weather: BaseTool = get_weather
        self.tools: dict[str, BaseTool] = {"get_weather": get_weather, "book_train": book_train}

    def result(self, name: str, city: str) -> str:
        text = f"{city}: {10 + len(city) * 2} °C, report" if name == "get_weather" else f"Booked to {city}, ticket"
        return self.results.setdefault((name, city), unique(text))

    def expect_runs(self, expected: Sequence[tuple[str, str]]) -> None:
        """In any order, since a graph runs the calls of one reply at the same time."""
        if sorted(self.ran) != sorted(expected):
            sides = ([f"{name}: {city}" for name, city in runs] for runs in (expected, self.ran))
            if len(self.ran) == len(expected):
                raise Wrong("Your code ran the wrong tool calls.", *sides)
            raise Wrong(f"Your code ran {len(self.ran)} tool call(s). This case needs {len(expected)}.", *sides)


def tool_with(got: Any, *parameters: str) -> BaseTool:
    """The learner's tool, once it is known to offer the model just these parameters."""
    made: BaseTool = returned(got, BaseTool, "a tool, made with `@tool`")
    expect(sorted(made.args), sorted(parameters), "The model is offered other parameters than the task names.")
    return made


def run_as(user: str, made: BaseTool, store: BaseStore | None = None, /, **arguments: str) -> str:
    """What a tool returns when a scripted model calls it, in a run whose context names this user."""
    agent = build_agent(scripted_model([tool_call(made.name, **arguments), "Done."]), [made], store=store)
    context: Any = SimpleNamespace(user=user)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Pydantic serializer")  # our context is not of the notebook's own class
        result = str(agent.invoke({"messages": ["Go on."]}, context=context)["messages"][-2].text)
    if result in ("", "null"):
        raise Wrong("The tool returned nothing, so the model is not told what happened. Is a `return` missing?")
    return result


def compiled(graph: Any) -> CompiledStateGraph[Any]:
    """The learner's graph, with a limit that stops it soon if it has no way out."""
    app: CompiledStateGraph[Any] = returned(graph, CompiledStateGraph, "a compiled graph, from `graph.compile()`")
    return app.with_config(recursion_limit=MOST_STEPS)
