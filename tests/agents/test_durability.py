"""Kill a real process at every step boundary, and during a pause. No finished step runs again."""

import subprocess
import sys
from pathlib import Path

import pytest

from helpers import build_agent, calculator, fork, scripted_model, thread, tool_call

# For each process in turn: its arguments, and what it does before it is killed.
LIVES = [
    (["0"], []),
    (["1"], ["model 1"]),
    (["1"], ["look"]),
    (["9"], ["model 2", "paused"]),
    (["1", "approve"], ["book"]),
    (["9"], ["model 3", "Booked."]),
]


def live_once(database, arguments):
    command = [sys.executable, Path(__file__).with_name("killed_agent.py"), database, *arguments]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    lines = []
    with subprocess.Popen(command, text=True, **pipes) as process:
        while lines[-1:] not in (["paused"], ["Booked."]) and (line := process.stdout.readline()):
            lines.append(line.strip())
        process.kill()
        assert "Traceback" not in (errors := process.communicate()[1]), errors
    return lines


@pytest.mark.parametrize("kind", ["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def test_each_step_happens_once_however_often_the_process_dies(kind, request, tmp_path):
    database = tmp_path / "threads.sqlite" if kind == "sqlite" else request.getfixturevalue("postgres")
    assert [live_once(database, arguments) for arguments, _ in LIVES] == [steps for _, steps in LIVES]


@pytest.mark.postgres
def test_fork_on_postgres(postgres):
    from langgraph.checkpoint.postgres import PostgresSaver

    model = scripted_model([tool_call("calculator", expression="18^2"), "324", "You are welcome."])
    with PostgresSaver.from_conn_string(postgres) as saver:
        saver.setup()
        app = build_agent(model, [calculator], checkpointer=saver)
        for text in ["Square 18", "Thanks"]:
            app.invoke({"messages": [("user", text)]}, thread("main"))
        side = app.invoke({"messages": [("user", "Rahmat")]}, fork(app, "main", "side", after_turn=1))
        assert [message.text for message in side["messages"][2:]] == ["324", "324", "Rahmat", "You are welcome."]
        assert app.get_state(thread("main")).values["messages"][4].text == "Thanks"
