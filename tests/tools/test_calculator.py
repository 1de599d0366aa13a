"""The calculator gives the right number or an error: never a wrong number, a warning or a hang."""

import csv
import math
import operator
import random
import warnings
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import pytest

from helpers.tools.arithmetic import MAX_LENGTH, BadExpression, calculate
from helpers.tools.calculator import calculator

TABLE = Path(__file__).with_name("calculator.tsv").read_text("utf-8").splitlines()
CASES = list(csv.reader(TABLE[1:], delimiter="\t", quoting=csv.QUOTE_NONE))


@pytest.fixture(autouse=True)
def no_warning():
    """Recorded, because Python's parser turns a raised warning into a SyntaxError, which looks like a refusal."""
    with warnings.catch_warnings(record=True) as shown:
        warnings.simplefilter("always")
        warnings.simplefilter("ignore", ResourceWarning)  # a socket that an earlier test left open
        yield
    assert [str(warning.message) for warning in shown] == []


def ask(expression):
    return calculator.invoke({"expression": expression})


@pytest.mark.parametrize(("expression", "expected"), CASES)
def test_what_models_send(expression, expected):
    result = ask(expression)
    if expected == "Error":
        assert result.startswith("Error: ")
    else:
        assert float(result) == pytest.approx(float(expected), rel=1e-11)


