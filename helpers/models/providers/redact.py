"""Pass on what a service said, without the key that it may have echoed."""

import re
from functools import cache
from typing import Any

HIDDEN = "[your key]"
_SECRET_LENGTH = 10  # a shorter key is a placeholder, such as "ollama", and may be an ordinary word


def quote(text: str, key: str = "", limit: int = 300) -> str:
    """The text on one short line. The key goes before the cut, so that no part of it is left."""
    if 0 < len(key) < _SECRET_LENGTH:  # only as a whole word: "x" must not eat the letters of the message
        text = re.sub(rf"(?<!\w){re.escape(key)}(?!\w)", HIDDEN, text)
    line = " ".join(clean(text, key).split())
    return line if len(line) <= limit else line[: limit - 3] + "..."


def clean(value: Any, key: str) -> Any:
    """Any JSON value, with no key in it, and no half character, which could be neither saved nor sent back."""
    if isinstance(value, dict):
        return {clean(name, key): clean(item, key) for name, item in value.items()}
    if isinstance(value, list):
        return [clean(item, key) for item in value]
    if not isinstance(value, str):
        return value
    text = value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if len(key) < _SECRET_LENGTH:
        return text
    return re.sub(r"[\w-]{16,}", lambda word: HIDDEN if word[0] in key else word[0], _spellings(key).sub(HIDDEN, text))


def ready_part(text: str, key: str) -> str:
    """As much of a streamed text as `clean` can judge yet. The rest may be the start of the key, or half an emoji."""
    endings = ["[\ud800-\udbff]"]
    if len(key) >= _SECRET_LENGTH:
        endings += [re.escape(key[:1]), re.escape(key[:2]), re.escape(key[:3]) + "[!-~]*"]
    return re.sub(rf"({'|'.join(endings)})\Z", "", text)


@cache
def _spellings(key: str) -> re.Pattern[str]:
    """The key as it is, broken over lines, or escaped for JSON, a web address or a web page."""
    signs = [
        sign if sign.isalnum() else rf"(?:\\*{re.escape(sign)}|(?:%|\\+u00){ord(sign):02x}|&#?\w+;)" for sign in key
    ]
    return re.compile(r"\s*".join(signs), re.IGNORECASE)
