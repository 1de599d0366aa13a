"""The other models, and the other way of asking, that the course's server is measured against."""

from dataclasses import replace

from openai.lib.streaming.chat import ChatCompletionStreamState
from openai.types.chat import ChatCompletionChunk

from helpers.model_server.engine import Engine
from helpers.model_server.weights import DEFAULT, Model
from helpers.protocol.messages import Json

MODELS = {
    "smollm3": Model(
        "SmolLM3-3B", "HuggingFaceTB/SmolLM3-3B", "fcdab600285a1a9288ed2b08a38e2499bb9cca79", "Q4_0", 6.2, 1.9
    ),
    "granite": DEFAULT,
    "granite-q8": replace(DEFAULT, quantisation="Q8_0", converted_gigabytes=2.7),
}


def in_own_format(engine: Engine, request: Json) -> Json:
    """Leave the tools to the model's chat template and llama.cpp's parser, as `llama-server --jinja` does."""
    so_far = ChatCompletionStreamState()
    for chunk in engine.chat(request | {"temperature": 0, "max_tokens": 150}):
        so_far.handle_chunk(ChatCompletionChunk.model_construct(**chunk))
    return so_far.current_completion_snapshot.to_dict(warnings=False, exclude_none=True)
