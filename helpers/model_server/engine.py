"""llama.cpp's own chat endpoint, which applies the model's chat template, on a port that only we can use."""

import json
import os
import secrets
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

import httpx2
import psutil

from helpers.errors import CourseError
from helpers.protocol.errors import RefusedRequest
from helpers.protocol.messages import Json

CONTEXT_TOKENS = 4096
PROMPT_CACHE_MIB = 384


class Engine:
    def __init__(self, path: Path) -> None:
        import xllamacpp

        key = secrets.token_hex(16)
        params = xllamacpp.CommonParams()
        params.model.path = str(path)
        params.n_ctx, params.n_parallel = CONTEXT_TOKENS, 1
        params.cpuparams.n_threads = psutil.cpu_count(logical=False) or os.cpu_count() or 1
        params.cpuparams_batch.n_threads = params.cpuparams.n_threads
        params.verbosity = 0
        params.cache_ram_mib = PROMPT_CACHE_MIB
        # Read and not mapped: llama.cpp rearranges 4-bit weights, and would then hold them twice.
        params.load_mode = xllamacpp.llama_load_mode.LLAMA_LOAD_MODE_NONE
        params.hostnames, params.api_keys, params.ui = ["127.0.0.1"], [key], False
        self.runtime = f"llama.cpp (xllamacpp {version('xllamacpp')}), {path.name}"
        try:
            self._llama = xllamacpp.Server(params)
        except RuntimeError:
            raise CourseError(
                f"llama.cpp could not load {path}. It must be a whole chat model in GGUF form, and fit in memory."
            ) from None
        self._http = httpx2.Client(
            base_url=self._llama.listening_address,
            headers={"Authorization": f"Bearer {key}", "Connection": "close"},  # it drops one after a stream
            timeout=None,
            trust_env=False,
        )

    def chat(self, request: Json) -> Iterator[Json]:
        """The chunks of a streamed reply. The last one holds the token counts."""
        body = request | {
            "stream": True,
            "stream_options": {"include_usage": True},
            "chat_template_kwargs": {"enable_thinking": False},  # minutes a reply, on a laptop
        }
        with self._http.stream("POST", "/v1/chat/completions", json=body) as response:
            if not response.is_success:
                raise _refusal(json.loads(response.read())["error"])
            for line in response.iter_lines():
                if line.startswith("data: {"):
                    chunk = json.loads(line.removeprefix("data: "))
                    if "error" in chunk:
                        raise _refusal(chunk["error"])
                    yield chunk


def _refusal(error: Json) -> RefusedRequest:
    if error.get("type") == "exceed_context_size_error":
        return RefusedRequest(
            f"This model's maximum context length is {error['n_ctx']} tokens, and the request needs "
            f"{error['n_prompt_tokens']}. Send fewer or shorter messages.",
            code="context_length_exceeded",
        )
    return RefusedRequest(f"llama.cpp refused the request: {error.get('message')}", error.get("code", 500))
