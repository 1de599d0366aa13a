"""How fast the course is. Each figure is a ratio of two things that are measured in the same run.

python benchmarks/speed.py [agent] [views] [lessons]
"""

import argparse
import asyncio
import statistics
import tempfile
import time
import uuid
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import nbformat
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

import helpers
from helpers.classroom import course_files
from helpers.classroom.kernels import run_notebook
from helpers.settings import ISOLATED

ROUNDS = 6
START_PROCESSES = ("07", "15", "17")
IMPORTS = "import langgraph.graph, langchain_openai, matplotlib.pyplot, ipywidgets"


def medians(*jobs: Callable[[], object], repeats: int, clock: Callable[[], float] = time.process_time) -> list[float]:
    """Seconds for each job. They take turns, so that a busy moment slows them all."""
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(repeats):
        for job, taken in zip(jobs, times, strict=True):
            started = clock()
            job()
            taken.append(clock() - started)
    return [statistics.median(taken) for taken in times]


def bare_agent(model: Any, tools: list[Any], checkpointer: Any) -> Any:
    """The graph of lesson 06, with no safeguards."""
    bound = model.bind_tools(tools)
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [bound.invoke(state["messages"])]})
    graph.add_node("tools", ToolNode(tools))
    graph.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
    return graph.compile(checkpointer=checkpointer)


def ask(app: Any, thread_id: str = "") -> Any:
    return app.invoke({"messages": [("user", "Work it out.")]}, helpers.thread(thread_id or uuid.uuid4().hex))


def agent() -> None:
    asyncio.run(_agent_in_an_event_loop())  # as in a notebook


async def _agent_in_an_event_loop() -> None:
    print("CPU time for a round, with scripted replies (target: at most 1.25 times the bare graph)")
    for calls in (1, 3):
        sums = [
            [helpers.tool_call("calculator", expression=f"{a}*{b}") for b in range(calls)] for a in range(1, ROUNDS)
        ]
        model = helpers.scripted_model([*sums, "Done."])
        for name, saves in [("no checkpointer", False), ("InMemorySaver", True)]:
            apps = [
                build(model, [helpers.calculator], checkpointer=InMemorySaver() if saves else None)
                for build in (bare_agent, helpers.build_agent)
            ]
            bare, ours = (
                seconds / ROUNDS * 1000 for seconds in medians(*(partial(ask, app) for app in apps), repeats=41)
            )
            print(f"  {calls} call(s), {name:16} bare {bare:5.2f} ms   build_agent {ours:5.2f} ms   {ours / bare:.2f}x")


def two_threads(turns: int) -> Any:
    """A main thread, and a branch from its middle. One turn gives the threads of lesson 10."""

    def script(request: Any) -> Any:
        return (
            "324" if request["messages"][-1]["role"] == "tool" else helpers.tool_call("calculator", expression="18^2")
        )

    app = helpers.build_agent(helpers.scripted_model(script), [helpers.calculator], checkpointer=InMemorySaver())
    for _ in range(2 * turns):
        ask(app, "main")
    helpers.fork(app, "main", "side", after_turn=turns)
    for _ in range(turns):
        ask(app, "side")
    return app


def views() -> None:
    print("CPU time to draw, at the usual size and at ten times that (target: about 10 times)")
    apps = [two_threads(1), two_threads(10)]
    drawings = {
        "show_trace": [partial(helpers.show_trace, app.get_state(helpers.thread("main")).values) for app in apps],
        "show_threads": [partial(helpers.show_threads, app, "main", "side") for app in apps],
        "draw_checkpoints": [partial(helpers.draw_checkpoints, app, "main", "side") for app in apps],
    }
    for name, jobs in drawings.items():
        usual, large = medians(*jobs, repeats=9)
        print(f"  {name:18} {usual * 1000:7.2f} ms {large * 1000:8.2f} ms   {large / usual:.1f}x")


def lessons() -> None:
    print("Run All in a fresh kernel, by the clock (target: median 1.5, worst 3 times the imports; 5 with processes)")
    with tempfile.TemporaryDirectory() as folder:
        baseline = Path(folder, "imports.ipynb")
        nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(IMPORTS)]), baseline)
        paths = [baseline, *course_files.lessons()]
        jobs = [partial(run_notebook, path, ISOLATED) for path in paths]
        times = medians(*jobs, repeats=3, clock=time.perf_counter)
    ratios = {path.stem: seconds / times[0] for path, seconds in zip(paths, times, strict=True)}
    for (name, ratio), seconds in zip(ratios.items(), times, strict=True):
        print(f"  {name:28} {seconds:6.2f} s   {ratio:.2f}x")
    del ratios[baseline.stem]
    worst = max(ratio for name, ratio in ratios.items() if not name.startswith(START_PROCESSES))
    print(f"  median {statistics.median(ratios.values()):.2f}x, worst that starts no process {worst:.2f}x")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (agent, views, lessons)}
    parser = argparse.ArgumentParser(description="Measure the course's speed.")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)} (default: all)")
    chosen = parser.parse_args().parts or list(parts)
    if unknown := set(chosen) - parts.keys():
        parser.error(f"there is no part called {min(unknown)}")
    for name in chosen:
        parts[name]()