RIGHT = {
    "18^2": "324", "18*9/5+32": "64.4", "1/3": "0.333333333333", "-0.0": "0", " 1 +\n2 ": "3", "1_000": "1000",
    # other spellings
    "18²": "324", "2⁻¹": "0.5", "6 ÷ 4": "1.5", "2·3": "6", "5 – 3": "2", "π": "3.14159265359", "math.log(1)": "0",
    # precedence and signs
    "2^3^2": "512", "-2^2": "-4", "2*3^2": "18", "2^-1": "0.5", "-7 // 2": "-4", "-7 % 3": "2", "17%5": "2",
    # where floats or 64-bit integers go wrong
    "0.1+0.2": "0.3", "0.1+0.2-0.3": "0", "1e16+1-1e16": "1", "2**63+1": "9223372036854775809", "0.3 // 0.1": "3",
    "0.3 % 0.1": "0", "2**200 % 7": "4", "floor(4.35*100)": "435", "floor(sqrt(3)**2)": "3", "sin(pi)": "0",
    "sqrt(2)**2-2": "0", "floor(log(1000, 10))": "3", "10**300/10**299": "10",
    # functions
    "round(2.567, 2)": "2.57", "round(1250, -2)": "1200", "round(2.5)": "2", "min(3, 1, 2)": "1", "ceil(-1.5)": "-1",
    "log(e)": "1", "log10(1000)": "3", "27^(1/3)": "3", "cos(0)": "1",
    "pow(2,100)": "1.26765060023e+30", "max(100,200)": "200", "round(1234.567,2)": "1234.57", "max(1, 500, 900)": "900",
    # where floats lose digits
    "1000*(1+0.05/365)**(365*30)": "4481.22868852", "sqrt(34**2+1)-34": "0.0147027033899",
    "(1+1e-200)**1e200": "2.71828182846", "sin(1e22+1)": "-0.0201760234595", "sqrt(1e40+1)-1e20": "5e-21",
    # the longest and the deepest
    "+".join(["1"] * (MAX_LENGTH // 2)): "100", "-" * (MAX_LENGTH - 1) + "1": "-1", "(" * 99 + "1" + ")" * 99: "1",
}  # fmt: skip
REFUSED = {
    "percent": ["20% * 50", "50 % + 1", "10% 200", "(5%)", "15% of 80"],
    "commas": ["1,5", "(1,000)", "max(1,000, 5)", "max(1,000)", "sqrt(1,5)", "1 000"],
    "units and words": ["$5", "18 C", "18C", "5 km", "two", "1e", "1math.2", "1or 2", "1if 1else 2", "1.in 2", "١٢"],
    "unclear": ["2(3)", "2π", "2²^3", "007", "1+", "(1", "5!", "2 = 2", "1 < 2", "1 & 3", "~1", "1 # 2", "1\0"],
    "no real value": ["0/0", "1 % 0", "1 // 0", "0**-1", "0**-0.5", "log(0)", "log(5, 1)", "(-8)**0.5", "tan(pi/2)"],
    "too large or small": ["1e301", "1e-301", "1e99999", "1e300**1e300", "exp(1e300)", "0.5**9**99", "round(1, 9**9)"],
    "spoiled by rounding": ["sin(1e299*sin(1e299*sin(1e299)))", "(((sqrt(2)+1e299)%1*1e299)%1*1e299)%1"],
    "thousands in a function": ["round(1,234.5)", "round(1,234)", "max(1,500,900)", "min(12,500,9,800)", "log(1,500)"],
    "wrong arguments": ["sqrt()", "sqrt(1, 2)", "max(1)", "pow(2, 3, 5)", "round(1, 0.5)", "round(x=1)", "max(*1)"],
    "not arithmetic": ["True", "None", "1j", "0x10", "()", "pi.real", "exit()", "[1]*9", "lambda: 1", "1 if 1 else 2"],
    "a keyword after a number": ["2²7or 1", "²5if", "log10(1in 2)"],
    "too long": ["1" + "+1" * MAX_LENGTH, "(" * 100_000],
}  # fmt: skip


@pytest.mark.parametrize(("expression", "expected"), RIGHT.items(), ids=[text[:20] for text in RIGHT])
def test_right_answers(expression, expected):
    assert ask(expression) == expected


@pytest.mark.parametrize("kind", REFUSED)
def test_refusals(kind):
    results = {expression: ask(expression) for expression in REFUSED[kind]}
    assert {text: result for text, result in results.items() if not result.startswith("Error: ")} == {}


def test_a_value_just_below_a_whole_number_is_not_rounded_up():
    assert ask("floor(cos(1e-200))") == "0"


OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
OPERATORS |= {"//": operator.floordiv, "%": operator.mod}


def random_sum(rng, depth):
    """An expression, and its exact value."""
    if not depth:
        text = rng.choice(["{}", "{}", "0.{}", "{}.5", "{}e15", "{}e-9"]).format(rng.choice([0, 1, 3, 7, 2**53 + 1]))
        return text, Fraction(text)
    text, value = random_sum(rng, rng.randrange(depth))
    sign = rng.choice([*OPERATORS, "^", "floor", "abs", "negative"])
    if sign in OPERATORS:
        other_text, other = random_sum(rng, depth - 1)
        return f"({text} {sign} {other_text})", Fraction(OPERATORS[sign](value, other))
    if sign == "^":
        power = rng.randint(-2, 3)
        return f"({text}^{power})", value**power
    if sign == "negative":
        return f"(-{text})", -value
    return f"{sign}({text})", Fraction(math.floor(value) if sign == "floor" else abs(value))


def test_random_sums_agree_with_exact_arithmetic():
    rng, compared = random.Random(1), 0
    while compared < 1500:
        try:
            text, exact = random_sum(rng, 4)
        except ZeroDivisionError:
            continue
        if len(text) > MAX_LENGTH:
            continue
        compared += 1
        tolerance = 0 if exact.denominator == 1 and abs(exact) < 10**21 else abs(exact) / 10**11
        assert abs(Fraction(calculate(text)) - exact) <= tolerance, text


def test_random_text_gives_a_finite_number_or_a_clear_error():
    pieces = [*"0129.,e()+-*/%^ _j²", "**", "999", "1e300", "pi", "or", "if", "sqrt(", "exp(", "log(", "tan(", "round("]
    rng, answered = random.Random(2), 0
    for _ in range(8000):
        text = "".join(rng.choices(pieces, k=rng.randint(1, 7)))
        try:
            assert math.isfinite(float(calculate(text))), text
        except BadExpression:
            continue
        answered += 1
    assert answered > 100


def test_parallel_calls_do_not_disturb_each_other():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(calculate, [f"sqrt({n})**2" for n in range(60)])) == [str(n) for n in range(60)]
