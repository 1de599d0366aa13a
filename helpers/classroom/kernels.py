"""Run a notebook in a fresh kernel, and store its outputs in a stable form."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import nbformat
import zmq
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_core.utils import ensure_event_loop
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, DeadKernelError
from nbformat import NotebookNode

from helpers.errors import CourseError
from helpers.files import write_whole

WIDGET = "application/vnd.jupyter.widget-view+json"
# Unencrypted, a kernel's traffic is open to other users of the computer, and each kernel prints a warning.
ENCRYPTION = "auto" if zmq.has("curve") else "disabled"
METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}


def kernel_options() -> dict[str, Any]:
    """What a kernel manager needs to start a kernel of this Python, whichever kernel a notebook names."""
    ensure_event_loop(prefer_selector_loop=True)  # on Windows' default loop, zmq prints a warning
    return {
        "kernel_name": "python3",
        "kernel_spec_manager": KernelSpecManager(kernel_dirs=[]),  # nowhere to find any other
        "transport_encryption": ENCRYPTION,
    }


def read_notebook(path: Path) -> NotebookNode:
    try:
        notebook: NotebookNode = nbformat.read(path, as_version=4)
    except (ValueError, AttributeError, nbformat.ValidationError):
        raise CourseError(f"{path} is not a notebook that Jupyter can read.") from None
    return notebook


def run_notebook(
    path: Path,
    environment: dict[str, str],
    skip_tag: str = "skip-execution",
    below: Path | None = None,
    then: Iterable[str] = (),
) -> NotebookNode:
    """Run a notebook in an empty folder, made in `below` if that is given, and return it with its new outputs.

    `then` is more code, which is added to it as cells.
    """
    notebook = read_notebook(path)
    notebook.cells += map(nbformat.v4.new_code_cell, then)
    client = NotebookClient(notebook, record_timing=False, store_widget_state=False, coalesce_streams=True)
    client.km = client.kernel_manager_class(**kernel_options())
    client.skip_cells_with_tag = skip_tag
    with tempfile.TemporaryDirectory(dir=below, ignore_cleanup_errors=True) as folder:
        try:
            client.execute(cwd=folder, env=os.environ | environment, cleanup_kc=True)
        except CellExecutionError as error:
            raise CourseError(f"A cell of {path.name} failed.\n{error}") from None
        except DeadKernelError:
            raise CourseError(f"The kernel died while it ran {path.name}.") from None
    return notebook


def store(notebook: NotebookNode, path: Path) -> None:
    notebook.metadata = nbformat.from_dict(METADATA)
    for cell in notebook.cells:
        cell.metadata.pop("execution", None)  # the times of a run in JupyterLab
        for output in cell.get("outputs", []):
            # A stored widget has no kernel behind it. Its still picture is what a reader should get.
            output.get("data", {}).pop(WIDGET, None)
    write_whole(path, f"{nbformat.writes(notebook)}\n".encode())
