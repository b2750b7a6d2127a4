"""A person's answer to a request for approval. Whatever is not clearly a yes is a no."""

import json
import re
from contextlib import suppress
from typing import NamedTuple

from pydantic import JsonValue

_YES = frozenset({"y", "yes", "ok", "okay", "true", "approve", "approved", "allow", "accept", "go ahead", "do it"})
_NO = frozenset({"", "n", "no", "false", "reject", "refuse", "deny"})


class Decision(NamedTuple):
    allowed: bool
    edit: JsonValue = None  # the arguments to use instead
    reason: str = ""  # for a refusal


def read_decision(answer: object) -> Decision:
    """Reads a word, a boolean, or an object as LangChain's human-in-the-loop middleware takes it."""
    answer = _parsed(answer)
    if isinstance(answer, dict):
        return _from_object(answer)
    if isinstance(answer, str):
        phrases = _phrases(answer)
        if phrases and _YES.issuperset(phrases):
            return Decision(True)
        return Decision(False, reason="" if _NO.issuperset(phrases) else answer.strip())
    return Decision(answer is True)


def read_decisions(answer: object, count: int) -> list[Decision]:
    """One decision for each of `count` calls: from a list of as many, or from one answer for all."""
    answer = _parsed(answer)
    if isinstance(answer, dict) and "decisions" in answer:
        answer = answer["decisions"]
    if isinstance(answer, list):
        if len(answer) != count:
            return [Decision(False, reason=f"There were {len(answer)} decisions for {count} calls.")] * count
        return [read_decision(each) for each in answer]
    decision = read_decision(answer)
    if decision.edit is not None and count > 1:
        return [Decision(False, reason=f"One edit was given for {count} calls.")] * count
    return [decision] * count


def is_clear(answer: str, count: int) -> bool:
    """Whether typed text allows, edits or plainly refuses the calls. Anything else may be a yes in other words."""
    if isinstance(parsed := _parsed(answer), str):
        return read_decision(answer).allowed or "".join(answer.casefold().split()[:1]).strip(".,:;!") in _NO
    return all(each.allowed for each in read_decisions(parsed, count)) or isinstance(parsed, list) or "reject" in answer


def _phrases(answer: str) -> list[str]:
    parts = re.split(r"[.,;!\n]|\bplease\b|\bthanks\b", answer.casefold())
    return [part.strip() for part in parts if part.strip()]


def _parsed(answer: object) -> object:
    """The command line gives every answer as text."""
    if isinstance(answer, str) and answer.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return json.loads(answer)
    return answer


def _from_object(answer: dict[str, JsonValue]) -> Decision:
    action = answer.get("edited_action", answer)
    edit = action.get("args") if isinstance(action, dict) else None
    verdicts = [answer[key] for key in ("type", "decision", "action", "approved", "approve") if key in answer]
    if verdicts in ([], ["edit"]):
        allowed = edit is not None and answer.keys() <= {"type", "decision", "action", "args", "edited_action"}
    else:
        allowed = all(isinstance(each, str | bool) and read_decision(each).allowed for each in verdicts)
    if allowed:
        return Decision(True, edit)
    return Decision(False, reason=str(answer.get("message") or answer.get("reason") or ""))
