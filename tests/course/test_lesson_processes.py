"""The lessons that start programs leave none behind, even if a cell fails or the kernel is restarted."""

import os
from contextlib import suppress

import nbformat
import psutil
import pytest
from jupyter_client import KernelManager

from helpers.classroom.kernels import kernel_options
from helpers.files import NOTEBOOKS

pytestmark = pytest.mark.routes
IN_A_CALL = """
async with connect("lesson15_faulty.py") as client:
    call = asyncio.create_task(client.call_tool("hang"))
    await asyncio.sleep(0.5)
    print("busy", flush=True)
    {}
"""


@pytest.fixture
def kernel(tmp_path):
    manager = KernelManager(**kernel_options())
    manager.start_kernel(cwd=tmp_path, env=dict(os.environ))
    client = manager.client()
    client.start_channels()
    client.wait_for_ready(120)
    yield manager, client
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def run_up_to(client, lesson, words):
    """Run a lesson's cells, up to the first that holds these words."""
    for cell in nbformat.read(NOTEBOOKS / lesson, as_version=4).cells:
        if cell.cell_type == "code":
            reply = client.execute_interactive(cell.source, timeout=300, output_hook=lambda message: None)
            assert reply["content"]["status"] == "ok", reply["content"]
            if words in cell.source:
                return


def programs(manager, word):
    found = []
    for child in psutil.Process(manager.provisioner.pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            found += [child] * (word in child.cmdline())
    return found


def expect_ended(started, when):
    assert started
    _, alive = psutil.wait_procs(started, timeout=15)
    left = [process for process in alive if process.status() != psutil.STATUS_ZOMBIE]
    for process in left:
        process.kill()
    assert left == [], when


def test_no_mcp_server_outlives_an_error_an_interruption_or_a_restart(kernel):
    manager, client = kernel
    run_up_to(client, "15_mcp.ipynb", "%%writefile lesson15_faulty.py")
    endings = {
        "await asyncio.sleep(2); 1 / 0": lambda: None,
        "while True: await asyncio.sleep(0.1)": manager.interrupt_kernel,
        "await call": lambda: manager.restart_kernel(now=True),
    }
    for code, end in endings.items():
        client.execute(IN_A_CALL.format(code), stop_on_error=False)
        while "busy" not in client.get_iopub_msg(timeout=120)["content"].get("text", ""):
            pass
        started = programs(manager, "lesson15_faulty.py")
        end()
        expect_ended(started, code)


def test_lesson_17_keeps_one_service_through_a_second_run_and_an_interruption(kernel):
    manager, client = kernel
    for _ in range(2):
        run_up_to(client, "17_ship_it.ipynb", 'http.post("/threads").status_code')
        client.execute_interactive("ports = [*globals().get('ports', []), http.base_url.port]", timeout=60)
    client.execute("import time; print('busy', flush=True); time.sleep(60)", stop_on_error=False)
    while "busy" not in client.get_iopub_msg(timeout=60)["content"].get("text", ""):
        pass
    manager.interrupt_kernel()
    check = """import psutil
listening = {each.laddr.port for each in psutil.Process().net_connections() if each.status == "LISTEN"}
assert listening & {*ports} == {ports[1]}
assert http.get("/health").is_success"""
    assert client.execute_interactive(check, timeout=60)["content"]["status"] == "ok"
