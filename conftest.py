"""Tests and their notebook kernels get no private settings, no keys and no network."""

import os
import runpy
import tempfile
from pathlib import Path

import nbval.plugin
import pytest

from helpers.settings import ISOLATED

OFFLINE = Path(__file__).parent / "tests" / "offline"
LOG = runpy.run_path(str(OFFLINE / "sitecustomize.py"))["LOG"]
PRIVATE = ("COURSE_", "OPENAI_", "SERPAPI_", "LANGCHAIN_", "LANGSMITH_", "VSCODE_")
MODELS = os.environ.get("COURSE_MODEL_DIR", "")
MAY_DOWNLOAD = {"install", "live"}
# A picture's pixels and width depend on the machine's fonts. Its alt text is still compared.
SANITISE = {r'<img src="data:image/png;base64,[A-Za-z0-9+/=]+" width="\d+"': "<img"}

pytest_plugins = ["pytester", "tests.fixtures", "tests.savers"]
collect_ignore = ["notebooks/exercises"]  # generated with no outputs, so there is nothing to compare
collect_ignore += ["notebooks/travel_agent", "tests/starter"]  # the starter has its own environment: see .ci/run
scratch = tempfile.TemporaryDirectory(prefix="course-tests-", ignore_cleanup_errors=True)
escapes = Path(scratch.name, "escapes.log")
# A proxy on loopback would be a way out, so only the tests that may download get these back.
proxies = {name: os.environ.pop(name) for name in list(os.environ) if name.upper().endswith("_PROXY")}


class KernelInEmptyFolder(nbval.plugin.RunningKernel):
    """nbval would run a notebook in its own folder, and leave files in the repository."""

    def __init__(self, kernel_name, cwd, **options):
        super().__init__(kernel_name, cwd=tempfile.mkdtemp(dir=scratch.name), **options)


def pytest_configure(config):
    for name in list(os.environ):
        if name.upper().startswith(PRIVATE):
            del os.environ[name]
    os.environ.update(ISOLATED, IPYTHONDIR=str(Path(scratch.name, "ipython")), PYTHONPATH=str(OFFLINE))
    nbval.plugin.RunningKernel = KernelInEmptyFolder
    config.add_cleanup(scratch.cleanup)


def pytest_collectstart(collector):
    if isinstance(collector, nbval.plugin.IPyNbFile):
        collector.sanitize_patterns.update(SANITISE)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if MAY_DOWNLOAD.intersection(marker.name for marker in item.iter_markers()):
        os.environ.update(proxies, **{LOG: ""}, COURSE_MODEL_DIR=MODELS)
    else:
        os.environ["COURSE_MODEL_DIR"] = str(Path(scratch.name, "models"))  # or a test could start the real model
        os.environ[LOG] = str(escapes)
        for name in proxies:
            os.environ.pop(name, None)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        return (yield)
    finally:
        if escapes.exists():
            hosts = sorted(set(escapes.read_text("utf-8").split()))
            escapes.unlink()
            pytest.fail(f"This reached outside the machine: {', '.join(hosts)}", pytrace=False)
