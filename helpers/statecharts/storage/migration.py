"""Open a machine that was stored with no ACTIVE key, where each wait was a pause inside one long run.

Its nodes have the same names as today's. So once its work is in the outermost values, the run can simply go on.
Each subgraph listed its writes under "_writes". There, "_sent" holds the id and the update of one `send`, which
every region lists again, and "_held" holds the rest of a finished region's list.
"""

from collections.abc import Iterator
from typing import Any

from langgraph.types import StateSnapshot

from helpers.statecharts.chart import ACTIVE, DONE, Chart
from helpers.statecharts.storage.updates import UPDATES, Values, Writes

OLD_UPDATES = "_writes"  # a finished region may still have one to apply
_NO_TASK = "00000000-0000-0000-0000-000000000000"  # LangGraph applies these writes before it runs any task
_Timed = tuple[str, str, Any]  # the id of the latest send, which sorts by time; a key; and a value


def is_needed(unfinished: StateSnapshot) -> bool:
    return not unfinished.values.get(ACTIVE)


def is_old_wait(question: Any) -> bool:
    return isinstance(question, dict) and {"state", "events"} <= question.keys()


def work_so_far(saver: Any, snapshot: StateSnapshot, chart: Chart) -> Writes:
    """The active states, and all the writes in order: each send once, and then what it caused."""
    active: Values = {chart.name: None}
    found = list(_read(saver, snapshot.tasks[0].state, chart, "", active))
    sends = {sending: value[1] for sending, key, value in found if key == "_sent"}
    timed = [(sending, key, value) for sending, update in sends.items() for key, value in update]
    timed += [entry for entry in found if entry[1] not in ("_sent", "outcomes")]
    return [*((key, value) for _, key, value in sorted(timed, key=lambda entry: entry[0])), (ACTIVE, active)]


def save(saver: Any, snapshot: StateSnapshot, writes: Writes, is_nested: bool) -> None:
    pending = saver.get_tuple(snapshot.config).pending_writes
    earlier = [(key, value) for task, key, value in pending if task == _NO_TASK and key != "__resume__"]
    listed = [(UPDATES, [[0, [list(pair) for pair in writes]]])] if is_nested else []
    saver.put_writes(snapshot.config, [*earlier, *writes, *listed], _NO_TASK)


def _read(saver: Any, level: Any, chart: Chart, sending: str, active: Values) -> Iterator[_Timed]:
    if not (isinstance(level, StateSnapshot) and (saved := saver.get_tuple(level.config))):
        return
    stored = saved.checkpoint["channel_values"]
    outcomes, children = dict(stored.get("outcomes", {})), {child.name: child for child in chart.children}
    for entry in _timed(stored.get(OLD_UPDATES, []), sending):
        sending = entry[0]
        yield entry
    for task in level.tasks:
        pending = [(key, value) for task_id, key, value in saved.pending_writes if task_id == task.id]
        results = [pair for key, value in pending if key == OLD_UPDATES for pair in value]
        outcomes |= {name: event for key, value in pending if key == "outcomes" for name, event in value.items()}
        yield from _timed(results, sending)
        verb, _, name = task.name.rpartition(" ")
        is_finished = any(key == OLD_UPDATES for key, _ in pending)
        if name in children and verb != ("exit" if is_finished else "enter"):
            active[name] = outcomes[name] if verb == "exit" or (is_finished and not verb) else None
        if name in children and not (verb or is_finished):
            yield from _read(saver, task.state, children[name], sending, active)
            yield from _timed(_heard(dict(pending).get("__resume__", [])), sending)
    ended = [active.get(name) for name in children]
    if chart.kind == "parallel" and (all(ended) or not level.tasks):
        active[chart.name] = next((outcomes[name] for name in children if outcomes[name] != DONE), DONE)
    elif not level.tasks:
        last = stored["history"][chart.name]
        active[chart.name] = outcomes[last] if last else DONE


def _timed(writes: Any, sending: str) -> Iterator[_Timed]:
    for key, value in (pair for each in writes for pair in (each[1] if each[0] == "_held" else [each])):
        sending = max(sending, value[0]) if key == "_sent" else sending
        yield sending, key, value


def _heard(answers: Any) -> Writes:
    """A simple state that is a region kept each send that it did not handle as an answer to its pause."""
    sent = [dict(answer) for answer in answers if isinstance(answer, dict) and "_sent" in answer]
    updates = [[pair for pair in answer.items() if pair[0] not in ("event", "_sent")] for answer in sent]
    return [("_sent", [answer["_sent"][0], update]) for answer, update in zip(sent, updates, strict=True)]
