"""A site from a release takes more lessons, and keeps the teacher's choices and files."""

import shutil

import pytest

from helpers.classroom.handouts.manifest import Selection
from helpers.classroom.site.exporting import export_course


@pytest.mark.teacher
def test_a_released_site_grows_and_stays_without_solutions(stored, tmp_path):
    site = tmp_path / "site"
    shutil.unpack_archive(stored("site.zip"), site)
    had = [path for path in site.rglob("*") if path.is_file()]
    (site / "travel_agent" / "README.md").write_text("mine")
    (site / "01_stateless_call.html").write_bytes(mine := (site / "01_stateless_call.html").read_bytes() + b"Mine")
    export_course(site, Selection(["02"], solutions=None))
    assert sorted(path.name[:2] for path in site.glob("[0-9]*.html")) == ["01", "02"]
    assert [path for path in had if not path.exists()] == []
    assert not (site / "solutions").exists()
    assert (site / "travel_agent" / "README.md").read_text() == "mine"
    assert (tmp_path / "site-earlier" / "01_stateless_call-1.html").read_bytes() == mine
