"""Live search and page reading on Wikipedia, through its API. It needs no key."""

import re
from typing import Any
from urllib.parse import quote, unquote, unquote_plus

from helpers.tools.web.services import LONGEST_QUERY, MAX_RESULTS, ServiceFault, get_json, reading, result_line

API = "https://{language}.wikipedia.org/w/api.php"
PAGE_CHARACTERS = 1200  # the most that the API cuts to, and about what a small model can take in
_SERVICE = "Wikipedia"
_CREDIT = " (from Wikipedia, CC BY-SA 4.0)"
_ADDRESS = re.compile(
    r"(?:https?://)?(?:www\.|(?P<language>[a-z][a-z-]{1,11})\.)?(?:m\.)?wikipedia\.org/"
    # Editions with several scripts put one, such as zh-hans, in place of "wiki".
    r"(?:(?:wiki|[a-z]{2}(?:-[a-z]+)?)/(?P<path>[^#?|]+)|w/index\.php\?(?:.*&)?title=(?P<query>[^#&|]+))(?:[#?&].*)?",
    re.IGNORECASE | re.ASCII,
)


def search(query: str) -> str:
    with reading(_SERVICE):
        words = query[:LONGEST_QUERY]
        pages = _pages("en", generator="search", gsrsearch=words, gsrlimit=MAX_RESULTS, exintro=1, exchars=300)
        if not pages:
            raise ServiceFault(f"Wikipedia has nothing on {query[:60]!r}. Try fewer words.")
        best = sorted(pages, key=lambda page: page["index"])[:MAX_RESULTS]  # they do not come in order of rank
        return "\n".join(_line("en", page, 300) for page in best) + _CREDIT


def read(address: str) -> str:
    """The start of an article. A model chooses the address, so it names a title and is never fetched."""
    if not (match := _ADDRESS.fullmatch(address.strip(" []"))):
        raise ServiceFault("only Wikipedia articles can be read, such as https://en.wikipedia.org/wiki/Samarkand.")
    language = (match["language"] or "en").lower()
    title = unquote(match["path"]) if match["path"] else unquote_plus(match["query"])
    with reading(_SERVICE):
        pages = _pages(language, titles=title, redirects=1, converttitles=1, exchars=PAGE_CHARACTERS)
        if not (pages and pages[0].get("extract")):
            raise ServiceFault(f"Wikipedia has no article called {title[:60]!r}. Use an address from a search result.")
        return _line(language, pages[0], PAGE_CHARACTERS) + _CREDIT


def _pages(language: str, **query: str | int) -> list[dict[str, Any]]:
    url = API.format(language=language)
    reply = get_json(
        _SERVICE, url, action="query", format="json", formatversion=2, prop="extracts", explaintext=1, **query
    )
    if "error" in reply:  # sent with status 200
        raise ServiceFault(f"Wikipedia refused the request. It said: {reply['error']['info'][:150]}")
    return list(reply.get("query", {}).get("pages", []))


def _line(language: str, page: dict[str, Any], limit: int) -> str:
    # Letters stay as they are: a model has to copy the address, and miscopies a long row of % signs.
    path = re.sub(r"[ -~]+", lambda part: quote(part[0], safe="/:(),"), page["title"].replace(" ", "_"))
    return result_line(page["title"], f"https://{language}.wikipedia.org/wiki/{path}", page.get("extract", ""), limit)
