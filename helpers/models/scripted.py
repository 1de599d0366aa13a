"""Scripted replies, written by a person to stage a fault. Their model name is always "scripted"."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from openai import OpenAI

from helpers.models.calls import ModelCall
from helpers.models.clients import client_on, model_on
from helpers.models.transport import Backend
from helpers.protocol.errors import ModelError
from helpers.protocol.messages import Json, completion

if TYPE_CHECKING:
    from langchain_openai import ChatOpenAI

SCRIPTED = "scripted"
_TIMEOUT = 10
_CHARACTERS_PER_TOKEN = 4


@dataclass(frozen=True)
class ScriptedCall:
    name: str
    arguments: str


# Words, one call, several calls, or a raw assistant message, which may carry a "finish_reason".
Reply = str | ScriptedCall | list[ScriptedCall] | Json
Script = Sequence[Reply] | Callable[[Json], Reply]


def tool_call(name: str, raw_arguments: str | None = None, /, **arguments: Any) -> ScriptedCall:
    """A tool call for a script. Give `raw_arguments` to send broken JSON."""
    return ScriptedCall(name, json.dumps(arguments) if raw_arguments is None else raw_arguments)


def scripted_model(script: Script, **options: Any) -> "ChatOpenAI":
    """A `ChatOpenAI` that follows a script: a function of the request, or a list of replies.

    From a list, a request that holds n assistant messages gets reply n, so a cell is safe to run twice.
    """
    return model_on(_backend(script), **{"model": SCRIPTED, "timeout": _TIMEOUT, **options})


def scripted_client(script: Script) -> OpenAI:
    """An `openai.OpenAI` client that follows a script; see `scripted_model`."""
    return client_on(_backend(script), _TIMEOUT)


def _backend(script: Script) -> Backend:
    if isinstance(script, str):
        raise TypeError(f"A script is a list of replies or a function. Write [{script!r}].")

    def answer(request: Json) -> ModelCall:
        turn = sum(message["role"] == "assistant" for message in request["messages"])
        if not callable(script) and turn >= len(script):
            raise ModelError(f"The script has {len(script)} replies, and the conversation asks for reply {turn + 1}.")
        message = _as_message(script(request) if callable(script) else script[turn], turn)
        finish = message.pop("finish_reason", "tool_calls" if message.get("tool_calls") else "stop")
        tokens = _rough_tokens([request["messages"], request.get("tools")]), _rough_tokens(message)
        return ModelCall(request, completion(SCRIPTED, message, finish, *tokens), 0.0, SCRIPTED)

    return answer


def _as_message(reply: Reply, turn: int) -> Json:
    if isinstance(reply, str):
        return {"content": reply}
    if not isinstance(reply, dict):
        reply = {"tool_calls": reply if isinstance(reply, list) else [reply]}
    message: Json = {"content": None, **reply}
    if "tool_calls" in message:
        message["tool_calls"] = [
            {"id": f"call_{turn}_{place}", "type": "function", "function": vars(call)}
            if isinstance(call, ScriptedCall)
            else call
            for place, call in enumerate(message["tool_calls"])
        ]
    return message


def _rough_tokens(value: object) -> int:
    return len(json.dumps(value)) // _CHARACTERS_PER_TOKEN
