"""Lesson 10: branch threads."""

from collections.abc import Callable
from typing import Any

from langgraph.types import StateSnapshot

from helpers.agents.fork import thread
from helpers.exercises.assertions import expect_entries, expect_result, returned
from helpers.exercises.exercise import Cases, Wrong, exercise
from helpers.exercises.fakes import unique
from helpers.exercises.scenarios import ChatScenario
from helpers.exercises.transcripts import expect_messages, trace


def _conversation(chat: ChatScenario, topics: str) -> tuple[str, list[list[Any]]]:
    """A new thread with one turn for each topic: its name, and its messages at the end of each turn."""
    name, ends = unique("trip"), []
    for topic in topics.split():
        ends.append(chat.app.invoke({"messages": [("user", unique(f"Tell me about the {topic}"))]}, thread(name)))
        chat.fake_model.requests.clear()
    return name, [state["messages"] for state in ends]


@exercise("10.1", "has_seen")
def has_seen(answer: Any) -> None:
    def turns(right: str, **strangers: str) -> tuple[list[str], Callable[[Any], str]]:
        return list(right), lambda mine: next((why for turn, why in strangers.items() if turn in mine), "")

    apart, later = "A thread never sees what is said on a branch.", "A fork gets nothing that is said later."
    key = {
        "main": turns("abe", c=apart, d=apart),
        "early": turns("ac", b="It was forked after turn 1.", d=apart, e=later),
        "late": turns("abd", c=apart, e=later),
    }
    expect_entries(answer, key)


@exercise("10.2", "end_of_turn")
def end_of_turn(answer: Any) -> Cases:
    chat = ChatScenario()
    for topics in ("weather food weather sights", "food weather", "weather " * 21):  # the last has over 100 snapshots
        name, ends = _conversation(chat, topics)
        _conversation(chat, "trains")  # so that the newest snapshots belong to another thread
        for turn, expected in list(enumerate(ends, 1))[:: 1 if len(ends) < 5 else len(ends) - 1]:
            yield f"turn {turn} of {len(ends)}"
            got = returned(answer(chat.app, name, turn), StateSnapshot, "a snapshot from `app.get_state_history`")
            if got.next:
                raise Wrong("That snapshot is in the middle of a turn: it still has a node to run.")
            slips = [(end, f"That is the end of turn {number}.") for number, end in enumerate(ends, 1)]
            expect_messages(got.values.get("messages", []), expected, "the snapshot", *slips)


@exercise("10.3", "ask_instead")
def ask_instead(answer: Any) -> Cases:
    chat = ChatScenario()
    long, short = _conversation(chat, "weather food weather sights"), _conversation(chat, "food sights")
    for (name, ends), turn, topic in [(long, 3, "trains"), (long, 2, "weather"), (long, 4, "bus"), (short, 2, "taxi")]:
        branch, text = unique("branch"), unique(f"And the {topic}?")
        yield f"replace turn {turn} of {len(ends)} with {text!r}"
        chat.fake_model.requests.clear()
        got = answer(chat.app, name, branch, turn, text)
        source, mine = (chat.app.get_state(thread(each)).values.get("messages", []) for each in (name, branch))
        if source != ends[-1]:
            raise Wrong("The original thread has changed. It must stay as it is.", trace(ends[-1]), trace(source))
        chat.fake_model.expect_calls(1 + (topic == "weather"))
        follow_up = [*ends[turn - 1], ("user", text)], "The branch has seen the turn that it replaces."
        heard = chat.fake_model.requests[0]["messages"]
        expect_messages(heard, [*ends[turn - 2], ("user", text)], "what the model was sent", follow_up)
        expect_messages(mine, [*chat.fake_model.heard, ("ai", chat.last_answer)], "the thread `branch`")
        expect_result(got, chat.last_answer)
