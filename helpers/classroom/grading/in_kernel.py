"""The part of marking that runs in the learner's kernel, where the answers are."""

import json
from collections.abc import Callable
from typing import Any

from helpers.exercises.marking import mark

LONGEST_TEXT = 10_000
MOST_PROMPTS = 10  # in one statement; more is a chat loop that waits for "quit"


class Marker:
    def __init__(self, shell: Any) -> None:
        self.prompts = 0
        shell.ask_exit = lambda: None  # exit() must not take the answers with it
        shell.kernel.raw_input = shell.kernel.getpass = self.type_something
        shell.events.register("pre_execute", lambda: setattr(self, "prompts", 0))

    def type_something(self, *prompt: object, **options: object) -> str:
        """Stand in for the learner at `input()` and `getpass()`. "1" passes for a name, a key and a number."""
        self.prompts += 1
        if self.prompts > MOST_PROMPTS:
            raise EOFError("nobody types during marking")
        return "1"

    def report(self, id: str, fetch: Callable[[], Any]) -> str:
        """The mark of an answer as it is now, in JSON: null if there is none."""
        try:
            answer = fetch()
        except Exception:
            found = None
        else:
            result = mark(id, answer)
            text = answer.strip() if result.status == "unmarked" else result.message
            case = f" The case: {result.given}" if result.given else ""
            found = (result.status, (text + case)[:LONGEST_TEXT])
        return json.dumps(found)
