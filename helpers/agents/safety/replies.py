"""Ask the model, and make whatever comes back safe to store and to act on."""

import json
import uuid
from typing import Any, cast

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, AIMessageChunk, AnyMessage, ToolCall, ToolMessage
from langchain_core.messages.tool import invalid_tool_call
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.config import merge_configs
from pydantic import ValidationError

from helpers.agents.safety.history import NOT_AN_OBJECT, is_json, not_run, valid_text, with_calls


def ask(
    model: Runnable[Any, AIMessage], messages: list[AnyMessage], config: RunnableConfig
) -> tuple[AIMessage, list[ToolMessage]]:
    """The model's reply with every call well-formed, and an error result for each call that must not run."""
    stream, unreadable = _Stream(), NOT_AN_OBJECT
    try:
        reply = model.invoke(messages, merge_configs(config, {"callbacks": [stream]}))
    except ValidationError:  # LangChain loses the whole reply if one call's arguments are, say, a list
        reply = AIMessage("", invalid_tool_calls=[invalid_tool_call()])
    except Exception as error:
        if getattr(error, "code", None) != "tool_use_failed":  # the provider read the call itself, and refused it
            raise
        reply = AIMessage("", invalid_tool_calls=[invalid_tool_call()])
        unreadable = f"was refused ({str(error)[:300]})"

    finish_reason = reply.response_metadata.get("finish_reason")
    was_cut_off, unfinished = finish_reason in ("length", "content_filter"), stream.unfinished_calls()
    calls: list[ToolCall] = []
    errors = []
    for given in [*reply.tool_calls, *reply.invalid_tool_calls]:
        fault = None
        if was_cut_off:
            fault = "was cut off"
        elif not isinstance(given["args"], dict) or given["id"] in unfinished:
            fault = unreadable
        elif not is_json(given["args"]):
            fault = "had a value that is too large or is not valid text"
        has_own_id = given["id"] and all(given["id"] != call["id"] for call in calls)
        call = ToolCall(
            name=valid_text(given["name"] or "unnamed"),
            args={} if fault else cast(dict[str, Any], given["args"]),
            id=given["id"] if has_own_id else f"call_{uuid.uuid4().hex[:8]}",
            type="tool_call",
        )
        calls.append(call)
        if fault:
            errors.append(not_run(call, fault))
    reply = with_calls(reply, calls)
    reply.content = valid_text(reply.content or reply.additional_kwargs.get("refusal") or "")
    return reply, errors


class _Stream(BaseCallbackHandler):
    """Keeps the pieces of streamed calls. LangChain's parser completes `{"amount": 12`, so that it looks whole."""

    def __init__(self) -> None:
        self._pieces: list[AIMessageChunk] = []

    def on_chat_model_start(self, *_: Any, **__: Any) -> None:
        """Without this method, LangChain would turn the whole conversation into text for us."""

    def on_llm_new_token(self, token: Any, *, chunk: Any = None, **_: Any) -> None:
        if getattr(chunk and chunk.message, "tool_call_chunks", None):
            self._pieces.append(chunk.message)

    def unfinished_calls(self) -> set[str | None]:
        calls = (self._pieces[0] + self._pieces[1:]).tool_call_chunks if self._pieces else []
        return {call["id"] for call in calls if not _parses(call["args"] or "{}")}


def _parses(text: str) -> bool:
    try:
        json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return False
    return True
