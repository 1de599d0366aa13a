"""The manual's code runs, and its commands and names exist."""

import re
import shlex

import pytest
from typer.main import get_command

import helpers
from helpers.classroom.cli import app
from helpers.files import ROOT

MANUAL = "\n".join(path.read_text("utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))])
REFERENCE = (ROOT / "docs" / "reference.md").read_text("utf-8")
COMMANDS = sorted(set(re.findall(r"python start\.py (?!test|COMMAND)([a-z][^`\n]*)", MANUAL)))


def test_the_examples_in_the_reference_run_in_order():
    names = {}
    for example in re.findall(r"^```python\n(.*?)^```", REFERENCE, re.DOTALL | re.MULTILINE):
        exec(example, names)
    assert names["side"] == helpers.thread("side")
    assert names["chart"].name == "player"


def test_the_reference_has_every_public_name_and_command():
    code = " ".join(re.findall(r"`+([^`]+)`+", REFERENCE))
    assert {*helpers.__all__, *get_command(app).commands} - set(re.findall(r"\w+", code)) == set()


@pytest.mark.parametrize("line", COMMANDS)
def test_a_command_in_the_manual_has_the_options_that_it_is_given(line):
    name, *arguments = shlex.split(line)
    known = {option for each in get_command(app).commands[name].params for option in each.opts + each.secondary_opts}
    assert {word for word in arguments if word.startswith("--")} <= known
