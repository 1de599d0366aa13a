"""Change some settings in `.env`, and keep the rest of the file."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from helpers.files import write_whole
from helpers.settings import find_upwards, lines_of, top_of_copy


def file_to_write() -> Path:
    """The one in use. If there is none that we may change, a new one that serves the whole copy of the course."""
    found = find_upwards(".env")
    if found and os.access(found, os.W_OK) and os.access(found.resolve().parent, os.W_OK):
        return found.resolve()
    return top_of_copy() / ".env"


def save_settings(path: Path, changes: Mapping[str, str]) -> None:
    """An empty value removes a setting. What it replaces stays as a comment, since a provider shows a key only once."""
    text, left = "", dict(changes)
    for line in lines_of(path) if path.exists() else []:
        name, whole = (line.key or "").upper(), line.original.string.replace("\r\n", "\n")
        whole = whole if whole.endswith("\n") else f"{whole}\n"
        if name not in changes or (name in left and line.value == left[name]):
            left.pop(name, None)
            text += whole
        else:
            above, setting = whole.removesuffix(whole.lstrip()), whole.lstrip()
            is_worth_keeping = line.value and name != "COURSE_BACKEND"
            text += above + ("".join(f"# {part}" for part in setting.splitlines(True)) if is_worth_keeping else "")
            text += _line(name, left.pop(name, ""))
    text += "".join(_line(name, value) for name, value in left.items())
    write_whole(path, text.encode(), is_secret=True)


def _line(name: str, value: str) -> str:
    if not re.fullmatch(r"[\w./:@+=-]*", value):
        value = "'" + re.sub(r"(['\\])", r"\\\1", value) + "'"
    return f"{name}={value}\n" if value else ""
