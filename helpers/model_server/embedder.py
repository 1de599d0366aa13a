"""Turn texts into vectors with a small model in ONNX form, which needs no torch."""

import base64
import threading
from importlib.metadata import version
from typing import Any

import numpy as np

from helpers.errors import CourseError
from helpers.model_server import weights
from helpers.protocol.errors import RefusedRequest
from helpers.protocol.messages import Json, embedding_reply
from helpers.settings import EMBEDDING_MODEL

MOST_TOKENS = 256  # the limit on the model's card


class Embedder:
    def __init__(self) -> None:
        self._one_at_a_time = threading.Lock()
        self._session: Any = None

    def reply(self, request: Json) -> Json:
        with self._one_at_a_time:
            if self._session is None:
                self._load()
            texts = [self._tokenizer.encode(text) for text in request["input"]]
            if (longest := max(len(text.ids) for text in texts)) > MOST_TOKENS:
                raise RefusedRequest(
                    f"{EMBEDDING_MODEL} reads at most {MOST_TOKENS} tokens, and one text has {longest}. Split it.",
                    code="context_length_exceeded",
                )
            vectors = [self._vector(text.ids) for text in texts]
        reply = embedding_reply(request, EMBEDDING_MODEL, vectors, sum(len(text.ids) for text in texts))
        return reply | {"system_fingerprint": f"onnxruntime {version('onnxruntime')}"}

    def _load(self) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        try:
            model, tokenizer = weights.ensure_embedding_model()
        except CourseError as error:
            raise RefusedRequest(str(error), 503) from None
        editable = Tokenizer.from_str(tokenizer.read_text("utf-8"))
        editable.padding = editable.truncation = None  # a text that is silently cut would be found only by its start
        self._tokenizer = editable.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # more would slow the chat model, for no gain on short texts
        self._session = onnxruntime.InferenceSession(model.read_bytes(), options)

    def _vector(self, tokens: list[int]) -> str:
        """The mean of the tokens' vectors, at length 1. Each text runs alone, so its batch cannot change it."""
        ids = np.array([tokens], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean = self._session.run(None, inputs)[0][0].mean(axis=0)
        return base64.b64encode((mean / np.linalg.norm(mean)).astype("<f4").tobytes()).decode()
