"""What the live tools share: one way to ask a service, and faults that a model can read."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import httpx2

from helpers.models.providers.connection import http_client, obstacle
from helpers.models.providers.redact import quote
from helpers.settings import SettingsError, contact

TIMEOUT = 15.0
MAX_RESULTS = 3
LONGEST_QUERY = 300  # the most that Wikipedia's search takes
LONGEST_ADDRESS = 2000  # a letter of Cyrillic takes six characters in an address, and one of Chinese nine


class ServiceFault(Exception):
    """A service gave no result. The message goes to the model."""


def result_of(ask: Callable[[str], str], text: str) -> str:
    """What a tool returns: the service's result, or an error. Never a guess."""
    if not text.strip():
        return "Error: the input is empty."
    try:
        return ask(text.strip()[:LONGEST_ADDRESS])
    except (ServiceFault, SettingsError) as fault:
        return f"Error: {fault}"


@contextmanager
def reading(service: str) -> Iterator[None]:
    """A Wi-Fi login page, or a reply of another shape, becomes a fault."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError):
        raise ServiceFault(f"{service} sent a reply that cannot be read. Check the internet connection.") from None


def user_agent() -> str:
    """In the form that Wikimedia's policy asks for: client/version (contact) library/version."""
    return f"from-llm-to-agent/0.1 ({contact() or 'a Jupyter course on agents'}) httpx2/{httpx2.__version__}"


def get_json(service: str, url: str, **query: str | float) -> Any:
    try:
        with http_client(url, TIMEOUT, follow_redirects=True) as http:
            response = http.get(url, params=query, headers={"User-Agent": user_agent()})
    except httpx2.TooManyRedirects:
        raise ServiceFault(f"{service} redirects without end. Check the internet connection.") from None
    except httpx2.RequestError as error:
        raise no_answer(service, isinstance(error, httpx2.TimeoutException), obstacle(error, url)) from None
    if response.is_success:
        return response.json()
    said = quote(response.text, limit=150)
    if service == "Wikipedia" and response.status_code in (403, 429) and not contact():
        raise refusal(service, response.status_code, said, "It limits unknown callers: set COURSE_CONTACT in .env.")
    raise refusal(service, response.status_code, said)


def no_answer(service: str, timed_out: bool, advice: str | None = None) -> ServiceFault:
    cause = f"was silent for {TIMEOUT:g} seconds" if timed_out else "could not be reached"
    return ServiceFault(f"{service} {cause}. {advice or 'Check the internet connection, or set COURSE_TOOLS=sample.'}")


def refusal(
    service: str, status: int, said: str, advice: str = "Try later, or set COURSE_TOOLS=sample."
) -> ServiceFault:
    cause = " (too many requests)" if status == 429 else ""
    return ServiceFault(f"{service} answered {status}{cause}. {advice} It said: {said or 'nothing'}")


def result_line(title: str, address: str, text: str, limit: int = 300) -> str:
    """One result, in the same form as the sample data."""
    return f"{quote(title, limit=120)} [{quote(address, limit=LONGEST_ADDRESS)}]: {quote(text, limit=limit)}"
