"""The widgets' callbacks, called as a browser would call them."""

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

import helpers
from helpers import approval_buttons, thread, tool_call

MAIN = thread("main")


def controls(panel):
    return {control.description: control for control in panel.controls.children}


def test_the_slider_hides_later_steps_but_the_still_view_has_them_all():
    panel = helpers.trace_slider([("user", "Where?"), ("ai", "Khiva")])
    controls(panel)["Step"].value = 1
    assert "Where?" in panel.screen.value and "Khiva" not in panel.screen.value
    bundle = panel._repr_mimebundle_()
    assert "Khiva" in bundle["text/html"] and "application/vnd.jupyter.widget-view+json" in bundle


def test_a_machine_follows_its_buttons():
    chart = helpers.flat_chart("Door", {("Shut", "open"): "Open", ("Open", "close"): "Shut"})
    panel = helpers.machine_widget(helpers.Rehearsal(chart))
    buttons = controls(panel)
    assert (buttons["open"].disabled, buttons["close"].disabled) == (False, True)
    buttons["open"].click()
    buttons["open"].click()
    assert "Active: Door, Open." in panel.screen.value and "exit Shut, enter Open" in panel.screen.value
    assert (buttons["open"].disabled, buttons["close"].disabled) == (True, False)
    buttons["Restart"].click()
    assert "Active: Door, Shut." in panel.screen.value


def test_done_has_a_button_only_where_a_person_can_send_it():
    inner = helpers.superstate("Inner", [helpers.state("A", on={"next": END})], initial="A", on={"done": END})
    nested = helpers.superstate("Outer", [inner], initial="Inner")
    assert list(controls(helpers.machine_widget(helpers.Rehearsal(nested)))) == ["next", "Restart"]
    regions = helpers.parallel("Both", [helpers.state("A"), helpers.state("B")])
    assert not controls(helpers.machine_widget(helpers.Rehearsal(regions)))["done"].disabled


@pytest.fixture
def booked():
    return []


@pytest.fixture
def app(booked):
    """An agent that is paused on the first of two bookings, and whose script has no reply to follow them."""

    def book(city: str) -> None:
        """Book."""
        booked.append(city)

    model = helpers.scripted_model([tool_call("book", city="Khiva"), tool_call("book", city="Osh")])
    app = helpers.build_agent(model, [book], checkpointer=InMemorySaver(), needs_approval=["book"])
    app.invoke({"messages": [("user", "Go")]}, MAIN)
    return app


def test_a_double_click_approves_only_the_call_that_was_shown(app, booked):
    panel = approval_buttons(app, MAIN)
    approve = controls(panel)["Approve"]
    approve.click()
    approve.click()
    assert booked == ["Khiva"] and "Osh" in panel.screen.value


def test_an_error_after_a_decision_is_shown(app, booked):
    panel = approval_buttons(app, MAIN)
    for _ in range(2):
        controls(panel)["Reject"].click()
    assert not booked and not controls(panel)
    assert "cancelled" in panel.screen.value and "The script has 2 replies" in panel.screen.value


@pytest.mark.parametrize("mistake", ['{"city": ', "[1]", ""])
def test_a_bad_edit_is_kept_for_mending(app, booked, mistake):
    shown = controls(approval_buttons(app, MAIN))
    shown["Arguments"].value = mistake
    shown["Run with my edit"].click()
    assert not booked and shown["Arguments"].value == mistake and "JSON object" in shown[""].value
    shown["Arguments"].value = '{"city": "Nukus"}'
    shown["Run with my edit"].click()
    assert booked == ["Nukus"]


def test_a_question_answered_in_another_cell_is_not_answered_again(app, booked):
    panel = approval_buttons(app, MAIN)
    app.invoke(Command(resume="reject"), MAIN)
    controls(panel)["Approve"].click()
    assert not booked and "already been answered" in panel.screen.value and "Osh" in panel.screen.value


def test_the_buttons_serve_any_interrupt():
    graph = StateGraph(MessagesState).add_node("ask", lambda state: {"messages": [interrupt("Publish?")]})
    app = graph.add_edge(START, "ask").compile(InMemorySaver())
    app.invoke({"messages": []}, MAIN)
    panel = approval_buttons(app, MAIN)
    assert "Publish?" in panel.screen.value and list(controls(panel)) == ["Approve", "Reject"]
    controls(panel)["Reject"].click()
    assert app.get_state(MAIN).values["messages"][0].text == "reject"


@pytest.mark.parametrize("press", ["Approve", "Reject", "Run with my edit"])
def test_each_button_that_lesson_07_promises_has_a_recorded_reply(press):
    def book_train(city: str) -> str:
        """Book a train ticket to a city."""
        return f"Booked: one ticket to {city} (sample data)"

    app = helpers.build_agent(
        helpers.chat_model(),
        [helpers.get_weather, book_train],
        checkpointer=InMemorySaver(),
        system_prompt="You are a travel assistant. Answer in one or two sentences.",
        needs_approval=["book_train"],
    )
    app.invoke({"messages": ["Book a train to Khiva."]}, MAIN)
    panel = approval_buttons(app, MAIN)
    controls(panel)["Arguments"].value = '{"city": "Samarkand"}'
    with helpers.watch() as calls:
        controls(panel)[press].click()
    assert [call.source for call in calls] == ["recorded"]
    assert app.get_state(MAIN).next == ()
