"""Where the local models are kept, and how each is fetched."""

import os
import re
import shutil
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from helpers import extras
from helpers.model_server.download import explaining_faults, fetch, need_space
from helpers.settings import EMBEDDING_MODEL, LOCAL_MODEL

FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja", "*.safetensors"]


@dataclass(frozen=True)
class Model:
    name: str
    repository: str
    revision: str
    quantisation: str
    download_gigabytes: float
    converted_gigabytes: float


DEFAULT = Model(
    LOCAL_MODEL, "ibm-granite/granite-3.3-2b-instruct", "707f574c62054322f6b5b04b6d075f0a8f05e0f0", "Q4_0", 5.1, 1.5
)
# The publisher's own conversion of it: 1.45 GB.
READY = {
    "repository": "ibm-granite/granite-3.3-2b-instruct-GGUF",
    "revision": "7cdf86ccd1f1bb3491c9b7017b033f2e51367397",
    "name": "granite-3.3-2b-instruct-Q4_0.gguf",
    "sha256": "d5da3f5bb5a6ae442f830bdde0df4fcccb7e8bd395dc9ee5d28e704db4065592",
}
_EMBEDDING = (f"sentence-transformers/{EMBEDDING_MODEL}", "8e2a56f90460eff3a6ec43651cd7b15ff4d28c1a")
EMBEDDING_FILES = {
    "onnx/model.onnx": "6fd5d72fe4589f189f8ebc006442dbb529bb7ce38f8082112682524616046452",
    "tokenizer.json": "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037",
}


def model_path(model: Model = DEFAULT) -> Path:
    folder = os.environ.get("COURSE_MODEL_DIR") or user_cache_path("agent-course", appauthor=False)
    return Path(folder) / f"{model.name}-{model.quantisation}.gguf"


def name_of(path: Path) -> str:
    """A GGUF file's name, without its quantisation."""
    return re.sub(r"(?i)[-.](I?Q\d\w*|B?F\d\d)$", "", path.stem)


def has_model() -> bool:
    return model_path().exists() and extras.is_installed("local")


def has_embedding_model() -> bool:
    return all(_embedding_path(name).exists() for name in EMBEDDING_FILES) and extras.is_installed("vectors")


def ensure_model() -> Path:
    return model_path() if model_path().exists() else fetch(target=model_path(), **READY)


def ensure_converted(model: Model = DEFAULT) -> Path:
    """Fetch the original weights, and convert them. Only a finished file has its name, so any break is safe."""
    from huggingface_hub import list_repo_files

    from helpers.model_server.convert import convert

    target = model_path(model)
    downloads = target.with_suffix(".download")
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.with_suffix(".lock")):
        if not target.exists():
            have = sum(path.stat().st_size for path in downloads.rglob("*") if path.is_file())
            need_space(target.parent, (model.download_gigabytes + model.converted_gigabytes) * 1e9 - have)
            with explaining_faults(model.repository):
                names = list_repo_files(model.repository, revision=model.revision, token=False)
            for name in names:
                if Path(name).name == name and any(fnmatch(name, pattern) for pattern in FILES):
                    fetch(model.repository, model.revision, name, downloads / name)
            convert(downloads, target, model.quantisation)
            shutil.rmtree(downloads)
    return target


def ensure_embedding_model() -> list[Path]:
    """The model and its tokenizer."""
    paths = {name: _embedding_path(name) for name in EMBEDDING_FILES}
    return [
        path if path.exists() else fetch(*_EMBEDDING, name, path, EMBEDDING_FILES[name]) for name, path in paths.items()
    ]


def _embedding_path(name: str) -> Path:
    return model_path().parent / EMBEDDING_MODEL / name
