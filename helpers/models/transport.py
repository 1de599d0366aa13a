"""An HTTP transport that sits under the real SDK and hands each request to a backend."""

from collections.abc import AsyncIterator, Callable, Iterator

import anyio.to_thread
import httpx2

from helpers.models.calls import ModelCall, report
from helpers.protocol.errors import RefusedRequest
from helpers.protocol.messages import Json
from helpers.protocol.streaming import chunks_of, event_stream
from helpers.protocol.validation import read_embedding_request, read_request

# A backend returns a finished call, or the bytes of a live stream.
Backend = Callable[[Json], ModelCall | Iterator[bytes]]


class CourseTransport(httpx2.BaseTransport, httpx2.AsyncBaseTransport):
    def __init__(self, backend: Backend, embed: Callable[[Json], Json] | None = None) -> None:
        self._backend, self._embed = backend, embed

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        try:
            if self._embed and request.url.path.endswith("/embeddings"):
                return httpx2.Response(200, json=self._embed(read_embedding_request(request.read())))
            if not request.url.path.endswith("/chat/completions"):
                raise RefusedRequest("The course's clients serve embeddings and chat completions only.", 404)
            body = read_request(request.read())
            answer = self._backend(body)
        except RefusedRequest as refusal:
            return httpx2.Response(refusal.status, json=refusal.body)
        if isinstance(answer, ModelCall):
            report(answer)
            if not body.get("stream"):
                return httpx2.Response(200, json=answer.reply)
            answer = iter([event_stream(chunks_of(body, answer.reply))])
        return httpx2.Response(200, headers={"Content-Type": "text/event-stream"}, stream=_Stream(answer))

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        await request.aread()
        return await anyio.to_thread.run_sync(self.handle_request, request, abandon_on_cancel=True)


class _Stream(httpx2.SyncByteStream, httpx2.AsyncByteStream):
    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces = pieces

    def __iter__(self) -> Iterator[bytes]:
        return self._pieces

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while piece := await anyio.to_thread.run_sync(next, self._pieces, b""):
            yield piece
