"""Live Google results through SerpApi's own client."""

import requests
import serpapi

from helpers.models.providers.connection import obstacle
from helpers.models.providers.redact import clean, quote
from helpers.tools.web import services

_SERVICE = "SerpApi"
_ADVICE = {
    401: "The key was not accepted. Check SERPAPI_API_KEY.",
    403: "The account may not search. Remove SERPAPI_API_KEY to search Wikipedia.",
    429: "The searches are used up. Wait, or remove SERPAPI_API_KEY to search Wikipedia.",
}


def search(query: str, key: str) -> str:
    with services.reading(_SERVICE):
        # The client's errors spell out the address, with the key in it, so none is passed on.
        try:
            client = serpapi.Client(api_key=key, timeout=services.TIMEOUT)
            reply = client.search(engine="google", q=query[: services.LONGEST_QUERY])
        except requests.RequestException as error:
            if error.response is None:
                cause = obstacle(error, serpapi.Client.BASE_DOMAIN)
                raise services.no_answer(_SERVICE, isinstance(error, requests.Timeout), cause) from None
            status, said = error.response.status_code, quote(error.response.text, key, 150)
            raise services.refusal(_SERVICE, status, said, _ADVICE.get(status, "Try later.")) from None
        results = clean(reply.get("organic_results", [])[: services.MAX_RESULTS], key)
        if not results:
            said = quote(reply.get("error", "nothing"), key, 150)
            raise services.ServiceFault(f"SerpApi found nothing on {query[:60]!r}. It said: {said}")
        lines = [services.result_line(result["title"], result["link"], result.get("snippet", "")) for result in results]
        return "\n".join(lines) + " (from Google, through SerpApi)"
