"""Inputs for comparing candidates, made by varying the task's own, so that most stay within what it allows."""

import ast
import re
from collections.abc import Sequence
from contextlib import suppress
from random import Random
from typing import Any

from tercet.project import syntax

COUNT = 40
_SEEDS: dict[str, Any] = {"int": 7, "float": 2.5, "str": "Hello big world", "bool": True}
_LIST_SEEDS: dict[str, Any] = {"int": [3, 1, 4, 1, 5], "float": [1.5, 0.25, 4.0], "str": ["pear", "fig", "apple"]}


def varied_calls(examples: Sequence[str]) -> list[str]:
    known: list[tuple[str, list[Any]]] = []
    for source in examples:
        match syntax.statements(source):
            case [ast.Expr(value=ast.Call(func=function, args=arguments, keywords=[]))] if arguments:
                with suppress(ValueError, TypeError):
                    known.append((ast.unparse(function), [ast.literal_eval(each) for each in arguments]))
    random = Random(0)
    calls: dict[str, None] = {}
    for _ in range(COUNT * 5 if known else 0):
        name, values = random.choice(known)
        peers = [others for other, others in known if other == name and len(others) == len(values)]
        changed = random.randrange(len(values))
        values = [
            *values[:changed],
            _vary(values[changed], [each[changed] for each in peers], random),
            *values[changed + 1 :],
        ]
        calls[f"{name}({', '.join(map(repr, values))})"] = None
    return [call for call in calls if call not in examples][:COUNT]


def typed_calls(texts: Sequence[str], task: str) -> list[str]:
    """From the annotations of the functions that the task names."""
    seeds = []
    for node in (node for text in texts for node in syntax.statements(text)):
        if isinstance(node, ast.FunctionDef) and re.search(rf"\b{node.name}\b", task):
            values = [_seed(ast.unparse(each.annotation)) if each.annotation else None for each in node.args.args]
            if None not in values:
                seeds.append(f"{node.name}({', '.join(map(repr, values))})")
    return varied_calls(seeds)


def varied_commands(examples: Sequence[str]) -> list[str]:
    """The commands with other numbers."""
    random = Random(0)
    number = re.compile(r"(?<=[ '\"])\d+(?![\w.])")
    numeric = [source for source in examples if number.search(source)]
    varied = [
        number.sub(lambda found: str(_vary(int(found[0]), [], random)), random.choice(numeric))
        for _ in range(COUNT if numeric else 0)
    ]
    return [command for command in dict.fromkeys(varied) if command not in examples]


def _seed(annotation: str) -> Any:
    listed = re.fullmatch(r"(?:typing\.)?(?:list|sequence)\[(\w+)\]", annotation.lower())
    return _LIST_SEEDS.get(listed[1]) if listed else _SEEDS.get(annotation)


def _vary(value: Any, peers: list[Any], random: Random) -> Any:
    """A value like `value`. It is negative, zero or empty only if it, or a peer from another example, is."""
    alike = [each for each in [value, *peers] if type(each) is type(value)]
    if isinstance(value, bool):
        return random.random() < 0.5
    if isinstance(value, int | float):
        lowest = min(alike)
        near = random.choice([value + random.randint(-3, 3), random.randint(-12, 12), random.randint(0, 30)])
        varied = near if lowest < 0 else max(abs(near), min(1, lowest))
        return round(varied + random.choice([0, 0.25, 0.5]), 6) * 1.0 if isinstance(value, float) else varied
    if isinstance(value, str):
        separator = " " if " " in value and random.random() < 0.7 else ""
        pool = [part for each in alike for part in (each.split() if separator else each)]
        return separator.join(_rearranged(value.split() if separator else list(value), pool, random))
    if isinstance(value, list | tuple):
        pool = [part for each in alike for part in each]
        items = list(value)
        if items and (isinstance(value, tuple) or random.random() < 0.5):
            place = random.randrange(len(items))
            items[place] = _vary(items[place], pool, random)
        return tuple(items) if isinstance(value, tuple) else _rearranged(items, pool, random)
    if isinstance(value, dict):
        return {key: _vary(item, list(value.values()), random) for key, item in value.items()}
    return value


def _rearranged(items: list[Any], pool: list[Any], random: Random) -> list[Any]:
    items = list(items)
    move = random.choice(["add", "add", "drop", "shuffle", "keep"])
    if move == "add" and pool:
        items.insert(random.randint(0, len(items)), random.choice(pool))
    elif move == "drop" and len(items) > 1:
        del items[random.randrange(len(items))]
    elif move == "shuffle":
        random.shuffle(items)
    return items
