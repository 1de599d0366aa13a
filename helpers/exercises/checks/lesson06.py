"""Lesson 06: a LangGraph agent."""

from typing import Any

from langchain_core.messages import HumanMessage

from helpers.exercises.assertions import Key, expect_entries, expect_result, when
from helpers.exercises.exercise import Cases, Wrong, exercise
from helpers.exercises.fakes import compiled, says, unique
from helpers.exercises.restart import restarter
from helpers.exercises.scenarios import ChatScenario, Scenario, rounds_of
from helpers.exercises.transcripts import expect_messages, lines, trace


@exercise("06.1", "final_state")
def final_state(answer: Any) -> None:
    replaced = "It has no reducer, so a new list replaces the old one."
    added = "It has a reducer, so each update is added to the old value."
    key: Key = {
        "cities": (["khiva", "bukhara"], when((["bukhara"], added))),
        "sights": (["ark"], when((["bazaar", "walls", "ark"], replaced), (["walls", "ark"], replaced))),
        "days": (6, when((3, added), (5, "The input counts too. The updates are added to it."))),
        "guide": ("no", "A key that an update leaves out keeps its value."),
    }
    expect_entries(answer, key)


def _messages_after(app: Any, start: dict[str, Any]) -> list[Any]:
    state = app.invoke(start)
    if not isinstance(state, dict) or not isinstance(state.get("messages"), list):
        raise Wrong("The final state must hold a list under the key `messages`.", state)
    return list(state["messages"])


@exercise("06.2", "build_loop")
def build_loop(answer: Any) -> Cases:
    for sizes in [(), (2,), (1, 1), (1, 3, 1, 1, 1)]:
        scenario = Scenario(rounds_of(*sizes), both_tools=True)
        yield str(scenario)
        app = compiled(answer(scenario.fake_model.model, list(scenario.tools.values())))
        for case in scenario.twice():
            yield case
            expect_messages(
                _messages_after(app, {"messages": [HumanMessage(scenario.question)]}),
                [*scenario.history(), scenario.answer],
                "the final state",
                ([scenario.answer], "The question has gone from the state. The model's reply has replaced it."),
                (scenario.history(1), "The run ends before the model has had its turn. Where do the edges lead?"),
            )
            scenario.expect_run(len(sizes) + 1, len(sizes))


@exercise("06.3", "build_capped")
def build_capped(answer: Any) -> Cases:
    for sizes, cap in [((1,), 3), ((1, 1, 1, 1), 2), ((), 1), ((2, 1), 1), ((2, 2, 1), 3), ((3, 1, 1, 1), 5)]:
        scenario, rounds = Scenario(rounds_of(*sizes), both_tools=True), min(len(sizes), cap)
        app = compiled(answer(scenario.fake_model.model, list(scenario.tools.values()), cap))
        for case in scenario.twice():
            yield f"`max_rounds={cap}`, and {case}"
            got = _messages_after(app, {"messages": [HumanMessage(scenario.question)], "rounds": 0})
            if lines(got) == lines(scenario.history(cap)) and rounds == cap:
                raise Wrong("The graph stops in time, but the user gets no answer.", trace(got))
            scenario.expect_run(min(rounds + 1, cap), rounds, closes=rounds == cap)
            expect_messages(got, [*scenario.history(rounds), scenario.answer], "the final state", asides=True)
            expect_messages(got[-1:], [scenario.answer], "the end of the final state")


@exercise("06.4", "reply_to")
def reply_to(answer: Any) -> Cases:
    chat, restart = ChatScenario(), restarter(answer)
    ann = unique("Ann")
    past: dict[str, list[Any]] = {ann: [], unique("Bek"): [], ann.lower(): [], f"{ann}0": []}
    texts = [unique("Remember this"), unique("How is the weather?")]
    for number, user in enumerate([*past, *past, ann]):
        text, others = texts[number // 3 % 2], [message for name in past if name != user for message in past[name]]
        case = f"{user} sends {text!r}, and has had {sum(line.role == 'user' for line in lines(past[user]))} turn(s)"
        if number == 2 * len(past):
            restart()
            case += ". The program has restarted, and only the checkpointer has kept its data"
        yield case
        chat.fake_model.requests.clear()
        got = answer(chat.app, user, text)
        heard = chat.fake_model.requests[0]["messages"] if chat.fake_model.requests else []
        expected = [*past[user], says("user", text)]
        if any(line in lines(others) for line in lines(heard) if line.role == "assistant" and not line.calls):
            raise Wrong("The model read another user's messages.", trace(expected), trace(heard))
        forgot = expected[-1:], "The model did not get this user's earlier messages."
        expect_messages(heard, expected, "what the model was sent", forgot)
        chat.fake_model.expect_calls(1 + ("weather" in text))
        expect_result(got, chat.last_answer)
        past[user] = [*chat.fake_model.heard, says("assistant", chat.last_answer)]
