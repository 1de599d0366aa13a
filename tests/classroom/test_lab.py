"""How the lab opens a saved notebook. tests/browser looks at the page itself."""

import asyncio

import nbformat
from nbformat.v4 import new_code_cell, new_output

from helpers.classroom.kernels import WIDGET
from helpers.classroom.lab import RUN_AGAIN, Notebooks


def test_a_saved_widget_opens_as_its_still_view_unless_its_state_was_saved(tmp_path, write_notebook):
    bundles = [{"text/html": "<p>still</p>"}, {"text/plain": "IntSlider()"}, {"text/plain": "kept"}]
    outputs = [new_output("display_data", data | {WIDGET: {"model_id": str(id)}}) for id, data in enumerate(bundles)]
    states = {"application/vnd.jupyter.widget-state+json": {"state": {"2": {}}}}
    path = write_notebook(tmp_path / "a.ipynb", new_code_cell(outputs=outputs), widgets=states)
    stored = path.read_bytes()
    manager = Notebooks(root_dir=str(tmp_path))
    manager.notary = nbformat.sign.NotebookNotary(data_dir=str(tmp_path))
    ours, other, saved = (output.data for output in asyncio.run(manager.get("a.ipynb"))["content"].cells[0].outputs)
    assert list(ours) == ["text/html"] and ours["text/html"].startswith("<p>still</p>")
    assert WIDGET not in other and RUN_AGAIN in other["text/html"]
    assert WIDGET in saved and path.read_bytes() == stored
