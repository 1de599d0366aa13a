"""Every lesson on the api backend, against scripted providers that behave unlike the recorded model."""

import json
import uuid

import nbformat
import pytest

from helpers.classroom import course_files
from helpers.classroom.kernels import run_notebook
from helpers.protocol.messages import completion
from tests.stand_in import Reply, says

pytestmark = pytest.mark.routes


def never_calls(tools, rounds):
    return []


def calls_everything_at_once(tools, rounds):
    return tools * 2 if rounds == 0 else []


def calls_one_tool_a_round(tools, rounds):
    return [tools[-1 - rounds % len(tools)]] if rounds < 3 else []


def filled_in(schema, city):
    return {name: field.get("enum", [city])[-1] for name, field in schema["properties"].items()}


def provider(choose, city):
    def reply(request):
        if wanted := request.get("response_format"):
            return says(json.dumps(filled_in(wanted["json_schema"]["schema"], city)))
        roles = [message["role"] for message in reversed(request["messages"])]
        tools = [tool["function"] for tool in request.get("tools", [])]
        chosen = choose(tools, roles[: roles.index("user")].count("assistant")) if tools else []
        if not chosen:
            return says("**Well**, that {depends} on <many> things.")
        functions = [
            {"name": tool["name"], "arguments": json.dumps(filled_in(tool["parameters"], city))} for tool in chosen
        ]
        calls = [{"id": uuid.uuid4().hex, "type": "function", "function": function} for function in functions]
        return Reply(completion("big-model", {"content": "Let me look.", "tool_calls": calls}, "tool_calls", 11, 3))

    return reply


ROUTES = {
    "never": provider(never_calls, "Atlantis"),
    "at-once": provider(calls_everything_at_once, "Samarkand, Uzbekistan"),
    "one-a-round": provider(calls_one_tool_a_round, "Khiva"),
}


# The project's page calls no model.
@pytest.mark.parametrize("path", course_files.lessons()[:-1], ids=lambda path: path.stem)
def test_a_lesson_runs_to_its_end_whatever_route_the_model_takes(path, api_provider, tmp_path):
    """In one kernel, so this also shows that Run All is safe to press again."""
    api_provider.will_send(lambda request: ROUTES[request["model"]](request))
    notebook, cells = nbformat.v4.new_notebook(), nbformat.read(path, as_version=4).cells
    for route in ROUTES:
        code = [f"%env OPENAI_MODEL={route}", *(cell.source for cell in cells if cell.cell_type == "code")]
        notebook.cells += map(nbformat.v4.new_code_cell, code)
    nbformat.write(notebook, tmp_path / path.name)
    assert run_notebook(tmp_path / path.name, {}).cells[-1].execution_count == len(notebook.cells)
    assert {request.body["model"] for request in api_provider.requests} == ROUTES.keys()


# Lesson 06 opens with a loop "without its handling of errors", and runs it three times.
@pytest.mark.parametrize(("number", "unanswered"), [(4, 0), (5, 0), (6, 3), (7, 0), (11, 0)])
def test_a_call_with_broken_json_gets_a_result(number, unanswered, api_provider):
    sent = set()

    def reply(request):
        if not request.get("tools") or request["messages"][-1]["role"] != "user":
            return ROUTES["never"](request)
        function = {"name": request["tools"][0]["function"]["name"], "arguments": "{city: Khiva}"}
        call = {"id": uuid.uuid4().hex, "type": "function", "function": function}
        sent.add(call["id"])
        return Reply(completion("big-model", {"content": "", "tool_calls": [call]}, "tool_calls", 11, 3))

    api_provider.will_send(reply)
    run_notebook(course_files.lessons()[number], {})
    answered = {each.get("tool_call_id") for request in api_provider.requests for each in request.body["messages"]}
    assert sent and len(sent - answered) == unanswered
