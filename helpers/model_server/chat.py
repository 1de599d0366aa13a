"""Answer one chat request. With no tools it goes to llama.cpp as it is; with tools, as one ReAct step."""

import json
import threading
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field

from helpers.model_server import grammar, react
from helpers.model_server.engine import Engine
from helpers.protocol.errors import RefusedRequest
from helpers.protocol.messages import Json, completion, text_of

DEFAULT_REPLY_TOKENS = 512
_PASSED_ON = ("seed", "stop", "top_p", "frequency_penalty", "presence_penalty", "logprobs", "top_logprobs")


@dataclass
class _Written:
    text: str = ""
    finish: str = ""
    logprobs: list[Json] = field(default_factory=list)
    tokens: tuple[int, int] = (0, 0)


class LocalChat:
    def __init__(self, engine: Engine, name: str) -> None:
        self.name = name
        self._engine = engine
        self._one_at_a_time = threading.Lock()

    def reply(self, request: Json, on_text: Callable[[str], None] = lambda text: None) -> Json:
        """The whole completion. An answer's text also goes to `on_text`, piece by piece, as it is written."""
        _check_is_supported(request)
        tools = _callable_tools(request)
        is_step = bool(tools) or any(message["role"] == "tool" for message in request["messages"])
        answer, sent = "", 0

        def pass_on(text: str) -> None:
            nonlocal answer, sent
            answer = (text.partition(react.ANSWER)[2] if is_step else text).lstrip()
            if answer[sent:]:
                on_text(answer[sent:])
            sent = len(answer)

        asking = _as_step(request, tools) if is_step else _as_plain_chat(request)
        written = self._write(_sampling(request) | asking, pass_on)
        message: Json = {"content": answer}
        finish = written.finish
        thought, functions = react.read_step(written.text)
        if is_step and functions and finish == "stop":  # a call that was cut off is never returned
            calls = [{"id": f"call_{uuid.uuid4().hex[:8]}", "type": "function", "function": each} for each in functions]
            message, finish = {"content": thought, "tool_calls": calls}, "tool_calls"
        reply = completion(self.name, message, finish, *written.tokens)
        if request.get("logprobs"):
            reply["choices"][0]["logprobs"] = {"content": written.logprobs}
        return reply | {"system_fingerprint": self._engine.runtime}

    def _write(self, request: Json, on_progress: Callable[[str], None]) -> _Written:
        written = _Written()
        with self._one_at_a_time:
            for chunk in self._engine.chat(request):
                for choice in chunk["choices"]:
                    written.text += choice["delta"].get("content") or ""
                    written.finish = choice["finish_reason"] or written.finish
                    written.logprobs += (choice.get("logprobs") or {}).get("content", [])
                if usage := chunk.get("usage"):
                    written.tokens = usage["prompt_tokens"], usage["completion_tokens"]
                on_progress(written.text.lstrip())
        written.text = written.text.lstrip()  # some templates leave a line break before the reply
        return written


def _as_plain_chat(request: Json) -> Json:
    turns = [(message["role"], text_of(message)) for message in request["messages"]]
    asking: Json = {}
    if schema := _reply_schema(request):
        turns.append(("system", _describe(schema)))
        asking["grammar"] = grammar.json_reply(schema)
    return asking | {"messages": react.as_messages(turns)}


def _as_step(request: Json, tools: list[Json]) -> Json:
    schema = _reply_schema(request)
    messages = request["messages"] + ([{"role": "system", "content": _describe(schema)}] if schema else [])
    rules = grammar.step(
        tools,
        must_call=request.get("tool_choice") not in (None, "auto", "none"),
        several=request.get("parallel_tool_calls") is not False,
        answer_schema=schema,
    )
    return {"messages": react.conversation(messages, tools), "grammar": rules}


def _describe(schema: Json) -> str:
    return f"Answer in JSON that follows this schema: {json.dumps(schema, ensure_ascii=False)}"


def _check_is_supported(request: Json) -> None:
    if request.get("n") not in (None, 1):
        raise RefusedRequest("This server writes one reply a request: n must be 1.")
    for message in request["messages"]:
        if isinstance(message.get("content"), list) and any(part["type"] != "text" for part in message["content"]):
            raise RefusedRequest("This model reads text only.")


def _callable_tools(request: Json) -> list[Json]:
    tools, choice = request.get("tools") or [], request.get("tool_choice")
    if isinstance(choice, dict):
        tools = [tool for tool in tools if tool["function"]["name"] == choice["function"]["name"]]
    if not tools and choice not in (None, "auto", "none"):
        raise RefusedRequest("tool_choice asks for a tool that is not in tools.")
    return [] if choice == "none" else tools


def _reply_schema(request: Json) -> Json | None:
    wanted = request.get("response_format", {"type": "text"})
    return None if wanted["type"] == "text" else wanted.get("json_schema", {}).get("schema") or {"type": "object"}


def _sampling(request: Json) -> Json:
    return {
        "max_tokens": request.get("max_completion_tokens") or request.get("max_tokens") or DEFAULT_REPLY_TOKENS,
        "temperature": request.get("temperature") or 0,
        # llama.cpp's defaults drop all unlikely tokens first, which leaves a temperature little to do.
        **{"top_k": 0, "top_p": 1, "min_p": 0},
        **{name: request[name] for name in _PASSED_ON if request.get(name) is not None},
    }
