"""Replies that a real model gave, each filed under the exact request that it answered."""

import hashlib
import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from filelock import FileLock

from helpers.files import write_whole
from helpers.models.matching import key_of
from helpers.models.missing import NoRecording, explain_missing, question_words
from helpers.protocol.errors import ModelError
from helpers.protocol.messages import Json
from helpers.settings import LOCAL_MODEL, SettingsError, folders_to_search

FORMAT = 1
SHIPPED = Path(__file__).parent / "recorded"
# Only files named as `save` names them: a folder called "recordings" may hold anything.
_FILES = "[!.]*-" + "[0-9a-f]" * 10 + ".json"


@dataclass(frozen=True)
class Recording:
    request: Json
    reply: Json
    seconds: float


def own_folder() -> Path | None:
    """The nearest `recordings` folder that holds some, in the working folder or above it."""
    folders = (folder / "recordings" for folder in folders_to_search())
    return next((folder for folder in folders if any(folder.glob(_FILES))), None)


def use_recordings(model: str) -> None:
    """Say whose replies this notebook describes. It is an error if the course has no recordings of that model."""
    if model != LOCAL_MODEL:
        raise SettingsError(
            f"The course has no recordings of {model!r}. It has those of {LOCAL_MODEL}.\n"
            "This notebook and the course are of different versions. Update the course, and run `python start.py` "
            f'to get its lessons. In a notebook of your own, write helpers.use_recordings("{LOCAL_MODEL}").'
        )


def shipped_folder(request: Json) -> Path:
    """The course's recordings. They never answer in the name of another model."""
    if (model := request.get("model")) != LOCAL_MODEL:
        raise ModelError(
            f"The course has recordings of {LOCAL_MODEL}, and not of {model}. "
            "Send helpers.model_name(), or set COURSE_BACKEND=api and OPENAI_MODEL in .env to use another."
        )
    return SHIPPED / LOCAL_MODEL


def name_for(words: list[str], key: str, fallback: str) -> str:
    return f"{'-'.join(words)[:36].strip('-') or fallback}-{key[:10]}.json"


def save(recording: Recording, folder: Path, server: str = "") -> Recording:
    """Keep a recording, and return the one that will be played back.

    If another notebook has saved this request meanwhile, its reply stays: later recordings hold its words.
    """
    key = key_of(recording.request)
    path = folder / name_for(question_words(recording.request, "[a-z0-9]+"), key, "reply")
    stored = {
        "format": FORMAT,
        "model": recording.reply.get("model"),
        "runtime": ", ".join(filter(None, [server, recording.reply.get("system_fingerprint")])),
        "seconds": round(recording.seconds, 1),
        "request": recording.request,
        "reply": recording.reply,
    }
    lock_name = f"agent-course-{hashlib.sha256(bytes(folder.resolve())).hexdigest()[:16]}.lock"
    with FileLock(Path(tempfile.gettempdir(), lock_name)):
        if not path.exists():
            write_whole(path, (json.dumps(stored, indent=1, ensure_ascii=False) + "\n").encode())
    return _read(path, path.stat().st_mtime_ns)[1]


class Recordings:
    """The recordings in some folders. An earlier folder wins."""

    def __init__(self, *folders: Path) -> None:
        paths = [path for folder in reversed(folders) for path in sorted(folder.glob(_FILES))]
        self._by_key = dict(_read(path, path.stat().st_mtime_ns) for path in paths)

    def find(self, request: Json) -> Recording | None:
        return self._by_key.get(key_of(request))

    def models(self) -> list[str]:
        return sorted({str(recording.reply.get("model")) for recording in self._by_key.values()})

    def missing(self, request: Json) -> NoRecording:
        return explain_missing(request, [known.request for known in self._by_key.values()])


@cache
def _read(path: Path, modified: int) -> tuple[str, Recording]:
    with reading(path) as stored:
        if not stored["reply"]["choices"][0]["message"]:
            raise ValueError("no reply")
        return key_of(stored["request"]), Recording(stored["request"], stored["reply"], stored["seconds"])


@contextmanager
def reading(path: Path) -> Iterator[Json]:
    """What a recording's file holds. A part that the block finds missing or malformed means that it is damaged."""
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] != FORMAT:
            raise ModelError(f"The recording {path} is from a newer version of the course. Update the course.")
        yield stored
    except (ValueError, LookupError, TypeError, AttributeError):
        raise ModelError(f"The recording {path} is damaged. Restore it, or remove it and record again.") from None
