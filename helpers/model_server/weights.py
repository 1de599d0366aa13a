"""Fetch a model's weights and keep one converted copy."""

import importlib.util
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from helpers.errors import CourseError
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
EMBEDDING = Model(
    EMBEDDING_MODEL,
    f"sentence-transformers/{EMBEDDING_MODEL}",
    "8e2a56f90460eff3a6ec43651cd7b15ff4d28c1a",
    "F32",
    0.1,
    0,
)


class DownloadError(CourseError):
    """The weights could not be fetched."""


def model_path(model: Model = DEFAULT) -> Path:
    folder = os.environ.get("COURSE_MODEL_DIR") or user_cache_path("agent-course", appauthor=False)
    return Path(folder) / f"{model.name}-{model.quantisation}.gguf"


def name_of(path: Path) -> str:
    """A GGUF file's name, without its quantisation."""
    return re.sub(r"(?i)[-.](I?Q\d\w*|B?F\d\d)$", "", path.stem)


def extra_is_installed() -> bool:
    return importlib.util.find_spec("xllamacpp") is not None


def ensure_model(model: Model = DEFAULT) -> Path:
    """The converted model. Only a finished file has that name, so any break is safe to retry."""
    target = model_path(model)
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.with_suffix(".lock")):
        if not target.exists():
            from helpers.model_server.convert import convert

            downloads = target.with_suffix(".download")
            _download(model, downloads)
            convert(downloads, target, model.quantisation)
            shutil.rmtree(downloads)
    return target


def ensure_embedding_model() -> list[Path]:
    """The model and its tokenizer. The hub's client gives a file its name only once it is whole."""
    from huggingface_hub import hf_hub_download

    folder, names = model_path().parent / EMBEDDING.name, ["onnx/model.onnx", "tokenizer.json"]
    if not all((folder / name).exists() for name in names):
        with _downloading(EMBEDDING):
            for name in names:
                hf_hub_download(EMBEDDING.repository, name, revision=EMBEDDING.revision, local_dir=folder)
    return [folder / name for name in names]


def _download(model: Model, folder: Path) -> None:
    from huggingface_hub import snapshot_download

    needed = model.download_gigabytes + model.converted_gigabytes
    already_here = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    if shutil.disk_usage(folder.parent).free + already_here < needed * 1e9:
        raise CourseError(
            f"The model needs {needed:.1f} GB free in {folder.parent} while it is converted, and "
            f"{model.converted_gigabytes} GB afterwards. "
            "Free some space, or set COURSE_MODEL_DIR to a folder on another disk."
        )
    with _downloading(model):
        snapshot_download(model.repository, revision=model.revision, allow_patterns=FILES, local_dir=folder)


@contextmanager
def _downloading(model: Model) -> Iterator[None]:
    print(f"Downloading {model.repository} ({model.download_gigabytes} GB). This happens once.", flush=True)
    try:
        yield
    except Exception as error:  # the hub's client raises a dozen unrelated types
        raise DownloadError(
            f"The download from huggingface.co failed ({type(error).__name__}). "
            "Check your connection and run the same command again."
        ) from error
