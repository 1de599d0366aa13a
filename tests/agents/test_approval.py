"""One decision, one action, and only the action that was shown."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

from helpers import CourseError, build_agent, scripted_model, thread, tool_call

MAIN = thread("main")
ASK = {"messages": ["Book"]}
KHIVA, BUKHARA = (tool_call("book", city=city) for city in ["Khiva", "Bukhara"])


def clerk(saver, script, booked, then=lambda: None):
    def book(city: str) -> str:
        """Book."""
        booked.append(city)
        then()
        return f"Booked {city}."

    return build_agent(scripted_model(script), [book], checkpointer=saver, needs_approval=["book"])


def answer(app, decision, config=MAIN):
    return app.invoke(Command(resume={app.get_state(config).interrupts[0].id: decision}), config)


@pytest.mark.parametrize("decision", ["approve", {"edit": {"city": "Osh"}}])
def test_a_yes_with_no_id_is_refused_with_the_line_to_write(saver, decision):
    app = clerk(saver, [KHIVA, "Done."], booked := [])
    app.invoke(ASK, MAIN)
    with pytest.raises(CourseError, match="must name its pause") as refusal:
        app.invoke(Command(resume=decision), MAIN)
    assert not booked
    lines = [line.strip() for line in str(refusal.value).splitlines()[-2:]]
    exec("\n".join(lines), {"app": app, "config": MAIN, "Command": Command})
    assert len(booked) == 1


def test_inside_another_graph_a_yes_with_no_id_is_asked_again(saver):
    agent = clerk(None, [[KHIVA, BUKHARA], "Done."], booked := [])
    app = StateGraph(MessagesState).add_node("agent", agent).add_edge(START, "agent").compile(saver)
    app.invoke(ASK, MAIN)
    for _ in range(2):
        [pause] = app.invoke(Command(resume="approve"), MAIN)["__interrupt__"]
        assert pause.value["args"] == {"city": "Khiva"} and "must name its pause" in pause.value["problem"]
    answer(app, "approve")
    answer(app, "reject")
    assert booked == ["Khiva"]


def test_a_no_with_no_id_answers_one_pause_only(saver):
    app = clerk(saver, [[KHIVA, BUKHARA, tool_call("book", city="Osh")], "Done."], booked := [])
    app.invoke(ASK, MAIN)
    app.invoke(Command(resume="reject"), MAIN)
    answer(app, "approve")
    answer(app, "approve")
    assert sorted(booked) == ["Bukhara", "Osh"]


@pytest.mark.parametrize("decision", ["approve", "reject"])
def test_a_past_pause_cannot_be_answered_but_can_be_asked_again(saver, decision):
    app = clerk(saver, [KHIVA, "Done."], booked := [])
    app.invoke(ASK, MAIN)
    paused = app.get_state(MAIN)
    answer(app, "approve", paused.config)
    with pytest.raises(CourseError, match="has gone on"):
        app.invoke(Command(resume={paused.interrupts[0].id: decision}), paused.config)
    assert app.invoke(None, paused.config)["__interrupt__"] and booked == ["Khiva"]
    answer(app, decision)
    assert len(booked) == 1 + (decision == "approve")


@pytest.mark.parametrize("by_update", [False, True])
def test_no_replay_from_the_past_uses_an_approval_again(saver, by_update):
    app = clerk(saver, [KHIVA, "Done."], booked := [])
    app.invoke(ASK, MAIN)
    answer(app, "approve")
    for past in list(app.get_state_history(MAIN))[:-1]:
        app.invoke(None, app.update_state(past.config, {"messages": []}) if by_update else past.config)
    assert booked == ["Khiva"]


def test_an_approved_call_that_was_cut_off_does_not_run_again(saver):
    def cut_off():
        raise KeyboardInterrupt

    app = clerk(saver, [KHIVA, "I am not sure."], booked := [], cut_off)
    app.invoke(ASK, MAIN)
    with suppress(KeyboardInterrupt):
        answer(app, "approve")
    assert "may or may not" in app.invoke(None, MAIN)["messages"][2].text
    assert booked == ["Khiva"]


def test_an_approved_tool_may_ask_a_question_of_its_own(saver):
    app = clerk(saver, [KHIVA, "Done."], [], lambda: interrupt("Which seat?"))
    app.invoke(ASK, MAIN)
    answer(app, "approve")
    assert answer(app, "By the window")["messages"][2].text == "Booked Khiva."


def test_inside_another_graph_two_answers_at_once_book_one_ticket(saver):
    def answer_again():
        with ThreadPoolExecutor(1) as pool:
            refusals.append(pool.submit(app.invoke, yes, MAIN).exception())

    agent, refusals = clerk(None, [KHIVA, "Done."], booked := [], answer_again), []
    app = StateGraph(MessagesState).add_node("agent", agent).add_edge(START, "agent").compile(saver)
    yes = Command(resume={app.invoke(ASK, MAIN)["__interrupt__"][0].id: "approve"})
    assert app.invoke(yes, MAIN)["messages"][-1].text == "Done."
    assert booked == ["Khiva"] and "busy" in str(refusals[0])
