"""Turn a model's published weights into the one GGUF file that llama.cpp reads."""

import json
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (teaches numpy the bfloat16 type that the weights use)
import numpy as np
from numpy.typing import NDArray
from rich.progress import track
from safetensors import safe_open

# The families that can be converted, and llama.cpp's name for the way each one splits text into words.
PRE_TOKENIZERS = {"llama": "smollm", "smollm3": "smaug-bpe", "granite": "refact"}
ROWS_AT_ONCE = 4096  # a whole embedding table, as 32-bit numbers, would not fit a small laptop


def convert(source: Path, target: Path, quantisation: str = "Q8_0") -> None:
    """Write `target` from the files in `source`. It appears whole or not at all."""
    config = json.loads((source / "config.json").read_bytes())
    unfinished = target.with_suffix(".partial")
    writer = gguf.GGUFWriter(unfinished, config["model_type"])
    try:
        writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{quantisation}"])
        _add_shape(writer, config)
        _add_tokenizer(writer, config, source)
        for shard in sorted(source.glob("*.safetensors")):
            _add_weights(writer, config, shard, quantisation)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        unfinished.replace(target)
    finally:
        writer.close()
        unfinished.unlink(missing_ok=True)


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    if config["model_type"] == "granite":
        writer.add_attention_scale(config["attention_multiplier"])
        writer.add_embedding_scale(config["embedding_multiplier"])
        writer.add_residual_scale(config["residual_multiplier"])
        writer.add_logit_scale(config["logits_scaling"])


def _add_tokenizer(writer: gguf.GGUFWriter, config: dict[str, Any], source: Path) -> None:
    tokenizer = json.loads((source / "tokenizer.json").read_bytes())
    numbers = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    kinds = {
        token["content"]: gguf.TokenType.CONTROL if token["special"] else gguf.TokenType.USER_DEFINED
        for token in tokenizer["added_tokens"]
    }
    tokens = sorted(numbers, key=numbers.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(PRE_TOKENIZERS[config["model_type"]])
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.get(token, gguf.TokenType.NORMAL) for token in tokens])
    writer.add_token_merges(
        [pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    template = json.loads((source / "tokenizer_config.json").read_bytes()).get("chat_template")
    writer.add_chat_template(template or (source / "chat_template.jinja").read_text("utf-8"))


def _add_weights(writer: gguf.GGUFWriter, config: dict[str, Any], shard: Path, quantisation: str) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    with safe_open(shard, framework="numpy") as tensors:
        for name in track(tensors.keys(), description=f"Converting {shard.name}"):
            weights = tensors.get_tensor(name)
            if name.endswith("q_proj.weight"):
                weights = interleave_rotary_halves(weights, config["num_attention_heads"])
            elif name.endswith("k_proj.weight"):
                weights = interleave_rotary_halves(weights, config["num_key_value_heads"])
            # The embeddings also score every next token, so they suffer most from rounding.
            kind = gguf.GGMLQuantizationType[
                "F32" if weights.ndim == 1 else "Q8_0" if "embed" in name else quantisation
            ]
            parts = np.split(weights, range(ROWS_AT_ONCE, len(weights), ROWS_AT_ONCE))
            packed = np.concatenate([gguf.quantize(part.astype(np.float32), kind) for part in parts])
            writer.add_tensor(f"{names.get_name(name.removesuffix('.weight'))}.weight", packed, raw_dtype=kind)


def interleave_rotary_halves(weights: NDArray[Any], heads: int) -> NDArray[Any]:
    """The published weights pair a head's row i with row i + half; llama.cpp pairs neighbours."""
    rows = np.arange(len(weights)).reshape(heads, 2, -1)
    return weights[rows.transpose(0, 2, 1).ravel()]
