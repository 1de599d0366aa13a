import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import helpers
from helpers import get_weather, internet_search, read_page
from helpers.tools.weather import SAMPLE_CITIES


@pytest.mark.parametrize(
    ("asked", "result"),
    [
        *[(name, "Tashkent: 29 °C, sunny") for name in ("Toshkent", "Ташкент", " TASHKENT city ", "Tashkent, UZ")],
        *[(name, "New York City: 18 °C, cloudy") for name in ("new york", "N.Y.C.", "New York, NY, USA")],
        ("Samarkand, Uzbekistan", "Samarkand: 26 °C, cloudy"),
        ("Fargʻona", "Fergana: 24 °C, rainy"),
        ("Хуҷанд", "Khujand: 28 °C, windy"),
        ("İstanbul", "Istanbul: 23 °C, windy"),
    ],
)
def test_a_city_is_found_under_any_of_its_names(asked, result):
    assert get_weather.invoke(asked) == f"{result} (sample data)"


@pytest.mark.parametrize("asked", ["", "Atlantis", "Paris, Texas", "York", "Tashkent and Samarkand", "x" * 10_000])
def test_no_other_city_stands_in_for_an_unknown_one(asked):
    assert re.fullmatch("Error: the sample data has no city called .{,150}", get_weather.invoke(asked))


@pytest.mark.parametrize("city", SAMPLE_CITIES, ids=lambda city: city.name)
def test_search_and_weather_agree(city):
    assert f"It is {city.celsius} °C" in internet_search.invoke(f"temperature in {city.name}")


def test_the_best_page_comes_first_and_every_address_can_be_read():
    addresses = re.findall(r"\[(.+?)\]", internet_search.invoke("train to Samarkand"))
    assert (addresses[0], len(addresses)) == ("sample/samarkand-train", 3)
    for address in addresses:
        assert re.fullmatch(r"(?!Error).*Samarkand.* \(sample data\)", read_page.invoke(f"[{address}]"))


@pytest.mark.parametrize("asked", ["", "the", "quantum chromodynamics", "sample/../search.py"])
def test_nothing_is_invented(asked):
    assert internet_search.invoke(asked).startswith("Error: the sample data has nothing")
    assert read_page.invoke(asked).startswith("Error: the sample data has no page")


@settings(max_examples=40, deadline=None)
@given(st.text())
def test_any_text_gets_labelled_data_or_an_error(text):
    for tool in (get_weather, internet_search, read_page):
        result = tool.invoke(text)
        assert result.startswith("Error: ") or result.endswith(" (sample data)")


def test_the_tools_work_while_the_models_settings_are_unfinished(monkeypatch):
    monkeypatch.setenv("COURSE_BACKEND", "api")
    assert get_weather.invoke("Oslo") == "Oslo: -3 °C, snowy (sample data)"


def test_each_question_names_a_paragraph_of_the_handbook_and_unknown_data_is_refused():
    handbook = helpers.sample_data("handbook")
    paragraphs = {
        f"{title} {n + 1}" for title, page in handbook["pages"].items() for n in range(page.count("\n\n") + 1)
    }
    assert len(handbook["questions"]) == 20 and set(handbook["questions"].values()) <= paragraphs
    with pytest.raises(helpers.CourseError, match="There is: handbook, reviews"):
        helpers.sample_data("../../lessons")


def test_the_starter_beside_a_notebook_wins_over_the_courses(learner_folder):
    assert (helpers.starter_project() / "travel_agent" / "agent.py").is_file()
    (learner_folder / "travel_agent").mkdir()
    (learner_folder / "travel_agent" / "pyproject.toml").touch()
    assert helpers.starter_project() == learner_folder.resolve() / "travel_agent"
