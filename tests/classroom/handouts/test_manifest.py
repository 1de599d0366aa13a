"""A folder or a site that grows week by week."""

import json
import re
import shutil
from urllib.parse import unquote

import nbformat
import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_markdown_cell

from helpers import files
from helpers.classroom.handouts import packing
from helpers.classroom.handouts.copying import copy_course
from helpers.classroom.handouts.manifest import digest
from helpers.files import MANIFEST

EXPORT = pytest.param("export", marks=pytest.mark.teacher)
both = pytest.mark.parametrize("verb", ["copy", EXPORT])


def numbers(folder):
    return sorted({path.name[:2] for path in folder.glob("[0-9]*")})


def links_in(path):
    if path.suffix == ".html":
        found = [
            link["href"] for link in BeautifulSoup(path.read_bytes(), "html.parser").select("article a, footer > a")
        ]
    else:
        prose = [cell.source for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "markdown"]
        found = re.findall(r"\]\((\S+?)\)", re.sub(r"(?s)(`+).*?\1", "", "\n".join(prose)))
    return [unquote(link.partition("#")[0]) for link in found if "://" not in link]


@both
def test_a_folder_without_solutions_stays_so_as_it_grows(command, small_course, tmp_path, verb):
    out = tmp_path / "class"
    command(verb, out, "--lessons", "1", "--no-solutions")
    command(verb, out, "--lessons", "0")
    assert (numbers(out), numbers(out / "solutions")) == (["00", "01"], [])
    command(verb, out, "--lessons", "0-1", "--solutions")
    command(verb, out)
    assert (numbers(out), numbers(out / "solutions")) == (["00", "01", "02"], ["01"])


@both
def test_it_stays_so_when_its_hidden_files_are_lost(command, small_course, tmp_path, verb):
    command(verb, tmp_path / "class", "--lessons", "1", "--no-solutions")
    next((tmp_path / "class").glob(".course-*")).unlink()
    command(verb, tmp_path / "class", "--lessons", "2")
    assert (numbers(tmp_path / "class"), numbers(tmp_path / "class" / "solutions")) == (["01", "02"], [])


def test_a_released_receipt_keeps_its_choice_and_tells_an_update_from_an_edit(command, small_course, tmp_path):
    out = tmp_path / "class"
    out.mkdir()
    versions = {"00_start.ipynb": digest((small_course / "00_start.ipynb").read_bytes()), "01_call.ipynb": digest(b"")}
    (out / "00_start.ipynb").write_text("my work")
    (out / "01_call.ipynb").touch()
    (out / MANIFEST).write_text(
        json.dumps({"format": 1, "lessons": ["00", "01"], "solutions": False, "versions": versions})
    )
    assert copy_course(out).updated == ["01_call.ipynb"]
    assert "made without solutions" in command("copy", out, "--lessons", "2")
    assert (out / "00_start.ipynb").read_text() == "my work"
    assert (out / "01_call.ipynb").read_bytes() == (small_course / "01_call.ipynb").read_bytes()
    stored = json.loads((out / MANIFEST).read_bytes())
    assert (stored["format"], stored["lessons"], stored["solutions"]) == (1, ["00", "01", "02"], False)


def test_solutions_that_are_already_in_a_handout_are_pointed_out(command, small_course, tmp_path):
    command("copy", tmp_path / "class")
    assert "Delete it before" in command("copy", tmp_path / "class", "--no-solutions")


@both
def test_the_real_lessons_have_no_dead_link_in_any_week(command, tmp_path, verb):
    ending = {"copy": "ipynb", "export": "html"}[verb]
    for week in (["--lessons", "2-3", "--no-solutions"], ["--lessons", "4"]):
        command(verb, tmp_path, *week)
        links = [path.parent / link for path in tmp_path.rglob(f"[0-9]*.{ending}") for link in links_in(path)]
        assert links and [link for link in links if not link.exists()] == []
    assert f"04_workflow_or_agent.{ending}" in links_in(tmp_path / f"03_tool_loop.{ending}")


def test_links_come_back_only_in_a_notebook_that_nobody_has_changed(command, small_course, tmp_path, write_notebook):
    text = "`table[state](data)` and [the next](02_tools.ipynb#Top)"
    for name in ["00_start.ipynb", "01_call.ipynb"]:
        write_notebook(small_course / name, new_markdown_cell(text))
    out = tmp_path / "class"
    command("copy", out, "--lessons", "0-1")
    edited = (out / "01_call.ipynb").read_text().replace("and the next", "my own words")
    (out / "01_call.ipynb").write_text(edited)
    assert nbformat.read(out / "00_start.ipynb", as_version=4).cells[0].source == "`table[state](data)` and the next"
    assert "newer" not in command("copy", out, "--lessons", "2")
    assert (out / "00_start.ipynb").read_bytes() == (small_course / "00_start.ipynb").read_bytes()
    assert (out / "01_call.ipynb").read_text() == edited


@pytest.mark.parametrize("verb", ["copy", EXPORT, "pack"])
def test_a_project_folder_goes_along_without_its_private_files(
    command, small_course, project, tmp_path, monkeypatch, verb
):
    out, options = tmp_path / "out" / "starter", ["--no-solutions", "--lessons", "1"]
    if verb == "pack":
        monkeypatch.setattr(packing.subprocess, "call", lambda command: 0)
        (files.ROOT / "pyproject.toml").write_text("[build-system]\nrequires = []")
        for name in ["helpers", "docs"]:
            (files.ROOT / name).mkdir()
        out, options = tmp_path / "out" / "notebooks" / "starter", ["--system", "linux", "--python", "3.12"]
    command(verb, tmp_path / "out", *options)
    assert {path.relative_to(out).as_posix() for path in out.rglob("*") if path.is_file()} == project


@pytest.mark.teacher
def test_a_site_follows_the_course_and_keeps_what_is_not_its_own(
    command, small_course, project, tmp_path, write_notebook
):
    site = tmp_path / "site"
    write_notebook(small_course / "00_start.ipynb", new_markdown_cell("[Starter](starter/) [Docs](../docs/a.md)"))
    command("export", site, "--lessons", "0-1")
    (site / "01_my_notes.html").write_text("mine")
    (site / "starter" / "pyproject.toml").write_text("mine")
    for path in list(small_course.rglob("01_call.ipynb")):
        shutil.move(path, path.with_name("01_renamed.ipynb"))
    (small_course / "handout.txt").write_text("\n".join(f"starter/{name}" for name in project - {".gitignore"}))
    (small_course / "starter" / "README.md").write_text("newer")
    command("export", site, "--lessons", "2")
    assert not list(site.rglob("01_call*")) and len(list(site.rglob("01_renamed.html"))) == 4
    assert not (site / "starter" / ".gitignore").exists()
    kept = [site / "01_my_notes.html", site / "starter" / "pyproject.toml", site / "starter" / "README.md"]
    assert [path.read_text() for path in kept] == ["mine", "mine", "newer"]
    assert links_in(site / "00_start.html")[-1] == "starter/README.md"
    assert {"00_start.html", "01_renamed.html", "02_tools.html"} <= set(links_in(site / "index.html"))
