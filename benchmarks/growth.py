"""What a long thread, a busy machine and a large chart cost. Times are processor times.

python -m benchmarks.growth
"""

import itertools
import operator
import random
import subprocess
import sys
import tempfile
import threading
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any, TypedDict

import psutil
from langchain_core.messages import RemoveMessage
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import add_messages

import helpers
from benchmarks.speed import ask, medians

TURNS = (20, 200)
EVENTS = (50, 500)
STATES = 60


def script(request: Any) -> Any:
    return "Five." if request["messages"][-1]["role"] == "tool" else helpers.tool_call("calculator", expression="2+3")


def peak_megabytes(job: Callable[[], object]) -> float:
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def megabytes(saver: SqliteSaver) -> float:
    [[size]] = saver.conn.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
    return float(size / 1e6)


class Counted(TypedDict, total=False):
    total: Annotated[int, operator.add]
    messages: Annotated[list[Any], add_messages]


def counter(name: str) -> Any:
    add = helpers.state(f"Add{name}", lambda values: {"total": 1}, on={"done": f"Wait{name}"})
    return helpers.superstate(name, [add, helpers.state(f"Wait{name}", on={"again": add.name})], initial=add.name)


def send_events(chart: Any, saver: SqliteSaver, count: int, **update: Any) -> None:
    app = helpers.build_machine(chart, Counted, checkpointer=saver)
    app.invoke({}, helpers.thread("main"))
    for _ in range(count):
        helpers.send(app, helpers.thread("main"), "again", **update)


def chat_and_trim(saver: SqliteSaver, count: int) -> None:
    app = helpers.build_agent(helpers.scripted_model(lambda request: "Hello."), [], checkpointer=saver)
    messages: list[Any] = []
    for turn in range(count):
        old = [RemoveMessage(message.id) for message in messages[:-18]]
        messages = app.invoke({"messages": [*old, f"Question {turn}."]}, helpers.thread("main"))["messages"]


WORK: dict[str, Callable[[SqliteSaver, int], None]] = {
    "a machine": partial(send_events, counter("A")),
    "two regions": partial(send_events, helpers.parallel("Both", [counter("A"), counter("B")])),
    "with a message": partial(send_events, counter("A"), messages=["word " * 40]),
    "a trimmed thread": chat_and_trim,
}


def totals(count: int) -> dict[str, float]:
    """What so many events or turns cost in all."""
    found: dict[str, float] = {}
    for name, work in WORK.items():
        with SqliteSaver.from_conn_string(":memory:") as saver:
            [seconds] = medians(partial(work, saver, count), repeats=1)
            found |= {f"{name} (MB)": megabytes(saver), f"{name} (s)": seconds}
    return found


def compare(measure: Callable[[int], dict[str, float]], counts: tuple[int, int], what: str) -> None:
    print(f"{counts[0]} and {counts[1]} {what} (target: at most 15 times)")
    short, long = map(measure, counts)
    for name in short:
        print(f"  {name:26} {short[name]:8.3f} {long[name]:8.3f}   {long[name] / short[name]:.1f}x", flush=True)


def costs(turns: int) -> dict[str, float]:
    names = map(str, itertools.count())
    with tempfile.TemporaryDirectory() as folder, SqliteSaver.from_conn_string(str(Path(folder, "db"))) as saver:
        app = helpers.build_agent(helpers.scripted_model(script), [helpers.calculator], checkpointer=saver)
        for _ in range(turns):
            ask(app, "main")
        found = {"SQLite file (MB)": megabytes(saver)}
        jobs: dict[str, Callable[[], object]] = {
            "fork(after_turn=1)": lambda: helpers.fork(app, "main", next(names), after_turn=1),
            "fork at the end": lambda: helpers.fork(app, "main", next(names)),
            "draw_checkpoints": partial(helpers.draw_checkpoints, app, "main"),
            "one more turn": partial(ask, app, "main"),
        }
        for name, job in jobs.items():
            found |= {f"{name} (s)": medians(job, repeats=5)[0], f"{name} (MB)": peak_megabytes(job)}
    return found


def draw_a_large_chart() -> None:
    """Pillow's memory is hidden from tracemalloc, so this watches a process of its own."""
    rng, process, peak, done = random.Random(1), psutil.Process(), [0], threading.Event()
    table = {(f"State{n}", "next"): f"State{(n + 1) % STATES}" for n in range(STATES)}
    table |= {(f"State{n}", "retry"): f"State{rng.randrange(STATES)}" for n in range(STATES)}

    def watch() -> None:
        while not done.wait(0.002):
            peak[0] = max(peak[0], process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    helpers.draw_chart(helpers.flat_chart("large", table))
    done.set()
    print(f"A chart of {STATES} states: the process peaks at {peak[0] / 1e6:.0f} MB (target: 500)")


if __name__ == "__main__":
    if sys.argv[1:] == ["chart"]:
        draw_a_large_chart()
    else:
        compare(costs, TURNS, "turns, each with a tool call")
        totals(2)  # so that imports are not counted
        compare(totals, EVENTS, "events or turns")
        subprocess.run([sys.executable, "-m", "benchmarks.growth", "chart"], check=True)
