"""One step of the model in a turn: whether it may be asked, and what the agent adds to its reply."""

import uuid
from collections.abc import Sequence
from time import perf_counter
from typing import Any

from langchain_core.messages import AIMessage, AIMessageChunk, AnyMessage, ToolMessage
from langchain_core.messages.ai import add_usage
from langchain_core.runnables import Runnable
from langgraph.config import get_config
from langgraph.graph.message import push_message

from helpers.agents.limits import Limits
from helpers.agents.safety.history import error_result, mend, this_turn
from helpers.agents.safety.replies import ask
from helpers.agents.safety.tool_results import log
from helpers.timeouts import OutOfTime, within

_REASONS = {
    "steps": "it reached its limit of steps ({0.steps})",
    "repeats": "the model repeated a call more often than the limit ({0.repeats})",
    "tokens": "it used up its budget of tokens ({0.tokens})",
    "money": "it used up its budget of money ({0.money:g})",
    "seconds": "it used up its budget of seconds ({0.seconds:g})",
    "no answer": "the model gave no usable reply",
}


class ModelStep:
    def __init__(self, instructions: Sequence[AnyMessage], messages: list[AnyMessage], limits: Limits) -> None:
        self._instructions, self._messages, self._limits = instructions, messages, limits
        self._started = perf_counter()
        self._stopped_by = limits.overspent(messages) or limits.looping(messages)
        self._reply = AIMessage("")
        self._errors: list[ToolMessage] = []

    def may_use_tools(self) -> bool:
        return self._stopped_by is None

    def may_ask(self) -> bool:
        return self._stopped_by not in ("tokens", "money", "seconds")

    def ask(self, model: Runnable[Any, AIMessage]) -> bool:
        """Whether the model replied with words or calls."""
        request, earlier = [*self._instructions, *mend(self._messages)], self._reply.usage_metadata
        left = self._limits.seconds_left(self._messages)
        try:
            seconds = left and left - (perf_counter() - self._started)
            reply, self._errors = within(seconds, lambda: ask(model, request, get_config()))
        except OutOfTime:
            self._stopped_by = "seconds"
            return False
        tokens = reply.usage_metadata["total_tokens"] if reply.usage_metadata else "unknown"
        names = [call["name"] for call in reply.tool_calls]
        log.info("model (%s tokens): %s", tokens, f"asks for {', '.join(names)}" if names else repr(reply.text))
        if earlier:  # an empty reply is not kept, but it was paid for
            reply.usage_metadata = add_usage(earlier, reply.usage_metadata)
        self._limits.note_time(reply, self._started)
        self._reply = reply
        if names or reply.text.strip():
            return True
        self._stopped_by = self._stopped_by or self._limits.overspent([*self._messages, reply])
        return False

    def reply_and_refusals(self) -> list[AnyMessage]:
        """The reply, and an error result for each of its calls that must not run."""
        repeated = self._limits.repeated_calls(self._messages, self._reply) - {e.tool_call_id for e in self._errors}
        reason = "this call was already made. Use its result."
        errors = self._errors + [error_result(c, reason) for c in self._reply.tool_calls if c["id"] in repeated]
        for error in errors:
            log.info("refused %s: %r", error.name, error.text)
        return [self._reply, *errors]

    def last_word(self) -> AIMessage:
        """The reply that ends a turn early. The agent's own words are in brackets, apart from the model's."""
        text = self._reply.text.strip()
        answer = self._reply.model_copy(update={"content": text, "tool_calls": []})
        if text and not self._stopped_by:
            return answer
        stopped_by = self._stopped_by or "no answer"
        log.info("stopped by: %s", stopped_by)
        note = f"The agent stopped because {_REASONS[stopped_by].format(self._limits)}."
        results = [m.text for m in this_turn(self._messages) if isinstance(m, ToolMessage) and m.status == "success"]
        if results and not text:
            note += f" Its last result was: {results[-1][:200]}"
        ending, metadata = f"\n\n[{note}]" if text else f"[{note}]", {"stopped_by": stopped_by}
        answer.id = answer.id or str(uuid.uuid4())
        answer.content, answer.response_metadata = text + ending, answer.response_metadata | metadata
        # A reader of the stream has had the model's words already, and would not be sent this message again.
        push_message(AIMessageChunk(content=ending, id=answer.id, response_metadata=metadata), state_key=None)
        return answer
