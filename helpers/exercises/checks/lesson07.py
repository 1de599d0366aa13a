"""Lesson 07: durable memory and approval."""

from contextlib import suppress
from copy import deepcopy
from itertools import product
from typing import Any

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from helpers.agents.fork import thread
from helpers.exercises.assertions import Key, expect, expect_entries, expect_result, when
from helpers.exercises.exercise import Cases, Wrong, chance, exercise
from helpers.exercises.fakes import cities, compiled, says, unique
from helpers.exercises.restart import another_start, restarter
from helpers.exercises.scenarios import Scenario, rounds_of
from helpers.exercises.transcripts import expect_messages
from helpers.views.messages import as_message


@exercise("07.1", "times_started")
def times_started(answer: Any) -> None:
    saved = "It finished and was saved before anything went wrong."
    key: Key = {
        "search": (1, when((2, saved), (3, saved))),
        "ask": (2, when((1, "A pause cannot save half a function."), (3, "It was saved before the power failed."))),
        "pay": (2, when((1, "It was cut off, so it left no checkpoint."))),
        "email": (1, "It did not start until the last resume."),
    }
    expect_entries(answer, key)


@exercise("07.2", "build_checkout")
def build_checkout(answer: Any) -> Cases:
    yield from _try_orders(answer, ["reject", "approve", "not now", "do not approve", "approve later", "app", "yes"])
    yield from _try_orders(answer, ["approve", "approve", "reject", "approve"])


def _try_orders(answer: Any, decisions: list[str]) -> Cases:
    """One graph serves all the orders. They wait at the same time, and some have the same price."""
    charges: list[int] = []
    prices = chance.sample(range(1, 999), 3)
    app = compiled(answer(charges.append, InMemorySaver()))
    orders = [(place + 1, decision, prices[place % 3]) for place, decision in enumerate(decisions)]
    for number, _, price in orders:
        yield f"order {number} has the price {price}, and nobody has answered yet"
        paused = app.invoke({"price": price}, thread(f"order {number}")) or {}
        expect(charges, [], "The card was charged before anyone had answered.")
        if "__interrupt__" not in paused:
            raise Wrong("The graph never paused. Ask with `interrupt`.")
        if not app.checkpointer:
            raise Wrong("The graph has no checkpointer, so it cannot go on after the pause.")
    for number, decision, price in orders:
        yield f"order {number} of the same graph has the price {price}, and the person answers {decision!r}"
        charges.clear()
        result, is_approved = (
            app.invoke(Command(resume=decision), thread(f"order {number}")) or {},
            decision == "approve",
        )
        if is_approved:
            expect(charges, [price], "An approved order must be charged its price, exactly once.")
        else:
            expect(charges, [], 'The card was charged without a yes. Only "approve" is one.')
        if bool(result.get("paid")) != is_approved:
            raise Wrong("`paid` must say whether you charged.", is_approved, result.get("paid"))


@exercise("07.3", "whole_turns")
def whole_turns(answer: Any) -> Cases:
    scenarios = [Scenario(rounds_of(*sizes)) for sizes in [(), (2,), (1,), (1, 1)]]
    plain, wide, short, long = ([*scenario.history(), scenario.answer] for scenario in scenarios)
    system, unanswered = says("system", unique("Be brief")), plain[:1]
    threads = [[plain, wide, short], [long], [wide, plain, long, plain], [short, plain, unanswered]]
    for turns, count in product(threads, (1, 2, 3, 4, 6)):
        kept = [message for turn in turns[-count:] for message in turn]
        yield f"{len(turns)} turn(s), and `count={count}`"
        messages = [system, *(message for turn in turns for message in turn)]
        slips = [(kept, "The system message is gone, and with it the agent's instructions.")]
        slips += [
            ([system, *messages[cut:]], "The cut is not at the start of a turn. That can part a result from its call.")
            for cut in range(1, len(messages))
            if messages[cut]["role"] != "user"
        ]
        got = answer(list(map(as_message, messages)), count)
        expect_messages(got, [system, *kept], "the list that you return", *slips)


@exercise("07.4", "book_safely")
def book_safely(answer: Any) -> Cases:
    sold: dict[str, tuple[Any, str]] = {}
    crashes: list[Exception] = []
    restart = restarter(answer)

    def railway(city: str, key: str) -> str:
        _, ticket = sold.setdefault(repr(key), (city, unique(f"Ticket to {city}")))
        if crashes:
            raise crashes.pop()
        return ticket

    (here, there), id = cities(2), unique("call")
    orders = [(here, f"a{id}1"), (here, f"a{id}2"), (there, f"a{id}3"), (here, f"b{id}1")]
    calls = [{"name": "book_train", "args": {"city": city}, "id": id} for city, id in orders]
    for count, call in enumerate(calls, 1):
        yield f"call {count}, for {call['args']}, is cut off just after the sale, and runs again"
        crashes[:] = [ConnectionError("The line went dead.")]
        with suppress(ConnectionError):
            answer(deepcopy(call), railway)
        got = answer(deepcopy(call), railway)
        if len(sold) > count:
            raise Wrong("The step ran again, and bought a second ticket. Its key must not change.")
        if len(sold) < count:
            raise Wrong("This call bought no ticket." + " A new call needs a new key." * (not crashes))
        city, ticket = list(sold.values())[-1]
        expect(city, orders[count - 1][0], "The railway must get the city in the call's arguments.")
        expect_result(got, ticket)
    for call, (_, ticket) in zip(calls, list(sold.values()), strict=True):
        yield f"the call {call['id']!r} runs once more, after the others"
        expect_result(answer(deepcopy(call), railway), ticket)
    for call, (_, ticket) in zip(calls, list(sold.values()), strict=True):
        yield f"the program restarts, and loses its variables. Then the call {call['id']!r} runs again"
        restart()
        expect(answer(deepcopy(call), railway), ticket, "After the restart, the call did not get its own ticket again.")
        with another_start(answer):
            got = answer(deepcopy(call), railway)
        why = "A random value, the time and `hash` of a text are all different after a restart."
        expect(got, ticket, f"The key changed, so the call bought a second ticket. {why}")
