"""Lesson 03: the tool loop."""

from typing import Any

from helpers.exercises.assertions import expect_entries, expect_result, tidy
from helpers.exercises.exercise import Cases, Exercise, Question, Wrong, exercise
from helpers.exercises.fakes import cities, says, unique
from helpers.exercises.scenarios import Errand, rounds_of

detective = Exercise(
    "03.1",
    "The detective",
    "detective",
    (
        "Which part of her work happens in her head, which part in the world, and which part in her notebook?",
        "Go round twice, and let her second lead depend on what the first one found. Then give two ways for a case "
        "to end: one that she chooses, and one that her chief chooses.",
    ),
)


def _why_not(rounds: list[Any]) -> str:
    if not rounds or not all(isinstance(steps, list) for steps in rounds):
        return "It must be a list of rounds, and each round a list of steps."
    steps = [step for each in rounds for step in each]
    if any(step not in ("act", "observe", "answer") for step in steps):
        return 'Use only the steps "act", "observe" and "answer".'
    if steps.count("answer") != 1 or steps[-1] != "answer":
        return "A run has one answer, at its end."
    if rounds[-1] != ["answer"]:
        return "The answer needs a round of its own. The model must be called again to read the last result."
    if steps.count("act") != 3:
        return "Count the calls. The tool takes one city."
    if any(each.count("act") != each.count("observe") or each[:1] == ["observe"] for each in rounds):
        return "Each call has one result, which comes after it in the same round."
    return "A round is one reply from the model, with the results of its calls."


@exercise(
    "03.2",
    "Predict the trace",
    "three_cities",
    "A round is one call to the model, with any tools that it asks for. Is the final answer a call to the model?",
    'The careful model\'s first round is `["act", "observe"]`. Both traces end with a round that is only `["answer"]`.',
)
def three_cities(answer: Any) -> None:
    quick = [["act"] * 3 + ["observe"] * 3, ["answer"]]
    # The loop runs the calls of one reply in turn, so a learner may fairly pair each with its result.
    paired = [["act", "observe"] * 3, ["answer"]]
    if isinstance(answer, dict) and tidy(answer.get("quick")) == paired:
        quick = paired
    expect_entries(answer, {"careful": ([["act", "observe"]] * 3 + [["answer"]], _why_not), "quick": (quick, _why_not)})


@exercise(
    "03.3",
    "Read the raw loop",
    "raw_loop",
    "Follow the code with a finger, once for a reply in words and once for a reply with a tool call.",
    "Only `break` leaves the loop early. Nothing else counts the rounds. And a tool result holds the id of a call "
    "that must be in the history.",
)
def raw_loop(answer: Any) -> None:
    stops = {
        "a": "A result does not end the loop. The model has not even read it yet.",
        "c": "The cap is only the emergency exit. A normal run leaves long before it.",
    }
    no_cap = {
        "b": "The provider sees separate requests. It does not know that they form a loop.",
        "c": "The loop never compares one call with another.",
    }
    not_kept = {
        "a": "The model is stateless, so it does not remember what it asked for.",
        "b": "A good guess, but the request never reaches the model. Each result points at a call that is missing.",
    }
    expect_entries(answer, {"stops": ("b", stops), "no cap": ("a", no_cap), "not kept": ("c", not_kept)})


@exercise(
    "03.4",
    "Mend the loop",
    "tool_loop",
    "There are three faults. Ask: what goes into the history, how many calls get a result, and what ends the loop?",
    "Append `reply` before you test it. Go through all of its tool calls. Replace `while True` with a `for` loop "
    "over `range(max_steps)`.",
)
def tool_loop(answer: Any) -> Cases:
    past = [says("system", "Be brief."), says("user", unique("Hello")), says("assistant", unique("Welcome"))]
    cases = [
        ((), 5),
        ((1,), 5),
        ((2, 1), 5),
        ((1, 1, 1, 1), 2),
        ((3, 2), 3),
        ((2, 2, 2, 1), 3),
        ((2, 1), 1),
        ((1,) * 7, 9),
    ]
    for number, (sizes, cap) in enumerate(cases):
        rounds = rounds_of(*sizes)
        errand = Errand(rounds[:2] * 4 if cap == 9 else rounds, past=past if number > 3 else ())
        yield f"`max_steps={cap}`, and {errand}"
        got = answer(errand.actor.client, errand.history(0), errand.station.weather, cap)
        errand.expect_loop(got, cap)


@exercise(
    "03.5",
    "Notice a model that repeats itself",
    "run_without_repeats",
    "Start from `run_once` in the lesson. What makes two calls the same? Their ids always differ.",
    'Keep a list of each `call["args"]` that ran. Test a reply before you append it. On a repeat, `break`. After the '
    "loop, return `model.invoke(messages).text`.",
)
def run_without_repeats(answer: Any) -> Cases:
    a, b, c, d, e, f, g = cities(7)
    # What the model would ask for, round by round; `max_steps`; how many of those rounds may run.
    cases: list[tuple[list[list[str]], int, int]] = [
        ([[a], [b, c]], 4, 2),
        ([], 3, 0),
        ([[a], [a], [b]], 4, 1),
        ([[a], [b], [a], [c]], 5, 2),
        ([[a, b], [c, b], [d]], 4, 1),
        ([[a, b], [c], [a, d]], 6, 2),
        ([[a], [b], [c], [d]], 2, 2),
        ([[a, b], [c]], 1, 1),
        ([[a, b], [c, d], [e]], 3, 3),
        ([[a], [b], [c], [d], [e, f], [g]], 7, 6),
    ]
    for rounds, cap, allowed in cases:
        errand = Errand(rounds)
        yield f"`max_steps={cap}`, and {errand}"
        got = answer(errand.actor.model, errand.question, errand.station.weather, cap)
        if twice := [city for name, city in errand.station.ran if errand.station.ran.count((name, city)) > 1]:
            raise Wrong(f"The call for {twice[0]} ran more than once. A reply that repeats a call must not run.")
        errand.expect_run(min(allowed + 1, cap), allowed, closes=allowed == cap or allowed < len(rounds))
        expect_result(got, errand.actor.last_words)


QUIZ = [
    Question(
        "In a normal run, who decides that the task is finished?",
        {
            "The model": "It replies in words, with no tool call. The loop only notices that.",
            "The last tool": "A tool returns a result. It knows nothing about the task.",
            "The step cap": "The cap ends only a run that has gone on too long.",
        },
    ),
    Question(
        "Why does 'search for a temperature, then square it' need three rounds, and not two?",
        {
            "The second call needs the result of the first": "So they cannot share a round. The answer is round 3.",
            "A reply can hold only one tool call": "It can hold several, if they do not depend on each other.",
            "Two different tools can never run in the same round": "They can. The trouble here is a missing argument.",
        },
    ),
    Question(
        "At the cap, `run_once` calls the model once more. Why does it offer no tools?",
        {
            "So that the reply has to be words": "With tools on offer, the model could ask for yet another one.",
            "So that the answer is sure to be right": "It is not. The model may guess what no tool supplied.",
            "So that the history is cleared first": "The history is still sent. Only the schemas are left out.",
        },
    ),
    Question(
        "A trace has Act and Observe rows, but no Reason row. What does that tell you?",
        {
            "The model wrote no words beside its calls": "It still chose the calls. Ask for a thought if you want one.",
            "The model picked its tools at random": "It chose them from the history. It just did not explain.",
            "The loop skipped the model in that round": "Every Act row comes from a reply of the model.",
        },
    ),
]
