"""Arithmetic by walking a syntax tree. Nothing is evaluated, and nothing huge is computed."""

import ast
import math
import operator
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

MAX_DIGITS = 300
NUMBER = r"(?<![\w.])[-−]?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?(?:e[-+]?\d+)?"
_SCALES = {"k": 3, "K": 3, "M": 6, "B": 9, "bn": 9, "thousand": 3, "million": 6, "billion": 9, "trillion": 12}
_SCALED = re.compile(r"(?<![\w.])(\d[\d,]*(?:\.\d+)?)(?:([kKMB])|\s?((?i:bn|thousand|million|billion|trillion)))\b")


def _power(base: float, exponent: float) -> Any:
    if base and abs(exponent * math.log10(abs(base))) > MAX_DIGITS:
        raise OverflowError
    return base**exponent


_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": abs,
    "min": min,
    "max": max,
    "pow": _power,
    "round": lambda number, digits=0: round(number, max(digits, -MAX_DIGITS)),
    **{name: getattr(math, name) for name in ("sqrt", "floor", "ceil", "log", "log10", "exp", "sin", "cos", "tan")},
}


class NotArithmetic(ValueError):
    """The text is no expression, whatever its numbers are."""


def in_digits(text: str) -> str:
    """The text with amounts such as 40k, 3.5M and 2 million written out."""

    def written(found: re.Match[str]) -> str:
        return f"{Decimal(found[1].replace(',', '')).scaleb(_SCALES[found[2] or found[3].lower()]):f}"

    return _SCALED.sub(lambda found: written(found) if re.fullmatch(NUMBER, found[1]) else found[0], text)


def calculate(expression: str) -> str:
    """Work out an arithmetic expression, such as (2 + 3) * 4."""
    signs = str.maketrans({"×": "*", "÷": "/", "−": "-", "^": "**", **dict.fromkeys("$€£¥")})
    text = in_digits(expression.translate(signs)).strip(" =?\n")
    if not re.search(r"[a-z]\(", text):  # elsewhere a comma separates arguments
        text = re.sub(r"(?<=\d),(?=\d{3}\b)", "", text)
    text = re.sub(r"([\d.]+)%(?!\s*[\d(])", r"(\1/100)", text).replace(" of ", " * ")
    try:
        if len(text) > 2000:
            raise ValueError("it is longer than 2,000 characters")
        value = _value(ast.parse(text, mode="eval").body)
    except (SyntaxError, TypeError, RecursionError, MemoryError):
        raise NotArithmetic(f"{expression[:80]!r} is not an arithmetic expression") from None
    except OverflowError:
        raise ValueError(f"the result is too large: the limit is {MAX_DIGITS} digits") from None
    except ZeroDivisionError:
        raise ValueError("division by zero") from None
    return str(value) if isinstance(value, int) else f"{value + 0.0:.15g}"


def _value(node: ast.expr) -> Any:
    match node:
        case ast.Constant(value=int() | float() as value):
            pass
        case ast.Name(id="pi" | "e" as name):
            value = getattr(math, name)
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            value = _OPERATORS[type(op)](_value(left), _value(right))
        case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
            value = _OPERATORS[type(op)](_value(operand))
        case ast.Call(ast.Name(id=name), args, []) if name in _FUNCTIONS:
            value = _FUNCTIONS[name](*map(_value, args))
        case _:
            raise SyntaxError
    if isinstance(value, complex):
        raise ValueError("the result is not a real number")
    if not abs(value) < 10**MAX_DIGITS:
        raise OverflowError
    return value
