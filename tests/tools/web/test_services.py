"""The live tools, against a stand-in that sends each service's documented replies."""

from urllib.parse import quote

import pytest

import helpers
from helpers import get_weather, internet_search, read_page
from tests.stand_in import HANG_UP, KEY, STALL, Reply


def place(name="Tashkent", **fields):
    found = {"name": name, "latitude": 41.26, "longitude": 69.22, "country": "Uzbekistan", "admin1": "Tashkent"}
    return Reply({"results": [found | fields], "generationtime_ms": 0.7})


def weather(celsius=7.5, code=61):
    return Reply({"current": {"time": "2026-03-01T09:00", "temperature_2m": celsius, "weather_code": code}})


def articles(*pages):
    return Reply({"batchcomplete": True, "query": {"pages": pages}})


def test_weather_names_the_place_and_credits_its_source(live_services):
    live_services.will_send(place(), weather())
    assert get_weather.invoke("Tashkent") == (
        "Tashkent, Uzbekistan [https://open-meteo.com/]: 7.5 °C, rainy (weather data by Open-Meteo.com, CC BY 4.0)"
    )
    forecast = live_services.requests[1]
    assert forecast.path == "/v1/forecast"
    assert forecast.query == {"latitude": "41.26", "longitude": "69.22", "current": "temperature_2m,weather_code"}


@pytest.mark.parametrize(
    ("asked", "sent", "language"),
    [
        ("Toshkent", "Tashkent", "en"),
        ("Ташкент", "Tashkent", "en"),
        ("new york", "New York City", "en"),
        ("Samarkand, Uzbekistan", "Samarkand", "en"),
        ("Paris, Texas", "Paris, Texas", "en"),
        ("Нукус", "Нукус", "ru"),
    ],
)
def test_the_geocoder_is_asked_in_a_form_that_it_knows(live_services, asked, sent, language):
    live_services.will_send(place("Found", admin1="Region"), weather(0, 1234))
    assert get_weather.invoke(asked).startswith("Found, Region, Uzbekistan [https://open-meteo.com/]: 0 °C (")
    assert live_services.requests[0].query == {"name": sent, "count": "1", "language": language}


@pytest.mark.parametrize("forecast", [weather(None), Reply({"error": True, "reason": "Latitude is wrong"}, 400)])
def test_no_temperature_is_an_error(live_services, forecast):
    live_services.will_send(place(), forecast)
    assert get_weather.invoke("Tashkent").startswith("Error: Open-Meteo ")


def test_wikipedia_results_are_ranked_capped_and_can_be_read(live_services):
    pages = [
        {"title": f"Khiva {rank} (Ichan Qalʼa)?", "index": rank, "extract": "Walls.\n" * 999} for rank in (3, 1, 4, 2)
    ]
    live_services.will_send(articles(*pages), articles(pages[1]))
    lines = internet_search.invoke("Khiva").splitlines()
    assert [line[:7] for line in lines] == ["Khiva 1", "Khiva 2", "Khiva 3"]
    assert max(map(len, lines)) < 450
    assert lines[-1].endswith("(from Wikipedia, CC BY-SA 4.0)")
    assert 1200 < len(read_page.invoke(lines[0].split("[")[1].split("]")[0])) < 1400
    search, read = live_services.requests
    assert (search.query["gsrsearch"], read.query["titles"]) == ("Khiva", "Khiva_1_(Ichan_Qalʼa)?")
    assert search.headers["User-Agent"].startswith("from-llm-to-agent/")


def test_an_article_in_another_language_is_read_from_its_own_edition(live_services):
    live_services.will_send(articles({"title": "Хуҷанд", "extract": "Шаҳр."}))
    assert "]: Шаҳр." in read_page.invoke("[https://tg.m.wikipedia.org/wiki/Хуҷанд#Таърих]")
    assert (live_services.requests[0].path, live_services.requests[0].query["titles"]) == ("/tg/w/api.php", "Хуҷанд")


