"""Work out an arithmetic expression safely.

Each step is validated, and done in exact fractions where it can be, and otherwise to 700 digits.
A number that is too large is refused before it is computed, and so is a result that rounding has spoiled.
"""

import ast
import math
import operator
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any

import mpmath

MAX_LENGTH = 200
MAX_EXPONENT = 300  # every number, at every step, is 0 or between 1e-300 and 1e300 in size
DIGITS = 12
_MAX_EXACT_BITS = 20_000
_PRECISE = mpmath.MPContext()
_PRECISE.dps = 700
_TRUSTED_DIGITS = 650
_MAX_LOST_DIGITS = 620
_one_at_a_time = threading.Lock()  # the context above changes its precision while it works

_SPELLINGS = str.maketrans({"^": "**", "×": "*", "·": "*", "÷": "/", "−": "-", "–": "-", "π": "(pi)"})
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "pow"}
_IRRATIONAL = ("sqrt", "exp", "log", "log10", "sin", "cos", "tan")
_ROUNDINGS = ("round", "floor", "ceil")
FUNCTIONS = ("abs", "min", "max", "pow", *_ROUNDINGS, *_IRRATIONAL)

_EXACT_STEPS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "abs": abs,
    "min": min,
    "max": max,
    "floor": math.floor,
    "ceil": math.ceil,
    "round": round,
    "pow": operator.pow,
}
_FEWEST_VALUES = {"round": 1, "log": 1, "min": 2, "max": 2, "pow": 2}  # of the functions that take several


class BadExpression(ValueError):
    """The expression has no trustworthy value. The message says how to write it."""


@dataclass(frozen=True)
class Number:
    value: Fraction  # the true value, or its first 700 digits
    is_exact: bool = True
    lost: int = 0  # at most this many of those digits have been spoiled by rounding


def calculate(expression: str) -> str:
    """The expression's value as text. Raises `BadExpression` rather than give a wrong number."""
    source = _tidy(expression)
    try:
        tree = ast.parse(source, mode="eval").body
    except SyntaxError:
        raise BadExpression("that is not a complete arithmetic expression") from None
    try:
        with _one_at_a_time:
            number = _work_out(tree, source)
    except ZeroDivisionError:
        raise BadExpression("division by zero has no value") from None
    if number.is_exact and number.value.denominator == 1 and abs(number.value) < 10**21:
        return str(number.value)
    return f"{float(number.value):.{DIGITS}g}"


def _tidy(expression: str) -> str:
    if len(expression) > MAX_LENGTH:
        raise BadExpression(f"the expression is longer than {MAX_LENGTH} characters; split it into steps")
    text = " ".join(expression.translate(_SPELLINGS).split())
    text = re.sub(r"\bmath\.(?=[a-z])", "", text)
    # 2²^3 could be 64 or 256, and Python's parser prints a warning for a keyword that touches a number.
    if re.search(r"[⁰¹²³⁴⁵⁶⁷⁸⁹] ?\*\*|(?<![a-zA-Z_])\d[\w.]*(and|or|i[fns]|else|not)", text):
        raise BadExpression("that is not a complete arithmetic expression")
    text = re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+", lambda power: f"**({power[0].translate(_SUPERSCRIPTS)})", text)
    if stray := re.search(r"[^a-zA-Z0-9_ .,()+\-*/%]", text):
        raise BadExpression(f"{stray[0]!r} is not part of arithmetic; leave out units and other signs")
    if re.search(r"\S% |% ?([-+*/)]|$)", text):
        raise BadExpression("% means remainder, as in 17 % 5; write 50 percent as 0.5")
    if re.search(r"\d,0\d", text) or (re.search(r"\d,\d", text) and ", " in text):
        raise BadExpression("write numbers with no commas, as in 1000 or 18.5")
    return text


def _work_out(node: ast.expr, source: str) -> Number:
    match node:
        case ast.Constant(value=int() | float()):
            return _literal(ast.get_source_segment(source, node) or "")
        case ast.Name(id="pi" | "e" as name):
            return Number(_as_fraction(+getattr(_PRECISE, name)), is_exact=False)
        case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
            return _step("-" if isinstance(sign, ast.USub) else "+", _literal("0"), _work_out(operand, source))
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            return _apply(_OPERATORS[type(op)], [_work_out(left, source), _work_out(right, source)])
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]) if name in FUNCTIONS:
            number = _apply(name, [_work_out(argument, source) for argument in arguments])
            if len(arguments) > _FEWEST_VALUES.get(name, 1) and _may_hold_thousands(arguments, source):
                raise BadExpression("write 1,200 as 1200, and put a space after a comma between two values")
            return number
        case ast.Tuple():
            raise BadExpression("write numbers with no commas, as in 1000 or 18.5")
        case ast.Name(id=name):
            raise BadExpression(f"{name} is not a number; put its value in its place")
    raise BadExpression(f"only numbers, + - * / // % **, pi, e and {', '.join(FUNCTIONS)} are allowed")


