"""Fetching and converting, with no download. `test_live_model.py` converts and runs a real model."""

import re
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from helpers.errors import CourseError
from helpers.model_server import serve, weights

TINY = replace(weights.DEFAULT, download_gigabytes=0, converted_gigabytes=0)


@pytest.fixture(autouse=True)
def model_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("COURSE_MODEL_DIR", str(tmp_path))


@pytest.fixture
def hub():
    return pytest.importorskip("huggingface_hub", reason="needs the `local` extra")


def test_a_broken_download_is_tried_again_and_a_finished_model_is_not(hub, monkeypatch):
    def download(repository, revision, allow_patterns, local_dir):
        assert re.fullmatch("[0-9a-f]{40}", revision)
        local_dir.mkdir()

    monkeypatch.setattr("helpers.model_server.convert.convert", lambda folder, target, quantisation: target.touch())
    monkeypatch.setattr(hub, "snapshot_download", lambda *_, **options: 1 / 0)
    with pytest.raises(weights.DownloadError, match="run the same command again"):
        weights.ensure_model(TINY)
    assert not weights.model_path().exists()
    monkeypatch.setattr(hub, "snapshot_download", download)
    assert weights.ensure_model(TINY).exists()
    monkeypatch.setattr(hub, "snapshot_download", lambda *_, **options: 1 / 0)
    assert weights.ensure_model(TINY).exists()


def test_nothing_is_downloaded_for_an_engine_that_does_not_load(monkeypatch):
    monkeypatch.setattr(weights, "extra_is_installed", lambda: True)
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
