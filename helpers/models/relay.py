"""The chosen backend at a real address, for clients and programs that know nothing of the course."""

import re
import secrets
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

from helpers.models.backends import following_settings
from helpers.models.calls import ModelCall, report
from helpers.models.embeddings import embed
from helpers.protocol.http_server import Handler, ModelServer
from helpers.protocol.messages import Json, text_of
from helpers.settings import load_settings


@dataclass(frozen=True)
class ModelAddress:
    url: str
    name: str
    key: str = field(repr=False)


def model_address() -> ModelAddress:
    """An OpenAI-compatible server on loopback, with replies from the chosen backend. It ends with this process."""
    server = _server()
    server.chat = _Relay()
    return ModelAddress(f"http://127.0.0.1:{server.server_port}/v1", server.chat.name, server.key)


@cache
def _server() -> ModelServer:
    server = ModelServer(("127.0.0.1", 0), _QuietHandler)
    server.key = secrets.token_urlsafe(24)  # a paid provider may be behind it, on a shared computer
    server.embed = embed
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


class _Relay:
    def __init__(self) -> None:
        self.name, self._backend = load_settings().model, following_settings()

    def reply(self, request: Json, on_text: Callable[[str], None] = lambda text: None) -> Json:
        """The reply is fetched whole, and an answer is then passed on a word at a time."""
        call = self._backend({name: value for name, value in request.items() if not name.startswith("stream")})
        assert isinstance(call, ModelCall)
        report(call)
        message = call.reply["choices"][0]["message"]
        for word in re.findall(r"\s*\S+|\s+", "" if message.get("tool_calls") else text_of(message)):
            on_text(word)
        return call.reply


class _QuietHandler(Handler):
    def log_message(self, format: str, *arguments: object) -> None:
        """Nothing, since it would appear under whichever cell is running."""
