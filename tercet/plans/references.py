"""Putting earlier results into a step's input. It takes one pass, so no result is itself searched for references."""

import ast
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, cast

from pydantic import JsonValue

from tercet.plans.steps import REFERENCE
from tercet.retrieval.tables import Table
from tercet.tools.calculator import NUMBER, in_digits

Values = Mapping[str, str]  # by step
Schema = Mapping[str, Any]
_STRING = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_SQL_TEXT = re.compile(r"""('(?:[^']|'')*'|"(?:[^"]|"")*")""")
_KEYWORD = re.compile(r"\b(?:by|from|as|and|or|in|on|is|not|desc|asc)\b", re.I)
# What follows the number may multiply it, as in $3.5m, 40 k or 2 Mio.
_UNCLEAR_SCALE = re.compile(
    r"\d(?:[mb]|\s?(?:[kKMBT]|MM))\b|\d\s?[百千万萬亿億]"
    r"|\d\s?(?i:hundred|dozen|lakh|crore|tausend|mill?[ió]?[oóa][nr]|billi|trilli|(?:mil|mille|mn|mio|mrd|mln|tsd)\b)"
)
_UNREADABLE = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)


class StepError(Exception):
    """A step cannot take its input, or gave nothing usable. The step fails, and the run goes on."""


def unquoted(value: str) -> str:
    is_quoted = len(value) > 1 and value[0] + value[-1] in ('""', "''", "“”") and value[-1] not in value[1:-1]
    return value[1:-1] if is_quoted else value


def fill_text(text: str, values: Values) -> str:
    """Return the input with each #E1 replaced by its result. One wrapped as {"query": "..."} is unwrapped first."""
    wrapped = _object(text) if text.startswith("{") else None
    if wrapped and len(wrapped) == 1 and wrapped.keys() <= {"query", "input", "question", "expression", "prompt"}:
        text = str(*wrapped.values())
    return _replaced(text, values)


def fill_arithmetic(expression: str, values: Values) -> str:
    """Return the expression with each #E1 replaced by the one number in its result."""
    numbers = {}
    for id, text in values.items():
        number = _only_number(text)
        if number is None:
            raise StepError(f"#{id} is not one plain number: {text[:100]!r}")
        numbers[id] = f"({number})" if number.startswith("-") else number
    return fill_text(expression, numbers)


def fill_sql(query: str, values: Values) -> str:
    """Return the query with each #E1 replaced by a number or a quoted text, so that no result can add SQL."""
    parts = _SQL_TEXT.split(fill_text(query, {}))
    for index, part in enumerate(parts):
        if index % 2:
            escaped = {id: text.replace(part[0], part[0] * 2) for id, text in values.items()}
        else:
            escaped = {id: _sql_literal(text) for id, text in values.items()}
        parts[index] = _replaced(part, escaped)
    return "".join(parts)


def with_quoted_names(query: str, tables: Sequence[Table]) -> str:
    """Return the query with quotes around names such as Unit Price, which models forget."""
    names = {name for table in tables for name in (table["name"], *(each["name"] for each in table["columns"]))}
    spaced = sorted((name for name in names if re.fullmatch(r"[^\W\d]\w*(?:[ -]\w+)+", name)), key=len, reverse=True)
    # Where each word is a name too, as in price-cost, the query may mean just what it says.
    spaced = [name for name in spaced if not names.issuperset(re.split("[ -]", name)) and not _KEYWORD.search(name)]
    if not spaced:
        return query
    pattern = re.compile(rf"(?<![\w\[`])(?:{'|'.join(map(re.escape, spaced))})(?![\w\]`])")
    parts = _SQL_TEXT.split(query)
    parts[::2] = [pattern.sub(r'"\g<0>"', part) for part in parts[::2]]
    return "".join(parts)


