"""Whatever an answer does, the check ends with a message."""

import os
import sys
import threading

import pytest

import helpers
from helpers.exercises.marking import mark

WARM_UP = "00.1"


def spins(celsius):
    while True:
        celsius += 1


def swallows_errors(celsius):
    while True:
        try:
            spins(celsius)
        except Exception:
            continue


def floods(celsius):
    while True:
        print("again")


@pytest.mark.parametrize("answer", [spins, swallows_errors, floods])
def test_an_endless_loop_is_stopped(answer, monkeypatch):
    monkeypatch.setattr("helpers.exercises.time_limit.WORK_SECONDS", 0.2)
    before = set(threading.enumerate())
    result = mark(WARM_UP, answer)
    assert (result.status, "did not finish" in result.message) == ("wrong", True)
    assert len(result.printed) <= 1500
    for thread in set(threading.enumerate()) - before:
        thread.join(10)
        assert not thread.is_alive()


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda celsius: celsius / 0, "raised ZeroDivisionError"),
        (lambda celsius: input(), "nobody types"),
        (lambda celsius: sys.exit(), "Use `return`"),
        (lambda: 1, "TypeError"),
        (68.0, "the function itself"),
    ],
)
def test_a_fault_is_one_line(answer, message):
    result = mark(WARM_UP, answer)
    assert result.status == "wrong"
    assert message in result.message
    assert "\n" not in result.message


def test_a_check_never_calls_the_provider(api_provider):
    result = mark(WARM_UP, lambda celsius: helpers.chat_model().invoke("Convert it."))
    assert result.status == "wrong"
    assert api_provider.requests == []
    assert os.environ["COURSE_BACKEND"] == "api"
