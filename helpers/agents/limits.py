"""What one turn of an agent may spend. All of it is counted from the messages, so it survives a restart."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, takewhile
from time import perf_counter

from langchain_core.messages import AIMessage, AnyMessage, BaseMessage
from langchain_core.messages.utils import count_tokens_approximately

from helpers.agents.safety.history import this_turn


@dataclass(frozen=True)
class Prices:
    """Your provider's prices for a million tokens, in any one currency."""

    input: float
    output: float

    def __post_init__(self) -> None:
        if not (self.input >= 0 and self.output >= 0):
            raise ValueError("A price must be 0 or more.")

    def cost(self, input_tokens: int, output_tokens: int) -> float:
        return (input_tokens * self.input + output_tokens * self.output) / 1_000_000


@dataclass(frozen=True)
class Limits:
    """Limits for one turn. Money is counted once you give `prices`."""

    steps: int = 8  # replies in which the model may ask for tools
    tokens: int = 50_000
    money: float = 0.50
    repeats: int = 2  # times that one call, with the same arguments, may run
    prices: Prices | None = None
    seconds: float | None = None  # spent on the model and the tools; a wait for a person is free
    result_characters: int = 20_000  # of tool results, shared equally among the calls of one reply

    def __post_init__(self) -> None:
        for name in ("steps", "tokens", "money", "repeats", "result_characters"):
            if not getattr(self, name) > 0:
                raise ValueError(f"The limit on {name} must be above 0.")
        for name in ("steps", "result_characters"):
            if not isinstance(getattr(self, name), int):
                raise ValueError(f"The limit on {name} must be a whole number.")
        if not (self.seconds is None or self.seconds > 0):
            raise ValueError("The limit on seconds must be above 0, or None.")
        if self.prices is None and self.money != Limits.money:
            raise ValueError("A limit on money needs prices: Limits(money=..., prices=Prices(input=..., output=...)).")

    def overspent(self, messages: Sequence[AnyMessage]) -> str | None:
        """The budget that this turn has used up, if any: "tokens", "money" or "seconds"."""
        input_tokens, output_tokens = tokens_this_turn(messages)
        # Results that the model has yet to read count now. Afterwards it would be too late.
        unread = takewhile(lambda message: message.type == "tool", reversed(messages))
        input_tokens += count_tokens_approximately(unread)
        if input_tokens + output_tokens >= self.tokens:
            return "tokens"
        if self.prices and self.prices.cost(input_tokens, output_tokens) >= self.money:
            return "money"
        return "seconds" if self.seconds_left(messages) == 0 else None

    def seconds_left(self, messages: Sequence[AnyMessage]) -> float | None:
        if self.seconds is None:
            return None
        # The calls of one reply run at the same time, so only the slowest counts.
        steps = groupby(this_turn(messages), lambda message: message.type)
        spent = sum(max(message.response_metadata.get("seconds", 0) for message in step) for _, step in steps)
        return max(0.0, self.seconds - spent)

    def note_time(self, message: BaseMessage, started: float) -> None:
        """Note in a new message how long it took, from a reading of `perf_counter`."""
        if self.seconds is not None:
            message.response_metadata = message.response_metadata | {"seconds": perf_counter() - started}

    def looping(self, messages: Sequence[AnyMessage]) -> str | None:
        """Why the model should be offered no more tools, if so: "repeats" or "steps"."""
        if any(count > self.repeats for count in _call_counts(messages).values()):
            return "repeats"
        return "steps" if sum(isinstance(message, AIMessage) for message in this_turn(messages)) >= self.steps else None

    def repeated_calls(self, messages: Sequence[AnyMessage], reply: AIMessage) -> set[str | None]:
        """The ids of the calls in a new reply that have been made too often."""
        counts, too_many = _call_counts(messages), set()
        for call in reply.tool_calls:
            signature = _signature(call["name"], call["args"])
            counts[signature] += 1
            if counts[signature] > self.repeats:
                too_many.add(call["id"])
        return too_many


def tokens_this_turn(messages: Sequence[AnyMessage]) -> tuple[int, int]:
    """Input and output tokens. Where a provider reports none they are estimated, so a budget still holds."""
    input_tokens = output_tokens = 0
    for place in range(len(messages) - len(this_turn(messages)), len(messages)):
        if isinstance(reply := messages[place], AIMessage):
            if (usage := reply.usage_metadata) and usage["total_tokens"]:
                input_tokens += usage["input_tokens"]
                # Some providers count a model's thinking only in the total.
                output_tokens += max(usage["output_tokens"], usage["total_tokens"] - usage["input_tokens"])
            else:
                input_tokens += count_tokens_approximately(messages[:place])
                output_tokens += count_tokens_approximately([reply])
    return input_tokens, output_tokens


def _call_counts(messages: Sequence[AnyMessage]) -> Counter[str]:
    calls = (call for message in this_turn(messages) for call in getattr(message, "tool_calls", []))
    return Counter(_signature(call["name"], call["args"]) for call in calls)


def _signature(name: str, arguments: object) -> str:
    return json.dumps([name, arguments], sort_keys=True, default=str)
