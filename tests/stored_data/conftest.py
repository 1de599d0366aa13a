import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest
from langgraph.checkpoint.sqlite import SqliteSaver


@pytest.fixture
def stored(tmp_path):
    """A copy of one of the files here."""
    return lambda name: shutil.copy(Path(__file__).with_name(name), tmp_path)


@pytest.fixture
def stored_threads(stored):
    with ExitStack() as savers:
        yield lambda name: savers.enter_context(SqliteSaver.from_conn_string(stored(name)))
