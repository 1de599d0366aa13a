"""The weather tool, and the sample weather behind it."""

import re
import unicodedata
from dataclasses import dataclass

from langchain_core.tools import tool

from helpers.settings import tools_are_live
from helpers.tools.web import open_meteo, services


@dataclass(frozen=True)
class City:
    name: str
    celsius: int
    sky: str
    other_names: str
    regions: str


_UZBEKISTAN = "Uzbekistan, UZ, O'zbekiston, Узбекистан, Ӯзбекистон"
_TAJIKISTAN = "Tajikistan, TJ, Tojikiston, Таджикистан, Тоҷикистон"

# Invented for the course. These are not measurements.
SAMPLE_CITIES = (
    City("Tashkent", 29, "sunny", "Toshkent, Ташкент, Тошкент, Тошканд", _UZBEKISTAN),
    City("Samarkand", 26, "cloudy", "Samarqand, Самарканд, Самарқанд", _UZBEKISTAN),
    City("Bukhara", 33, "sunny", "Buxoro, Bukhoro, Бухара, Бухоро", _UZBEKISTAN),
    City("Khiva", 31, "windy", "Xiva, Хива", _UZBEKISTAN),
    City("Fergana", 24, "rainy", "Farg'ona, Ferghana, Фергана, Фарғона", _UZBEKISTAN),
    City("Dushanbe", 27, "sunny", "Душанбе", _TAJIKISTAN),
    City("Khujand", 28, "windy", "Xo'jand, Худжанд, Хуҷанд", _TAJIKISTAN),
    City("Almaty", 21, "rainy", "Алматы, Алма-Ата", "Kazakhstan, KZ, Казахстан"),
    City("Bishkek", 22, "cloudy", "Бишкек", "Kyrgyzstan, KG, Кыргызстан"),
    City("New York City", 18, "cloudy", "New York, NYC, Нью-Йорк", "NY, New York, US, USA, United States"),
    City("London", 14, "rainy", "Лондон", "UK, GB, England, United Kingdom"),
    City("Paris", 17, "cloudy", "Париж", "France, FR"),
    City("Istanbul", 23, "windy", "Стамбул", "Turkey, Türkiye, TR"),
    City("Cairo", 35, "sunny", "Каир", "Egypt, EG"),
    City("Tokyo", 20, "rainy", "Токио", "Japan, JP"),
    City("Oslo", -3, "snowy", "Осло", "Norway, NO"),
)


def words_of(text: str) -> list[str]:
    """The words of a text, without case, accents or apostrophes."""
    plain = "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
    return re.findall(r"[^\W_]+", re.sub("['`‘’ʻʼ.]", "", plain.casefold()))


def spellings(city: City) -> list[str]:
    return [" ".join(words_of(name)) for name in (city.name, *city.other_names.split(", "))]


def find_city(text: str) -> City | None:
    """The city that the text names. What follows the name must be its own region: Paris, Texas is not Paris."""
    asked = " ".join(words_of(text[:200]))
    for city in SAMPLE_CITIES:
        regions = "|".join(" ".join(words_of(region)) for region in city.regions.split(", "))
        if re.fullmatch(f"({'|'.join(spellings(city))})( ({regions}|city))*", asked):
            return city
    return None


@tool
def get_weather(city: str) -> str:
    """Get the current weather in one city."""
    found = find_city(city)
    if tools_are_live():
        return services.result_of(open_meteo.current_weather, found.name if found else city)
    if found:
        return f"{found.name}: {found.celsius} °C, {found.sky} (sample data)"
    return f"Error: the sample data has no city called {city[:60]!r}. Ask for one city, such as Tashkent."
