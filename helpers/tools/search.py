"""The search and page-reading tools, and the small sample library written for the course."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from langchain_core.tools import tool

from helpers.settings import serpapi_key, tools_are_live
from helpers.tools.weather import SAMPLE_CITIES, spellings, words_of
from helpers.tools.web import services, wikipedia
from helpers.tools.web.services import MAX_RESULTS

_WEATHER_WORDS = {"weather", "temperature", "forecast", "warm", "hot", "cold", "degrees", "погода", "температура"}
_FILLER = set(words_of("a an and are at for from how i in is it of on the to what when where which who"))


@dataclass(frozen=True)
class Page:
    address: str
    title: str
    text: str
    place: str

    @property
    def opening(self) -> str:
        return self.text.partition(". ")[0].removesuffix(".") + "."


@cache
def _guides() -> tuple[Page, ...]:
    pages = []
    for path in sorted((Path(__file__).parent / "library").glob("*.txt")):
        title, text = path.read_text("utf-8").splitlines()
        pages.append(Page(f"sample/{path.stem}", title, text, path.stem.partition("-")[0]))
    return tuple(pages)


@cache
def _weather_reports() -> tuple[Page, ...]:
    return tuple(
        Page(
            f"sample/{spellings(city)[0].replace(' ', '-')}-weather",
            f"Weather in {city.name}",
            f"It is {city.celsius} °C and {city.sky} in {city.name} now.",
            spellings(city)[0],
        )
        for city in SAMPLE_CITIES
    )


def find_pages(query: str) -> list[Page]:
    """The best pages about the places that the query names, or else those whose title it mostly matches."""
    words = words_of(query[:500])
    text = f" {' '.join(words)} "
    places = {spellings(city)[0] for city in SAMPLE_CITIES if any(f" {name} " in text for name in spellings(city))}
    if places and _WEATHER_WORDS.intersection(words):
        return [page for page in _weather_reports() if page.place in places][:MAX_RESULTS]
    wanted = set(words) - _FILLER

    def score(page: Page) -> int:
        return 2 * len(wanted.intersection(words_of(page.title))) + len(wanted.intersection(words_of(page.text)))

    about = [page for page in _guides() if (page.place in places if places else score(page) > len(wanted) / 2)]
    return sorted(about, key=score, reverse=True)[:MAX_RESULTS]


def _search_live(query: str) -> str:
    if key := serpapi_key():
        from helpers.tools.web import serp  # slow to import, and few learners have a key

        return serp.search(query, key)
    return wikipedia.search(query)


@tool
def internet_search(query: str) -> str:
    """Search the internet for facts."""
    if tools_are_live():
        return services.result_of(_search_live, query)
    if pages := find_pages(query):
        return "\n".join(f"{page.title} [{page.address}]: {page.opening}" for page in pages) + " (sample data)"
    return f"Error: the sample data has nothing on {query[:60]!r}. It covers weather, and travel in Central Asia."


@tool
def read_page(address: str) -> str:
    """Read one page, given its address from a search result."""
    wanted = address.strip(" []")  # a search result shows it in brackets
    if tools_are_live() and not wanted.startswith("sample/"):  # some lessons name sample pages
        return services.result_of(wikipedia.read, address)
    for page in (*_guides(), *_weather_reports()):
        if page.address == wanted:
            return f"{page.title}: {page.text} (sample data)"
    return f"Error: the sample data has no page at {address[:60]!r}. Use an address from a search result."
