"""Lesson 14: long conversations and long-term memory."""

from itertools import product
from typing import Any

from langgraph.store.base import SearchItem
from langgraph.store.memory import InMemoryStore

from helpers.exercises.assertions import Key, expect, expect_entries, expect_result, when
from helpers.exercises.exercise import Cases, Wrong, chance, exercise
from helpers.exercises.fakes import run_as, tool_with, unique
from helpers.exercises.scenarios import Scenario, rounds_of
from helpers.exercises.transcripts import expect_messages
from helpers.views.messages import as_message

_PAGE = 1000  # as the task of 14.4 says


@exercise("14.1", "items_found")
def items_found(answer: Any) -> None:
    replaced, start = (
        "A second `put` with the same key replaces the first.",
        "A search matches the start of a namespace.",
    )
    key: Key = {
        "facts/aziza": (2, when((3, replaced))),
        "facts/timur": (1, "A key belongs to its namespace, so Aziza's diet does not touch his."),
        "facts": (3, when((0, start), (4, replaced))),
        "aziza": (0, start),
    }
    expect_entries(answer, key)


@exercise("14.2", "clear_old_results")
def clear_old_results(answer: Any) -> Cases:
    threads: list[list[tuple[int, ...]]] = [[(1,), (2,)], [(1, 1, 2), ()], [()]]
    for are_alike, turns, keep in product((False, True), threads, (1, 2, 0, 3, 5, 9)):
        scenarios = [Scenario(rounds_of(*sizes)) for sizes in turns]
        thread = [message for scenario in scenarios for message in (*scenario.history(), scenario.answer)]
        results = [message for message in thread if message["role"] == "tool"]
        for result in results if are_alike else ():
            result["content"] = "No seats are left."
        old = results[: max(0, len(results) - keep)]
        expected = [message | {"content": "[cleared]"} if message in old else message for message in thread]
        given = list(map(as_message, thread))
        yield f"the thread has {len(results)} tool result(s), and `keep={keep}`"
        got = answer(given, keep)
        if given != list(map(as_message, thread)):
            raise Wrong("The messages that you were given have changed. Make copies.")
        dropped = [message for message in thread if message not in old]
        slips = (thread, "Nothing was cleared."), (dropped, "Results are gone. Every call still needs one.")
        expect_messages(got, expected, "the list that you return", *slips)


@exercise("14.3", "note_tool")
def note_tool(answer: Any) -> Cases:
    store, expected, save_note = InMemoryStore(), {}, tool_with(answer(), "topic", "text")
    for user, topic in [
        ("aziza", "diet"),
        ("timur", "diet"),
        ("aziza", "Seat on a train"),
        ("aziza", "diet"),
        (unique("guest"), "home"),
    ]:
        text = unique("A note")
        yield f"{user} is signed in, and the model saves a note on {topic!r}"
        result = run_as(user, save_note, store, topic=topic, text=text)
        if result.startswith("Error"):
            raise Wrong("The tool failed.", result)
        expected["notes", user, topic] = {"text": text}
        held = {(*item.namespace, item.key): item.value for item in store.search((), limit=99)}
        if held.keys() != expected.keys():
            raise Wrong("The note is not under the signed-in user and its topic.", list(expected), list(held))
        expect(held["notes", user, topic], {"text": text}, "The note has another value.")


class _PagedStore(InMemoryStore):
    """No `limit` is large enough to get everything at once."""

    def search(self, namespace_prefix: tuple[str, ...], /, *, limit: int = 10, **options: Any) -> list[SearchItem]:
        return super().search(namespace_prefix, limit=min(limit or _PAGE, _PAGE), **options)


@exercise("14.4", "forget_user")
def forget_user(answer: Any) -> Cases:
    for user, facts, notes, deeper in [
        ("ali", 2, 3, 0),
        ("aziza", 14, 0, 0),
        ("ali", 0, 0, 0),
        ("timur", 1, 2, 3),
        ("ali", _PAGE + 7, 2 * _PAGE + 30, 0),
    ]:
        store, count = _PagedStore(), chance.randrange(1, 4)
        own = {("facts", user): facts, ("notes", user): notes, ("notes", user, "2025"): deeper}
        others = dict.fromkeys([("facts", f"{user}m"), ("notes", "lola"), ("notes", "lola", user)], count)
        for namespace, size in (others | own).items():
            for number in range(size):
                store.put(namespace, str(number), {"text": "sample"})
        yield f"{user} has {facts} fact(s), {notes} note(s), and {deeper} in a deeper namespace"
        got = answer(store, user)
        left = [item.namespace for item in InMemoryStore.search(store, (), limit=9999)]
        if sum(namespace in others for namespace in left) < count * len(others):
            raise Wrong("Another user's items were deleted.")
        if kept := [namespace for namespace in left if namespace in own]:
            raise Wrong(f"{len(kept)} of the user's items are still there, in `{kept[0]}`.")
        expect_result(got, facts + notes + deeper)