@pytest.mark.parametrize("title", ["Музей_" * 21 + "им._С", "乌兹别克" * 21, "C++_&_50%_[a]?"])
def test_a_long_or_odd_address_is_shown_whole_and_read_whole(live_services, title):
    live_services.will_send(articles({"title": title.replace("_", " "), "index": 1, "extract": "Art."}))
    shown = "https" + internet_search.invoke("museum").partition("[https")[2].partition("]")[0]
    for address in (shown, f"https://ru.wikipedia.org/wiki/{quote(title)}"):
        assert "]: Art." in read_page.invoke(address)
        assert live_services.requests[-1].query["titles"] == title


@pytest.mark.parametrize(
    ("address", "language", "title"),
    [
        ("HTTPS://RU.Wikipedia.org/wiki/Хива?oldformat=true", "ru", "Хива"),
        ("wikipedia.org/wiki/AC/DC", "en", "AC/DC"),
        ("https://www.wikipedia.org/wiki/Q&A", "en", "Q&A"),
        ("https://zh.wikipedia.org/zh-hans/希瓦", "zh", "希瓦"),
        ("https://uz.wikipedia.org/w/index.php?oldid=1&title=Ichan+qal%CA%BCa&a=b", "uz", "Ichan qalʼa"),
    ],
)
def test_each_form_of_an_address_names_its_article_or_the_one_that_it_leads_to(live_services, address, language, title):
    live_services.will_send(articles({"title": "Target", "extract": "Text."}))
    assert read_page.invoke(address).startswith(f"Target [https://{language}.wikipedia.org/wiki/Target]: Text.")
    assert live_services.requests[0].query.items() >= {"titles": title, "redirects": "1", "converttitles": "1"}.items()


def test_a_service_that_has_moved_is_followed_but_not_for_ever(live_services):
    moved = Reply("", 301, {"Location": "/no/w/api.php"})
    live_services.will_send(moved, articles({"title": "Oslo", "extract": "En by."}), moved)
    assert "En by." in read_page.invoke("https://nb.wikipedia.org/wiki/Oslo")
    assert live_services.requests[1].path == "/no/w/api.php"
    assert "redirects without end" in get_weather.invoke("Oslo")


def test_a_long_query_is_cut_to_what_the_service_takes(live_services):
    live_services.will_send(articles())
    internet_search.invoke("я" * 5000)
    assert live_services.requests[0].query["gsrsearch"] == "я" * 300


@pytest.mark.parametrize("contact", ["aziza@school.example", "https://school.example/course"])
def test_wikipedia_is_told_whom_to_contact(live_services, monkeypatch, contact):
    live_services.will_send(Reply("Slow down", 429))
    assert "set COURSE_CONTACT" in internet_search.invoke("Khiva")
    monkeypatch.setenv("COURSE_CONTACT", contact)
    assert "COURSE_CONTACT" not in internet_search.invoke("Khiva")
    assert live_services.requests[1].headers["User-Agent"].startswith(f"from-llm-to-agent/0.1 ({contact}) httpx2/2")
    monkeypatch.setenv("COURSE_CONTACT", "Азиза")
    assert internet_search.invoke("Khiva").startswith("Error: COURSE_CONTACT must be an email")


def test_a_search_result_never_shows_the_key(live_services, monkeypatch):
    monkeypatch.setenv("SERPAPI_API_KEY", KEY)
    live_services.will_send(Reply({"organic_results": [{"title": "A", "link": f"https://site.example/?k={KEY}"}]}))
    assert internet_search.invoke("Khiva").startswith("A [https://site.example/?k=[your key]]")


@pytest.mark.parametrize("address", ["{}/wiki/Khiva", "{}/en.wikipedia.org/wiki/Khiva", "file:///wiki/Khiva"])
def test_no_other_address_is_fetched(live_services, address):
    assert read_page.invoke(address.format(live_services.url)).startswith("Error: only Wikipedia articles")
    assert live_services.requests == []


