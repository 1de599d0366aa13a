"""Fetch a file from the model hub. A broken download goes on where it stopped, and only a whole file gets its name."""

import hashlib
import logging
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from helpers.errors import CourseError


class DownloadError(CourseError):
    """The file could not be fetched."""


class Refused(DownloadError):
    """The hub answered, and will not give this file."""


def fetch(repository: str, revision: str, name: str, target: Path, sha256: str | None = None) -> Path:
    """With no checksum of ours, the hub's own is used. It gives one for each large file."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url
    from huggingface_hub.file_download import http_get  # hf_hub_download starts from zero in each process
    from tqdm import tqdm  # as text, so that a saved notebook holds no dead widget

    target.parent.mkdir(parents=True, exist_ok=True)
    unfinished, url = target.with_name(f"{target.name}.incomplete"), hf_hub_url(repository, name, revision=revision)
    with FileLock(target.with_name(f"{target.name}.lock")):
        if target.exists():
            return target
        with explaining_faults(f"{name} of {repository}"):
            about = get_hf_file_metadata(url, token=False, timeout=60)
        have = unfinished.stat().st_size if unfinished.exists() else 0
        need_space(target.parent, (about.size or 0) - have)
        if not (about.size and have >= about.size):
            with unfinished.open("ab") as file, explaining_faults(f"{name} of {repository}"):
                http_get(
                    url, file, resume_size=have, expected_size=about.size, displayed_filename=name, tqdm_class=tqdm
                )
        expected = sha256 or (about.etag if re.fullmatch("[0-9a-f]{64}", about.etag or "") else None)
        with unfinished.open("rb") as file:
            is_damaged = expected and hashlib.file_digest(file, "sha256").hexdigest() != expected
        if is_damaged:
            unfinished.unlink()
            raise DownloadError(f"{name} arrived damaged, so it was deleted. Try again.")
        return unfinished.replace(target)


def need_space(folder: Path, size: float) -> None:
    if shutil.disk_usage(folder).free < size:
        raise DownloadError(
            f"The model needs {size / 1e9:.1f} GB more in {folder}. "
            "Free some space, or set COURSE_MODEL_DIR to a folder on another disk."
        )


@contextmanager
def explaining_faults(what: str) -> Iterator[None]:
    logging.getLogger("huggingface_hub.utils._http").setLevel(logging.ERROR)  # it asks everyone to sign in
    try:
        yield
    except Exception as error:  # the hub's client raises a dozen unrelated types
        if (status := getattr(getattr(error, "response", None), "status_code", None)) in (401, 403, 404, 410, 451):
            raise Refused(f"huggingface.co refuses {what} (status {status}).") from error
        raise DownloadError(
            f"The download from huggingface.co stopped ({type(error).__name__}). "
            "Check your connection and try again: it will go on from where it stopped."
        ) from error
