"""A thread is stored whole, as its changes. The model is sent only its newest turns."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any

from langchain.agents import AgentState
from langchain.agents.middleware import ModelRequest, wrap_model_call
from langchain.messages import AIMessage, AnyMessage, ToolMessage, trim_messages
from langchain_core.messages.utils import count_tokens_approximately
from langgraph.channels import DeltaChannel
from langgraph.graph.message import _messages_delta_reducer
from openai import APIStatusError

from travel_agent.model import REFUSED

MAX_HISTORY_TOKENS = 8000
STOPPED = "This request was stopped, and will not be carried on."


class Changes(DeltaChannel[Any]):
    """Full copies grow rarer as a thread grows. At a fixed rate, they would fill the disk."""

    snapshot_frequency: Any = property(
        lambda self: max(16, len(self.value) // 2 if self.is_available() else 0), lambda *_: None
    )


class State(AgentState[Any]):
    messages: Annotated[list[AnyMessage], Changes(_messages_delta_reducer)]


@wrap_model_call
def shorten_history(request: ModelRequest[Any], handler: Callable[..., Any]) -> Any:
    # Providers refuse a result that is a list of parts, as MCP's are, or that holds a picture.
    messages = [
        each.model_copy(update={"content": each.text}) if each.type == "tool" else each
        for each in request.messages
    ]
    start = max((at for at, each in enumerate(messages) if each.type == "human"), default=0)
    room, count = MAX_HISTORY_TOKENS, count_tokens_approximately
    while True:
        kept: Any = trim_messages(messages, max_tokens=room, token_counter=count, start_on="human")
        try:
            return handler(request.override(messages=kept or messages[start:]))
        except APIStatusError as error:  # the count is a guess, and a model's window may be small
            if error.status_code not in REFUSED or len(kept) <= len(messages[start:]):
                raise
            room = count(kept) // 2


def ending_for(messages: Sequence[AnyMessage], result: str) -> list[AnyMessage]:
    """What closes a turn that was cut short. Providers refuse a call that has no result."""
    if not messages or (isinstance(messages[-1], AIMessage) and not messages[-1].tool_calls):
        return []
    start = max((at for at, each in enumerate(messages) if each.type != "tool"), default=0)
    answered = {getattr(each, "tool_call_id", None) for each in messages[start:]}
    calls = [c for c in getattr(messages[start], "tool_calls", []) if c["id"] not in answered]
    results = [ToolMessage(result, tool_call_id=call["id"], name=call["name"]) for call in calls]
    return [*results, AIMessage(STOPPED)]
