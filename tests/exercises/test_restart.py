import pytest

from helpers.exercises.restart import other_hashes, restarter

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
    with other_hashes(key):
        assert (key() == before) == bool(own)
    assert names == known
