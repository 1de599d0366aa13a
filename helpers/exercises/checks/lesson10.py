"""Lesson 10: branch threads."""

from collections.abc import Callable
from typing import Any

from langgraph.types import StateSnapshot

from helpers.agents.fork import thread
from helpers.exercises.assertions import expect_entries, expect_result, returned
from helpers.exercises.exercise import Cases, Question, Wrong, exercise
from helpers.exercises.fakes import unique
from helpers.exercises.scenarios import Chat
from helpers.exercises.transcripts import expect_messages, trace


def _conversation(chat: Chat, topics: str) -> tuple[str, list[list[Any]]]:
    """A new thread with one turn for each topic: its name, and its messages at the end of each turn."""
    name, ends = unique("trip"), []
    for topic in topics.split():
        ends.append(chat.app.invoke({"messages": [("user", unique(f"Tell me about the {topic}"))]}, thread(name)))
    chat.actor.requests.clear()
    return name, [state["messages"] for state in ends]


@exercise(
    "10.1",
    "Who knows what?",
    "has_seen",
    "A fork copies the past up to the end of one turn. After that, the two threads share nothing.",
    "`early` starts with only A. `late` starts with all that `main` had at that moment. E comes after both forks.",
)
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


@exercise(
    "10.2",
    "Find the end of a turn",
    "end_of_turn",
    "At the end of a turn, a snapshot has nothing in `next`. In which order does the history come?",
    "Keep the snapshots with an empty `next`, and reverse them. Turn 1 is then at index 0.",
)
def end_of_turn(answer: Any) -> Cases:
    chat = Chat()
    for name, ends in [_conversation(chat, topics) for topics in ("weather food weather sights", "food weather")]:
        for turn, expected in enumerate(ends, 1):
            yield f"turn {turn} of {len(ends)}"
            got = returned(answer(chat.app, name, turn), StateSnapshot, "a snapshot from `app.get_state_history`")
            if got.next:
                raise Wrong("That snapshot is in the middle of a turn: it still has a node to run.")
            slips = [(end, f"That is the end of turn {number}.") for number, end in enumerate(ends, 1)]
            expect_messages(got.values.get("messages", []), expected, "the snapshot", *slips)


@exercise(
    "10.3",
    "An alternative, and not a follow-up",
    "ask_instead",
    "There are two faults. Which turns should the branch hold? And on which thread should the new question go?",
    "Fork with `after_turn=turn - 1`, and invoke `thread(branch)`.",
)
def ask_instead(answer: Any) -> Cases:
    chat = Chat()
    long, short = _conversation(chat, "weather food weather sights"), _conversation(chat, "food sights")
    for (name, ends), turn, topic in [(long, 3, "trains"), (long, 2, "weather"), (long, 4, "bus"), (short, 2, "taxi")]:
        branch, text = unique("branch"), unique(f"And the {topic}?")
        yield f"replace turn {turn} of {len(ends)} with {text!r}"
        chat.actor.requests.clear()
        got = answer(chat.app, name, branch, turn, text)
        source, mine = (chat.app.get_state(thread(each)).values.get("messages", []) for each in (name, branch))
        if source != ends[-1]:
            raise Wrong("The original thread has changed. It must stay as it is.", trace(ends[-1]), trace(source))
        chat.actor.expect_calls(1 + (topic == "weather"))
        follow_up = [*ends[turn - 1], ("user", text)], "The branch has seen the turn that it replaces."
        heard = chat.actor.requests[0]["messages"]
        expect_messages(heard, [*ends[turn - 2], ("user", text)], "what the model was sent", follow_up)
        expect_messages(mine, [*chat.actor.heard, ("ai", chat.last_answer)], "the thread `branch`")
        expect_result(got, chat.last_answer)


QUIZ = [
    Question(
        "You copy a whole thread, and ask something else in the copy. What have you made?",
        {
            "A follow-up": "The copy has seen every turn, the last one included.",
            "An alternative to the last turn": "For that, fork from before the last turn.",
            "A replay": "A replay runs old steps again. Here nothing old runs.",
        },
    ),
    Question(
        "You replay a thread from just before it sent an email. What happens?",
        {
            "A second email is sent": "A checkpoint restores the state, and not the world.",
            "The saved result is used": "Every node after the checkpoint runs again.",
            "The first email is taken back": "LangGraph cannot undo what a tool did.",
        },
    ),
    Question(
        "After `update_state` on an old checkpoint, where does the thread's next turn start?",
        {
            "From the edited checkpoint": "It is the newest one, so it is the head.",
            "From the end of the old conversation": "That is still stored, but it is no longer the head.",
            "From a merge of the two": "Branches are never merged for you.",
        },
    ),
    Question(
        "How many model calls does `helpers.fork` make?",
        {
            "None": "It only copies checkpoints. You pay when you run the branch.",
            "One for each turn that it copies": "The replies are already in the checkpoints.",
            "One, to start the new thread": "The model has no threads. It is called when you send a turn.",
        },
    ),
]
