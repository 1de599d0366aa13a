"""Whatever the model sends, a turn ends in words and the thread can take another one."""

import asyncio
import contextlib
import datetime
import logging
import random
import threading

import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, interrupt

from helpers import CourseError, Limits, Prices, build_agent, mend, scripted_model, thread, tool_call, watch
from helpers.agents.safety.history import INTERRUPTED
from helpers.models.calls import ModelCall

MAIN = thread("main")
ASK = {"messages": [("user", "Go")]}
CUT_OFF = 666  # an amount that appears only in calls that must never run


def pay_call(amount):
    return tool_call("pay", amount=amount)


FAULTS = {
    "unknown tool": tool_call("teleport", to="Khiva"),
    "no name or id": {"tool_calls": [{"id": None, "type": "function", "function": {"name": None, "arguments": "{}"}}]},
    "not JSON": tool_call("pay", "amount=666"),
    "unfinished JSON": tool_call("pay", '{"amount": 666'),
    "two objects": tool_call("pay", '{"amount": 666}{"amount": 2}'),
    "cut off": {"tool_calls": [tool_call("pay", '{"amount": 666')], "finish_reason": "length"},
    "cut off but whole": {"tool_calls": [pay_call(CUT_OFF)], "finish_reason": "length"},
    "filtered": {"tool_calls": [pay_call(CUT_OFF)], "finish_reason": "content_filter"},
    "a list": tool_call("pay", "[666]"),
    "a number": tool_call("pay", "666"),
    "wrong type": pay_call("many"),
    "missing argument": tool_call("pay"),
    "huge number": pay_call(10**30),
    "not a number": tool_call("pay", '{"amount": NaN}'),
    "half a character": tool_call("pay", '{"amount": 666, "note": "\\ud800"}'),
    "endless nesting": tool_call("pay", '{"amount": 666, "note": ' + "[" * 300 + "]" * 300 + "}"),
    "tool raises": tool_call("fail", how="raise"),
}
OTHER_REPLIES = {
    "good": pay_call(1),
    "good and broken": [pay_call(2), FAULTS["unfinished JSON"]],
    "one id twice": {"tool_calls": [{"id": "same", "type": "function", "function": vars(pay_call(n))} for n in (3, 4)]},
    "tool returns half a character": tool_call("fail", how="garble"),
    "empty": "",
    "blank": " \n",
    "refusal": {"refusal": "I cannot help with that."},
    "words": "Done.",
}


class Bank:
    """An agent over two tools, and a note of what was really paid."""

    def __init__(self, script, **options):
        self.paid = []

        @tool
        def pay(amount: int) -> str:
            """Pay."""
            self.paid.append(amount)
            return f"paid {amount}"

        @tool
        def fail(how: str) -> str:
            """Go wrong."""
            if how == "garble":
                return "\ud800"
            raise KeyboardInterrupt if how == "interrupt" else OSError("disk on fire")

        self.app = build_agent(scripted_model(script), [pay, fail], checkpointer=InMemorySaver(), **options)

    def run(self, given=ASK, how="invoke"):
        if how == "stream":
            list(self.app.stream(given, MAIN, stream_mode="messages"))
        elif how == "async":
            asyncio.run(self.app.ainvoke(given, MAIN))
        else:
            self.app.invoke(given, MAIN)
        return self.app.get_state(MAIN).values["messages"]

    def resume(self, decision, how="invoke"):
        return self.run(Command(resume={self.app.get_state(MAIN).interrupts[0].id: decision}), how)

    @property
    def questions(self):
        return [pause.value for pause in self.app.get_state(MAIN).interrupts]


def results(messages):
    return [message.text for message in messages if isinstance(message, ToolMessage)]


def counting_up(request):
    return pay_call(len(request["messages"])) if "tools" in request else "That is all I have."


@pytest.mark.parametrize("how", ["invoke", "stream"])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_call_is_answered_with_an_error_and_the_model_tries_again(fault, how):
    bank = Bank([FAULTS[fault], pay_call(5), "Paid."])
    messages = bank.run(how=how)
    assert results(messages)[0].startswith("Error")
    assert (bank.paid, messages[-1].text) == ([5], "Paid.")


