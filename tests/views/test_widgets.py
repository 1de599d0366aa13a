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


def test_a_finished_region_and_a_finished_machine_say_so():
    def region(name):
        return helpers.superstate(name, [helpers.state(f"{name}1", on={name.lower(): END})], initial=f"{name}1")

    panel = helpers.machine_widget(helpers.Rehearsal(helpers.parallel("All", [*map(region, "AB"), helpers.state("C")])))
    assert "finished" not in panel.screen.value
    controls(panel)["a"].click()
    assert "The region A has finished.<" in panel.screen.value and "Active: All, B, B1, C." in panel.screen.value
    controls(panel)["done"].click()
    assert "The region C has finished" in panel.screen.value and "Active: All, B, B1." in panel.screen.value
    controls(panel)["b"].click()
    assert "The machine has finished" in panel.screen.value and "Active" not in panel.screen.value
    controls(panel)["Restart"].click()
    assert "finished" not in panel.screen.value


def test_a_final_state_finishes_a_flat_machine():
    panel = helpers.machine_widget(helpers.Rehearsal(helpers.flat_chart("Ticket", {("held", "pay"): "paid"})))
    controls(panel)["pay"].click()
    assert "The machine has finished" in panel.screen.value and "Active: Ticket, paid." in panel.screen.value


@pytest.fixture
def booked():
    return []


def paused(script, booked, nested=False):
    def book(city: str) -> None:
        """Book."""
        booked.append(city)

    model = helpers.scripted_model(script)
    app = helpers.build_agent(model, [book], checkpointer=InMemorySaver(), needs_approval=["book"])
    if nested:
        app = StateGraph(MessagesState).add_node("agent", app).add_edge(START, "agent").compile(InMemorySaver())
    app.invoke({"messages": [("user", "Go")]}, MAIN)
    return app


@pytest.fixture
def app(booked):
    """An agent that is paused on the first of two bookings, and whose script has no reply to follow them."""
    return paused([tool_call("book", city="Khiva"), tool_call("book", city="Osh")], booked)


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("in_one_reply", [False, True])
def test_a_stale_panel_does_not_approve_an_equal_call(booked, in_one_reply, nested):
    calls = [tool_call("book", city="Khiva")] * 2
    app = paused([calls, "Done."] if in_one_reply else [*calls, "Done."], booked, nested)
    panel, stale = approval_buttons(app, MAIN), approval_buttons(app, MAIN)
    controls(panel)["Approve"].click()
    controls(stale)["Approve"].click()
    assert "already been answered" in stale.screen.value and app.get_state(MAIN).interrupts
    controls(panel)["Reject"].click()
    assert booked == ["Khiva"] and "Done." in panel.screen.value


def test_parallel_questions_are_answered_one_at_a_time():
    graph = StateGraph(MessagesState)
    for name in ("left", "right"):
        graph.add_node(name, lambda state, name=name: {"messages": [f"{name} {interrupt(name)}"]}).add_edge(START, name)
    app = graph.compile(InMemorySaver())
    app.invoke({"messages": []}, MAIN)
    panel = approval_buttons(app, MAIN)
    for label in ("Approve", "Reject"):
        controls(panel)[label].click()
    assert [message.text for message in app.get_state(MAIN).values["messages"]] == ["left approve", "right reject"]


def test_approve_runs_what_is_in_the_box(app, booked):
    panel = approval_buttons(app, MAIN)
    controls(panel)["Arguments"].value = '{"city": "<b>Nukus"}'
    controls(panel)["Approve"].click()
    assert booked == ["<b>Nukus"] and "your edit, book(city=&#x27;&lt;b&gt;Nukus" in panel.children[0].value
    assert controls(panel)["Arguments"].value == '{"city": "Osh"}'


def test_an_edit_that_the_graph_refuses_stays_in_the_box():
    def ask(state):
        call = {"tool": "book", "args": {"city": "Khiva"}}
        interrupt(call)
        interrupt(call | {"problem": "No such city."})

    app = StateGraph(MessagesState).add_node(ask).add_edge(START, "ask").compile(InMemorySaver())
    app.invoke({"messages": []}, MAIN)
    panel = approval_buttons(app, MAIN)
    controls(panel)["Arguments"].value = '{"city": "Nukuss"}'
    controls(panel)["Approve"].click()
    assert "No such city." in panel.screen.value and "Nukuss" in controls(panel)["Arguments"].value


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
    panel = approval_buttons(app, MAIN)
    controls(panel)["Arguments"].value = mistake
    controls(panel)["Approve"].click()
    assert not booked and controls(panel)["Arguments"].value == mistake and "JSON object" in panel.screen.value
    controls(panel)["Arguments"].value = '{"city": "Nukus"}'
    controls(panel)["Approve"].click()
    assert booked == ["Nukus"]


def test_a_click_that_overtakes_the_typing_runs_nothing(app, booked):
    panel = approval_buttons(app, MAIN)
    seen = controls(panel)
    seen["Arguments"].value = '{"city": "S"}'
    seen["Approve"].click()
    seen["Arguments"].value = '{"city": "Samarkand"}'
    assert not booked and "book(city=&#x27;Samarkand&#x27;)" in panel.screen.value
    controls(panel)["Approve"].click()
    seen["Arguments"].value = '{"city": "too late"}'
    assert booked == ["Samarkand"] and "book(city=&#x27;Osh&#x27;)" in panel.screen.value


def test_the_still_view_follows_the_decisions(booked):
    panel = approval_buttons(paused([tool_call("book", city="Khiva"), "Done."], booked), MAIN)
    controls(panel)["Approve"].click()
    for still in map(panel._repr_mimebundle_().get, ["text/plain", "text/html"]):
        assert "You approved" in still and "Done." in still and "Waiting" not in still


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


@pytest.fixture
def lesson_07():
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
    return app


def test_a_missing_recording_ends_in_its_own_words(lesson_07):
    panel = approval_buttons(lesson_07, MAIN)
    controls(panel)["Arguments"].value = '{"city": "Nukus"}'
    controls(panel)["Approve"].click()
    assert "how far it got.\nNo model reply is recorded" in panel.screen.value
    assert "Booked: one ticket to Nukus" in panel.screen.value


@pytest.mark.parametrize(("press", "city"), [("Approve", "Khiva"), ("Reject", "Khiva"), ("Approve", "Samarkand")])
def test_each_button_that_lesson_07_promises_has_a_recorded_reply(lesson_07, press, city):
    panel = approval_buttons(lesson_07, MAIN)
    controls(panel)["Arguments"].value = f'{{"city": "{city}"}}'
    with helpers.watch() as calls:
        controls(panel)[press].click()
    assert [call.source for call in calls] == ["recorded"]
    assert lesson_07.get_state(MAIN).next == ()
