"""The shape of the package: which part may import which, and what it declares."""

import ast
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import helpers
from helpers.classroom.course_files import LOCK
from helpers.files import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
REQUIRED = [Requirement(line) for line in PROJECT["dependencies"]]
OPTIONAL = [Requirement(line) for lines in PROJECT["optional-dependencies"].values() for line in lines]
MAY_IMPORT = {
    "protocol": {"errors"},
    "model_server": {"errors", "extras", "files", "settings", "protocol"},
    "editions": {"errors", "files", "settings"},
    "models": {"editions", "edits", "errors", "files", "settings", "protocol", "model_server"},
    "tools": {"errors", "files", "settings", "models"},
    "agents": {"errors", "timeouts"},
    "statecharts": {"errors", "timeouts", "agents"},
    "views": {"errors", "lessons", "statecharts"},
    "evaluation": {"errors", "settings", "timeouts", "models", "agents", "views"},
    "exercises": {
        "editions",
        "errors",
        "files",
        "lessons",
        "settings",
        "starter",
        "statecharts",
        "evaluation",
        "models",
        "protocol",
        "tools",
        "agents",
        "views",
    },
}


def imports_in(folder):
    """The dotted name of everything that the folder's modules import, at any depth."""
    for path in folder.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((start + alias.name).split(".") for alias in node.names)


@pytest.mark.parametrize("part", MAY_IMPORT)
def test_imports_run_one_way(part):
    ours = [name[1] for name in imports_in(ROOT / "helpers" / part) if name[0] == "helpers" and name[1:]]
    assert {helpers._HOMES.get(name, name).partition(".")[0] for name in ours} - {part} <= MAY_IMPORT[part]


def test_importing_helpers_loads_no_library():
    code = "import sys; before = set(sys.modules); import helpers; print(*set(sys.modules) - before)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {name for name in loaded if name.partition(".")[0] not in sys.stdlib_module_names} == {"helpers"}


def test_every_public_name_loads():
    assert [name for name in helpers.__all__ if not hasattr(helpers, name)] == []


def test_every_library_that_is_imported_is_declared():
    declared = {canonicalize_name(requirement.name) for requirement in REQUIRED + OPTIONAL}
    libraries = {name[0] for name in imports_in(ROOT / "helpers")} - sys.stdlib_module_names - {"helpers"}
    providers = packages_distributions()  # an extra that is not installed is known by its own name
    undeclared = [
        name for name in libraries if declared.isdisjoint(map(canonicalize_name, providers.get(name, [name])))
    ]
    assert sorted(undeclared) == []


@pytest.mark.parametrize(
    ("wanted", "locks"),
    [(REQUIRED, [LOCK]), (OPTIONAL, [LOCK, ROOT / "requirements-extras.txt"])],
    ids=["core", "extras"],
)
def test_the_locks_pin_what_the_project_asks_for_and_name_no_index(wanted, locks):
    pins = [Requirement(line) for lock in locks for line in lock.read_text("utf-8").splitlines()]
    assert all(str(pin.specifier).startswith("==") for pin in pins)
    versions = [(pin.name, str(pin.specifier)[2:]) for pin in pins]
    unmet = [
        str(need)
        for need in wanted
        if not any(name == canonicalize_name(need.name) and version in need.specifier for name, version in versions)
    ]
    assert unmet == [], "Run .ci/lock."
