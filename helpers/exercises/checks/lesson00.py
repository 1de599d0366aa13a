"""The warm-up that lesson 00 uses to show how a check works."""

from typing import Any

from helpers.exercises.assertions import expect_result
from helpers.exercises.exercise import Cases, chance, exercise


@exercise("00.1", "to_fahrenheit")
def to_fahrenheit(answer: Any) -> Cases:
    for celsius in [20, 0, -40, 2.5, *chance.sample(range(-40, 50), 4)]:
        yield f"`to_fahrenheit({celsius})`"
        got = answer(celsius)
        expect_result(
            round(got, 1) if isinstance(got, float) else got,
            round(celsius * 1.8 + 32, 1),
            (round(celsius * 1.8, 1), "You scaled the degrees, but did not add 32. Water freezes at 32 °F, not at 0."),
            (round((celsius + 32) * 1.8, 1), "You added 32 too early. Multiply first."),
        )
