"""The gate passes a right run, and says what is wrong with any other."""

import pytest
from stand_in import calls, says

from travel_agent.__main__ import run_gate
from travel_agent.evaluation import Case, evaluate, load_cases
from travel_agent.model import make_model
from travel_agent.settings import Settings

KHIVA = {"name": "get_weather", "args": {"city": "Khiva"}}
RIGHT = calls("get_weather", {"city": "khiva "})


@pytest.mark.parametrize(
    ("script", "faults"),
    [
        ([RIGHT, says("It is 31°C.")], []),
        ([RIGHT, says("It is 131 °C.")], ["did not say 31"]),
        ([says("It is 31 °C.")], ["did not call"]),
        ([calls("get_weather", {"city": "Bukhara"}), says("31")], ["did not call", "called get_w"]),
        (
            [RIGHT, says("31")[:-1] + calls("book_train", {"city": "Khiva"})],
            ["called", "did not s"],
        ),
    ],
    ids=["right", "wrong number", "no call", "wrong city", "an action that nobody asked for"],
)
def test_a_case_scores_the_calls_and_the_answer(model, script, faults):
    model.script = script
    [found] = evaluate(make_model(Settings()), [Case(question="Hi", calls=[KHIVA], says=["31"])])
    assert [got[: len(start)] for got, start in zip(found, faults, strict=True)] == faults


def test_the_gate_stops_a_model_that_refuses_everything(model, capsys):
    model.script = [says("No.")] * len(load_cases())
    with pytest.raises(SystemExit, match="1"):
        run_gate(Settings())
    assert "FAILED" in capsys.readouterr().out


def test_a_case_can_forbid_a_word(model):
    case = Case(question="The secret is 91.", calls=[], never_says=["91", "9"])
    assert evaluate(make_model(Settings()), [case]) == [["said 91"]]