def fill_arguments(text: str, values: Values, schema: Schema) -> dict[str, JsonValue]:
    """Return a tool's arguments, each of the type in its schema, with references filled in at any depth."""
    properties = schema.get("properties", {})
    given = _object(text)
    needed = schema.get("required") or list(properties)[:1]
    if given is None or (len(needed) == 1 and given and not given.keys() & properties.keys()):
        if len(needed) > 1:
            raise StepError(f"The input must be a JSON object with {', '.join(needed)}.")
        given = {name: _sole_argument(text, _resolved(properties.get(name, {}), schema)) for name in needed}
    return {name: _filled(value, properties.get(name, {}), schema, values) for name, value in given.items()}


def _replaced(text: str, values: Values) -> str:
    return REFERENCE.sub(lambda reference: values.get(f"E{reference[1]}", reference[0]), text)


def _only_number(text: str) -> str | None:
    text = in_digits(text)
    numbers = set(re.findall(NUMBER, text))
    if len(numbers) != 1 or _UNCLEAR_SCALE.search(text):
        return None
    return str(numbers.pop()).replace(",", "").replace("−", "-")


def _sql_literal(text: str) -> str:
    is_code = re.match(r"0\d|\d{19}", text)  # as a number, it would lose its first zero or its last digits
    if re.fullmatch(NUMBER, text) and not is_code:
        number = text.replace(",", "").replace("−", "-")
        return f"({number})" if number.startswith("-") else number  # after a minus, "--" would open a comment
    return "'" + text.replace("'", "''") + "'"


def _quoting_references(text: str) -> str:
    """In {"a": #E1} the reference is bare, which is no JSON."""
    pattern = f"({_STRING})|{REFERENCE.pattern}"
    return re.sub(pattern, lambda found: found[1] or f'"{found[0]}"', text)


def _literal(text: str) -> JsonValue:
    """A value written as JSON or as Python. Raises one of _UNREADABLE if it is neither."""
    try:
        value = json.loads(text, strict=False)
    except ValueError:
        value = json.loads(json.dumps(ast.literal_eval(text)))
    return cast(JsonValue, value)


def _object(text: str) -> dict[str, JsonValue] | None:
    """The input as named values: an object, or `a=1, b="x"`."""
    text = _quoting_references(text)
    with suppress(*_UNREADABLE):
        value = _literal(text)
        return value if isinstance(value, dict) else None
    with suppress(*_UNREADABLE):
        call = ast.parse(f"tool({text})", mode="eval").body
        if isinstance(call, ast.Call) and call.keywords and not call.args:
            return {str(each.arg): _literal(ast.unparse(each.value)) for each in call.keywords}
    return None


def _sole_argument(text: str, schema: Schema) -> JsonValue:
    if schema.get("type") in ("array", "object", "integer", "number", "boolean"):
        with suppress(*_UNREADABLE):
            return _literal(_quoting_references(text))
    return text


def _filled(value: JsonValue, schema: Schema, root: Schema, values: Values) -> JsonValue:
    schema = _resolved(schema, root)
    if isinstance(value, dict):
        properties, others = schema.get("properties", {}), schema.get("additionalProperties")
        return {key: _filled(item, properties.get(key, others), root, values) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(item, schema.get("items", {}), root, values) for item in value]
    if not isinstance(value, str):
        return value
    text = _replaced(value, values)
    if not REFERENCE.fullmatch(value) or schema.get("type") == "string":
        return text
    # An argument that is one reference takes that result's own type.
    if schema.get("type") in ("integer", "number"):
        text = _only_number(text) or text
    with suppress(*_UNREADABLE):
        return _literal(text) if schema.get("type") else json.loads(text, parse_constant=str)
    return text


def _resolved(schema: object, root: Schema) -> Schema:
    """The schema behind a `$ref`, or the first that an optional value may have."""
    if not isinstance(schema, Mapping):
        return {}
    choices = [choice for choice in schema.get("anyOf", []) if choice != {"type": "null"}]
    chosen: Schema = choices[0] if choices and isinstance(choices[0], Mapping) else schema
    if "$ref" in chosen:
        chosen = root.get("$defs", {}).get(chosen["$ref"].rpartition("/")[2], {})
    return chosen
