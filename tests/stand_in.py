"""A server on loopback that plays a provider or a web service."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from helpers.protocol.messages import completion
from helpers.protocol.streaming import chunks_of, event_stream

KEY = "sk-test-0123456789abcdef"
STALL = object()  # accept the request and never answer
HANG_UP = object()


@dataclass
class Reply:
    body: object  # text and bytes are sent as they are, and anything else as JSON
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Request:
    path: str
    query: dict
    headers: object
    body: object


def says(text, model="big-model"):
    return Reply(completion(model, {"content": text}, "stop", 11, 3))


def calls(name, model="big-model", extra=None, **arguments):
    call = {"id": "call_1", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
    return Reply(completion(model, {"content": None, "tool_calls": [call | (extra or {})]}, "tool_calls", 11, 3))


def refuses(message, status=400, **fields):
    return Reply({"error": {"message": message, **fields}}, status)


def as_asked(reply, request):
    """The reply as a stream, if the request is for one."""
    is_stream = request.get("stream") and reply.status == 200
    return Reply(event_stream(chunks_of(request, reply.body))) if is_stream else reply


class StandIn(ThreadingHTTPServer):
    """Sends its replies in order, and then the last one again and again. A reply may be a function of the body."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.replies, self.requests = [], []
        self.stopped = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def will_send(self, *replies):
        self.replies = list(replies)

    def stop(self):
        """From now on, connections are refused."""
        self.stopped.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address, content = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        server = self.server
        server.requests.append(
            Request(address.path, dict(parse_qsl(address.query)), self.headers, json.loads(content or "null"))
        )
        reply = server.replies.pop(0) if server.replies[1:] else server.replies[0]
        if callable(reply):
            reply = reply(json.loads(content))
        if reply is STALL:
            server.stopped.wait()
        if reply in (STALL, HANG_UP):
            return
        is_raw = isinstance(reply.body, str | bytes)
        body = reply.body if is_raw else json.dumps(reply.body)
        self.send_response(reply.status)
        headers = {"Content-Type": "text/plain" if is_raw else "application/json"}
        if "Retry-After" not in reply.headers:
            headers["Retry-After-Ms"] = "1"  # so that the SDK's retries take no time
        for name, value in (headers | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode() if isinstance(body, str) else body)

    do_POST = do_CONNECT = do_GET

    def log_message(self, *arguments):
        pass
