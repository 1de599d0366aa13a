"""Ask a live server, and pass on only a whole, well-formed reply."""

import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from itertools import chain, tee
from time import sleep

import httpx2
from openai import APIConnectionError, APIStatusError, Omit, OpenAI

from helpers.models.calls import ModelCall, report
from helpers.models.providers import provider_fields
from helpers.models.providers.connection import http_client, obstacle
from helpers.models.providers.dialect import Dialect
from helpers.models.providers.faults import Fault, read_reply
from helpers.models.providers.redact import clean, quote
from helpers.models.providers.streams import StreamedReply
from helpers.protocol.errors import ModelError, RefusedRequest
from helpers.protocol.messages import Json
from helpers.protocol.streaming import event, event_stream
from helpers.settings import Settings, SettingsError, host_of

LONGEST_WAIT = 120  # as in the SDK


class Unreachable(ModelError):
    """Nothing answers at the server's address."""


class LiveBackend:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._host = host_of(settings.base_url)

    @cached_property
    def _sdk(self) -> OpenAI:
        http = http_client(self._settings.base_url, self._settings.timeout)
        # The SDK does not retry our errors. After a timeout, it would pay for the same reply again.
        http.send = self._explaining_faults()(http.send)  # type: ignore[method-assign]
        return OpenAI(
            base_url=self._settings.base_url,
            api_key="unused",
            timeout=http.timeout,
            http_client=http,
            on_retry=lambda retry: self._announce(retry.planned_delay),
        )

    def __call__(self, request: Json) -> ModelCall | Iterator[bytes]:
        dialect, is_first_try = Dialect(self._settings, request), True
        with self._explaining_faults():
            while True:
                try:
                    response = self._send(dialect.request)
                    if request.get("stream"):
                        return self._relay(request, dialect, response)
                    reply = read_reply(response.read().decode(errors="replace"), self._settings)
                    return self._finished(request, dialect, reply, response)
                except Fault as fault:
                    if not fault.is_bad_call and dialect.learn(fault.text):
                        continue
                    if not (is_first_try and (fault.is_bad_call or self._waited_out(fault))):
                        raise
                    is_first_try = False

    def embed(self, request: Json) -> Json:
        """One batch, as the server sent it."""
        with self._explaining_faults():
            try:
                response = self._send(request, "/embeddings")
            except Fault as fault:
                if not self._waited_out(fault):
                    raise
                response = self._send(request, "/embeddings")
            text = response.read().decode(errors="replace")
            with suppress(ValueError, LookupError, TypeError):
                reply = json.loads(text)
                if len([item for item in reply["data"] if item["embedding"]]) == len(request["input"]):
                    return dict(reply)
            raise Fault(200, text)

    def _send(self, request: Json, route: str = "/chat/completions") -> httpx2.Response:
        key = self._settings.api_key
        # Left to itself, the SDK would send any server the account and the headers that it finds in the environment.
        exported = [line.partition(":")[0].strip() for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()]
        names = ["OpenAI-Organization", "OpenAI-Project", *exported]
        headers: dict[str, str | Omit] = {name: Omit() for name in names if name.lower() != "authorization"}
        headers["Authorization"] = f"Bearer {key}" if key else Omit()
        try:
            return self._sdk.post(
                route, cast_to=httpx2.Response, body=request, options={"headers": headers}, stream=True
            )
        except APIStatusError as error:
            moved = error.response.headers.get("Location")
            raise Fault(error.status_code, f"Go to {moved}" if moved else error.response.text) from None

    def _waited_out(self, fault: Fault) -> bool:
        """Gemini says in the body how long to wait, and the SDK looks only in the headers."""
        delay = re.search(r'"retryDelay": ?"(\d+)', fault.text)
        if not delay or (seconds := int(delay[1]) + 1) > LONGEST_WAIT:
            return False
        self._announce(seconds)
        sleep(seconds)
        return True

    def _announce(self, seconds: float) -> None:
        if seconds >= 5:
            print(f"{self._host} is busy or at its rate limit. Trying again in {seconds:.0f} seconds.", file=sys.stderr)

    def _relay(self, request: Json, dialect: Dialect, response: httpx2.Response) -> Iterator[bytes]:
        stream, said_done = StreamedReply(str(request.get("model")), self._settings.api_key), False
        content, copy = tee(response.iter_bytes())
        # Whatever type the server declares, and even if it leaves its last event open.
        headers, ended = {"Content-Type": "text/event-stream"}, chain(content, [b"\n\n"])
        events = httpx2.EventSource(httpx2.Response(200, headers=headers, content=ended, request=response.request))
        try:
            with self._explaining_faults(), closing(response):
                for data in (each.data.strip() for each in events if each.event != "ping"):
                    if said_done := data == "[DONE]":
                        break
                    if data:
                        yield from map(event, stream.add(read_reply(data, self._settings)))
                reply = stream.so_far()
                if not reply["choices"] and not said_done:
                    whole = b"".join(copy).decode(errors="replace").strip()
                    if whole and not re.search("^(data)?:", whole, re.MULTILINE):
                        # A fault, or a server that does not stream.
                        reply, said_done = read_reply(whole, self._settings), True
                if not (said_done or all(choice.get("finish_reason") for choice in reply["choices"] or [{}])):
                    raise ModelError(f"The reply from {self._host} broke off. Run the cell again.")
                response.close()
                call = self._finished(request, dialect, reply, response)
        except RefusedRequest as refusal:  # too late for a status
            yield event(refusal.body)
            return
        report(call)
        yield event_stream(stream.rest(request, call.reply))

    def _finished(self, request: Json, dialect: Dialect, reply: Json, response: httpx2.Response) -> ModelCall:
        reply = clean(reply, self._settings.api_key)
        if not all(choice.get("message") or choice.get("finish_reason") for choice in reply["choices"] or [{}]):
            said = quote(json.dumps(reply, ensure_ascii=False), limit=500)
            raise ModelError(f"{self._host} sent a reply with nothing in it. Run the cell again.\nIt said: {said}")
        dialect.remember()
        for choice in reply["choices"]:
            message: Json = (choice.get("message") or {"content": ""}) | {"role": "assistant"}
            choice["message"] = message
            if calls := message.get("tool_calls"):
                message["tool_calls"] = list(map(_well_formed, calls))
            choice["finish_reason"] = choice.get("finish_reason") or ("tool_calls" if calls else "stop")
            provider_fields.keep(dialect.source, request["messages"][-1], message)
        return ModelCall(request, reply, response.elapsed.total_seconds(), self._settings.backend)

    @contextmanager
    def _explaining_faults(self) -> Iterator[None]:
        settings = self._settings
        try:
            yield
        except Fault as fault:
            raise fault.explained(settings) from None
        except SettingsError as fault:
            raise ModelError(str(fault)) from None
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
            if cause := obstacle(error, settings.base_url):
                raise ModelError(f"Could not connect to {self._host}. {cause}") from None
            raise Unreachable(
                f"Could not connect to {self._host}. Check that the server is running, "
                f"that you are online, and {settings.url_setting}."
            ) from None
        except httpx2.TimeoutException:
            raise ModelError(
                f"{self._host} timed out: it was silent for {settings.timeout:g} seconds. "
                "Try again, or raise COURSE_TIMEOUT."
            ) from None
        except (httpx2.RequestError, APIConnectionError) as error:
            cause = obstacle(error, settings.base_url) or "Run the cell again."
            raise ModelError(f"The connection to {self._host} broke. {cause}") from None


def _well_formed(call: Json) -> Json:
    """A call that can be sent back in a history. Arguments that are broken text stay so."""
    function = call.get("function") or {}
    arguments = function.get("arguments") or {}
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    whole = {"type": "function", "function": {"name": function.get("name") or "unnamed", "arguments": text}}
    return {name: value for name, value in call.items() if name != "index"} | whole