def _may_hold_thousands(arguments: list[ast.expr], source: str) -> bool:
    """round(1,234.5) has two readings."""
    commas = {found.end() for found in re.finditer(r"(?<![\w.])[1-9]\d{0,2},(?=\d{3}(?!\d))", source)}
    return any(argument.col_offset in commas for argument in arguments)


def _literal(text: str) -> Number:
    if not re.fullmatch(r"[\d_.]+([eE][-+]?\d{1,4})?", text):
        raise BadExpression(f"{text} is not a decimal number between 1e-{MAX_EXPONENT} and 1e{MAX_EXPONENT}")
    return Number(_in_range(Fraction(Decimal(text))))


def _apply(name: str, numbers: list[Number]) -> Number:
    match name, numbers:
        case "//", [a, b]:
            return _step("floor", _step("/", a, b))
        case "%", [a, b]:
            return _step("-", a, _step("*", b, _apply("//", numbers)))
        case "round", [a, places] if places.value.denominator == 1:
            scale = _step("pow", _literal("10"), places)
            return _step("/", _step("round", _step("*", a, scale)), scale)
        case "log", [a, base]:
            return _step("/", _step("log", a), _step("log", base))
        case "min" | "max", [a, b, *more] if more:
            return _apply(name, [_step(name, a, b), *more])
    if len(numbers) != (2 if name in ("+", "-", "*", "/", "min", "max", "pow") else 1):
        raise BadExpression(f"{name} was given the wrong number or kind of values")
    return _step(name, *numbers)


def _step(name: str, *numbers: Number) -> Number:
    values, is_exact = [number.value for number in numbers], all(number.is_exact for number in numbers)
    lost = max(number.lost for number in numbers)
    if name not in _EXACT_STEPS or (name == "pow" and not _is_small_whole_power(*values)):
        function = _PRECISE.power if name == "pow" else getattr(_PRECISE, name)
        value, is_exact = _as_fraction(function(*(_PRECISE.mpf(v.numerator) / v.denominator for v in values))), False
    elif name in _ROUNDINGS and not is_exact:
        places = _TRUSTED_DIGITS - lost - len(str(int(values[0])))
        value = Fraction(_EXACT_STEPS[name](round(values[0], places)))  # sqrt(3)**2 is 3, not 2.999...
    else:
        value = Fraction(_EXACT_STEPS[name](*values))
    if is_exact:
        return Number(_in_range(value))
    if name in ("+", "-", "sin", "cos", "tan", "log", "log10") and abs(value) * 10**_TRUSTED_DIGITS < abs(values[0]):
        value = Fraction(0)  # all that is left is the error in the 700th digit
    value = _in_range(value)
    if value:
        lost += max(0, _digits_lost(name, values, value))
    if lost > _MAX_LOST_DIGITS:
        raise BadExpression("rounding would spoil this result; split it into simpler steps")
    return Number(value, is_exact, lost)


def _digits_lost(name: str, values: list[Fraction], result: Fraction) -> int:
    """By about how many powers of ten a step magnifies an error in its inputs."""
    *_, last = sizes = [round(math.log10(abs(value))) if value else -MAX_EXPONENT for value in values]
    size = round(math.log10(abs(result)))
    match name:
        case "+" | "-":
            return max(sizes) - size
        case "sin" | "cos" | "tan":
            return last + abs(size)
        case "log" | "log10":
            return -size
    return last if name in ("pow", "exp") else 0


def _is_small_whole_power(base: Fraction, power: Fraction) -> bool:
    bits = max(base.numerator.bit_length(), base.denominator.bit_length())
    return power.denominator == 1 and bits * abs(power) <= _MAX_EXACT_BITS


def _as_fraction(number: Any) -> Fraction:
    if not isinstance(number, _PRECISE.mpf) or not _PRECISE.isfinite(number):
        raise BadExpression("the result is not a real number")
    # `mag` counts bits. Writing out a number far beyond the range would never end.
    if number and not -10 * MAX_EXPONENT <= _PRECISE.mag(number) <= 4 * MAX_EXPONENT:
        raise _out_of_range()
    return Fraction(_PRECISE.nstr(number, _PRECISE.dps - 10))


def _in_range(number: Fraction) -> Fraction:
    if number and not Fraction(1, 10**MAX_EXPONENT) <= abs(number) <= 10**MAX_EXPONENT:
        raise _out_of_range()
    return number


def _out_of_range() -> BadExpression:
    return BadExpression(f"a number is too large or too small; stay between 1e-{MAX_EXPONENT} and 1e{MAX_EXPONENT}")
