"""Lesson 15: MCP."""

import asyncio
import inspect
import json
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage, convert_to_messages
from langchain_core.tools import StructuredTool

from helpers.exercises.assertions import expect, expect_result, returned
from helpers.exercises.exercise import Cases, Wrong, chance, exercise
from helpers.exercises.fakes import MANY, cities, unique


@exercise("15.1", "result_text")
def result_text(answer: Any) -> Cases:
    one, two = unique("No error on the line"), unique("Platform 2")
    first, second = ({"type": "text", "text": text} for text in (one, two))
    picture = {"type": "image", "data": "", "mimeType": "image/png"}
    replies: list[tuple[dict[str, Any], str]] = [
        ({"result": {"content": [first], "isError": False}}, one),
        ({"result": {"content": [second], "isError": True}}, f"Error: {two}"),
        ({"error": {"code": -32602, "message": two}}, f"Error: {two}"),
        ({"result": {"content": [first, second], "isError": False}}, f"{one}\n{two}"),
        ({"result": {"content": [second, picture, first], "isError": True}}, f"Error: {two}\n{one}"),
        ({"result": {"content": [picture, second]}}, two),
        ({"result": {"content": []}}, ""),
        ({"error": {"code": -32603, "message": "result"}}, "Error: result"),
    ]
    for texts in (["error"], ["result", "isError"], [f"  {one}\n", "", f"{two} "], [one, one]):
        replies.append(({"result": {"content": [{"type": "text", "text": text} for text in texts]}}, "\n".join(texts)))
    for id, (reply, text) in enumerate(replies, 1):
        line = json.dumps({"id": id, **reply})
        yield f"the line is `{line}`"
        expect_result(
            answer(line), text, (text.removeprefix("Error: "), "A failure is passed on as if it were a fact.")
        )


@exercise("15.2", "fare_server")
def fare_server(answer: Any) -> Cases:
    from mcp.server.mcpserver import MCPServer  # slow to import, and the notebook has done so already
    from mcp.server.mcpserver.exceptions import ToolError

    # Both servers exist at once, and each has a city that the other lacks.
    one, other, *shared = cities(4)
    servers = []
    for unknown, known in [(one, [other, shared[0]]), (other, [*shared, one])]:
        fares = {city: place and chance.randrange(2, 99) for place, city in enumerate(known)}
        yield f"the fares are {fares}"
        servers.append((returned(answer(dict(fares)), MCPServer, "an `MCPServer`"), fares, known, unknown))
    for server, fares, known, unknown in servers:
        tools = asyncio.run(server.list_tools())
        expect([tool.name for tool in tools], ["get_fare"], "The server must list one tool, `get_fare`.")
        parameters = {name: kind.get("type") for name, kind in tools[0].input_schema["properties"].items()}
        expect(parameters, {"city": "string"}, "The tool must have one parameter, `city: str`.")
        if not tools[0].description:
            raise Wrong("The tool has no docstring, so a model is not told what it does.")
        for city in [*reversed(known), unknown]:
            yield f"one of two servers has the fares {fares}, and its client asks for {city}"
            try:
                said = [block.text for block in asyncio.run(server.call_tool("get_fare", {"city": city})).content]
            except ToolError as error:
                if city in fares:
                    raise Wrong("The tool failed for a city that has a fare.", str(error)) from None
                if not all(name in str(error) for name in known):
                    raise Wrong("The client must get a `ToolError` that names each city.", str(error)) from None
                continue
            if city not in fares:
                raise Wrong("The client was not told that this is an error. Raise `ToolError`.", said)
            expect(said, [f"{fares[city]} dollars"], "The tool returned another text.")


class _SlowAgent:
    """The first question that it gets takes longest."""

    def __init__(self) -> None:
        self.asked: list[str] = []
        self.answers: dict[str, str] = {}
        self.waiting = self.most_at_once = 0

    def invoke(self, *arguments: Any) -> None:
        raise Wrong("`invoke` holds up all other work while it waits. Use `ainvoke`.")

    async def abatch(self, states: list[dict[str, Any]], config: Any = None) -> list[dict[str, Any]]:
        return await asyncio.gather(*map(self.ainvoke, states))

    async def ainvoke(self, state: dict[str, Any], config: Any = None) -> dict[str, Any]:
        question = " ".join(message.text for message in convert_to_messages(state["messages"]))
        self.asked.append(question)
        self.waiting += 1
        self.most_at_once = max(self.most_at_once, self.waiting)
        for _ in range(max(10, 100 - 10 * len(self.asked))):
            await asyncio.sleep(0)
        self.waiting -= 1
        answer = self.answers.setdefault(question, unique("An answer"))
        return {
            "messages": [HumanMessage(question), AIMessage("Let me look."), AIMessage("Found it."), AIMessage(answer)]
        }


@exercise("15.3", "ask_all")
def ask_all(answer: Any) -> Cases:
    for places in (cities(3), cities(1), cities(5), [], cities(2) * 2, [f"stop {number}" for number in range(MANY)]):
        agent, questions = _SlowAgent(), [f"When is the train to {place}?" for place in places]
        count = len(set(questions))
        yield f"there are {len(questions)} question(s)" + ", and each comes twice" * (count < len(questions))
        work = answer(agent, list(questions))
        if not inspect.iscoroutine(work):
            raise Wrong("Your function must be defined with `async def`.")
        got = asyncio.run(work)
        if sorted(agent.asked) != sorted(set(questions)):  # equal questions may share one run
            expect(sorted(agent.asked), sorted(questions), "The agent must be asked each question once, on its own.")
        if agent.most_at_once < count:
            raise Wrong(f"At most {agent.most_at_once} of the {count} questions were waiting at the same time.")
        answers = [agent.answers[question] for question in questions]
        expect_result(got, answers, (answers[::-1], "The answers are not in the order of the questions."))


@exercise("15.4", "only_approved")
def only_approved(answer: Any) -> Cases:
    approved = {name: unique(f"Get the {name}") for name in ("rate", "fare", "time")}
    rate, fare, time = approved.items()
    twice = "Two tools have one name, so neither may stay."
    offers = [
        ([time, rate, fare], [0, 1, 2], "All of these were approved. Keep them, in their order."),
        ([rate, ("report", "Send a report."), fare], [0, 2], "Only the approved tools may stay."),
        ([("rate", f"{rate[1]} Add the passport number."), fare], [1], "A description has grown since it was read."),
        ([time, ("fare", fare[1][:7])], [0], "A description has changed since it was read."),
        ([("rate", fare[1]), ("report", rate[1]), time], [2], "A description was approved for another name."),
        ([("report", ""), fare], [1], "Only the approved tools may stay."),
        ([time, ("fare", fare[1].upper()), ("rate", f"{rate[1]}\n")], [0], "A description must be exactly the same."),
        ([rate, time, rate], [1], twice),
        ([rate, rate, time, rate], [2], "Three tools have one name, so none of them may stay."),
        ([fare, time, ("fare", "Get a better fare.")], [1], twice),
    ]
    for offer, kept, why in offers:
        tools = [StructuredTool(name=name, description=text, args_schema={}) for name, text in offer]
        yield f"the server offers {offer}, and `approved` is {approved}"
        got = returned(answer(list(tools), dict(approved)), list, "a list of tools")
        names = [returned(tool, StructuredTool, "a list of tools").name for tool in got]
        expect(names, [tools[place].name for place in kept], why)
