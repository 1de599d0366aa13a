"""Lesson 01: a stateless call."""

from copy import deepcopy
from itertools import accumulate, product
from typing import Any

from helpers.exercises.assertions import expect_entries, expect_result
from helpers.exercises.exercise import Cases, Wrong, chance, exercise
from helpers.exercises.fakes import MANY, FakeModel, cities, says, unique
from helpers.exercises.transcripts import expect_messages
from helpers.protocol.messages import Json


def _turn(question: str, reply: str) -> list[Json]:
    return [says("user", question), says("assistant", reply)]


def _history(turns: int) -> list[Json]:
    """A system message and some turns. A question may come twice, as it does in a real chat."""
    asked = chance.choices(cities(3), k=turns)
    rest = [message for city in asked for message in _turn(f"Is {city} far?", unique("Not very"))]
    return [says("system", unique("You are a travel assistant")), *rest]


@exercise("01.1", "knows_the_name")
def knows_the_name(answer: Any) -> None:
    key = {
        "a": (False, "The same `model` object heard the name a moment ago, but it keeps nothing between calls."),
        "b": (True, "The introduction is sent again, in the same request as the question."),
        "c": (True, "The model reads every message in the request. The system message is one of them."),
        "d": (False, "The name is in your Python list, but the slice leaves that message out of the request."),
    }
    expect_entries(answer, key)


@exercise("01.2", "chat")
def chat(answer: Any) -> Cases:
    for start in (_history(1), [], _history(11), _history(MANY)):
        history, expected = deepcopy(start), list(start)
        for city in cities(1) if len(start) > MANY else cities(2) * 2:
            fake_model, question = FakeModel(), f"What should I see in {city}?"
            yield f"`history` holds {len(expected)} message(s), and `text` is {question!r}"
            expected += _turn(question, fake_model.last_words)
            got = answer(fake_model.model, history, question)
            fake_model.expect_calls(1)
            only_new = expected[-2:-1], "The model was sent only the new question. It needs the whole history."
            expect_messages(fake_model.heard, expected[:-1], "what the model was sent", only_new)
            no_reply = expected[:-1], "The reply is not kept in `history`, so the model forgets what it said."
            unchanged = expected[:-2], "The list `history` that you were given has not changed. Add to that list."
            expect_messages(history, expected, "`history` after the turn", no_reply, unchanged)
            expect_result(got, fake_model.last_words)


@exercise("01.3", "tokens_read")
def tokens_read(answer: Any) -> Cases:
    for count in (3, 1, 2, 6, 0, 12):
        system = chance.randint(10, 19) if count != 2 else 0
        turns = [(chance.randint(20, 39), chance.randint(40, 90)) for _ in range(min(count, 4))]
        turns = (turns * 3)[:count]
        totals = list(accumulate((question + reply for question, reply in turns), initial=system))[1:]
        expected = [total - reply for total, (_, reply) in zip(totals, turns, strict=True)]
        questions = [question for question, _ in turns]
        yield f"`tokens_read({system}, {turns})`"
        expect_result(
            answer(system, list(turns)),
            expected,
            (totals, "You counted each reply in its own turn. The model writes it then, and reads it only later."),
            ([system + question for question in questions], "You left out the earlier turns. They are sent again."),
            (list(accumulate(questions, initial=system))[1:], "You left out the replies. They are history too."),
            ([total - system for total in expected], "You left out the system message. It is in every request."),
            (expected[:1], "Your list has only the first turn. It needs a number for each turn."),
        )


@exercise("01.4", "last_turns")
def last_turns(answer: Any) -> Cases:
    for held, count in [(4, 2), *product((3, 2, 1, 0, 7), (1, 2, 3, 5, 0, 9)), (MANY, MANY - 1)]:
        system, *rest = original = _history(held)
        history, kept = deepcopy(original), rest[max(0, len(rest) - 2 * count) :]
        yield f"a history of {held} turn(s), and `count={count}`"
        got = answer(history, count)
        if history != original:
            raise Wrong("Your function changed the list that it was given. Build a new list.")
        slips = [
            (kept, "The system message is gone, and with it the model's standing instructions."),
            ([system, *original], "The system message appears twice. Your slice reaches back to it."),
        ]
        if count == 0:
            slips.append((original, "With a count of 0, only the system message stays. `items[-0:]` is all items."))
        if (held, count) == (4, 2):  # in a shorter history, other mistakes give these lists too
            slips.append(([system, *rest[-2:]], "You kept 2 messages. A turn is a question and its reply."))
            slips.append((original[:5], "You kept the first turns. Keep the last ones."))
        expect_messages(got, [system, *kept], "the list that you return", *slips)
        if got is history:
            raise Wrong("You returned the very list that you were given. Return a new list, even if nothing is cut.")
