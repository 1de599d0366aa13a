"""A plugin for the starter's own tests. It gives each a new database, on the server that TEST_SERVER names."""

import os
from uuid import uuid4

import psycopg
import pytest


@pytest.fixture(autouse=True)
def new_database(model, monkeypatch):
    server, name = os.environ["TEST_SERVER"], f"test_{uuid4().hex}"
    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    monkeypatch.setenv("AGENT_DATABASE", f"{server}/{name}")
