"""JupyterLab, set up for the course. The folder `jupyter` beside this file holds its defaults and its style."""

import os
from pathlib import Path
from typing import Any

from jupyter_server.services.contents.largefilemanager import AsyncLargeFileManager

from helpers.classroom import course_files
from helpers.classroom.kernels import ENCRYPTION, WIDGET

DEFAULTS = Path(__file__).with_name("jupyter")
RUN_AGAIN = "This is a saved view. Run the cell to make it live again."


class Notebooks(AsyncLargeFileManager):
    """Opens a saved widget as its still view. JupyterLab would say "Error displaying widget: model not found"."""

    async def get(self, *arguments: Any, **options: Any) -> Any:
        opened = await super().get(*arguments, **options)  # type: ignore[no-untyped-call]
        if opened["type"] == "notebook" and opened["content"]:
            still_widgets(opened["content"])
        return opened


def still_widgets(notebook: Any) -> None:
    """A notebook that stores the state of its widgets can show them, so those stay."""
    states = notebook.metadata.get("widgets", {}).get("application/vnd.jupyter.widget-state+json", {}).get("state", {})
    for cell in notebook.cells:
        for data in (output.get("data", {}) for output in cell.get("outputs", [])):
            if WIDGET in data and data[WIDGET].get("model_id") not in states:
                del data[WIDGET]
                data["text/html"] = f"{data.get('text/html', '')}<div><i>{RUN_AGAIN}</i></div>"


def launch(folder: Path, port: int, browser: bool) -> None:
    from jupyterlab.labapp import LabApp

    os.environ["JUPYTER_CONFIG_PATH"] = os.pathsep.join(filter(None, [os.getenv("JUPYTER_CONFIG_PATH"), str(DEFAULTS)]))
    first = min((path.name for path in course_files.lessons() if (folder / path.name).exists()), default="")
    options = {
        "ServerApp.root_dir": folder.resolve(),
        "ServerApp.ip": "127.0.0.1",
        "ServerApp.port": port,
        "ServerApp.allow_root": True,  # containers have no other user
        "ServerApp.contents_manager_class": f"{__name__}.Notebooks",
        "ServerApp.tornado_settings": {"static_custom_path": [str(DEFAULTS / "custom")]},
        "ContentsManager.allow_hidden": True,  # so that a learner can make a .env in JupyterLab
        "MappingKernelManager.transport_encryption": ENCRYPTION,
        "LabApp.custom_css": True,
        "LabApp.open_browser": browser,
        "LabApp.default_url": f"/lab/tree/{first}",
        # These three would otherwise go to the internet.
        "LabApp.news_url": None,
        "LabApp.check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
        "LabApp.extension_manager": "readonly",
    }
    LabApp.launch_instance([f"--{name}={value}" for name, value in options.items()])  # type: ignore[no-untyped-call]
