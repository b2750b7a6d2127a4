"""Token accounts: nested sums of calls, tokens and cost."""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import Any, cast

from typing_extensions import TypedDict


class Counts(TypedDict, total=False):
    calls: int
    input_tokens: int
    output_tokens: int
    reasoning_tokens: int  # the part of output_tokens that the model spent on hidden thought
    cached_tokens: int  # the part of input_tokens that the provider read from its cache
    cache_write_tokens: int  # the part that it charged for storing there
    cost: float


class Usage(Counts, total=False):
    by_phase: dict[str, Counts]
    by_agent: dict[str, Counts]


CACHE_READ, CACHE_WRITE = 0.1, 1.25  # times the price of input, where the user gives no price for them
NOTHING: Usage = {"calls": 0, "input_tokens": 0, "output_tokens": 0}


def add(left: Mapping[str, Any], right: Mapping[str, Any]) -> Usage:
    total = dict(left)
    for key, value in right.items():
        total[key] = add(total.get(key, {}), value) if isinstance(value, dict) else total.get(key, 0) + value
    return cast(Usage, total)


def of_call(call: Mapping[str, Any]) -> Usage:
    """The account of one recorded call."""
    counts = {"calls": 1, **{key: call[key] for key in Counts.__annotations__ if key in call}}
    return cast(Usage, {**counts, "by_phase": {call["phase"]: counts}, "by_agent": {call["agent"]: counts}})


def of_calls(calls: Iterable[Mapping[str, Any]]) -> Usage:
    return reduce(add, map(of_call, calls), Usage())


def cost(counts: Counts, price: Sequence[float]) -> float:
    """`price` is that of a million tokens: input, output, and optionally read from the cache and written to it."""
    usual = [price[0] * CACHE_READ, price[0] * CACHE_WRITE]
    cached, written = counts.get("cached_tokens", 0), counts.get("cache_write_tokens", 0)
    tokens = max(counts["input_tokens"] - cached - written, 0), counts["output_tokens"], cached, written
    return sum(count * each for count, each in zip(tokens, [*price, *usual[len(price) - 2 :]], strict=True)) / 1e6


def total_tokens(usage: Mapping[str, Any]) -> int:
    return int(usage.get("input_tokens", 0) + usage.get("output_tokens", 0))
