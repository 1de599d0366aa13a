"""A file is written whole, or not at all."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from helpers.files import write_whole


@pytest.mark.skipif(os.name == "nt", reason="Windows refuses to replace a file while another writer does")
def test_two_writers_leave_one_whole_file(tmp_path):
    contents = [bytes([number]) * 100_000 for number in range(40)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda content: write_whole(tmp_path / "new" / "file", content), contents))
    assert [path.read_bytes() in contents for path in (tmp_path / "new").iterdir()] == [True]


def test_a_failed_write_leaves_nothing_behind(tmp_path):
    (tmp_path / "folder").mkdir()
    with pytest.raises(OSError):
        write_whole(tmp_path / "folder", b"text")
    assert [path.name for path in tmp_path.iterdir()] == ["folder"]
