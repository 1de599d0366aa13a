"""Read the course's settings from the environment and from a `.env` file."""

import io
import ipaddress
import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import charset_normalizer
from dotenv.parser import Binding, parse_stream

from helpers.errors import CourseError
from helpers.files import MANIFEST

LOCAL_MODEL = "Granite-3.3-2B-Instruct"  # `serve` runs it, and the lessons are recorded on it
EMBEDDING_MODEL = "all-MiniLM-L6-v2"
LOCAL_PORT = 8765
OPENAI_URL = "https://api.openai.com/v1"
BACKENDS = ("recorded", "local", "api")
TOOL_DATA = ("sample", "live")
NAMES = (
    *("COURSE_BACKEND", "COURSE_TOOLS", "COURSE_TIMEOUT"),
    *("COURSE_LOCAL_URL", "COURSE_REQUEST_OPTIONS", "COURSE_CONTACT"),
    *("OPENAI_BASE_URL", "OPENAI_API_KEY", "OPENAI_MODEL", "OPENAI_EMBEDDING_MODEL", "SERPAPI_API_KEY"),
)
_VS_CODE = {"VSCODE_PID", "VSCODE_CWD", "VSCODE_HANDLES_UNCAUGHT_ERRORS"}
_OURS = re.compile(r"\b(COURSE|OPENAI|SERPAPI)_\w+", re.IGNORECASE)

# The environment for tests and builds: a private `.env` must not change their results.
ISOLATED = {"COURSE_BACKEND": "recorded", "COURSE_TOOLS": "sample", "COURSE_DOTENV": "off"}


class SettingsError(CourseError):
    """A setting is missing or has a value that cannot work."""


@dataclass(frozen=True)
class Settings:
    backend: str
    model: str
    base_url: str
    timeout: float
    tools: str
    api_key: str = field(default="", repr=False)
    env_file: Path | None = None
    overridden: tuple[str, ...] = ()  # the names in `.env` that the environment gives another value
    request_options: dict[str, Any] = field(default_factory=dict, repr=False, hash=False)
    model_setting: str = "OPENAI_MODEL"

    @property
    def url_setting(self) -> str:
        return "OPENAI_BASE_URL" if self.backend == "api" else "COURSE_LOCAL_URL"


def folders_to_search() -> list[Path]:
    """Where a learner's own `.env` and recordings may be, nearest first. Tests and marking use none."""
    return [] if os.environ.get("COURSE_DOTENV") == "off" else [Path.cwd(), *Path.cwd().parents]


def find_upwards(name: str) -> Path | None:
    """The nearest file with this name, in the working folder or above it."""
    return next((folder / name for folder in folders_to_search() if (folder / name).is_file()), None)


def top_of_copy() -> Path:
    """The top folder of the learner's copy of the course. Outside a copy, the working folder."""
    manifest = find_upwards(MANIFEST)
    return manifest.parent if manifest else Path.cwd()


def load_settings(changes: Mapping[str, str] = {}) -> Settings:
    """Read the settings afresh. The environment wins over `.env`. `changes` win over both, to try them out."""
    env_file = find_upwards(".env")
    values, overridden = _values(env_file)
    values = {name: value for name, value in (values | dict(changes)).items() if value}
    overridden = tuple(name for name in overridden if name not in changes)
    backend, tools = _choice(values, "COURSE_BACKEND", BACKENDS), _choice(values, "COURSE_TOOLS", TOOL_DATA)
    if (backend, tools) == ("recorded", "live"):
        raise SettingsError(
            "COURSE_TOOLS=live cannot work with recorded replies: none of them has seen today's results.\n"
            "Set COURSE_BACKEND to local or api, or set COURSE_TOOLS=sample."
        )
    if backend != "api":
        url, timeout = _local_url(values), _timeout(values, 600)
        return Settings(backend, LOCAL_MODEL, url, timeout, tools, "", env_file, overridden)

    url, key = _address(values, "OPENAI_BASE_URL", OPENAI_URL), _key(values, "OPENAI_API_KEY")
    if "OPENAI_MODEL" not in values:
        raise SettingsError("COURSE_BACKEND=api needs OPENAI_MODEL. Set it in .env to a model that your provider has.")
    if url == OPENAI_URL and not key:
        raise SettingsError("COURSE_BACKEND=api needs OPENAI_API_KEY, or OPENAI_BASE_URL for a service with no key.")
    model, options = values["OPENAI_MODEL"], _request_options(values)
    return Settings(backend, model, url, _timeout(values, 120), tools, key, env_file, overridden, options)


def load_embedding_settings(*, from_provider: bool = True) -> Settings:
    """Many providers have no embeddings, so `api` acts as `local` until a model is named for them."""
    settings = load_settings()
    values = _values(settings.env_file)[0]
    if settings.backend == "api" and from_provider and (model := values.get("OPENAI_EMBEDDING_MODEL")):
        return replace(settings, model=model, model_setting="OPENAI_EMBEDDING_MODEL")
    backend = "recorded" if settings.backend == "recorded" else "local"
    return replace(settings, backend=backend, model=EMBEDDING_MODEL, base_url=_local_url(values), api_key="")


