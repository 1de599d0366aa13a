"""Spell a request as a provider wants it. Its refusals say how, so no rule here knows an address or a model."""

import hashlib
import re
import sys
from collections import defaultdict

from helpers.models.providers import provider_fields
from helpers.protocol.messages import Json, text_of
from helpers.settings import Settings

_CAPS = ("max_tokens", "max_completion_tokens")
# A reply is still of use without these. That is not so for tools, a schema or a cap.
_OPTIONAL = (
    *("temperature", "top_p", "seed", "stop", "logprobs", "top_logprobs"),
    *("frequency_penalty", "presence_penalty", "parallel_tool_calls", "stream_options"),
)
_ESSENTIAL = ("role", "content", "tool_calls", "tool_call_id")
_UNSUPPORTED = re.compile(r"unsupported|unknown|unrecognized|not (\w+ )?(support|permitted|allowed|enabled)", re.I)
# Google's own value for a call whose signature is lost, or that another model wrote.
_NO_SIGNATURE = {"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}}
_NO_ANSWER = {"role": "assistant", "content": "(No answer yet.)"}
_refusals: defaultdict[str, list[str]] = defaultdict(list)  # for the process, so that each is met only once


class Dialect:
    def __init__(self, settings: Settings, request: Json) -> None:
        self.source = f"{settings.base_url} {request.get('model')}"
        self._options, self._is_provider = settings.request_options, settings.backend == "api"
        self._request = _renamed(request, *reversed(_CAPS))  # Ollama ignores the newer name, and does not say so
        if self._is_provider:
            self._request["messages"] = alternating(provider_fields.restored(self.source, request["messages"]))
        self._new: list[str] = []
        self.request = self._first_form = self._adapted_to(_refusals[self.source])

    def learn(self, refusal: str) -> bool:
        """Whether the refusal gives a reason to send the request in another form."""
        before = self.request
        if self._is_provider:
            self._new.append(refusal)
            self.request = self._adapted_to(_refusals[self.source] + self._new)
        return self.request != before

    def remember(self) -> None:
        """The provider took this form, so later requests begin with it."""
        _refusals[self.source] += self._new if self.request != self._first_form else []
        if lost := [name for name in _OPTIONAL if name in self._first_form and name not in self.request]:
            print(f"The model does not take {' or '.join(lost)}, so that is left out.", file=sys.stderr)

    def _adapted_to(self, refusals: list[str]) -> Json:
        request = self._request
        for refusal in refusals:
            request = _adapt(request, refusal)
        replaced = {*self._options, *(_CAPS if self._options.keys() & _CAPS else ())}
        kept = {name: value for name, value in request.items() if name not in replaced}
        return kept | {name: value for name, value in self._options.items() if value is not None}


def _adapt(request: Json, refusal: str) -> Json:
    messages = request["messages"]
    if _UNSUPPORTED.search(refusal):
        named = {name for name in _OPTIONAL if re.search(rf"\b{name}\b", refusal, re.I)}
        named |= {"logprobs", "top_logprobs"} if "logprobs" in refusal.lower() else set()
        request = {name: value for name, value in request.items() if name not in named}
        fields = set(re.findall(r"""['"`.](\w+)""", refusal)).difference(_ESSENTIAL)
        messages = [{name: value for name, value in each.items() if name not in fields} for each in messages]
    if "max_tokens" in refusal and ("max_completion_tokens" in refusal or _UNSUPPORTED.search(refusal)):
        request = _renamed(request, *_CAPS)
    if request.get("tools") and "tools" in refusal and "reasoning_effort" in refusal:
        request = {"reasoning_effort": "none"} | request
    if re.search("thought.signature", refusal, re.I):
        messages = list(map(_signed, messages))
    if re.search("call id.*length", refusal, re.I):
        messages = list(map(_with_short_ids, messages))
    return request | {"messages": messages}


def _renamed(request: Json, old: str, new: str) -> Json:
    others = {name: value for name, value in request.items() if name != old}
    return others | {new: request[old]} if request.get(old) else others


def _signed(message: Json) -> Json:
    calls = message.get("tool_calls")
    return message | {"tool_calls": [_NO_SIGNATURE | calls[0], *calls[1:]]} if calls else message


def _with_short_ids(message: Json) -> Json:
    """Mistral's models take only ids of nine letters and digits."""

    def short(given: str) -> str:
        return given if re.fullmatch("[A-Za-z0-9]{9}", given) else hashlib.sha256(given.encode()).hexdigest()[:9]

    if calls := message.get("tool_calls"):
        return message | {"tool_calls": [call | {"id": short(call["id"])} for call in calls]}
    return message | {"tool_call_id": short(message["tool_call_id"])} if message["role"] == "tool" else message


def alternating(messages: list[Json]) -> list[Json]:
    """The history as the strictest chat templates want it: one system message, and then turn and turn about."""
    system = [message for message in messages if message["role"] in ("system", "developer")]
    turns: list[Json] = []
    for given in messages:
        if given in system:
            continue
        message = {name: value for name, value in given.items() if value or name != "tool_calls"}
        if message["role"] == "assistant" and not (message.get("content") or message.get("tool_calls")):
            message |= _NO_ANSWER
        last = turns[-1] if turns else {"role": "assistant"}
        if message["role"] == "user" and last["role"] != "assistant":
            if _can_be_joined(last, message):
                message = _joined([turns.pop(), message])
            else:
                turns.append(_NO_ANSWER)
        elif message["role"] == last["role"] == "assistant":
            turns.append({"role": "user", "content": "(Go on.)"})
        turns.append(message)
    return ([_joined(system)] if system[1:] else system) + turns


def _can_be_joined(*messages: Json) -> bool:
    return all(each.keys() == {"role", "content"} and isinstance(each["content"], str) for each in messages)


def _joined(messages: list[Json]) -> Json:
    return messages[0] | {"content": "\n\n".join(map(text_of, messages))}
