"""A conversation with tools, written as ReAct's plain text: Thought, Action, Observation and Answer.

Any chat model can follow this, whether or not its chat template knows about tools.
"""

import json
import re
from itertools import groupby

from helpers.protocol.messages import Json, arguments_of, text_of

THOUGHT, ACTION, ANSWER = "Thought: ", "\nAction: ", "\nAnswer: "
NO_ACTION = f"{ACTION}none"
_SAY = NO_ACTION + ANSWER
_SYSTEM_ROLES = ("system", "developer")
INSTRUCTIONS = """You help users, and you have tools. Reply with one short Thought, and then an Action.
Call a tool only if it does what the user asks, or supplies an argument that you lack. Never guess an argument.
If no tool is needed, or no tool can do it, or you have the result, write "Action: none" and give the Answer."""
NEW_USER = "Your tools:\n{tools}\n\n{instructions}\nA new user writes:"
_EXAMPLE_TOOLS = """find_member(name: string): Get a member's id.
locker_of(member_id: string): Get a member's locker.
class_time(sport: string): Get the time of a class."""
# A worked example. It is the same in every request, and comes first, so llama.cpp reads it only once.
_EXAMPLE = [
    (
        NEW_USER.format(tools=_EXAMPLE_TOOLS, instructions="") + "\nWhich locker is Ana's?",
        f'For the locker I need Ana\'s member id, so I find that first.{ACTION}find_member {{"name": "Ana"}}',
    ),
    ("Observation: M52", f'M52 is only the id. Now I can get the locker.{ACTION}locker_of {{"member_id": "M52"}}'),
    ("Observation: Locker 8", f"I have the locker, so I can answer.{_SAY}Ana's locker is number 8."),
    ("Cancel the membership of Ben.", f"None of my tools cancels anything.{_SAY}Sorry, I cannot cancel memberships."),
    (
        "When are yoga and judo?",
        f'I need the time of each class.{ACTION}class_time {{"sport": "yoga"}}{ACTION}class_time {{"sport": "judo"}}',
    ),
    (
        "Observation: 9:00\nObservation: Error: judo is listed under martial arts.",
        f'Judo failed, so I try the name in the error.{ACTION}class_time {{"sport": "martial arts"}}',
    ),
    ("Observation: 18:30", f"I have both times, so I can answer.{_SAY}Yoga is at 9:00, and judo is at 18:30."),
    ("Where does judo come from?", f"This is general knowledge, which I have.{_SAY}Judo comes from Japan."),
    ("Repair Ben's locker.", f"None of my tools repairs anything.{_SAY}Sorry, I cannot repair lockers."),
    ("Thanks. Bye!", f"This user has left, so I forget the gym and all its facts.{_SAY}You are welcome. Goodbye!"),
]


def conversation(messages: list[Json], tools: list[Json]) -> list[Json]:
    """The example, the tools, and then the messages, with each call and result turned into text."""
    turns = [("system", INSTRUCTIONS)]
    for asked, step in _EXAMPLE:
        turns += [("user", asked), ("assistant", THOUGHT + step)]
    signatures = "\n".join(_signature(tool["function"]) for tool in tools) or "(none: answer with what you have)"
    instructions = "".join(f"{text_of(message)}\n" for message in messages if message["role"] in _SYSTEM_ROLES)
    turns.append(("user", NEW_USER.format(tools=signatures, instructions=instructions)))
    return as_messages(turns + [_turn(message) for message in messages if message["role"] not in _SYSTEM_ROLES])


def _turn(message: Json) -> tuple[str, str]:
    text = text_of(message)
    if message["role"] != "assistant":
        return "user", f"Observation: {text}" if message["role"] == "tool" else text
    if calls := message.get("tool_calls"):
        actions = "".join(f"{ACTION}{call['function']['name']} {_json(arguments_of(call))}" for call in calls)
        return "assistant", THOUGHT + (text or "I need a tool.") + actions
    return "assistant", f"{THOUGHT}I can answer.{_SAY}{text}"


def as_messages(turns: list[tuple[str, str]]) -> list[Json]:
    """One system message, and then roles that alternate, as strict chat templates demand."""
    system = [("system", text) for role, text in turns if role in _SYSTEM_ROLES]
    spoken = [turn for turn in turns if turn[0] in ("user", "assistant")]
    return [
        # A message that quotes the model's turn markers must not end its own turn.
        {"role": role, "content": "\n".join(text for _, text in group).replace("<|", "< |")}
        for role, group in groupby(system + spoken, key=lambda turn: turn[0])
    ]


def read_step(text: str) -> tuple[str, list[Json]]:
    """The thought, and the function of each call, in a step."""
    calls = dict.fromkeys(re.findall(rf"{ACTION}(\S+) (\{{.*\}})(?=\n|$)", text.partition(ANSWER)[0]))  # each one once
    thought = text.partition("\n")[0].removeprefix(THOUGHT).strip()
    return thought, [{"name": name, "arguments": arguments} for name, arguments in calls]


def _signature(function: Json) -> str:
    """A third of the tokens of the JSON schema, and reading is what takes the time."""
    schema = function.get("parameters", {})
    parameters = [
        f"{name}{'' if name in schema.get('required', []) else '?'}: {_kind(kind)}"
        for name, kind in schema.get("properties", {}).items()
    ]
    nested = f" $defs: {_json(schema['$defs'])}" if "$defs" in schema else ""
    return f"{function['name']}({', '.join(parameters)}): {function.get('description', '')}{nested}"


def _kind(schema: Json) -> str:
    match schema:
        case {"enum": [*values], **rest} if set(rest) <= {"type"}:
            return " or ".join(map(_json, values))
        case {"type": str(name), **rest} if not rest:
            return name
    return _json(schema)


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
