"""Give a provider back what it attached to a reply, such as a thought signature. LangChain drops such fields."""

import uuid
from collections import OrderedDict

from openai.types.chat import ChatCompletionMessage

from helpers.protocol.messages import Json, text_of

_MOST = 2000
_STANDARD = {*ChatCompletionMessage.model_fields, "id", "type", "function", "index"}
# One for the process, since any of its clients may carry a conversation on.
_kept: OrderedDict[tuple[str, ...], tuple[Json, dict[str, Json]]] = OrderedDict()


def keep(source: str, asked: Json, reply: Json) -> None:
    """Note what came with a reply to the message `asked`. A call is given an id by which to find it, if it has none."""
    calls: dict[str, Json] = {}
    for call in reply.get("tool_calls") or []:
        if not call.get("id") or call["id"] in calls or (source, call["id"]) in _kept:
            call["id"] = uuid.uuid4().hex[:9]
        calls[call["id"]] = _attached(call)
    if _attached(reply) or any(calls.values()):
        _kept.update(dict.fromkeys(_names(source, asked, reply), (_attached(reply), calls)))
    while len(_kept) > _MOST:
        _kept.popitem(last=False)


def restored(source: str, messages: list[Json]) -> list[Json]:
    history = messages[:1]
    for message in messages[1:]:
        found = filter(None, map(_kept.get, _names(source, history[-1], message)))
        if message["role"] == "assistant" and (kept := next(found, None)):
            message = kept[0] | message
            if calls := message.get("tool_calls"):
                message["tool_calls"] = [kept[1].get(call["id"], {}) | call for call in calls]
        history.append(message)
    return history


def _attached(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if name not in _STANDARD and value is not None}


def _names(source: str, asked: Json, reply: Json) -> list[tuple[str, ...]]:
    ids: list[tuple[str, ...]] = [(source, call["id"]) for call in reply.get("tool_calls") or []]
    return ids or [(source, text_of(asked), text_of(reply).strip())]
