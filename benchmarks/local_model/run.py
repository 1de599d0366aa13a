"""Play the conversations on one model, and print its figures: python -m benchmarks.local_model"""

import argparse
import json
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial

import httpx2
import jsonschema
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import ValidationError

from benchmarks.local_model.conversations import Conversation
from benchmarks.local_model.held_out import HELD_OUT
from benchmarks.local_model.more_tuning import MORE_TUNING
from benchmarks.local_model.rivals import MODELS, in_own_format
from benchmarks.local_model.tuning import TUNING
from helpers.model_server import weights
from helpers.model_server.chat import LocalChat
from helpers.model_server.engine import Engine
from helpers.protocol.messages import Json, text_of

SYSTEM = {"role": "system", "content": "You are a helpful assistant. Answer in one or two sentences."}
MAX_ROUNDS = 4


@dataclass
class Tally:
    right: dict[str, list[bool]] = field(default_factory=dict)
    seconds: list[float] = field(default_factory=list)
    broken_calls: int = 0


def play(reply: Callable[[Json], Json], conversation: Conversation, tally: Tally) -> tuple[str, list[str]]:
    """The answer to the last turn, and the calls made for it. A turn that reaches the cap has no answer."""
    tools = {tool.name: tool for tool in conversation.tools}
    schemas = {name: convert_to_openai_tool(tool) for name, tool in tools.items()}
    messages: list[Json] = [SYSTEM]
    for text in (*conversation.earlier, conversation.task.question):
        messages.append({"role": "user", "content": text})
        calls = []
        for _ in range(MAX_ROUNDS):
            message = reply({"messages": messages, "tools": list(schemas.values())})["choices"][0]["message"]
            messages.append(message)
            for call in message.get("tool_calls") or []:
                name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
                calls.append(f"{name} {arguments}")
                try:
                    jsonschema.validate(arguments, schemas[name]["function"]["parameters"])
                    result = tools[name].invoke(arguments)
                except (KeyError, jsonschema.ValidationError, ValidationError):
                    tally.broken_calls += 1
                    result = "Error: this call does not fit any tool."
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
            if not message.get("tool_calls"):
                break
    return text_of(message), calls


def measure(reply: Callable[[Json], Json], conversations: list[tuple[str, Conversation]]) -> Tally:
    tally = Tally()
    for kind, conversation in conversations:
        started = time.monotonic()
        answer, calls = play(reply, conversation, tally)
        tally.seconds.append(time.monotonic() - started)
        faults = conversation.task.faults(answer, calls)
        tally.right.setdefault(kind, []).append(not faults)
        shown = conversation.task.question, calls, repr(answer), faults or "right", f"{tally.seconds[-1]:.0f} s"
        print(*shown, file=sys.stderr)
    return tally


def ask_server(url: str, request: Json) -> Json:
    response = httpx2.post(f"{url}/chat/completions", json=request, timeout=600, trust_env=False)
    return dict(response.raise_for_status().json())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", choices=list(MODELS), help="default: the course's")
    parser.add_argument("--own-format", action="store_true", help="use the model's own tool format, and not ReAct")
    parser.add_argument("--url", help="measure a server that is running, such as http://127.0.0.1:8765/v1")
    parser.add_argument("--tuning", action="store_true", help="use the tuning set, and not the held-out one")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="play only every Nth conversation")
    options = parser.parse_args()
    reply: Callable[[Json], Json] = partial(ask_server, options.url)
    if not options.url:
        with ProcessPoolExecutor(1) as apart:  # so that a conversion is no part of the peak of memory
            path = apart.submit(weights.ensure_converted, MODELS.get(options.model, weights.DEFAULT)).result()
        engine = Engine(path)
        reply = partial(in_own_format, engine) if options.own_format else LocalChat(engine, path.stem).reply
    groups = {kind: TUNING[kind] + MORE_TUNING[kind] for kind in TUNING} if options.tuning else HELD_OUT
    tally = measure(reply, [(kind, each) for kind, group in groups.items() for each in group][:: options.every])
    for kind, marks in (tally.right | {"all": sum(tally.right.values(), [])}).items():
        print(f"Right, {kind}: {sum(marks)} of {len(marks)}")
    print(f"Calls that broke their schema: {tally.broken_calls}")
    print(f"Seconds a conversation (mean): {sum(tally.seconds) / len(tally.seconds):.1f}")
    if not options.url:
        unit = 1 if sys.platform == "darwin" else 1024
        print(f"Peak memory (GB): {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9:.2f}")
