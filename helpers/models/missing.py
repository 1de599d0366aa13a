"""Tell a learner why a request has no recording: what differs, what is recorded instead, and how to go live."""

import json
import os
import re
from difflib import SequenceMatcher

from helpers.editions.catalogue import _
from helpers.models.matching import normalise
from helpers.protocol.errors import ModelError
from helpers.protocol.messages import Json, text_of

_NEAR = 0.75  # the share of its words that a question keeps after a small edit


class NoRecording(ModelError):
    """Nobody has recorded a reply to this request."""


def explain_missing(request: Json, recorded: list[Json]) -> NoRecording:
    asked, yours = question_words(request), _lines(request)
    near = [_lines(known) for known in recorded if _likeness(asked, question_words(known)) >= _NEAR]
    words = " ".join(yours).split()
    nearest = max(near, key=lambda lines: _likeness(words, " ".join(lines).split()), default=None)
    if nearest:
        difference = _difference(yours, nearest)
        way_on = _(
            "Undo your edit. Or, to get a live reply, "
            "run helpers.go_live() in a new cell, and then run this cell again."
        )
    else:
        difference = ""
        way_on = _("To ask your own questions, run helpers.go_live() in a new cell, and then run this cell again.")
    missing = _("No model reply is recorded for this request.")
    return NoRecording(f"{missing}{difference}\n{_recorded_for_this_cell()}{way_on}")


def _recorded_for_this_cell() -> str:
    # Imported here: every client loads this module, and only a missing reply needs these.
    from IPython.core.getipython import get_ipython

    from helpers.edits import edits_of_cell

    shell = get_ipython()
    edits = edits_of_cell(shell.history_manager.input_hist_raw[-1]) if shell and shell.history_manager else []
    lines = [f"  in place of {edit.change}:  {'  |  '.join(edit.values)}\n" for edit in edits]
    return "".join([_("In this cell, these edits are recorded, one at a time:"), "\n", *lines]) if lines else ""


def _lines(request: Json) -> list[str]:
    options = normalise(request)
    lines = []
    for message in options.pop("messages"):
        extra = {key: value for key, value in message.items() if key not in ("role", "content", "answers")}
        lines.append(f"{message['role']}: {message['content']} {extra or ''}".strip())
    return lines + [f"{name}: {json.dumps(options[name], sort_keys=True)}" for name in sorted(options)]


def question_words(request: Json, word: str = r"\w+") -> list[str]:
    """The words of the user's last message."""
    asked = [text_of(message) for message in request["messages"] if message["role"] == "user"]
    return re.findall(word, "".join(asked[-1:]).lower())


def _likeness(yours: list[str], theirs: list[str]) -> float:
    return SequenceMatcher(None, yours[:500], theirs[:500], autojunk=False).ratio()


def _difference(yours: list[str], nearest: list[str]) -> str:
    pairs = zip([*yours, "(nothing more)"], [*nearest, "(nothing more)"], strict=False)
    mine, theirs = next((pair for pair in pairs if pair[0] != pair[1]), (yours[-1], ""))
    start = max(0, len(os.path.commonprefix([mine, theirs])) - 60)
    heading = _("It differs from the nearest recording here:")
    return f" {heading}\n  yours:    {_excerpt(mine, start)}\n  recorded: {_excerpt(theirs, start)}"


def _excerpt(line: str, start: int) -> str:
    return (
        ("..." if start else "")
        + line[start : start + 110].replace("\n", "\\n")
        + ("..." if line[start + 110 :] else "")
    )