def test_a_serpapi_key_switches_search_to_google(live_services, monkeypatch):
    monkeypatch.setenv("SERPAPI_API_KEY", KEY)
    results = [{"title": f"Result {rank}", "link": f"https://site.example/{rank}"} for rank in range(9)]
    live_services.will_send(Reply({"organic_results": [results[0] | {"snippet": "long " * 999}, *results[1:]]}))
    lines = internet_search.invoke("Khiva").splitlines()
    assert (len(lines), lines[1]) == (3, "Result 1 [https://site.example/1]: ")
    assert 300 < len(lines[0]) < 400
    assert live_services.requests[0].query == {"engine": "google", "q": "Khiva", "api_key": KEY}


@pytest.fixture(params=["weather", "search", "read", "serpapi"])
def ask(request, live_services, monkeypatch):
    if request.param == "serpapi":
        monkeypatch.setenv("SERPAPI_API_KEY", KEY)
    tool = {"weather": get_weather, "read": read_page}.get(request.param, internet_search)
    return lambda: tool.invoke("https://en.wikipedia.org/wiki/Khiva" if tool is read_page else "Khiva")


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply("Slow down. " * 999, 429), "answered 429 (too many requests)"),
        (Reply("Please set a user-agent", 403), "It said: Please set a user-agent"),
        (Reply(b"\xff\xfe", 503), "answered 503"),
        (Reply("<html>Log in</html>", headers={"Content-Type": "text/html"}), "cannot be read"),
        (Reply([1]), "cannot be read"),
        (HANG_UP, "could not be reached"),
    ],
)
def test_a_fault_is_told_and_no_result_is_invented(ask, live_services, reply, cause):
    live_services.will_send(reply)
    result = ask()
    assert result.startswith("Error: ")
    assert cause in result
    assert (len(result) < 350, KEY in result, len(live_services.requests)) == (True, False, 1)


def test_a_stall_and_a_refused_connection_are_told_apart(ask, live_services, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("helpers.tools.web.services.TIMEOUT", 0.1)
        live_services.will_send(STALL)
        assert "was silent for 0.1 seconds" in ask()
    live_services.stop()
    assert ask().endswith("could not be reached. Check the internet connection, or set COURSE_TOOLS=sample.")


@pytest.mark.parametrize(
    ("tool", "body", "message"),
    [
        (get_weather, {"generationtime_ms": 0.4}, "Open-Meteo knows no city"),
        (internet_search, {"batchcomplete": True}, "Wikipedia has nothing"),
        (
            internet_search,
            {"error": {"code": "busy", "info": "Too busy."}},
            "Wikipedia refused the request. It said: Too",
        ),
        (read_page, {"query": {"pages": [{"title": "Atlantis", "missing": True}]}}, "Wikipedia has no article"),
    ],
)
def test_finding_nothing_is_said(live_services, tool, body, message):
    live_services.will_send(Reply(body))
    assert tool.invoke("en.wikipedia.org/wiki/Atlantis").startswith(f"Error: {message}")


@pytest.mark.parametrize(
    ("status", "message"), [(200, "found nothing"), (401, "Check SERPAPI_API_KEY"), (429, "used up")]
)
def test_serpapi_errors_never_show_the_key(live_services, monkeypatch, status, message):
    monkeypatch.setenv("SERPAPI_API_KEY", KEY)
    live_services.will_send(Reply({"error": f"No results for {KEY}."}, status))
    result = internet_search.invoke("Khiva")
    assert message in result
    assert "No results for [your key]." in result


def test_empty_input_asks_no_service(live_services):
    assert internet_search.invoke("  ") == "Error: the input is empty."
    assert live_services.requests == []


def test_two_cities_at_once_get_a_result_each_even_when_the_service_refuses(live_services):
    live_services.will_send(Reply("Slow down", 429))
    script = [[helpers.tool_call("get_weather", city=city) for city in ("Khiva", "Oslo")], "I could not find out."]
    agent = helpers.build_agent(helpers.scripted_model(script), [get_weather])
    _, asked, *results, _ = agent.invoke({"messages": ["Warm?"]})["messages"]
    assert [result.tool_call_id for result in results] == [call["id"] for call in asked.tool_calls]
    assert all("answered 429" in result.text for result in results)


def test_a_sample_page_is_read_with_no_request_and_keeps_its_label(live_services):
    assert helpers.read_page.invoke("sample/bukhara-train").endswith("(sample data)")
    assert live_services.requests == []