def current_values() -> dict[str, str]:
    """Each setting that is in force, as it was written."""
    return _values(find_upwards(".env"))[0]


def tools_are_live() -> bool:
    """Read apart from the rest, so that a tool works while the model's settings are unfinished."""
    return _choice(current_values(), "COURSE_TOOLS", TOOL_DATA) == "live"


def serpapi_key() -> str:
    return _key(current_values(), "SERPAPI_API_KEY")


def contact() -> str:
    """Where a web service can reach whoever runs the live tools."""
    address = current_values().get("COURSE_CONTACT", "")
    if address and not re.fullmatch(r"(https?://|[!-~]+@)[!-~]+", address):
        raise SettingsError("COURSE_CONTACT must be an email address or a whole web address, in Latin letters.")
    return address


def host_of(url: str) -> str:
    """The host and port, without any password."""
    return urlsplit(url).netloc.rpartition("@")[2]


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _values(env_file: Path | None) -> tuple[dict[str, str], tuple[str, ...]]:
    saved, exported = read_env_file(env_file) if env_file else {}, _tidy(dict(os.environ))
    # A key goes only to the address that stands beside it. Beside none, it is OpenAI's. If the environment has the
    # file's own address, something copied the file into it, and the key there may be for any other.
    may_be_copied = _provider_of(saved) == _provider_of(exported) != OPENAI_URL
    sources = [saved] if may_be_copied else [saved, exported]
    if (
        env_file and _VS_CODE & os.environ.keys()
    ):  # its kernel has a copy of the file as it once was, which must not win
        exported = {name: value for name, value in exported.items() if name == "SERPAPI_API_KEY"} | saved
        sources.reverse()
    values = {name: value for name, value in (saved | exported).items() if name != "OPENAI_API_KEY"}
    for source in sources:
        if "OPENAI_API_KEY" in source and _provider_of(source) == _provider_of(values):
            values["OPENAI_API_KEY"] = source["OPENAI_API_KEY"]
    return values, tuple(name for name in saved if saved[name] != values.get(name, saved[name]))


def _provider_of(values: Mapping[str, str]) -> str:
    return without_route(values.get("OPENAI_BASE_URL", OPENAI_URL))


def without_route(url: str) -> str:
    return url.rstrip("/").removesuffix("/chat/completions")


def _tidy(values: dict[str, str]) -> dict[str, str]:
    return {name.upper(): value.strip() for name, value in values.items() if _OURS.match(name) and value.strip()}


def lines_of(path: Path) -> list[Binding]:
    """A `.env` file, in whatever encoding it was saved."""
    text = charset_normalizer.from_path(path).best()
    if text is None:
        raise SettingsError(f"{path} is not a text file. Save it again as UTF-8.")
    return list(parse_stream(io.StringIO(str(text))))


def read_env_file(path: Path) -> dict[str, str]:
    """The course's settings in the file."""
    values = {}
    for line in lines_of(path):
        if line.key and line.value is not None and line.key.isidentifier():
            values[line.key] = line.value
        # Another program's lines are not ours to judge. The line itself is not shown: it may hold a key.
        elif (line.error or line.key) and (name := _OURS.search(line.original.string)):
            raise SettingsError(f"The line for {name[0]} in {path} cannot be read. Write it as {name[0]}=value.")
    return _tidy(values)


def _key(values: dict[str, str], name: str) -> str:
    key = values.get(name, "")
    if not (key.isascii() and key.isprintable()) or " " in key:
        raise SettingsError(f"{name} holds a space or a character that no key has. Paste it again.")
    return key


def _choice(values: dict[str, str], name: str, allowed: tuple[str, ...]) -> str:
    value = values.get(name, allowed[0]).lower()
    if value not in allowed:
        raise SettingsError(f"{name} is {value!r}. It must be one of: {', '.join(allowed)}.")
    return value


def _address(values: dict[str, str], name: str, default: str) -> str:
    url = without_route(values.get(name, default))
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    except ValueError:
        pass
    raise SettingsError(f"{name} must be a whole web address, such as {default}")


def _local_url(values: dict[str, str]) -> str:
    return _address(values, "COURSE_LOCAL_URL", f"http://127.0.0.1:{LOCAL_PORT}/v1")


def _request_options(values: dict[str, str]) -> dict[str, Any]:
    try:
        options = json.loads(values.get("COURSE_REQUEST_OPTIONS", "{}"))
        json.dumps(options, allow_nan=False)
    except ValueError:
        options = None
    if not isinstance(options, dict):
        raise SettingsError('COURSE_REQUEST_OPTIONS must be a JSON object on one line, such as {"top_p": 0.9}.')
    if taken := options.keys() & {"model", "messages", "stream"}:
        raise SettingsError(f"COURSE_REQUEST_OPTIONS cannot set {min(taken)}: each call sets its own.")
    return options


def _timeout(values: dict[str, str], default: int) -> float:
    text = values.get("COURSE_TIMEOUT", str(default))
    if not text.replace(".", "", 1).isdecimal() or float(text) == 0:
        raise SettingsError(f"COURSE_TIMEOUT is {text!r}. It must be a number of seconds above 0, such as {default}.")
    return float(text)
