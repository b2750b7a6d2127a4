"""Token accounts: nested sums of calls, tokens and cost."""

from collections.abc import Mapping
from typing import Any

Usage = dict[str, Any]
NOTHING: Usage = {"calls": 0, "input_tokens": 0, "output_tokens": 0}


def add(left: Mapping[str, Any], right: Mapping[str, Any]) -> Usage:
    total = dict(left)
    for key, value in right.items():
        total[key] = add(total.get(key, {}), value) if isinstance(value, dict) else total.get(key, 0) + value
    return total


def of_call(call: Mapping[str, Any]) -> Usage:
    """The account of one recorded call."""
    counts = {"calls": 1, **{key: call[key] for key in ("input_tokens", "output_tokens", "cost") if key in call}}
    return {**counts, "by_phase": {call["phase"]: counts}, "by_agent": {call["agent"]: counts}}


def total_tokens(usage: Mapping[str, Any]) -> int:
    return int(usage.get("input_tokens", 0) + usage.get("output_tokens", 0))
