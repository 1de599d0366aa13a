"""The commands, and what they say about a wrong setting."""

import os
from pathlib import Path

import pytest
import uvicorn
from traveller import Traveller

from travel_agent.__main__ import main


@pytest.fixture
def command(monkeypatch):
    monkeypatch.setattr(os, "environ", dict(os.environ))  # reading .env adds to it

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["travel_agent", *arguments])
        main()

    return run


def test_the_printed_token_signs_in(command, capsys, http):
    command("token", "aziza")
    assert Traveller(http, capsys.readouterr().out.strip()).say("Hello")["status"] == "idle"


def test_a_user_needs_a_name(command, capsys):
    with pytest.raises(SystemExit):
        command("token", " ")
    assert "needs a name" in capsys.readouterr().err


@pytest.mark.parametrize(("line", "host"), [("", "127.0.0.1"), ("AGENT_HOST=0.0.0.0", "0.0.0.0")])
def test_it_listens_on_loopback_unless_told_otherwise(command, monkeypatch, line, host):
    hosts = []
    monkeypatch.setattr(uvicorn, "run", lambda app, **options: hosts.append(options["host"]))
    Path(".env").write_text(line, "utf-8-sig")
    command("serve")
    assert hosts == [host]


@pytest.mark.parametrize(
    ("line", "encoding", "words"),
    [
        ("", "utf-8", "AGENT_MODEL_URL: Field required"),
        ("AGENT_MODEL_URL=127.0.0.1:8765", "utf-8", "AGENT_MODEL_URL: Input should be a valid URL"),
        ("AGENT_PORT=80000", "utf-8", "AGENT_PORT: Input should be less than"),
        ("AGENT_PORT=8001", "utf-16", "Save .env as UTF-8"),
    ],
)
def test_a_wrong_setting_is_named(command, line, encoding, words):
    del os.environ["AGENT_MODEL_URL"]
    Path(".env").write_text(line, encoding)
    with pytest.raises(SystemExit, match=words):
        command("token", "aziza")


def test_a_file_that_is_no_database_is_named_and_left_alone(command):
    Path("notes.txt").write_text("My notes.")
    os.environ["AGENT_DATABASE"] = "notes.txt"
    with pytest.raises(SystemExit, match="AGENT_DATABASE.*: file is not a database"):
        command("token", "aziza")
    assert Path("notes.txt").read_text() == "My notes."


def test_users_are_listed_and_removed(command, capsys):
    for arguments in [["aziza"], ["lola", "--staff"], ["lola"], ["timur", "--staff"], ["gone"]]:
        command("token", *arguments)
    command("token", "timur", "--no-staff")
    command("remove", "gone")
    capsys.readouterr()
    command("users")
    assert capsys.readouterr().out == "aziza\nlola (staff)\ntimur\n"
    with pytest.raises(SystemExit, match="no user called 'gone'"):
        command("remove", "gone")
