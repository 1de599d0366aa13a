"""Live weather from Open-Meteo. It needs no key, is for non-commercial use, and must be credited."""

import re

from helpers.tools.web.services import LONGEST_QUERY, ServiceFault, get_json, reading, result_line

GEOCODER = "https://geocoding-api.open-meteo.com/v1/search"
FORECAST = "https://api.open-meteo.com/v1/forecast"
_SERVICE = "Open-Meteo"
_WMO_CODES = {
    "clear": (0, 1),
    "partly cloudy": (2,),
    "cloudy": (3,),
    "foggy": (45, 48),
    "drizzle": (51, 53, 55, 56, 57),
    "rainy": (61, 63, 65, 66, 67, 80, 81, 82),
    "snowy": (71, 73, 75, 77, 85, 86),
    "thunderstorm": (95, 96, 99),
}


def current_weather(city: str) -> str:
    """The weather in the best match for a name, which may end in a comma and a region or country."""
    language = "ru" if re.search("[а-я]", city.lower()) else "en"
    with reading(_SERVICE):
        # With no match, the reply has no "results" at all.
        places = get_json(_SERVICE, GEOCODER, name=city[:LONGEST_QUERY], count=1, language=language).get("results")
        if not places:
            raise ServiceFault(f"{_SERVICE} knows no city called {city[:60]!r}. Ask for one city, such as Tashkent.")
        place = places[0]
        position = {name: place[name] for name in ("latitude", "longitude")}
        now = get_json(_SERVICE, FORECAST, **position, current="temperature_2m,weather_code")["current"]
        # The match is fuzzy, so the result says in full which place it is.
        name = ", ".join(dict.fromkeys(filter(None, [place["name"], place.get("admin1"), place.get("country")])))
        sky = [words for words, codes in _WMO_CODES.items() if now["weather_code"] in codes]
        report = ", ".join([f"{now['temperature_2m']:g} °C", *sky])
        return result_line(name, "https://open-meteo.com/", report) + " (weather data by Open-Meteo.com, CC BY 4.0)"
