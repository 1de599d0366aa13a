"""The starter's database from a release opens whole. Lesson 17 brings the libraries that the starter needs."""

import runpy
from importlib import import_module

from fastapi.testclient import TestClient

from helpers.files import NOTEBOOKS

FINISHED, PAUSED = "/threads/c977f51b-9d22-44c0-8e32-ba6e8e5e21d5", "/threads/b8097557-8478-4cc8-acb4-f69814116250"


def test_a_user_keeps_their_token_threads_bookings_and_pause(stored, monkeypatch, tmp_path):
    starter = NOTEBOOKS / "travel_agent"
    monkeypatch.syspath_prepend(starter)
    monkeypatch.chdir(tmp_path)
    with runpy.run_path(str(starter / "tests" / "stand_in.py"))["StandIn"]() as model:
        settings = {"MODEL_URL": model.url, "MODEL_NAME": "scripted", "DATABASE": stored("starter.sqlite")}
        for name, value in settings.items():
            monkeypatch.setenv(f"AGENT_{name}", value)
        app = import_module("travel_agent.app").make_app()
        with TestClient(app, headers={"Authorization": "Bearer sample-token"}) as http:
            assert [each["role"] for each in http.get(FINISHED).json()["messages"]] == ["user", "tool", "assistant"]
            assert http.get("/bookings").json() == {"bookings": [{"city": "Khiva"}]}
            pause = http.get(PAUSED).json()["pause"]
            assert pause["actions"] == [{"name": "book_train", "args": {"city": "Bukhara"}}]
            http.post(f"{PAUSED}/decisions", json={"pause_id": pause["id"], "decision": "approve"})
            assert http.get("/bookings").json() == {"bookings": [{"city": "Bukhara"}, {"city": "Khiva"}]}
