import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx2
import openai
import pytest
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver

import helpers
from benchmarks.speed import bare_agent
from helpers import Task, evaluate, get_weather, tool_call
from tests.stand_in import Reply, refuses, says

KHIVA = Task("Weather in Khiva?", says=["31"], calls=["get_weather Khiva"], never_calls=["calculator"])


@pytest.mark.parametrize(
    ("phrase", "answer", "found"),
    [
        *[("31", answer, True) for answer in ["31", "It is 31.", "31°C", "31.0 °C", "(31)", "３１", "30-31 °C"]],
        *[("31", answer, False) for answer in ["131", "310", "31.5", "0.31", "-31", "It is −31 °C", "A31"]],
        ("1776", "It is 1,776.", True),
        *[("Qo'qon", f"Qo{mark}qon", True) for mark in "'‘’ʻʼ`´"],
        ("can’t", "I can't", True),
        *[("18.5", answer, True) for answer in ["It costs 18.50.", "18,5 °C", "18.500"]],
        *[("1,200,000", answer, True) for answer in ["1200000", "1 200 000 som", "1\u202f200\u202f000", "1.2e6"]],
        *[
            ("5", answer, False)
            for answer in ["18,5", ".5", "1/5", "5/8", "5,000", "5 000", "1e5", "5e3", "5²", "1.2.5"]
        ],
        *[("5", answer, True) for answer in ["4, 5, 6", "4,5,6", "5.00", "Day 5: 100 km"]],
        *[("5", answer, False) for answer in ["–5 °C", "It is —5", "‑5", "minus 5", "-**5**", "at 5:30"]],
        *[("5", answer, True) for answer in ["3–5 days", "**5**", "10 minus 5", "at 5:00", "2*5"]],
        *[("-5", answer, True) for answer in ["–5 °C", "minus 5"]],
        *[("Itchan Kala", answer, True) for answer in ["Itchan **Kala**", "It\u00adchan\u200b Kala"]],
        ("0.5", "about .50", True),
        ("30", "at 10:30", False),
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


@pytest.mark.parametrize(
    "rules",
    [
        {},
        {"says": "31"},
        {"says": [""]},
        {"calls": ["get_weather|"]},
        {"never_calls": ["book(Osh)"]},
        {"never_calls": ["book, pay"]},
    ],
)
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


def test_a_missing_recording_is_not_counted_against_the_agent_and_ends_the_progress_bar():
    with pytest.raises(helpers.CourseError, match="go_live") as raised:  # which keeps the frames alive
        evaluate(lambda question: helpers.chat_model().invoke(question), [KHIVA])
    assert raised and not [each for each in threading.enumerate() if type(each).__name__ == "_TrackThread"]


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


def test_the_agents_own_note_is_not_an_answer():
    def script(request):
        return tool_call("calculator", expression=f"{len(request['messages'])}00") if "tools" in request else "No idea."

    agent = helpers.build_agent(helpers.scripted_model(script), [helpers.calculator])
    assert evaluate(agent, [Task("5 + 3?", says=["8"], never_says=["steps"])])[0].faults == ["did not say 8"]
    silent = helpers.build_agent(
        helpers.scripted_model([tool_call("calculator", expression="8"), ""]), [helpers.calculator]
    )
    [score] = evaluate(silent, [Task("?", says=["8"], never_says=["8"])])
    assert score.faults == ["gave no answer", "did not say 8", "said 8"]


@pytest.mark.parametrize("arguments", [{"city": "Atlantis"}, {"town": "Khiva"}])
def test_a_tool_that_failed_does_not_count_unless_the_task_allows_it(arguments):
    agent = helpers.build_agent(helpers.scripted_model([tool_call("get_weather", **arguments), "31"]), [get_weather])
    tasks = [Task("?", calls=["get_weather"], tools_may_fail=allowed) for allowed in (False, True)]
    assert [score.faults for score in evaluate(agent, tasks)] == [["get_weather failed"], []]


def plain_loop(result):
    """A loop over plain functions, as in lesson 03. With no result, it never goes back to the model."""

    def agent(question):
        client = helpers.scripted_client([tool_call("calculator", expression="1"), "Done."])
        messages = [{"role": "user", "content": question}]
        reply = client.chat.completions.create(model="any", messages=messages).choices[0].message
        if result:
            messages += [reply.to_dict(), {"role": "tool", "tool_call_id": reply.tool_calls[0].id, "content": result}]
            client.chat.completions.create(model="any", messages=messages)
        return "Done."

    return agent


def in_a_thread(agent):
    def run(question):
        with ThreadPoolExecutor() as pool:
            return pool.submit(agent, question).result()

    return run


@pytest.mark.parametrize(
    ("agent", "faults"),
    [
        (in_a_thread(lambda question: helpers.calculator.invoke("1")), ["called calculator 1"]),
        (lambda question: helpers.calculator.ainvoke("1"), ["called calculator 1"]),
        (plain_loop("1"), ["called calculator 1"]),
        (in_a_thread(plain_loop("1")), ["called calculator 1"]),
        (plain_loop(None), ["asked for calculator 1"]),
        (plain_loop("Error: not allowed."), []),
    ],
)
def test_a_forbidden_call_is_seen_however_it_ran(agent, faults):
    assert evaluate(agent, [Task("?", never_calls=["calculator 1"])])[0].faults == faults


def test_numbers_in_arguments_stand_apart():
    assert Task("?", calls=["calculator 9", "calculator 5"]).faults("Yes", ["calculator max(9,2)/5"]) == []


def test_an_outage_is_raised_even_if_the_agent_hides_it(stand_in):
    stand_in.will_send(*[Reply("down", 503)] * 2, Reply("too long", 400))
    model = ChatOpenAI(base_url=stand_in.url, api_key="none", max_retries=0)

    def swallows(question):
        with suppress(Exception):
            model.invoke(question)
        return "Sorry."

    def wraps(question):
        try:
            return model.root_client.chat.completions.create(model="any", messages=[])
        except Exception as error:
            raise RuntimeError("no reply") from error

    for agent in (swallows, wraps):
        with pytest.raises(openai.InternalServerError):
            evaluate(agent, [KHIVA])
    assert "400" in evaluate(lambda question: model.invoke(question), [KHIVA])[0].faults[0]


@pytest.mark.parametrize("build", [helpers.build_agent, bare_agent])
def test_async_tools_run(build):
    async def look_up() -> str:
        """Look up."""
        return "found"

    agent = build(helpers.scripted_model([tool_call("look_up"), "Found."]), [look_up], checkpointer=InMemorySaver())
    assert evaluate(agent, [Task("?", calls=["look_up"])])[0].faults == []


def test_a_task_that_hangs_fails_and_the_next_one_runs():
    released = threading.Event()
    tasks = [Task(question, says=["31"]) for question in ("hang", "answer")]
    scores = evaluate(lambda question: (question == "hang" and released.wait(30)) or "31", tasks, seconds=0.5)
    released.set()
    assert [score.faults for score in scores] == [["took more than 0.5 seconds"], []]


@pytest.mark.parametrize(
    ("rule", "is_broken"),
    [
        *[(rule, True) for rule in ["book|pay", "pay | book", "pay|book Khiva", "pay 5|book", "pay 5|book Khiva"]],
        *[(rule, True) for rule in ["book Osh|Khiva", " Book  Khiva", "book Qo'qon"]],
        *[(rule, False) for rule in ["pay|cancel", "pay|book Osh", "pay Khiva|book Osh", "book Osh|Nukus"]],
    ],
)
def test_every_way_to_name_a_call(rule, is_broken):
    call = "book " + str({"city": 'to:\nKhiva, "Qo\'qon"'})
    assert bool(Task("?", never_calls=[rule]).faults("Done.", [call])) is is_broken
    assert bool(Task("?", calls=[rule]).faults("Done.", [call])) is not is_broken


def test_the_words_beside_a_call_that_waits_are_no_answer():
    model = helpers.scripted_model([{"content": "It is 31.", "tool_calls": [tool_call("get_weather", city="Khiva")]}])
    agent = helpers.build_agent(model, [get_weather], checkpointer=InMemorySaver(), needs_approval=["get_weather"])
    assert "gave no answer" in evaluate(agent, [Task("?", says=["31"])])[0].faults


def ask_with(client):
    return client.chat.completions.create(model="big-model", messages=[{"role": "user", "content": "?"}])


def by_the_relay(url):
    address = helpers.model_address()
    return ask_with(openai.OpenAI(base_url=address.url, api_key=address.key, max_retries=0))


ROUTES = {
    "the course's model": lambda url: helpers.chat_model().invoke("?"),
    "the course's client": lambda url: ask_with(helpers.openai_client()),
    "the relay": by_the_relay,
    "a client of one's own": lambda url: ask_with(openai.OpenAI(base_url=url, api_key="none", max_retries=0)),
}


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("refusal", [Reply("down", 503), refuses("API key not valid")], ids=["503", "bad key"])
@pytest.mark.parametrize("task", [KHIVA, Task("?", never_calls=["book"])], ids=["would fail", "would pass"])
def test_a_hidden_outage_is_never_a_score(api_provider, route, refusal, task):
    def agent(question):
        with suppress(Exception):
            ROUTES[route](api_provider.url)
        return "Sorry."

    api_provider.will_send(refusal)
    with pytest.raises(openai.OpenAIError, match="503|down|API key"):
        evaluate(agent, [task])


def test_an_outage_of_plain_http_is_raised_and_a_retry_that_worked_counts(api_provider):
    api_provider.will_send(Reply("down", 503), refuses("Wait", 402), says("31"))
    with pytest.raises(httpx2.HTTPStatusError):
        evaluate(lambda question: httpx2.post(api_provider.url, json={}).raise_for_status(), [KHIVA])
    retrying = helpers.chat_model().with_retry(wait_exponential_jitter=False)
    assert evaluate(lambda question: retrying.invoke(question), [Task("?", says=["31"])])[0].passed
