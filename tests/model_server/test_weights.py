"""Fetching and converting, with no download. `test_live_model.py` converts and runs a real model."""

import os
import random
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from helpers import extras
from helpers.errors import CourseError
from helpers.model_server import serve, weights
from helpers.model_server.download import DownloadError
from tests.stand_in_hub import Hub

NAME = weights.READY["name"]
CONTENT = random.Random(1).randbytes(25_000_000)


@pytest.fixture(autouse=True)
def model_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("COURSE_MODEL_DIR", str(tmp_path / "models"))


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """It has an invented file in place of the publisher's, and the course expects that one's checksum."""
    library = pytest.importorskip("huggingface_hub", reason="needs the `local` extra")
    (tmp_path / "served").write_bytes(CONTENT)
    with closing(Hub(dict.fromkeys([NAME, "model.safetensors", "README.md"], tmp_path / "served"))) as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        monkeypatch.setattr(
            "huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE",
            hub.url + "/{repo_id}/resolve/{revision}/{filename}",
        )
        monkeypatch.setattr(library, "list_repo_files", library.HfApi(hub.url).list_repo_files)
        monkeypatch.setitem(weights.READY, "sha256", hub.checksums[NAME])
        yield hub


def unfinished():
    return Path(f"{weights.model_path()}.incomplete")


def test_a_killed_download_goes_on_from_where_it_stopped_and_a_finished_one_asks_nothing(hub):
    hub.stall_after = 22_000_000
    code = "from helpers.model_server import weights; weights.ensure_model()"
    with subprocess.Popen([sys.executable, "-c", code], env=os.environ) as first:
        while first.poll() is None and not (unfinished().exists() and unfinished().stat().st_size > 20_000_000):
            time.sleep(0.05)
        first.kill()
    assert not weights.model_path().exists()
    for _ in range(2):
        assert weights.ensure_model().read_bytes() == CONTENT
    assert [start > 20_000_000 for _, start in hub.ranges] == [False, True]


@pytest.mark.parametrize("start", [b"wrong", CONTENT + b"more"], ids=["wrong start", "too long"])
def test_a_damaged_download_is_deleted_and_the_next_try_works(hub, start):
    unfinished().parent.mkdir()
    unfinished().write_bytes(start)
    with pytest.raises(DownloadError, match="arrived damaged"):
        weights.ensure_model()
    assert not weights.model_path().exists()
    assert weights.ensure_model().read_bytes() == CONTENT


def test_a_server_that_sends_the_whole_file_again_does_not_spoil_it(hub):
    hub.takes_ranges = False
    unfinished().parent.mkdir()
    unfinished().write_bytes(CONTENT[:1000])
    assert weights.ensure_model().read_bytes() == CONTENT


def test_a_hub_that_is_down_and_a_full_disk_are_named(hub, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(DownloadError, match="COURSE_MODEL_DIR"):
        patch.setattr("shutil.disk_usage", lambda folder: type("Usage", (), {"free": 1000}))
        weights.ensure_model()
    hub.close()
    with pytest.raises(DownloadError, match="go on from where it stopped"):
        weights.ensure_model()


def test_a_refusal_offers_the_original_weights_and_fetches_them_only_when_asked(hub, monkeypatch):
    del hub.files[NAME]
    with pytest.raises(CourseError, match=r"(?s)refuses .*status 403.*--convert"):
        serve.serve_forever("127.0.0.1", 0)
    assert hub.ranges == []
    monkeypatch.setattr("helpers.model_server.convert.convert", lambda folder, target, quantisation: target.touch())
    tiny = replace(weights.DEFAULT, download_gigabytes=0, converted_gigabytes=0)
    assert weights.ensure_converted(tiny) == weights.ensure_converted(tiny) == weights.ensure_model()
    assert hub.ranges == [("model.safetensors", 0)]


def test_nothing_is_downloaded_for_an_engine_that_does_not_load(monkeypatch):
    monkeypatch.setattr(extras, "is_installed", lambda extra: True)
    monkeypatch.setattr(weights, "ensure_model", lambda: pytest.fail("The download began."))
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    with pytest.raises(CourseError, match="(?s)xllamacpp does not load.*Redistributable"):
        serve.serve_forever("127.0.0.1", 0)


@pytest.mark.parametrize("file", ["a-2b-Q4_K_M.gguf", "a-2b.q8_0.gguf", "a-2b-BF16.gguf", "a-2b.gguf"])
def test_a_model_is_named_after_its_file(file):
    assert weights.name_of(Path(file)) == "a-2b"


def test_each_heads_halves_are_interleaved(hub):
    from helpers.model_server.convert import interleave_rotary_halves

    assert interleave_rotary_halves(np.arange(8), heads=2).tolist() == [0, 2, 1, 3, 4, 6, 5, 7]
