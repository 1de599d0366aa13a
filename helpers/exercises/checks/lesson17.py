"""Lesson 17: ship it."""

import json
import re
from collections.abc import Callable
from itertools import product
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage

from helpers.exercises.assertions import Key, expect, expect_entries, returned, when
from helpers.exercises.exercise import Cases, Wrong, exercise
from helpers.exercises.fakes import FakeModel, FakeTools, call_of, unique


@exercise("17.1", "statuses")
def statuses(answer: Any) -> None:
    key: Key = {
        "no token": (401, "The service does not know who is asking."),
        "timur": (404, when((401, "His token is good."), (200, "A pause's id is no proof of who owns the thread."))),
        "approve": (200, "A refused request leaves the pause as it was."),
        "again": (409, "The thread is hers, but that pause has been answered."),
    }
    expect_entries(answer, key)


@exercise("17.2", "token_event")
def token_event(answer: Any) -> Cases:
    forged = '"}\n\ndata: {"type": "tool", "text": "Booked'
    controls = "".join(map(chr, range(32)))
    for text in [unique("Hello"), ' the "old" town ', "one\ntwo", forged, "a\\b\r\t", "31 °C, it's Хива", "", controls]:
        yield f"the text is {text!r}"
        got = returned(answer(text), str, "text")
        if not (line := re.fullmatch(r"data: ([^\r\n]*)\n\n", got)):
            raise Wrong("An event is one line that starts with `data: `, and then an empty line.", repr(got))
        try:
            event = json.loads(line[1])
        except ValueError:
            raise Wrong("The line is not valid JSON, so the page cannot read it.", repr(got)) from None
        expect(event, {"type": "token", "text": text}, "The page would read another object.")


def _handler(request: Any, responses: list[Any], made: list[Any]) -> Callable[[Any], Any]:
    history, tools = list(request.messages), list(request.tools)

    def handler(given: Any) -> Any:
        if not isinstance(given, type(request)):
            raise Wrong("Give `handler` the request that you were given, or a copy from `request.override`.")
        if any(message not in given.messages for message in history) or given.tools != tools:
            raise Wrong("The request has lost a message or a tool. You may add to it, but keep what it had.")
        if len(made) == len(responses):
            raise Wrong(f"The model was called more than {len(responses)} time(s).")
        made.append(responses[len(made)])
        return made[-1]

    return handler


@exercise("17.3", "ask_again")
def ask_again(answer: Any) -> Cases:
    from langchain.agents.middleware import ModelRequest, ModelResponse  # slow, but the notebook has imported it

    call, bad_call = call_of("book_train", "Khiva"), {"name": "book_train", "args": "{", "id": "1", "error": None}
    good = {
        "an answer": AIMessage("Hello.", response_metadata={"finish_reason": "stop"}),
        "a call": AIMessage("", tool_calls=[call], response_metadata={"finish_reason": "tool_calls"}),
        "an answer with no finish reason": AIMessage("Hello."),
    }
    broken = {
        "a cut-off reply": AIMessage("I will", tool_calls=[call], response_metadata={"finish_reason": "length"}),
        "a broken call": AIMessage("", tool_calls=[call], invalid_tool_calls=[bad_call]),
    }
    model, tools = FakeModel().model, FakeTools().tools.values()
    runs = [(*faults, last) for count in range(3) for faults in product(broken, repeat=count) for last in good]
    for run in [*runs, *product(broken, repeat=3)]:
        request: Any = ModelRequest(model=model, messages=[HumanMessage(unique("Book a train"))], tools=list(tools))
        responses: list[Any] = [ModelResponse([(good | broken)[name]]) for name in run]
        made: list[Any] = []
        yield f"the model gives {', then '.join(run)}"
        got = returned(answer(request, _handler(request, responses, made)), ModelResponse | AIMessage, "a response")
        reply = got if isinstance(got, AIMessage) else got.result[0]
        if reply in broken.values():
            raise Wrong("A broken reply was let through.")
        if len(made) < len(run):
            raise Wrong(f"Your code gave up after {len(made)} call(s) of the model.")
        if run[-1] in good and reply != good[run[-1]]:
            raise Wrong("A usable reply was not returned.")
        if run[-1] in broken and (reply.tool_calls or not reply.text.strip()):
            raise Wrong("The last message must have words for the user, and no calls.")


@exercise("17.4", "may_release")
def may_release(answer: Any) -> Cases:
    fewer, critical_fails = "The new version passes fewer of the old cases.", "A critical case does not pass."
    # A capital letter is a case that passed, and a small one is a case that failed.
    runs = [
        ("ABc", "ABc", "a", True, "An equal score is enough."),
        ("ABc", "ABC", "ab", True, "This version is better."),
        ("ABc", "Abc", "a", False, fewer),
        ("ABc", "aBC", "ab", False, critical_fails),
        ("ABc", "AbC", "ab", False, critical_fails),
        ("ABc", "AbC", "a", True, "A case that is not critical may fail, if the score holds."),
        ("Abc", "AbC", "b", False, "A critical case must pass, even if it failed before."),
        ("ABc", "BC", "a", False, "A critical case was not run."),
        ("ABc", "Ac", "", False, "A case that was not run counts as failed."),
        ("ABc", "AB", "", True, "The case that was not run had failed before too."),
        ("ABc", "AbcDE", "a", False, "New cases do not make up for an old one."),
        ("AB", "ABde", "", True, "New cases count only if they are critical."),
        ("AB", "ABd", "d", False, critical_fails),
        ("AB", "DBA", "d", True, "Both rules hold."),
    ]
    for old, new, critical, may, why in runs:
        before, after = ({f"case {letter.lower()}": letter.isupper() for letter in run} for run in (old, new))
        must_pass = [f"case {letter}" for letter in critical]
        yield f"`before` is {before}, `after` is {after}, and `critical` is {must_pass}"
        expect(returned(answer(before, after, must_pass), bool, "`True` or `False`"), may, why)
