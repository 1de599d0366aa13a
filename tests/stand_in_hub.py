"""A server on loopback that plays the model hub. It serves local files under any repository and revision."""

import hashlib
import json
import re
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def sha256(path):
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Hub(ThreadingHTTPServer):
    def __init__(self, files):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.files = f"http://127.0.0.1:{self.server_port}", files
        self.checksums = {name: sha256(path) for name, path in files.items()}
        self.ranges = []  # the name and the first byte of each download
        self.stall_after = None  # so many bytes of the next download
        self.takes_ranges, self.stopped = True, threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.stopped.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, name = self.server, re.sub(r".*/resolve/\w+/", "", self.path)
        if "/tree/" in self.path:
            listed = [{"type": "file", "path": name, "size": 1, "oid": "1" * 40} for name in hub.files]
            self.begin(200, {})
            self.wfile.write(json.dumps(listed).encode())
        elif name not in hub.files:
            self.begin(403, {"Content-Length": 0})
        else:
            with suppress(ConnectionError):
                self.send_file(hub, name)

    do_HEAD = do_GET

    def send_file(self, hub, name):
        size = hub.files[name].stat().st_size
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) * hub.takes_ranges
        headers = {"Content-Length": size - start, "ETag": f'"{hub.checksums[name]}"', "X-Repo-Commit": "0" * 40}
        self.begin(
            206 if start else 200, headers | ({"Content-Range": f"bytes {start}-{size - 1}/{size}"} if start else {})
        )
        if self.command == "GET":
            hub.ranges.append((name, start))
            count, hub.stall_after = hub.stall_after, None
            with hub.files[name].open("rb") as file:
                self.connection.sendfile(file, start, count)
            if count:
                hub.stopped.wait()

    def begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *arguments):
        pass
