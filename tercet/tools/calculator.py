"""Arithmetic by walking a syntax tree. Nothing is evaluated, and nothing huge is computed."""

import ast
import math
import operator
import re
from collections.abc import Callable
from typing import Any

MAX_DIGITS = 300
NUMBER = r"(?<![\w.])[-−]?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?(?:e[-+]?\d+)?"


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


def calculate(expression: str) -> str:
    """Work out an arithmetic expression, such as (2 + 3) * 4."""
    text = expression.translate(str.maketrans({"×": "*", "÷": "/", "−": "-", "^": "**", "$": None})).strip(" =?\n")
    if not re.search(r"[a-z]\(", text):  # elsewhere a comma separates arguments
        text = re.sub(r"(?<=\d),(?=\d{3}\b)", "", text)
    text = re.sub(r"([\d.]+)%(?!\s*[\d(])", r"(\1/100)", text).replace(" of ", " * ")
    try:
        if len(text) > 2000:
            raise ValueError("it is longer than 2,000 characters")
        value = _value(ast.parse(text, mode="eval").body)
    except (SyntaxError, TypeError, RecursionError, MemoryError):
        raise ValueError(f"{expression[:80]!r} is not an arithmetic expression") from None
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
