"""Replies that a real model gave, each filed under the exact request that it answered."""

import hashlib
import json
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock

from helpers.files import write_whole
from helpers.protocol.messages import Json, ModelError, arguments_of, text_of
from helpers.settings import RECORDED_MODELS, folders_to_search

FORMAT = 1
SHIPPED = Path(__file__).parent / "recorded"
# Only files named as `save` names them: a folder called "recordings" may hold anything.
_FILES = "[!.]*-" + "[0-9a-f]" * 10 + ".json"
# Every other field counts, so an option that is new to us cannot be given a stale reply.
_NO_EFFECT = {"model", "stream", "stream_options", "user", "metadata", "store"}
_NEAR = 0.75  # the share of its words that a question keeps after a small edit
_DEFAULTS = {"tool_choice": "auto", "parallel_tool_calls": True, "n": 1, "response_format": {"type": "text"}}


class NoRecording(ModelError):
    """Nobody has recorded a reply to this request."""


@dataclass(frozen=True)
class Recording:
    request: Json
    reply: Json
    seconds: float


def essence(request: Json) -> Json:
    """What shapes the reply, without the ids and spellings that differ between clients."""
    options = {
        "max_tokens" if name == "max_completion_tokens" else name: value
        for name, value in request.items()
        if name not in _NO_EFFECT and value not in (None, [], _DEFAULTS.get(name))
    }
    call_numbers: dict[str, int] = {}
    options["messages"] = [_message_essence(message, call_numbers) for message in request["messages"]]
    if "tools" in options:
        options["tools"] = [_schema_essence(tool["function"]) for tool in options["tools"]]
    if "json_schema" in options.get("response_format", {}):
        options["response_format"] = _schema_essence(options["response_format"]["json_schema"]["schema"])
    if "temperature" in options:
        options["temperature"] = float(options["temperature"])
    return options


def _message_essence(message: Json, call_numbers: dict[str, int]) -> Json:
    parts = message.get("content")
    has_media = isinstance(parts, list) and any(part["type"] != "text" for part in parts)
    kept = {"role": message["role"].replace("developer", "system"), "content": parts if has_media else text_of(message)}
    if calls := message.get("tool_calls"):
        call_numbers.update({call["id"]: number for number, call in enumerate(calls)})
        kept["calls"] = [[call["function"]["name"], arguments_of(call)] for call in calls]
    if message["role"] == "tool":
        kept["answers"] = call_numbers[message["tool_call_id"]]
    elif message.get("name"):
        kept["name"] = message["name"]
    return kept


def _schema_essence(schema: Any) -> Any:
    if isinstance(schema, list):
        return [_schema_essence(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    kept = {}
    for key, value in schema.items():
        if key == "properties" and isinstance(value, dict):  # a model fills these in order, so order counts
            kept[key] = [[name, _schema_essence(item)] for name, item in value.items()]
        elif key in ("enum", "const", "default"):
            kept[key] = value
        elif key not in ("title", "strict") and (key, value) != ("additionalProperties", False):
            kept[key] = _schema_essence(value)
    return kept


def key_of(request: Json) -> str:
    return hashlib.sha256(json.dumps(essence(request), sort_keys=True).encode()).hexdigest()


def own_folder() -> Path | None:
    """The nearest `recordings` folder that holds some, in the working folder or above it."""
    folders = (folder / "recordings" for folder in folders_to_search())
    return next((folder for folder in folders if any(folder.glob(_FILES))), None)


def shipped_sets(model: str) -> list[Path]:
    """A model's own recordings, and then those of each newer model."""
    if model not in RECORDED_MODELS:
        raise ModelError(
            f"The course has recordings of {' and '.join(RECORDED_MODELS)}, and not of {model}. "
            "Send helpers.model_name(), or set COURSE_BACKEND=api and OPENAI_MODEL in .env to use another."
        )
    return [SHIPPED / name for name in RECORDED_MODELS[RECORDED_MODELS.index(model) :]]


def name_for(words: list[str], key: str, fallback: str) -> str:
    return f"{'-'.join(words)[:36].strip('-') or fallback}-{key[:10]}.json"


def save(recording: Recording, folder: Path, server: str = "") -> Recording:
    """Keep a recording, and return the one that will be played back.

    If another notebook has saved this request meanwhile, its reply stays: later recordings hold its words.
    """
    key = key_of(recording.request)
    path = folder / name_for(_question(recording.request, "[a-z0-9]+"), key, "reply")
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
        """The error for a request with no recording: what differs, if one is near, and how to go live."""
        asked, yours = _question(request), _lines(request)
        near = [
            _lines(known.request)
            for known in self._by_key.values()
            if _likeness(asked, _question(known.request)) >= _NEAR
        ]
        words = " ".join(yours).split()
        nearest = max(near, key=lambda lines: _likeness(words, " ".join(lines).split()), default=None)
        return NoRecording(
            "No model reply is recorded for this request."
            + (_difference(yours, nearest) if nearest else "\nTo ask your own questions, go live")
            + " in one of two ways, then run the notebook again from the top:\n"
            "  1. On this computer: run `python start.py serve`, and put COURSE_BACKEND=local in a .env file.\n"
            "  2. With a provider: put COURSE_BACKEND=api, OPENAI_BASE_URL, OPENAI_API_KEY and OPENAI_MODEL there."
        )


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


def _lines(request: Json) -> list[str]:
    options = essence(request)
    lines = []
    for message in options.pop("messages"):
        extra = {key: value for key, value in message.items() if key not in ("role", "content", "answers")}
        lines.append(f"{message['role']}: {message['content']} {extra or ''}".strip())
    return lines + [f"{name}: {json.dumps(options[name], sort_keys=True)}" for name in sorted(options)]


def _question(request: Json, word: str = r"\w+") -> list[str]:
    """The words of the user's last message."""
    asked = [text_of(message) for message in request["messages"] if message["role"] == "user"]
    return re.findall(word, "".join(asked[-1:]).lower())


def _likeness(yours: list[str], theirs: list[str]) -> float:
    return SequenceMatcher(None, yours[:500], theirs[:500], autojunk=False).ratio()


def _difference(yours: list[str], nearest: list[str]) -> str:
    pairs = zip([*yours, "(nothing more)"], [*nearest, "(nothing more)"], strict=False)
    mine, theirs = next((pair for pair in pairs if pair[0] != pair[1]), (yours[-1], ""))
    start = max(0, len(os.path.commonprefix([mine, theirs])) - 60)
    return (
        " It differs from the nearest recording here:\n"
        f"  yours:    {_excerpt(mine, start)}\n"
        f"  recorded: {_excerpt(theirs, start)}\n"
        "Undo your edit, or go live"
    )


def _excerpt(line: str, start: int) -> str:
    return (
        ("..." if start else "")
        + line[start : start + 110].replace("\n", "\\n")
        + ("..." if line[start + 110 :] else "")
    )
