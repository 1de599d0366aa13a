"""Put a streamed reply together. The SDK's own way needs every field once, and providers omit and repeat them."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from helpers.models.providers.redact import clean, ready_part
from helpers.protocol.messages import Json, arguments_of, envelope, text_of
from helpers.protocol.streaming import chunk, chunks_of

_WORDS = ("content", "refusal", "reasoning", "reasoning_content")
_GROWING = (*_WORDS, "arguments", "text", "summary")  # any other field is whole each time that it comes


class StreamedReply:
    """Words are passed on as they come. Calls, token counts and the finish reason follow, once each and whole."""

    def __init__(self, model: str, key: str) -> None:
        self._head, self._key = envelope(model), key
        self._choices: dict[int, Json] = {}
        self._unsent: defaultdict[int, dict[str, str]] = defaultdict(dict)
        self._begun: set[int] = set()

    def add(self, piece: Json) -> Iterator[Json]:
        self._head |= {name: value for name, value in piece.items() if value}
        for given in piece["choices"]:
            index = given.get("index") or 0
            choice = self._choices.setdefault(index, {"index": index, "message": {"content": None}})
            delta = dict(given.get("delta") or {})
            delta["content"] = text_of(delta)
            for part in delta.pop("tool_calls", None) or []:
                _add_to_calls(choice["message"].setdefault("tool_calls", []), part)
            _merge(choice, {"message": delta} | {name: given.get(name) for name in ("finish_reason", "logprobs")})
            if words := self._ready_words(index, delta):
                role = {} if index in self._begun else {"role": "assistant"}
                self._begun.add(index)
                yield clean(chunk(self._head, role | words, index=index), self._key)

    def so_far(self) -> Json:
        return self._head | {"object": "chat.completion", "choices": list(self._choices.values())}

    def rest(self, request: Json, reply: Json) -> Iterator[Json]:
        """The pieces that carry what `add` has not passed on of the finished reply."""
        choices = list(reply["choices"])
        for place, choice in enumerate(choices):
            if choice.get("index") in self._begun:
                unsent = dict.fromkeys(("role", *_WORDS)) | clean(self._unsent[choice["index"]], self._key)
                choices[place] = choice | {"message": {k: v for k, v in (choice["message"] | unsent).items() if v}}
        return chunks_of(request, reply | {"choices": choices})

    def _ready_words(self, index: int, delta: Json) -> Json:
        words, unsent = {}, self._unsent[index]
        for name in _WORDS:
            if isinstance(delta.get(name), str):
                text = unsent.get(name, "") + delta[name]
                words[name] = ready_part(text, self._key)
                unsent[name] = text.removeprefix(words[name])
        return {name: text for name, text in words.items() if text}


def _add_to_calls(calls: list[Json], part: Json) -> None:
    """A part may have no index, or the same one for every call, and may repeat or omit its id and its name."""
    near = [call for call in calls if part.get("index") in (None, call.get("index"))]
    call = next((each for each in reversed(near) if each.get("id") == part.get("id")), near[-1] if near else None)
    function = part.get("function") or {}
    if call and function.get("name"):
        same_id = part.get("id") and part["id"] == call.get("id")
        if same_id and function == call["function"] and _is_whole(call):
            return
        has_other_id = part.get("id") and call.get("id") and not same_id
        has_more = function.get("arguments") or function["name"] != call["function"].get("name")
        if has_other_id or (has_more and _is_whole(call)):
            call = None
    if call is None:
        calls.append(call := {"function": {"arguments": ""}})
    _merge(call, part)


def _is_whole(call: Json) -> bool:
    return not isinstance(call["function"]["arguments"], str) or isinstance(arguments_of(call), dict)


def _merge(whole: Json, part: Json) -> None:
    for name, value in part.items():
        old = whole.get(name)
        if isinstance(value, dict) and isinstance(old, dict):
            _merge(old, value)
        elif isinstance(value, list):
            whole[name] = _extended(old if isinstance(old, list) else [], value)
        elif isinstance(value, str) and isinstance(old, str) and name in _GROWING:
            whole[name] += value
        elif value not in (None, ""):
            whole[name] = value


def _extended(blocks: list[Any], parts: list[Any]) -> list[Any]:
    """A block of reasoning comes in parts, with its signature last. An encrypted block comes whole."""
    for part in parts:
        last = blocks[-1] if blocks else None
        is_open = isinstance(last, dict) and last.keys() & _GROWING and not last.get("signature")
        if last and is_open and all(last.get(name) == part.get(name) for name in ("type", "index")):
            _merge(last, part)
        else:
            blocks.append(part)
    return blocks
