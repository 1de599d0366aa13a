"""Turn what a server answered into a few lines that name the cause and the fix."""

import json
import re
from contextlib import suppress
from typing import Any

from helpers.models.providers.redact import quote
from helpers.protocol.errors import ModelError, RefusedRequest
from helpers.protocol.messages import Json
from helpers.settings import Settings, host_of

# How Groq, Gemini, Ollama and llama.cpp say that the model wrote a call that they cannot read.
_BAD_CALL = re.compile("tool_use_failed|output_parse_failed|malformed_function_call|pars(e|ing) tool call", re.I)
_BUSY = "The service is over its capacity. Try again later, or choose another OPENAI_MODEL."
_NO_KEY = "No key was sent. Set OPENAI_API_KEY beside OPENAI_BASE_URL: both in .env, or both in the environment."
_ADVICE = {
    401: "The key was not accepted. Check OPENAI_API_KEY.",
    402: "The account has no credit. Add some, or set OPENAI_MODEL to a free model.",
    403: "This key may not use this model, the input was flagged, or the service is closed in your region. "
    "Check OPENAI_API_KEY and OPENAI_MODEL.",
    404: "There is no such model or address. Check OPENAI_MODEL, and OPENAI_BASE_URL (it usually ends in /v1).",
    407: "A proxy wants a name and a password. Put them in its address, in HTTPS_PROXY or HTTP_PROXY.",
    408: "The service timed out. Run the cell again.",
    413: "The request is too large for the model's size limit, or for the rate limit of tokens a minute. "
    "Start a new thread, trim this one, or choose another OPENAI_MODEL.",
    422: "It does not accept something in this request.",
    429: "The rate limit or quota of OPENAI_API_KEY is used up. Wait, or choose another OPENAI_MODEL.",
    498: _BUSY,
    529: _BUSY,
}


class Fault(Exception):
    """What a server sent in place of a reply. Its text may hold the key, so only `explained` is shown."""

    def __init__(self, status: int, text: str) -> None:
        super().__init__(status)
        self.status, self.text = status, text
        self.is_bad_call = bool(_BAD_CALL.search(text))

    def explained(self, settings: Settings) -> ModelError | RefusedRequest:
        said = quote(_cause_in(self.text), settings.api_key, 500) or "nothing"
        if self.is_bad_call:  # under Groq's code, which the agent knows
            return RefusedRequest(f"The model wrote a bad tool call. {said}", code="tool_use_failed")
        if self.status == 400:
            code = re.search(r'"code": ?"(\w+)"', self.text)
            return RefusedRequest(said, code=code and quote(code[1], settings.api_key))
        other = "The service has a fault. Try again later." if self.status >= 500 else "Check OPENAI_BASE_URL."
        advice = _ADVICE.get(self.status, other).replace("OPENAI_BASE_URL", settings.url_setting)
        advice = advice.replace("OPENAI_MODEL", settings.model_setting)
        if self.status in (401, 403) and not settings.api_key:
            advice = _NO_KEY
        if hidden := [name for name in settings.overridden if name in advice]:
            advice += f"\nYour environment sets {' and '.join(hidden)}, and that wins over .env."
        what = f"answered {self.status}. {advice}"
        if self.status == 200:
            what = f"could not finish the reply. Run the cell again, or check {settings.url_setting}."
        return ModelError(f"{host_of(settings.base_url)} {what}\nIt said: {said}", self.status)


def read_reply(text: str, settings: Settings) -> Json:
    """A reply, or a piece of one. A server that has begun with status 200 can only report a fault in here."""
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        body = json.loads(text)
        body = body[0] if isinstance(body, list) else body  # Gemini puts a fault in a list
        choices = body.get("choices") or []
        errors = [each["error"] for each in (body, *choices) if each.get("error")]
        endings = [str(choice.get("finish_reason")) for choice in choices]
        errors += [f"finish_reason: {ending}" for ending in endings if ending == "error" or _BAD_CALL.search(ending)]
        if errors:
            report = json.dumps({"error": errors[0]})
            status = re.search(r'"(?:code|status|status_code)": "?([45]\d\d)\b', report)
            raise Fault(int(status[1]) if status else 200, report)
        if body.keys() & {"id", "usage", "object"} and "message" not in body or body["choices"] is not None:
            return {**body, "choices": choices}
    host, said = host_of(settings.base_url), quote(_cause_in(text), settings.api_key)
    if text.lstrip().startswith("{") and text.count("{") > text.count("}"):
        raise ModelError(f"The reply from {host} broke off. Run the cell again.")
    raise ModelError(f"{host} did not send a chat reply. Check {settings.url_setting}.\nIt said: {said}")


def _cause_in(value: Any) -> str:
    """The words of a fault, however deep. A gateway wraps the JSON of the provider behind it in a string."""
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            return _cause_in(json.loads(value))
        return value
    if isinstance(value, dict):
        value = [value[name] for name in ("error", "message", "detail", "metadata", "raw") if value.get(name)] or value
    return ": ".join(map(_cause_in, value)) if isinstance(value, list) else json.dumps(value, ensure_ascii=False)
