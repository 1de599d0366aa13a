"""Staged runs: a model's script, and what a faultless loop or agent does with it."""

from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from typing import Any

from langgraph.checkpoint.memory import InMemorySaver

from helpers.agents.agent import build_agent
from helpers.exercises.assertions import expect, returned
from helpers.exercises.exercise import Wrong
from helpers.exercises.fakes import FakeModel, FakeTools, asking_for, call_of, cities, says, unique
from helpers.exercises.transcripts import ANY_ERROR, expect_messages, lines, trace
from helpers.models.scripted import Reply
from helpers.protocol.messages import Json, text_of


def rounds_of(*sizes: int) -> list[list[str]]:
    """Different cities, so many in each round."""
    names = iter(cities(sum(sizes)))
    return [list(islice(names, size)) for size in sizes]


class Scenario:
    """The model asks about the cities of each round, and then answers. With `both_tools`, it uses them in turn."""

    def __init__(self, rounds: Sequence[Sequence[str]], *, both_tools: bool = False, past: Sequence[Json] = ()) -> None:
        self.fake_tools, self.question = FakeTools(), unique("Please plan my trip")
        self.tools = self.fake_tools.tools if both_tools else {"get_weather": self.fake_tools.weather}
        names = cycle(self.tools)
        self.rounds = [[(next(names), city) for city in group] for group in rounds]
        self.refused: set[str] = set()  # cities whose calls must not run
        self.doubted: set[str] = set()  # cities whose results the model must not read
        self._start = [*past, says("user", self.question)]
        self._replies = [asking_for([call_of(*run) for run in group]) for group in self.rounds]
        self.fake_model = FakeModel(self._replies)
        self.answer = says("assistant", self.fake_model.last_words)

    def __str__(self) -> str:
        steps = [f"ask about {' and '.join(city for _, city in group)}" for group in self.rounds]
        return f"the model would {', then '.join([*steps, 'answer in words'])}"

    def history(self, rounds: int | None = None) -> list[Json]:
        """The messages after so many rounds, or after all of them. The answer is not in it."""
        messages = [dict(message) for message in self._start]
        for reply, group in zip(self._replies[:rounds], self.rounds, strict=False):
            messages.append(reply)
            for call, (name, city) in zip(reply["tool_calls"], group, strict=True):
                text = ANY_ERROR if city in self.refused | self.doubted else self.fake_tools.result(name, city)
                messages.append(says("tool", text) | {"tool_call_id": call["id"]})
        return messages

    def twice(self) -> Iterator[str]:
        """The words for two runs. What an answer builds must keep nothing from the first."""
        yield str(self)
        self.fake_model.requests.clear()
        self.fake_tools.ran.clear()
        yield f"{self}, in a second run of the same graph"

    def runs(self, rounds: int) -> list[tuple[str, str]]:
        return [run for group in self.rounds[:rounds] for run in group if run[1] not in self.refused]

    def expect_run(self, calls: int, rounds: int, *, closes: bool = False) -> None:
        """So many model calls offer the tools, and so many rounds run. If it `closes`, one more call offers none."""
        requests = self.fake_model.requests
        if requests and calls:
            self._expect_tools(0)
        if not closes and len(self.rounds) < calls < len(requests):
            raise Wrong("The model had answered in words, and your code called it again.")
        self.fake_tools.expect_runs(self.runs(rounds))
        self.fake_model.expect_calls(calls + closes)
        for place in range(calls):
            self._expect_tools(place)
            what = f"what the model was sent in call {place + 1}"
            expect_messages(requests[place]["messages"], self.history(place), what, asides=True)
        if closes:
            self._expect_closing(self.history(rounds))

    def expect_loop(self, got: Any, most: int) -> None:
        """A loop that may call the model `most` times, and returns its history."""
        what = "the list that you return"
        mine = lines(returned(got, list, "a list of messages"), what)
        requests, count = self.fake_model.requests, len(self.rounds)
        calls = min(most, count + 1)
        if len(requests) > most:
            raise Wrong(f"Your code called the model {len(requests)} times. Here the limit allows {most}.")
        # At the limit, a loop may spend its last call on an answer, or leave the calls of the last reply unrun.
        closes = len(requests) == most and not requests[-1].get("tools")
        rounds = calls - 1 if closes or len(self.fake_tools.ran) == len(self.runs(calls - 1)) else calls
        self.expect_run(calls - closes, rounds, closes=closes)
        if closes or count < most:
            expected = [*self.history(rounds), self.answer]
        else:
            self.refused |= {city for _, city in self.rounds[rounds]} if rounds < calls else set()
            kept = sum(line.role == "assistant" and bool(line.calls) for line in mine)
            expected = self.history(max(rounds, min(kept, calls)))
        expect_messages(got, expected, what, asides=True)

    def _expect_tools(self, place: int) -> None:
        offered = sorted(tool["function"]["name"] for tool in self.fake_model.requests[place].get("tools") or [])
        expect(offered, sorted(self.tools), f"Call {place + 1} to the model did not offer it the right tools.")

    def _expect_closing(self, history: list[Json]) -> None:
        """The facts must be there. They may come as the history, or inside a prompt of the learner's own."""
        heard = self.fake_model.heard
        if self.fake_model.requests[-1].get("tools"):
            raise Wrong("The last call to the model still offered tools. It must offer none.")
        words = "\n".join(map(text_of, heard))
        results = [text_of(message) for message in history if message["role"] == "tool"]
        if self.question not in words:
            message = "The last call to the model does not hold the question."
        elif any(text not in words for text in results if text != ANY_ERROR):
            message = "The last call to the model does not hold all the results so far."
        elif sum(message["role"] == "tool" for message in heard) > len(results):
            message = "The last call to the model holds a reply that must be left out."
        else:
            return
        raise Wrong(message, trace(history), trace(heard))


class ChatScenario:
    """An agent with threads. It uses a tool in each turn that is about the weather, and never gives an answer twice."""

    def __init__(self) -> None:
        self.fake_model, self.last_answer = FakeModel(self._reply), ""
        self.app: Any = build_agent(self.fake_model.model, [FakeTools().weather], checkpointer=InMemorySaver())

    def _reply(self, request: Json) -> Reply:
        last = request["messages"][-1]
        if last["role"] == "user" and "weather" in text_of(last):
            return asking_for([call_of("get_weather", "Khiva")])
        self.last_answer = unique("Noted")
        return self.last_answer
