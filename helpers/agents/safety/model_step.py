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

REFUSED = (400, 413, 422)  # the statuses that blame the request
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
        self._reply, self._turns_left_out = AIMessage(""), 0
        self._errors: list[ToolMessage] = []

    def may_use_tools(self) -> bool:
        return self._stopped_by is None

    def may_ask(self) -> bool:
        return self._stopped_by not in ("tokens", "money", "seconds")

    def ask(self, model: Runnable[Any, AIMessage]) -> bool:
        """Whether the model replied with words or calls."""
        earlier, left = self._reply.usage_metadata, self._limits.seconds_left(self._messages)
        try:
            seconds = left and left - (perf_counter() - self._started)
            reply, self._errors = within(seconds, lambda: self._ask_with_what_fits(model))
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

    def _ask_with_what_fits(self, model: Runnable[Any, AIMessage]) -> tuple[AIMessage, list[ToolMessage]]:
        """A turn that is too long for the model, or that it cannot read, must not spoil every later one."""
        messages = mend(self._messages)
        starts = [0, *[place for place, message in enumerate(messages) if message.type == "human"][1:]]
        while True:
            start = starts[self._turns_left_out]
            standing = [message for message in messages[:start] if message.type == "system"]
            try:
                return ask(model, [*self._instructions, *standing, *messages[start:]], get_config())
            except Exception as error:
                if getattr(error, "status_code", None) not in REFUSED or start == starts[-1]:
                    raise
                self._turns_left_out = (self._turns_left_out + len(starts)) // 2
                log.info("the thread was refused (%s); leaving out %d turn(s)", error, self._turns_left_out)

    def reply_and_refusals(self) -> list[AnyMessage]:
        """The reply, and an error result for each of its calls that must not run."""
        if not self._reply.tool_calls:
            return [self._with_notes(self._reply, [], {})]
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
            return self._with_notes(answer, [], {})
        stopped_by = self._stopped_by or "no answer"
        log.info("stopped by: %s", stopped_by)
        note = f"The agent stopped because {_REASONS[stopped_by].format(self._limits)}."
        results = [m.text for m in this_turn(self._messages) if isinstance(m, ToolMessage) and m.status == "success"]
        if results and not text:
            note += f" Its last result was: {results[-1][:200]}"
        return self._with_notes(answer, [note], {"stopped_by": stopped_by})

    def _with_notes(self, answer: AIMessage, notes: list[str], metadata: dict[str, Any]) -> AIMessage:
        if count := self._turns_left_out:
            notes = [
                f"The agent left out the first {count} turn(s), because the model refused the whole thread.",
                *notes,
            ]
            metadata = metadata | {"turns_left_out": count}
        if not notes:
            return answer
        ending = "\n\n" * bool(answer.text) + "\n\n".join(f"[{note}]" for note in notes)
        answer.id = answer.id or str(uuid.uuid4())
        answer.content, answer.response_metadata = answer.text + ending, answer.response_metadata | metadata
        # A reader of the stream has had the model's words already, and would not be sent this message again.
        push_message(AIMessageChunk(content=ending, id=answer.id, response_metadata=metadata), state_key=None)
        return answer
