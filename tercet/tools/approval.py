"""A person's answer to a request for approval. Whatever is not clearly a yes is a no."""

import json
from contextlib import suppress
from typing import NamedTuple

from pydantic import JsonValue

_YES = frozenset({"y", "yes", "ok", "okay", "true", "approve", "approved", "allow", "accept"})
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
        word = answer.strip(" .!\r\n\t").casefold()
        return Decision(word in _YES, reason="" if word in _YES | _NO else answer.strip())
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
