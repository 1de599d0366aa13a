"""Fixtures for any test: a learner's folder, and stand-ins for a provider and for the live tools' services."""

import pytest

from helpers.settings import ISOLATED
from tests.stand_in import KEY, StandIn

LEGACY_LOCALE = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}


@pytest.fixture
def learner_folder(tmp_path, monkeypatch):
    """A working folder in which `.env` and `recordings/` count, as they do outside the tests."""
    for name in ISOLATED:
        monkeypatch.delenv(name)
    (tmp_path / ".env").touch()  # so that the search for one ends here
    (tmp_path / "course").mkdir()
    monkeypatch.chdir(tmp_path / "course")
    return tmp_path / "course"


@pytest.fixture
def stand_in():
    server = StandIn()
    yield server
    server.stop()


@pytest.fixture
def api_provider(stand_in, monkeypatch):
    """The api backend, pointed at a stand-in. `waits` lists the waits that a refusal's body asked for."""
    settings = {"OPENAI_BASE_URL": f"{stand_in.url}/v1", "OPENAI_API_KEY": KEY, "OPENAI_MODEL": "big-model"}
    for name, value in (settings | {"COURSE_BACKEND": "api"}).items():
        monkeypatch.setenv(name, value)
    stand_in.waits = []
    monkeypatch.setattr("helpers.models.providers.live.sleep", stand_in.waits.append)
    return stand_in


@pytest.fixture
def live_services(monkeypatch):
    """Live tools, with one stand-in for Open-Meteo, Wikipedia and SerpApi."""
    server = StandIn()
    monkeypatch.setenv("COURSE_TOOLS", "live")
    monkeypatch.setattr("helpers.tools.web.open_meteo.GEOCODER", f"{server.url}/v1/search")
    monkeypatch.setattr("helpers.tools.web.open_meteo.FORECAST", f"{server.url}/v1/forecast")
    monkeypatch.setattr("helpers.tools.web.wikipedia.API", server.url + "/{language}/w/api.php")
    monkeypatch.setattr("serpapi.Client.BASE_DOMAIN", server.url)
    yield server
    server.stop()
