"""Each recipe of the README, run as if it were pasted at the end of tools.py."""

import re
from contextlib import ExitStack
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from stand_in import calls, says
from traveller import Traveller, events_of

from travel_agent import tools
from travel_agent.app import make_app
from travel_agent.users import new_token

README = (Path(__file__).parents[1] / "README.md").read_text("utf-8")
SERVER = """
from mcp.server.mcpserver import MCPServer
server = MCPServer("trains")
server.tool(name="next_train")(lambda city: f"To {city} at 09:10")
server.tool(name="cancel_all")(lambda: "Done")
server.run()
"""


@pytest.fixture
def follow():
    """Apply a recipe, and get a function that signs a user in."""
    lists = [(each, list(each)) for each in (tools.TOOLS, tools.NEEDS_APPROVAL, tools.NEEDS_STAFF)]

    def apply(heading):
        code = re.search(f"### {heading}\\n.*?```python\\n(.*?)```", README, re.DOTALL)[1]
        exec(code, vars(tools) | {"__file__": str(Path("tools.py").resolve())})
        http = services.enter_context(TestClient(make_app()))
        database = http.app.state.runner.database
        return lambda name, staff=False: Traveller(http, new_token(database, name, staff))

    with ExitStack() as services:
        yield apply
    for now, before in lists:
        now[:] = before


def heard(model):
    return model.requests[-1]["messages"][-1]["content"]


def test_an_async_tool(follow, model):
    model.script = [calls("count_seats", {"city": "Khiva"}, {"city": "Bukhara"})]
    follow("An async tool")("aziza").say("Seats?")
    assert "Bukhara" in heard(model)


def test_an_mcp_server(follow, model):
    pytest.importorskip("fastmcp", reason="It needs the extra `mcp`.")
    Path("trains_server.py").write_text(SERVER)
    model.script = [calls("next_train", {"city": "Khiva"}, {"city": "Bukhara"})]
    thread = follow("An MCP server")("aziza").say("When?")
    shown = sorted(each["text"] for each in thread["messages"][1:3])
    assert (shown, heard(model)) == (["To Bukhara at 09:10", "To Khiva at 09:10"], shown[0])
    assert "cancel_all" not in str(model.requests[0]["tools"])


def test_memory(follow, model):
    sign_in = follow("Memory")
    model.script = [calls("set_home", {"city": "Khiva"})]
    sign_in("a.b@example.com").say("I live in Khiva.")
    for name, knows in [("a.b@example.com", True), ("a", False)]:
        model.script = [calls("get_home", {})]
        sign_in(name).say("Where do I live?")
        assert ("Khiva" in heard(model)) == knows


def test_search_shows_the_user_only_what_the_tool_chooses(follow, model):
    Path("documents").mkdir()
    Path("documents/pets.md").write_text("Bags are free.\n\nDogs cost 5.", "utf-8")
    model.script = [calls("search_documents", {"query": 'a dog" OR ('}), says("Five.")]
    thread = follow("Search over documents")("aziza").say("Dogs?")
    assert (heard(model), thread["messages"][1]["text"]) == (
        "pets.md: Dogs cost 5.",
        "Read pets.md",
    )


def test_a_model_call_in_a_tool_is_not_streamed(follow, model):
    model.script = [calls("translate", {"text": "Hi"}), says("Unchecked"), says("Done.")]
    events = events_of(follow("A model call in a tool")("aziza").post("messages", text="Go"))
    assert [each["text"] for each in events if each["type"] == "token"] == ["Done."]


def test_questions_from_two_tools_are_answered_in_turn(follow, model):
    model.script = [calls("choose_seat", {"city": "Khiva"}, {"city": "Bukhara"})]
    aziza = follow("A question from a tool")("aziza")
    first = aziza.say("Seats, please.")["pause"]
    assert "Khiva" in first["question"]
    assert "Bukhara" in aziza.decide("approve", text="window")["pause"]["question"]
    assert aziza.post("decisions", pause_id=first["id"], decision="approve").status_code == 409
    results = [each["text"] for each in aziza.decide("reject", text="aisle")["messages"][1:3]]
    assert sorted(results) == ["The user did not choose.", "The user wants: window"]


def test_a_stop_keeps_a_result_that_came_beside_a_question(follow, model):
    weather = calls("get_weather", {"city": "Khiva"}, id="other", index=1)
    model.script = [calls("choose_seat", {"city": "Khiva"})[:-1] + weather]
    aziza = follow("A question from a tool")("aziza")
    aziza.say("Both, please.")
    stopped = aziza.post("stop").json()
    assert [each.get("name") for each in stopped["messages"]] == [
        None,
        "get_weather",
        "choose_seat",
        None,
    ]
    assert "31 °C" in stopped["messages"][1]["text"] and aziza.say("Hello")["status"] == "idle"


def test_staff_decide_on_others_requests_and_it_is_recorded(follow, model):
    sign_in = follow("Approval by staff")
    aziza, lola, timur = sign_in("aziza"), sign_in("lola", True), sign_in("timur", True)
    lola.say("Book a train to Khiva.")
    assert lola.decide("reject")["status"] == "idle"
    lola.say("Book a train to Bukhara.")
    assert timur.get("/staff/queue") == {"queue": []}
    pause = lola.decide("approve")["pause"]
    [waiting] = timur.get("/staff/queue")["queue"]
    assert (waiting["owner"], waiting["pause"], lola.get("/staff/queue")["queue"]) == (
        "lola",
        pause,
        [],
    )
    assert lola.post("decisions", pause_id=pause["id"], decision="approve").status_code == 403
    assert [each.decide_for(waiting, "approve").status_code for each in (lola, aziza)] == [403, 403]
    assert timur.get("/staff/queue")["queue"] == [waiting] and lola.tickets() == []

    assert timur.decide_for(waiting, "approve").json() == {"error": None}
    assert timur.decide_for(waiting, "approve").status_code == 409
    assert (lola.tickets(), timur.tickets(), timur.get("/staff/queue")["queue"]) == (
        ["Bukhara"],
        [],
        [],
    )
    log = timur.http.app.state.runner.database.execute(
        "SELECT decider FROM decisions ORDER BY time"
    )
    assert log == [("lola",), ("lola",), ("timur",)]


def test_staff_cannot_answer_for_the_user_or_approve_what_was_stopped(follow):
    sign_in = follow("Approval by staff")
    aziza, lola = sign_in("aziza"), sign_in("lola", True)
    hers = {"thread_id": aziza.path.split("/")[-1], **aziza.say("Book a train to Khiva.")}
    assert lola.decide_for(hers, "approve").status_code == 403
    aziza.decide("approve")
    [waiting] = lola.get("/staff/queue")["queue"]
    aziza.post("stop")
    assert (lola.decide_for(waiting, "approve").status_code, aziza.tickets()) == (409, [])
