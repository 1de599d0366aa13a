"""A stand-in for a provider, on loopback. Its replies are scripted: no model writes them.

`python tests/stand_in.py` runs it alone and prints its address, to try the page with no model.
"""

import json
import re
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def says(text, finish="stop"):
    """A reply is a list of pieces to stream, and then the reason why it ended."""
    return [*({"content": word} for word in re.findall(r"\s*\S+", text)), finish]


def calls(name, *arguments, finish="tool_calls", id=None, **more):
    """One call for each argument, which is a dictionary or raw text."""
    pieces = []
    for index, each in enumerate(arguments):
        function = {"name": name, "arguments": each if isinstance(each, str) else json.dumps(each)}
        call = {"index": index, "id": id or f"call_{index}", "type": "function"}
        pieces.append({"tool_calls": [call | {"function": function} | more]})
    return [*pieces, finish]


def by_rule(messages):
    """Call a tool for "weather in X" or "train to X and Y". Otherwise repeat the last message."""
    role, text = messages[-1]["role"], messages[-1]["content"]
    for name, words in [("get_weather", "weather in"), ("book_train", "train to")]:
        if role == "user" and (found := re.search(rf"{words} ([\w ]+)", text)):
            return calls(name, *({"city": city} for city in found[1].split(" and ")))
    return says(f"Scripted reply: {text}")


class StandIn(ThreadingHTTPServer):
    """Sends the replies in `script`, and then answers by rule.

    A number in the script is an HTTP error, and so is (status, body, headers). An event inside a
    reply holds it until it is set. `refusal` may return such an error for any request.
    """

    request_queue_size = 256

    def __init__(self, delay=0.0):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script, self.requests, self.delay = [], [], delay
        self.refusal = lambda request: None

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request | {"key": self.headers["Authorization"]})
        script, messages = self.server.script, request["messages"]
        reply = self.server.refusal(request) or (script.pop(0) if script else by_rule(messages))
        asked = sum(len(message.get("tool_calls", [])) for message in messages)
        if asked != sum(message["role"] == "tool" for message in messages):
            reply = 400  # as a provider refuses a tool call with no result
        with suppress(ConnectionError):  # a test killed the service
            if isinstance(reply, int):
                reply = reply, {"error": {"message": "Some private words."}}, {}
            if isinstance(reply, tuple):
                self.start(reply[0], "application/json", reply[2])
                self.wfile.write(json.dumps(reply[1]).encode())
            else:
                self.start(200, "text/event-stream")
                self.stream(reply[:-1], reply[-1])

    def start(self, status, kind, headers=()):
        self.send_response(status)
        for header in {"Content-Type": kind, **dict(headers)}.items():
            self.send_header(*header)
        self.end_headers()

    def stream(self, pieces, finish):
        time.sleep(self.server.delay)
        self.send(choices=[{"index": 0, "delta": {"role": "assistant"}}])
        for piece in pieces:
            if isinstance(piece, threading.Event):
                piece.wait(60)
            else:
                self.send(choices=[{"index": 0, "delta": piece}])
        self.send(choices=[{"index": 0, "delta": {}, "finish_reason": finish}])
        self.send(choices=[], usage={"prompt_tokens": 11, "completion_tokens": 3})
        self.wfile.write(b"data: [DONE]\n\n")

    def send(self, **fields):
        chunk = {"id": "scripted", "object": "chat.completion.chunk", "model": "scripted", **fields}
        self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())

    def log_message(self, *arguments):
        pass


if __name__ == "__main__":
    server = StandIn()
    print(server.url, flush=True)
    with suppress(KeyboardInterrupt):
        server.serve_forever()
