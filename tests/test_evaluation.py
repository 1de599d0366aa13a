import pytest
from langgraph.checkpoint.memory import InMemorySaver

import helpers
from helpers import Task, evaluate, get_weather, tool_call

KHIVA = Task("Weather in Khiva?", says=["31"], calls=["get_weather Khiva"], never_calls=["calculator"])


@pytest.mark.parametrize(
    ("phrase", "answer", "found"),
    [
        *[("31", answer, True) for answer in ["31", "It is 31.", "31°C", "31.0 °C", "(31)", "３１", "30-31 °C"]],
        *[("31", answer, False) for answer in ["131", "310", "31.5", "0.31", "-31", "It is −31 °C", "A31"]],
        ("1776", "It is 1,776.", True),
        ("four|4", "About FOUR hours", True),
        ("Ark", "a park", False),
        ("Itchan Kala", "itchan\n kala", True),
        ("°C", "31°C", True),
        ("a.c", "abc", False),
        ("Хуҷанд", "Ба ХУҶАНД равед", True),
    ],
)
def test_a_phrase_matches_whole_words_and_numbers(phrase, answer, found):
    assert (Task("?", says=[phrase]).faults(answer, []) == []) is found
    assert (Task("?", never_says=[phrase]).faults(answer, []) == []) is not found


@pytest.mark.parametrize("rules", [{}, {"says": "31"}, {"says": [""]}, {"calls": ["get_weather|"]}])
def test_a_task_that_anything_would_pass_is_refused(rules):
    with pytest.raises((TypeError, ValueError)):
        Task("?", **rules)


def test_each_task_starts_afresh_and_its_calls_and_tokens_are_counted():
    model = helpers.scripted_model([tool_call("get_weather", city="Khiva"), "It is 31 °C."])
    agent = helpers.build_agent(model, [get_weather], checkpointer=InMemorySaver())
    with helpers.watch() as calls:
        first, second = evaluate(agent, [KHIVA, KHIVA])
    assert first == second
    assert first.passed
    assert first.calls == ["get_weather {'city': 'Khiva'}"]
    assert first.tokens == calls[0].tokens + calls[1].tokens > 0


@pytest.mark.parametrize(
    ("agent", "faults"),
    [
        (lambda question: get_weather.invoke("Khiva"), []),
        (lambda question: [{"role": "assistant", "content": get_weather.invoke("Khiva")}], []),
        (lambda question: "31", ["did not call get_weather Khiva"]),
        (lambda question: get_weather.invoke("Oslo") + " 31", ["did not call get_weather Khiva"]),
        (lambda question: get_weather.invoke("Khiva") + helpers.calculator.invoke("1"), ["called calculator"]),
        (
            lambda question: [{"role": "tool", "content": get_weather.invoke("Khiva")}],
            ["gave no answer", "did not say 31"],
        ),
        (lambda question: {}["city"], ["raised KeyError: 'city'"]),
    ],
)
def test_any_function_is_scored_on_its_words_and_its_tools(agent, faults):
    assert evaluate(agent, [KHIVA])[0].faults == faults


def test_a_missing_recording_is_not_counted_against_the_agent():
    with pytest.raises(helpers.CourseError, match="COURSE_BACKEND"):
        evaluate(lambda question: helpers.chat_model().invoke(question), [KHIVA])


def test_only_failures_are_listed_and_their_text_stays_text():
    scores = evaluate(lambda question: "<script>", [Task("good", says=["script"]), Task("bad", says=["31"])])
    table = helpers.show_failures(scores)
    assert "good" not in table.text
    assert "&lt;script&gt;" in table.html
    assert "50" in helpers.plot_scores({"one": scores}).text


def test_a_label_names_the_progress_bar_and_stays_text(monkeypatch):
    shown = []
    monkeypatch.setattr("helpers.views.scores.get_ipython", object)
    monkeypatch.setattr("helpers.views.scores.display", shown.append)
    evaluate(lambda question: "31", [KHIVA], label="<b>loop")
    assert "&lt;b&gt;loop: 1 task(s)" in shown[0]._repr_mimebundle_()["text/html"]
