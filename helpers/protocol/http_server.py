"""An OpenAI-compatible HTTP server, in front of anything that can reply."""

import json
import os
import secrets
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Protocol

from helpers.errors import CourseError
from helpers.protocol.errors import RefusedRequest
from helpers.protocol.messages import Json, envelope
from helpers.protocol.streaming import chunk, chunks_of, event, event_stream
from helpers.protocol.validation import read_embedding_request, read_request

MAX_REQUEST_BYTES = 1_000_000


class Responder(Protocol):
    name: str

    def reply(self, request: Json, on_text: Callable[[str], None] = ...) -> Json: ...


class ModelServer(ThreadingHTTPServer):
    request_queue_size = 128  # a whole class may press Run at once
    allow_reuse_address = os.name != "nt"  # on Windows it would let two servers share a port
    chat: Responder
    embed: Callable[[Json], Json]
    key = ""  # with none, it answers anyone who can reach it


class Handler(BaseHTTPRequestHandler):
    server: ModelServer
    timeout = 60
    _streaming = False

    def do_GET(self) -> None:
        if self.path.rstrip("/") == "/v1/models":
            model = {"id": self.server.chat.name, "object": "model", "created": 0, "owned_by": "local"}
            self._send(200, {"object": "list", "data": [model]})
        else:
            self._send(404, self._no_such_route().body)

    def do_POST(self) -> None:
        with suppress(ConnectionError, TimeoutError):  # the learner interrupted the cell
            try:
                self._answer(self._read_body())
            except (RefusedRequest, CourseError) as error:
                refusal = error if isinstance(error, RefusedRequest) else RefusedRequest(str(error))
                if self._streaming:
                    self.wfile.write(event(refusal.body))
                else:
                    self._send(refusal.status, refusal.body)

    def _read_body(self) -> bytes:
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal():
            raise RefusedRequest("The request needs a Content-Length.", 411)
        if int(length) > MAX_REQUEST_BYTES:
            raise RefusedRequest(f"The request is larger than {MAX_REQUEST_BYTES} bytes.", 413)
        return self.rfile.read(int(length))

    def _answer(self, content: bytes) -> None:
        given = self.headers.get("Authorization", "").removeprefix("Bearer ")
        if self.server.key and not secrets.compare_digest(given.encode(), self.server.key.encode()):
            raise RefusedRequest("This server needs its key.", 401)
        if self.path == "/v1/chat/completions":
            self._complete(read_request(content))
        elif self.path == "/v1/embeddings":
            self._send(200, self.server.embed(read_embedding_request(content)))
        else:
            raise self._no_such_route()

    def _complete(self, request: Json) -> None:
        if not request.get("stream"):
            self._send(200, self.server.chat.reply(request))
            return
        head = envelope(self.server.chat.name)

        def send_text(text: str) -> None:
            delta = {"content": text} if self._streaming else {"role": "assistant", "content": text}
            self._stream(event(chunk(head, delta)))

        reply = self.server.chat.reply(request, send_text) | head
        self._stream(event_stream(chunks_of(request, reply, text_was_sent=self._streaming)))

    def _stream(self, data: bytes) -> None:
        # Headers wait for the first piece, so that an early refusal still gets its own status.
        if not self._streaming:
            self._streaming = True
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
        self.wfile.write(data)

    def _send(self, status: int, body: Json) -> None:
        content = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def _no_such_route(self) -> RefusedRequest:
        return RefusedRequest("This server has GET /v1/models, POST /v1/chat/completions and /v1/embeddings.", 404)
