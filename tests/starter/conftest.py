"""The starter as real processes, which talk to a scripted model on loopback."""

import threading
import time
from contextlib import ExitStack, closing

import pytest
from stand_in import StandIn, says

from benchmarks.service import PATIENCE, Service
from tests.savers import postgres  # noqa: F401


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.05)


@pytest.fixture(scope="module")
def model():
    with StandIn() as stand_in:
        yield stand_in


@pytest.fixture(autouse=True)
def empty_script(model):
    model.script, model.requests = [], []


@pytest.fixture
def user(users):
    """Each module makes its `users` in one go, since that starts a process."""
    return users.pop()


@pytest.fixture
def hold(model):
    """The model's next reply stops after its first word, until this event is set."""
    event = threading.Event()

    def script():
        first, *rest = says("All done.")
        model.script = [[first, event, *rest]]
        return event

    yield script
    event.set()


@pytest.fixture(scope="module")
def serve(model, tmp_path_factory):
    """Start a service. Those of one module share a folder, and so an SQLite file."""
    folder = tmp_path_factory.mktemp("service")
    with ExitStack() as services:
        yield lambda **variables: services.enter_context(closing(Service(folder, model.url, **variables)))
