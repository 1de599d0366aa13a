import pytest

from helpers.exercises.restart import another_start, restarter

COUNTERS = {
    "a list": "seen = []\ndef count(): seen.append(1); return len(seen)",
    "a number": "n = 0\ndef count():\n global n; n += 1; return n",
    "a default": "def count(seen=[]): seen.append(1); return len(seen)",
    "a keyword": "def count(*, seen=[]): seen.append(1); return len(seen)",
    "a closure": "count = (lambda seen: lambda: seen.append(1) or len(seen))([])",
    "a helper": "seen = [set()]\ndef add(): seen[0].add(len(seen[0])); return len(seen[0])\ncount = lambda: add()",
    "an attribute": "def count(): count.n = getattr(count, 'n', 0) + 1; return count.n",
    "an object": "class Box: n = 0\nbox = Box()\ndef count(): box.n += 1; return box.n",
    "a cache": "import functools\nbox = functools.cache(lambda: [])\ndef count(): box().append(1); return len(box())",
}


@pytest.mark.parametrize("where", COUNTERS)
def test_a_restart_loses_what_an_answer_has_kept(where):
    names = {"__name__": "__main__"}
    exec(COUNTERS[where], names)
    count = names["count"]
    restart = restarter(count)
    for _ in range(2):
        assert [count(), count()] == [1, 2]
        restart()


@pytest.mark.parametrize("own", [{}, {"hash": len}])
def test_hashes_change_only_in_the_block_and_a_learners_own_name_stays(own):
    names = dict(own)
    key = eval("lambda: hash('call')", names)
    before, known = key(), dict(names)
    with another_start(key):
        assert (key() == before) == bool(own)
    assert names == known


def notebook(*cells):
    names = {"__name__": "__main__", "_ih": ["", "a cell with a typing mistake", *cells]}
    exec("import os, uuid", names)
    for cell in cells:
        exec(cell, names)
    return names


@pytest.mark.parametrize(
    ("cells", "changes"),
    [
        (["RUN = uuid.uuid4()"], True),
        (["RUN: bytes = os.urandom(16)"], True),
        (["RUN = hash('run')"], True),
        (["RUN = ''", "ID = uuid.uuid4()", "RUN = ID.hex"], True),
        (["ID = uuid.uuid4()\ndef text(): return ID.hex\nRUN = text()"], True),
        (["RUN = 'booking'"], False),
        (["RUN = uuid.uuid4()", "RUN = 'booking'"], False),
        (["RUN = 'book'", "RUN += 'ing'"], False),
        (["RUN = 'book'", "RUN = RUN + 'ing'"], False),
        (["RUN = uuid.uuid5(uuid.NAMESPACE_URL, 'booking')"], False),
        (["parts = ['booking']", "RUN = parts[0]", "del parts"], False),
    ],
)
def test_a_variable_is_worked_out_again_in_the_block_and_then_has_its_old_value(cells, changes):
    names = notebook(*cells, "def prefix(): return RUN\ndef key(): return prefix()")
    before, known = names["key"](), dict(names)
    with another_start(names["key"]):
        assert (names["key"]() != before) == changes
    assert names == known


def test_no_other_line_of_the_notebook_runs_again():
    names = notebook("ran = []", "other = ran.append(1) or 'text'", "box = ran.append(2) or {}", "def key(): box")
    with another_start(names["key"]):
        assert names["ran"] == [1, 2]