@pytest.mark.parametrize("how", ["invoke", "stream", "async"])
def test_a_good_call_runs_beside_a_broken_one(how):
    bank = Bank([OTHER_REPLIES["good and broken"], "Done."])
    assert len(results(bank.run(how=how))) == 2
    assert bank.paid == [2]


def test_words_are_still_streamed():
    pieces = Bank(["Hello."]).app.stream(ASK, MAIN, stream_mode="messages")
    assert [(piece.type, piece.text) for piece, _ in pieces if piece.text] == [("AIMessageChunk", "Hello.")]


def test_a_refusal_is_the_answer():
    assert Bank([OTHER_REPLIES["refusal"]]).run()[-1].text == "I cannot help with that."


def test_an_empty_reply_is_asked_again_with_no_tools_and_both_are_counted():
    with watch() as calls:
        answer = Bank(lambda request: "" if "tools" in request else "Hello.").run()[-1]
    assert answer.text == "Hello."
    assert answer.usage_metadata["total_tokens"] == calls[0].tokens + calls[1].tokens


def test_a_model_with_no_words_gets_the_agents_note_and_its_last_result():
    answer = Bank([pay_call(7), ""]).run()[-1]
    assert answer.text == "[The agent stopped because the model gave no usable reply. Its last result was: paid 7]"


def test_the_turn_after_a_kernel_interrupt_works():
    bank = Bank([tool_call("fail", how="interrupt"), "Hello again."])
    with pytest.raises(KeyboardInterrupt):
        bank.run()
    messages = bank.run()
    assert [message.type for message in messages] == ["human", "ai", "tool", "human", "ai"]
    assert "interrupted" in messages[2].text


@pytest.mark.parametrize("seed", range(25))
def test_random_faults(seed):
    """The scripted backend refuses a history with an unanswered call, as a provider does."""
    rng = random.Random(seed)
    replies = [*FAULTS.values(), *OTHER_REPLIES.values()]

    def script(request):
        luck = rng.random()
        if luck < 0.08 and how != "async":  # an interrupt would end the event loop of the test itself
            if luck < 0.04:
                raise KeyboardInterrupt
            return [pay_call(9), tool_call("fail", how="interrupt")]
        return rng.choice(replies)

    limits = Limits(steps=rng.randint(1, 6), tokens=rng.choice([500, 50_000]))
    bank = Bank(script, limits=limits, needs_approval=rng.choice([[], ["pay"]]))
    for _ in range(3):
        how = rng.choice(["invoke", "stream", "async"])
        try:
            with watch() as calls:
                messages = bank.run(how=how)
                while bank.questions and rng.random() < 0.9:  # otherwise the user ignores it and writes again
                    messages = bank.resume(rng.choice(["approve", "reject", "what?"]), how)
        except KeyboardInterrupt:
            continue
        assert len(calls) <= limits.steps + 1
        if not bank.questions:
            assert messages[-1].type == "ai" and messages[-1].text.strip() and not messages[-1].tool_calls
    assert CUT_OFF not in bank.paid
    replies, how = ["Still here."], "async"
    assert bank.run()[-1].text == "Still here."


@pytest.mark.parametrize("needs_approval", [[], ["pay"]])
def test_the_step_limit_ends_with_a_call_that_offers_no_tools(needs_approval):
    bank = Bank(counting_up, needs_approval=needs_approval)
    messages = bank.run()
    while bank.questions:
        messages = bank.resume("approve")
    assert len(bank.paid) == Limits().steps
    assert messages[-1].text == "That is all I have.\n\n[The agent stopped because it reached its limit of steps (8).]"


def test_the_same_call_for_ever_runs_only_up_to_the_limit_in_each_turn():
    bank = Bank(lambda request: pay_call(1))
    assert bank.run()[-1].response_metadata["stopped_by"] == "repeats"
    assert bank.paid == [1, 1]
    bank.run()
    assert bank.paid == [1, 1, 1, 1]


@pytest.mark.parametrize(
    ("limits", "name"), [(Limits(tokens=600), "tokens"), (Limits(money=6, prices=Prices(10_000, 10_000)), "money")]
)
def test_a_spent_budget_allows_no_further_call(limits, name):
    with watch() as calls:
        answer = Bank(counting_up, limits=limits).run()[-1]
    assert answer.response_metadata["stopped_by"] == name and f"budget of {name}" in answer.text
    assert sum(call.tokens for call in calls[:-1]) < 600 <= sum(call.tokens for call in calls)


