"""Traces, states, threads and steps as tables."""

from html.parser import HTMLParser
from typing import TypedDict

import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

import helpers
from helpers import build_agent, calculator, scripted_client, scripted_model, show_steps, thread, tool_call

MARKUP = '<script>alert(1)</script><img src=x onerror="alert(2)">'
ASK = {"messages": [("user", "Go")]}


def rows(view):
    return view.text.splitlines()[1:]


def tags(html):
    found, parser = set(), HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.update([tag, *dict(attributes)])
    parser.feed(html)
    return found


def test_a_trace_has_a_reason_only_where_the_model_wrote_one_and_results_follow_their_calls():
    calls = [{"name": "look", "args": {"city": city}, "id": city} for city in ("Khiva", "Osh")]
    results = [ToolMessage("rain", tool_call_id="Osh"), ToolMessage("sun", tool_call_id="Khiva")]
    messages = [HumanMessage("Where?"), AIMessage("Let me look.", tool_calls=calls), *results, AIMessage("Khiva.")]
    assert rows(helpers.show_trace(messages)) == [
        " | Ask | Where?",
        "1 | Reason | Let me look.",
        "1 | Act | look(city='Khiva')",
        "1 | Act | look(city='Osh')",
        "1 | Observe | sun",
        "1 | Observe | rain",
        "2 | Answer | Khiva.",
    ]
    assert "Reason" not in helpers.show_trace([AIMessage("", tool_calls=calls)]).text


@pytest.mark.parametrize(("arguments", "shown"), [('{"a": 1}', "f(a=1)"), ('{"a": 1', 'f({"a": 1)'), ("[1]", "f([1])")])
def test_messages_of_the_openai_sdk_are_shown_even_with_broken_arguments(arguments, shown):
    client = scripted_client([tool_call("f", arguments)])
    message = client.chat.completions.create(model="m", messages=[{"role": "user", "content": "Go"}]).choices[0].message
    assert helpers.one_line(message) == helpers.one_line(message.model_dump()) == f"model: calls {shown}"


def test_a_scripted_reply_is_labelled():
    assert helpers.one_line(scripted_model(["Hi\nthere"]).invoke("Go")) == "model (scripted): Hi there"


def test_model_text_stays_text_in_every_view():
    script = [{"content": MARKUP, "tool_calls": [tool_call("calculator", expression=MARKUP)]}]
    app = build_agent(scripted_model(script), [calculator], checkpointer=InMemorySaver(), needs_approval=["calculator"])
    with helpers.watch() as calls:
        steps = show_steps(app, {"messages": [("user", MARKUP)]}, thread(MARKUP))
    snapshot = app.get_state(thread(MARKUP))
    views = [
        steps,
        helpers.show_request(calls[0]),
        helpers.show_trace(snapshot.values),
        helpers.show_state(snapshot),
        helpers.show_threads(app, MARKUP),
        helpers.show_table([MARKUP], [[f"${MARKUP}$"]]),
        helpers.draw_checkpoints(app, MARKUP),
        helpers.draw_chart(helpers.flat_chart("Chart", {("A", MARKUP): "B"})),
        helpers.plot_bars([MARKUP], {MARKUP: [1]}),
    ]
    panels = [helpers.trace_slider(snapshot.values), helpers.approval_buttons(app, thread(MARKUP))]
    for html in [*(view.html for view in views), *(panel.screen.value for panel in panels)]:
        assert "&lt;script&gt;" in html and not {"script", "onerror"} & tags(html)


def test_threads_are_shared_only_until_they_first_differ():
    app = build_agent(scripted_model(["One", "Two"]), [], checkpointer=InMemorySaver())
    app.invoke(ASK, thread("main"))
    for config, text in [(helpers.fork(app, "main", "side"), "Left"), (thread("main"), "Right")]:
        app.invoke({"messages": [("user", text)]}, config)
    marks = [row.split(" | ")[0] for row in rows(helpers.show_threads(app, "main", "side"))]
    assert marks == ["shared", "shared", "own", "own"]


