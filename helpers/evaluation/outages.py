"""Tell a provider's fault from the agent's own."""

import re
from urllib.error import URLError

import openai

from helpers.agents.safety.model_step import REFUSED
from helpers.settings import SettingsError

# Some providers refuse a bad key, an empty account or a country with status 400.
_ABOUT_THE_ACCOUNT = re.compile(r"api.key|credit|billing|quota|location is not supported", re.IGNORECASE)
_HTTP_LIBRARIES = {"httpx", "httpx2", "requests", "aiohttp"}


def outage_in(error: BaseException | None) -> BaseException | None:
    """The provider's fault behind an error, if any. A request that it refuses as malformed is the agent's."""
    if error is None or hasattr(error, "completion"):  # the SDK's error for a reply that was cut off
        return None
    status = getattr(error, "status_code", None) or getattr(getattr(error, "response", None), "status_code", None)
    if status in REFUSED:
        return error if _ABOUT_THE_ACCOUNT.search(str(error)) else None
    is_of_http = type(error).__module__.partition(".")[0] in _HTTP_LIBRARIES
    if status or is_of_http or isinstance(error, openai.OpenAIError | SettingsError | URLError | ConnectionError):
        return error
    causes = [*getattr(error, "exceptions", ()), error.__cause__ or error.__context__]
    return next(filter(None, map(outage_in, causes)), None)