def test_the_budget_holds_when_a_provider_reports_no_usage():
    assert Limits(tokens=100).overspent([HumanMessage("word " * 200), AIMessage("Yes")]) == "tokens"


@pytest.mark.parametrize(
    "wrong",
    [
        {"steps": 0},
        {"steps": 2.5},
        {"tokens": -1},
        {"repeats": 0},
        {"money": 2},
        {"seconds": 0},
        {"result_characters": 0.5},
    ],
)
def test_wrong_limits_are_refused_by_name(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        Limits(**wrong)


def test_a_misspelt_dangerous_tool_is_refused():
    with pytest.raises(ValueError, match="needs_approval names.*'pai'"):
        Bank([], needs_approval=["pai"])


def test_the_system_prompt_is_sent_but_not_stored():
    with watch() as calls:
        messages = Bank(["Hi."], system_prompt="Be brief.").run()
    assert calls[0].request["messages"][0] == {"role": "system", "content": "Be brief."}
    assert [message.type for message in messages] == ["human", "ai"]


def test_every_step_is_logged_once(caplog):
    bank = Bank([[pay_call(1), FAULTS["not JSON"]], "Done."], needs_approval=["pay"], limits=Limits(steps=1))
    with caplog.at_level(logging.INFO, "helpers.agent"):
        bank.run()
        bank.resume("approve")
    lines = [record.message for record in caplog.records if record.name == "helpers.agent"]
    assert [line.split()[0] for line in lines] == ["model", "refused", "decision", "tool", "model", "stopped"]
    assert lines[3] == "tool pay({'amount': 1}): 'paid 1'"


@pytest.mark.parametrize(
    ("decision", "paid", "result"),
    [
        ("approve", [5], "paid 5"),
        ({"edit": {"amount": 3}}, [3], "paid 3"),
        ({"edit": {"amount": "lots"}}, [], "valid integer"),
        ("reject", [], "cancelled"),
        ({"reject": "too dear"}, [], "too dear"),
    ],
)
def test_approval(decision, paid, result):
    bank = Bank([pay_call(5), "Done."], needs_approval=["pay"])
    bank.run()
    assert (bank.questions, bank.paid) == ([{"tool": "pay", "args": {"amount": 5}}], [])
    messages = bank.resume(decision)
    assert bank.paid == paid and result in results(messages)[0] and len(messages) == 4


def test_an_unclear_answer_approves_nothing_and_each_call_is_asked_about():
    bank = Bank([[pay_call(1), pay_call(2)], "Done."], needs_approval=["pay"])
    bank.run()
    for unclear in ["yes", True, {"edit": 3}, {"edit": {"amount": 3}, "reject": "no"}]:
        bank.resume(unclear)
        assert "problem" in bank.questions[0] and not bank.paid
    bank.resume("reject")
    assert bank.questions == [{"tool": "pay", "args": {"amount": 2}}]
    bank.resume("approve")
    assert bank.paid == [2]


def test_a_new_message_during_a_pause_drops_the_call():
    bank = Bank([pay_call(1), "Fine."], needs_approval=["pay"])
    bank.run()
    assert (bank.run()[-1].text, bank.paid) == ("Fine.", [])


def test_mend_answers_only_the_calls_that_were_left_behind():
    asked = AIMessage("", tool_calls=[{"name": "pay", "args": {}, "id": name} for name in "ab"])
    pending = [asked, ToolMessage("paid", tool_call_id="a")]
    assert mend(pending) == pending
    mended = mend([*pending, HumanMessage("Well?")])
    assert (mended[2].tool_call_id, mended[2].status) == ("b", "error")
    assert mend(mended) == mended


@pytest.mark.parametrize("value", [datetime.date(2027, 1, 2), float("nan"), {1, 2}, b"5", object()])
def test_an_edit_that_is_not_json_changes_nothing(value):
    bank = Bank([pay_call(5), "Done."], needs_approval=["pay"])
    bank.run()
    with contextlib.suppress(CourseError):  # if it cannot even be saved
        bank.resume({"edit": {"amount": value}})
    assert bank.questions[0]["args"] == {"amount": 5} and not bank.paid
    assert (bank.resume("approve")[-1].text, bank.paid) == ("Done.", [5])


@pytest.mark.parametrize("how", ["invoke", "async"])
@pytest.mark.parametrize("script", [[[pay_call(1), pay_call(2)]], [pay_call(1), pay_call(2)]], ids=["one reply", "two"])
def test_a_decision_with_a_stale_id_decides_nothing(script, how):
    bank = Bank([*script, "Done."], needs_approval=["pay"])
    bank.run()
    for amount in (1, 2):
        [pause] = bank.app.get_state(MAIN).interrupts
        assert pause.value["args"] == {"amount": amount}
        for _ in range(3):
            bank.run(Command(resume={pause.id: "approve" if amount == 1 else "reject"}), how)
    assert (bank.paid, bank.questions) == ([1], [])


@pytest.mark.parametrize("by", ["invoke", "update_state"])
def test_a_call_that_finished_keeps_its_result_when_the_user_moves_on(saver, by):
    def book() -> str:
        """Finish."""
        return "ticket 77"

    def stall() -> str:
        """Never finish."""
        return interrupt("stalled")

    app = build_agent(
        scripted_model([[tool_call("stall"), tool_call("book")], "Yes."]), [book, stall], checkpointer=saver
    )
    app.invoke(ASK, MAIN)
    if by == "update_state":
        app.update_state(MAIN, {"messages": ["Well?"]}, as_node="tools")
    messages = app.invoke({"messages": ["Did it book?"]}, MAIN)["messages"]
    assert results(messages) == ["ticket 77", f"Error: {INTERRUPTED}"]
    assert app.get_state(MAIN).values["messages"] == messages


@pytest.mark.parametrize("limits", [Limits(steps=1), Limits(tokens=1), Limits(repeats=1)])
def test_a_reader_of_the_stream_sees_the_answer_once_and_why_it_ended(limits):
    bank = Bank(lambda request: pay_call(1) if "tools" in request else "So far.", limits=limits)
    pieces = [piece for piece, _ in bank.app.stream(ASK, MAIN, stream_mode="messages") if piece.type != "tool"]
    answer = bank.app.get_state(MAIN).values["messages"][-1]
    assert "".join(piece.text for piece in pieces) == answer.text and "[The agent stopped" in answer.text
    assert pieces[-1].response_metadata["stopped_by"] == answer.response_metadata["stopped_by"]


def test_thinking_counts_as_output():
    usage = {"input_tokens": 10, "output_tokens": 3, "total_tokens": 2000}
    messages = [HumanMessage("Go"), AIMessage("Yes", usage_metadata=usage)]
    assert Limits(tokens=1000).overspent(messages) == "tokens"
    assert Limits(money=1, prices=Prices(input=0, output=1000)).overspent(messages) == "money"
    reply = {"usage": {"prompt_tokens": 10, "completion_tokens": 3, "total_tokens": 2000}}
    assert ModelCall({}, reply, 0, "api").output_tokens == 1990


def test_an_empty_reply_that_spends_the_budget_is_not_asked_again():
    with watch() as calls:
        answer = Bank(lambda request: "", limits=Limits(tokens=1)).run()[-1]
    assert (len(calls), answer.response_metadata["stopped_by"]) == (1, "tokens")


def test_a_model_that_hangs_is_left_behind():
    released = threading.Event()
    answer = Bank(lambda request: released.wait(30) and "Late.", limits=Limits(seconds=0.1)).run()[-1]
    released.set()
    assert answer.text == "[The agent stopped because it used up its budget of seconds (0.1).]"


def test_time_adds_up_over_a_turn_but_not_over_calls_that_ran_together():
    def took(seconds):
        return {"response_metadata": {"seconds": seconds}}

    together = [ToolMessage("", tool_call_id="a", **took(seconds)) for seconds in (2, 3)]
    messages = [AIMessage("", **took(50)), HumanMessage("Go"), AIMessage("", **took(1)), *together]
    assert Limits(seconds=10).seconds_left(messages) == 6
