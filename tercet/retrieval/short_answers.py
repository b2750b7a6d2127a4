"""Short answers, such as a name or a number: the prompts that ask for one, and cutting a sentence down to one."""

import re

from tercet.models.messages import Message
from tercet.prompts import prompt
from tercet.retrieval.passages import keywords

MOST_WORDS = 6
_CLOSED = re.compile(r"^(is|are|was|were|do|does|did|has|have|had|can|could|will|would)\b|\bor\b", re.I)
_DENIAL = re.compile(r"\b(not|no|never|neither|cannot)\b|n't\b")


def brief_prompt(evidence: str, question: str, rule: str = "") -> list[Message]:
    """Lets a model answer in a sentence, which a small one gets right more often than a short answer."""
    asked = Message("user", prompt("rewoo.solve_briefly", evidence=evidence, question=question, rule=rule).strip())
    return [Message("system", prompt("rewoo.brief_system")), asked] if evidence else [asked]


def short_prompt(evidence: str, question: str, rule: str = "", worked_examples: bool = False) -> list[Message]:
    """Asks for a short answer. Small models answer in sentences whatever they are told, unless they are shown."""
    messages = [Message("system", f"{prompt('rewoo.short_system')} {rule}".strip())]
    if worked_examples:
        for index, text in enumerate(prompt("rewoo.short_examples").split("\n---\n")):
            messages.append(Message("assistant" if index % 2 else "user", text))
    return [*messages, Message("user", prompt("rewoo.solve_short", evidence=evidence, question=question).strip())]


def short_answer(reply: str, question: str) -> str | None:
    """The reply without the words that restate the question, or None if that leaves no short answer."""
    verdict = re.match(r"(yes|no)(?:[,.!]|$)", reply, re.I)
    if verdict:
        return verdict[1]
    parts = reply.split()
    if len(parts) <= MOST_WORDS - 2:
        return reply
    asked = _stems(question)
    new = [index for index, part in enumerate(parts) if _stems(part) - asked]
    if not new or _CLOSED.search(question) or _DENIAL.search(reply):  # the answer to a choice is in the question
        return None
    start, end = new[0], new[-1] + 1
    # A name stays whole, even if the question has part of it.
    while start > 0 and _joined(*parts[start - 1 : start + 1]):
        start -= 1
    while end < len(parts) and _joined(*parts[end - 1 : end + 1]):
        end += 1
    return " ".join(parts[start:end]).rstrip(".,;") if end - start <= MOST_WORDS else None


def _stems(text: str) -> set[str]:
    return {word[:5] if word.isalpha() else word for word in keywords(text)}


def _joined(first: str, second: str) -> bool:
    return first.lstrip('"')[:1].isupper() and first[-1].isalnum() and second[0].isupper()
