"""Grammars, in llguidance's Lark dialect, that keep the model's output well-formed."""

import json

from helpers.model_server.react import ACTION, ANSWER, NO_ACTION, THOUGHT
from helpers.protocol.messages import Json

LONGEST_THOUGHT = 300  # characters
MOST_CALLS = 8  # in one step
# Free white space would let the model pad for ever.
_SPACING = {
    "x-guidance": {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": ", "lenient": True}
}


def json_reply(schema: Json) -> str:
    return _grammar(f"start: {_json(schema)}")


def step(tools: list[Json], *, must_call: bool, several: bool, answer_schema: Json | None) -> str:
    """A thought, and then either the answer, or calls of one tool.

    A call of a second tool waits for the next step, where it can use this one's result.
    """
    names = [tool["function"]["name"] for tool in tools]
    options, rules = [], [rf'OTHER_LINE: {json.dumps(NO_ACTION)} | "\n" ("Obs" | "Answer" | "Thought" | "\n")']
    for number, tool in enumerate(tools):
        # Whatever the model begins after its calls ends the step. Denied that, it can only call again.
        rules.append(f"END_{number}: {_other_action([names[number]])} | OTHER_LINE")
        options.append(f"({_call(tool['function'])}){{1,{MOST_CALLS if several else 1}}} END_{number}?")
    if not must_call:
        # A model that reaches for a tool that it lacks must not be pushed into one that it has.
        missing = f'{_other_action([*names, "none"])} "is not one of my tools."'
        rules.append(f"NO_CALL: ({json.dumps(NO_ACTION)} | {missing}) {json.dumps(ANSWER)}")
        options.append(f"NO_CALL {_json(answer_schema) if answer_schema else '/(?s:.+)/'}")
    return _grammar(
        f"start: {json.dumps(THOUGHT)} LINE ({' | '.join(options)})", rf"LINE: /[^\n]{{1,{LONGEST_THOUGHT}}}/", *rules
    )


def _other_action(names: list[str]) -> str:
    return f'{json.dumps(ACTION)} (/[a-z_]{{1,40}}/ & ~({" | ".join(map(json.dumps, names))})) " "'


def _call(function: Json) -> str:
    schema = {"additionalProperties": False, **function.get("parameters", {}), "type": "object"}
    return f"{json.dumps(ACTION + function['name'] + ' ')} {_json(schema)}"


def _json(schema: Json) -> str:
    return f"%json {json.dumps(schema | _SPACING)}"


def _grammar(*rules: str) -> str:
    # Forcing would split fixed text into other tokens than the model expects.
    return "\n".join(['%llguidance {"no_forcing": true}', *rules])
