"""A chat model for any OpenAI-compatible provider. A refusal shows what that provider needs."""

import hashlib
import re
import warnings
from collections.abc import Iterator
from typing import Any

import httpx2
from langchain.chat_models import BaseChatModel
from langchain_openai import ChatOpenAI
from openai import APIStatusError

from travel_agent.settings import Settings

Json = dict[str, Any]
REFUSED = (400, 413, 422)  # the statuses that blame the request
UNSUPPORTED = r"(?=.*(unsupported|unknown|unrecognized|not (\w+ )?(support|permitted|allowed)))"
OPTIONAL = ["temperature", "top_p", "seed", "stop", "parallel_tool_calls", "stream_options"]
# What a provider may need, and the words of the refusal that shows it.
NEEDS = {
    "new cap": rf"max_completion_tokens|^{UNSUPPORTED}.*max_tokens",
    "no reasoning": r"^(?=.*tools).*reasoning_effort",
    "signature": r"thought.signature",
    "short ids": r"call id.*length",
    **{name: rf"^{UNSUPPORTED}.*\b{name}\b" for name in [*OPTIONAL, "reasoning_content"]},
}
NO_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}  # Google's own
STANDARD = {"role", "content", "tool_calls", "function_call", "refusal", "reasoning", "annotations"}

# The SDK warns of its own type when a structured reply is streamed. The reply is right.
warnings.filterwarnings("ignore", r"(?s)Pydantic serializer warnings.*field_name=.parsed")


class Model(ChatOpenAI):
    needs: set[str] = set()
    options: Json = {}
    _astream, _agenerate = BaseChatModel._astream, BaseChatModel._agenerate  # these use `_stream`

    def _stream(self, *arguments: Any, **named: Any) -> Iterator[Any]:
        while True:
            known = set(self.needs)
            try:
                yield from super()._stream(*arguments, **named)
                return
            except APIStatusError as error:
                text = str(error) if error.status_code in REFUSED else ""
                shown = {need for need in NEEDS if re.search(NEEDS[need], text, re.I | re.S)}
                if shown <= known:
                    raise
                self.needs = self.needs | shown

    def _convert_chunk_to_generation_chunk(self, chunk: Json, *arguments: Any) -> Any:
        """Keep what LangChain drops, such as Gemini's signature, so it is saved with the thread."""
        piece = super()._convert_chunk_to_generation_chunk(chunk, *arguments)
        for delta in (choice["delta"] for choice in chunk.get("choices") or [] if choice["delta"]):
            calls = [call for call in delta.get("tool_calls") or [] if call.get("extra_content")]
            kept = {name: delta[name] for name in delta.keys() - STANDARD if delta[name]}
            if piece and (calls or kept):
                signed = {call["id"] or "": call["extra_content"] for call in calls}
                piece.message.additional_kwargs |= {"of_reply": kept, "of_calls": signed}
        return piece

    def _get_request_payload(self, input_: Any, **named: Any) -> Json:
        request = super()._get_request_payload(input_, **named)
        messages = self._convert_input(input_).to_messages()
        for sent, message in zip(request["messages"], messages, strict=True):
            self.adapt(sent, message.additional_kwargs)
        cap = request.pop("max_completion_tokens", None)  # Ollama ignores this name, in silence
        if not self.options.keys() & {"max_tokens", "max_completion_tokens"}:
            request["max_completion_tokens" if "new cap" in self.needs else "max_tokens"] = cap
        if "no reasoning" in self.needs and request.get("tools"):
            request["reasoning_effort"] = "none"
        left_out = self.needs | self.options.keys()
        request = {name: request[name] for name in request.keys() - left_out}
        request["extra_body"] = {n: value for n, value in self.options.items() if value is not None}
        return {name: value for name, value in request.items() if value is not None}

    def adapt(self, sent: Json, kept: Json) -> None:
        sent.pop("name", None)  # Groq refuses it
        sent |= {n: value for n, value in kept.get("of_reply", {}).items() if n not in self.needs}
        for place, call in enumerate(sent.get("tool_calls", [])):
            missing = NO_SIGNATURE if place == 0 and "signature" in self.needs else None
            signed = kept.get("of_calls", {})
            if extra := signed.get(call["id"]) or (place == 0 and signed.get("")) or missing:
                call["extra_content"] = extra
        for part, key in [(sent, "tool_call_id"), *((c, "id") for c in sent.get("tool_calls", []))]:
            if "short ids" in self.needs and key in part:  # Mistral takes nine characters
                part[key] = hashlib.sha256(part[key].encode()).hexdigest()[:9]


def move_wait_to_header(response: httpx2.Response) -> None:
    """The SDK waits as Retry-After says. Gemini names its wait in the body."""
    if response.status_code == 429 and (
        wait := re.search(rb'"retryDelay":\s*"([\d.]+)s"', response.read())
    ):
        response.headers.setdefault("Retry-After", wait[1].decode())


def make_model(settings: Settings) -> ChatOpenAI:
    is_here = bool(re.fullmatch(r"localhost|127[\d.]+|\[::1\]", settings.model_url.host or ""))
    http = httpx2.Client(trust_env=not is_here, event_hooks={"response": [move_wait_to_header]})
    return Model(
        base_url=str(settings.model_url),
        model=settings.model_name,
        api_key=settings.model_key,
        options=settings.model_options,
        temperature=0,
        max_completion_tokens=2000,
        timeout=120,  # seconds of silence; by default it would wait for ever
        max_retries=2,
        streaming=True,
        stream_usage=True,
        use_responses_api=False,  # most compatible servers have only chat completions
        http_client=http,  # a chat with a model on this computer never goes to a proxy
        openai_proxy=None,
    )