def test_a_state_shows_what_is_next_and_what_is_asked_even_at_a_second_pause():
    def ask(state):
        interrupt("First?")
        interrupt("Second?")

    app = StateGraph(MessagesState).add_node(ask).add_edge(START, "ask").compile(InMemorySaver())
    for given in (ASK, Command(resume="yes")):
        app.invoke(given, thread("main"))
    shown = rows(helpers.show_state(app.get_state(thread("main"))))
    assert shown == ["messages | user: Go", "(next) | ask", "(waiting on) | 'Second?'"]


def around(node, **options):
    inner = StateGraph(MessagesState).add_node("work", node).add_edge(START, "work").compile(**options)
    outer = StateGraph(MessagesState).add_node("box", inner).add_node("after", lambda state: None)
    return outer.add_edge(START, "box").add_edge("after", END).compile(InMemorySaver())


@pytest.mark.parametrize("checkpointer", [None, True])
def test_steps_inside_a_subgraph_across_a_pause(checkpointer):
    app = around(lambda state: {"messages": AIMessage(interrupt("Sure?"))}, checkpointer=checkpointer)
    assert rows(show_steps(app, ASK, thread("main"))) == ["box / work | (paused) 'Sure?'", "box | (paused)"]
    resumed = rows(show_steps(app, Command(resume="Yes"), thread("main")))
    assert resumed == ["box / work | model: Yes", "box | (the subgraph has finished)"]


def test_steps_of_a_node_that_jumps_out_to_its_parent():
    app = around(lambda state: Command(graph=Command.PARENT, goto="after", update={"messages": [AIMessage("Out")]}))
    assert rows(show_steps(app, ASK, thread("main"))) == [
        "box / work | (jumps out of the subgraph)",
        "box | model: Out",
        "after | (no change)",
    ]


def test_steps_show_every_parallel_result_in_the_order_of_the_calls():
    calls = [tool_call("calculator", expression=f"{number}^2") for number in range(5)]
    shown = rows(show_steps(build_agent(scripted_model([calls, "Done"]), [calculator]), ASK))
    assert shown[1:-1] == [f"tools | tool: {number**2}" for number in range(5)]


def test_steps_of_a_machine_show_events_and_hide_its_notes_to_itself():
    chart = helpers.superstate("TOP", [helpers.state("A", lambda values: "go", on={"go": END})], initial="A")
    shown = rows(show_steps(helpers.build_machine(chart), {}))
    assert shown[1:4] == ["TOP / enter A | (no change)", "TOP / A | event: go", "TOP / exit A | (no change)"]


@pytest.mark.parametrize(
    "rows", [[["Khiva", 1]], [{2024: 1, "city": "Khiva"}], [{"name": "Khiva", "n": 1}], {"Khiva": 1}]
)
def test_a_table_takes_any_header_and_the_usual_kinds_of_row(rows):
    assert helpers.show_table(["city", 2024], rows).text == "city | 2024\nKhiva | 1"


def test_a_thread_with_no_turn_yet_is_an_empty_table():
    app = build_agent(scripted_model([]), [], checkpointer=InMemorySaver())
    assert helpers.show_trace(app.get_state(thread("new")).values).text == "Round | Step | What happened"
    assert helpers.show_threads(app, "new", 7).text == " | new | 7"


def test_steps_show_a_learners_own_keys_whatever_they_are_called():
    update = {"history": {"WORK": "draft"}, "outcomes": {"write": "good"}, "_mine": 1}
    graph = StateGraph(TypedDict("Own", dict.fromkeys(update, object))).add_node("write", lambda values: update)
    shown = show_steps(graph.add_edge(START, "write").compile(), {}).text
    assert [key for key, value in update.items() if f"{key} = {value}" not in shown] == []


def test_steps_of_a_machine_say_where_it_waits():
    shown = rows(show_steps(helpers.build_machine(helpers.flat_chart("TOP", {("A", "go"): "A"})), {}))
    assert shown[1:] == ["TOP / enter A | (no change)", "TOP / A | (waits)", "TOP | (waits)"]
