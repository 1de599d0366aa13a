"""Lesson 06: a LangGraph agent."""

from typing import Any

from langchain_core.messages import HumanMessage

from helpers.exercises.assertions import Key, expect_entries, expect_result, when
from helpers.exercises.exercise import Cases, Question, Wrong, exercise
from helpers.exercises.fakes import compiled, says, unique
from helpers.exercises.scenarios import Chat, Errand, rounds_of
from helpers.exercises.transcripts import expect_messages, lines, trace


@exercise(
    "06.1",
    "Merge the updates",
    "final_state",
    "Look at how each key is declared. Which keys name a reducer?",
    "With `operator.add`, each update is added to the old value. With no reducer, the last update wins.",
)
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


@exercise(
    "06.2",
    "Mend the graph",
    "build_loop",
    "There are two faults. One is in the state, and one is in the edges. Draw the graph with `helpers.draw_graph`.",
    "`messages` needs the reducer `add_messages`. And after the tools have run, it is the model's turn again.",
)
def build_loop(answer: Any) -> Cases:
    for sizes in [(), (2,), (1, 1), (1, 3, 1, 1, 1)]:
        errand = Errand(rounds_of(*sizes), both_tools=True)
        yield str(errand)
        app = compiled(answer(errand.actor.model, list(errand.tools.values())))
        expect_messages(
            _messages_after(app, {"messages": [HumanMessage(errand.question)]}),
            [*errand.history(), errand.answer],
            "the final state",
            ([errand.answer], "The question has gone from the state. The model's reply has replaced it."),
            (errand.history(1), "The run ends before the model has had its turn. Where do the edges lead?"),
        )
        errand.expect_run(len(sizes) + 1, len(sizes))


@exercise(
    "06.3",
    "A gentle way out",
    "build_capped",
    "Add a node for the last word, and replace the plain edge out of `tools` with a router.",
    'The router returns "last_word" if `state["rounds"] >= max_rounds`, else "model". '
    "The new node calls `model` itself, with no tools bound, and leads to `END`.",
)
def build_capped(answer: Any) -> Cases:
    for sizes, cap in [((1,), 3), ((1, 1, 1, 1), 2), ((), 1), ((2, 1), 1), ((2, 2, 1), 3), ((3, 1, 1, 1), 5)]:
        errand, rounds = Errand(rounds_of(*sizes), both_tools=True), min(len(sizes), cap)
        app = compiled(answer(errand.actor.model, list(errand.tools.values()), cap))
        for again in ("", ", in a second run of the same graph"):
            yield f"`max_rounds={cap}`, and {errand}{again}"
            got = _messages_after(app, {"messages": [HumanMessage(errand.question)], "rounds": 0})
            if lines(got) == lines(errand.history(cap)) and rounds == cap:
                raise Wrong("The graph stops in time, but the user gets no answer.", trace(got))
            errand.expect_run(min(rounds + 1, cap), rounds, closes=rounds == cap)
            expect_messages(got, [*errand.history(rounds), errand.answer], "the final state", asides=True)
            expect_messages(got[-1:], [errand.answer], "the end of the final state")
            errand.actor.requests.clear()
            errand.station.ran.clear()


@exercise(
    "06.4",
    "One thread for each user",
    "reply_to",
    "The checkpointer keeps the history. You only have to say whose thread it is, and what is new.",
    'Invoke the app with `{"messages": [HumanMessage(text)]}` and `{"configurable": {"thread_id": user}}`.',
)
def reply_to(answer: Any) -> Cases:
    chat = Chat()
    ann = unique("Ann")
    past: dict[str, list[Any]] = {ann: [], unique("Bek"): [], ann.lower(): [], f"{ann}0": []}
    texts = [unique("Remember this"), unique("How is the weather?")]
    for number, user in enumerate([*past, *past, ann]):
        text, others = texts[number // 3 % 2], [message for name in past if name != user for message in past[name]]
        yield f"{user} sends {text!r}, and has had {sum(line.role == 'user' for line in lines(past[user]))} turn(s)"
        chat.actor.requests.clear()
        got = answer(chat.app, user, text)
        heard = chat.actor.requests[0]["messages"] if chat.actor.requests else []
        expected = [*past[user], says("user", text)]
        if any(line in lines(others) for line in lines(heard) if line.role == "assistant" and not line.calls):
            raise Wrong("The model read another user's messages.", trace(expected), trace(heard))
        forgot = expected[-1:], "The model did not get this user's earlier messages."
        expect_messages(heard, expected, "what the model was sent", forgot)
        chat.actor.expect_calls(1 + ("weather" in text))
        expect_result(got, chat.last_answer)
        past[user] = [*chat.actor.heard, says("assistant", chat.last_answer)]


QUIZ = [
    Question(
        'A node returns `{"city": "Khiva"}`. What happens to the other keys of the state?',
        {
            "They keep their values": "An update names only the keys that change.",
            "They are removed": "The node returns an update, and not a whole new state.",
            "Their reducers run again": "A reducer runs only when its own key is written.",
        },
    ),
    Question(
        "You turn a hand-written loop into a graph. What changes for the model?",
        {
            "Nothing": "It gets the same requests. The graph helps you to watch and save the run.",
            "It can read the whole state": "It reads only what a node puts into the request.",
            "It can see the graph, and plan a route": "The graph is your code. It is never sent.",
        },
    ),
    Question(
        "What does a run do when it reaches `recursion_limit`?",
        {
            "It raises an error": "It is an emergency brake. For an answer at the limit, add your own way out.",
            "It asks the model for a last answer": "LangGraph knows nothing about answers. You must build that.",
            "It returns the state so far": "`invoke` does not return. A checkpointer would still hold that state.",
        },
    ),
    Question(
        "Two users share one compiled agent. What keeps their conversations apart?",
        {
            "Different values of `thread_id`": "The checkpointer files each checkpoint under its thread.",
            "The model tells them apart": "The model is stateless. It sees one request at a time.",
            "Nothing: each needs an agent": "The graph holds no conversation. One graph can serve many threads.",
        },
    ),
]
