"""The few questions about a task's meaning on which a verdict can depend. Each is asked only when it arises."""

from tercet.errors import BadReply
from tercet.files import digest
from tercet.models.faults import EmptyReply, Overflow
from tercet.models.messages import Message, clip
from tercet.models.replies import choice_schema, find_json
from tercet.nodes.chatchain.work import Work
from tercet.prompts import prompt
from tercet.runtime.caller import Speaker, Unusable
from tercet.verify import Question

JUDGE = Speaker("Judge")
# From a model whose judgement is near chance, only an answer that makes the verdict stricter counts.
_STRICTER: dict[Question, set[bool]] = {"mends_tests": {True}}


class Judge:
    def __init__(self, work: Work) -> None:
        self._work = work
        self.answers: dict[str, bool | None] = {}  # those that it has given

    def answer(self, question: Question, facts: str) -> bool | None:
        """The model's answer, or None if it gave none that can be trusted."""
        key = f"{question} {digest(self._work.task, facts)}"
        known = self._work.findings.get("answers", {}) | self.answers
        self.answers[key] = known[key] if key in known else self._ask(question, facts)
        return self.answers[key]

    def _ask(self, question: Question, facts: str) -> bool | None:
        caller, task = self._work.caller, self._work.task
        trusted = {True, False} if caller.profile(JUDGE).can_judge else _STRICTER.get(question)
        if not trusted:
            return None

        def fit(room: int) -> list[Message]:
            # An edit that the judge has seen only in part must not be let through.
            shown = facts if question == "edits_tests" else clip(facts, room // 3)
            asked = prompt(f"chatchain.{question}", task=clip(task, room // 2), facts=shown)
            return [Message("system", prompt("chatchain.judge")), Message("user", asked)]

        try:
            answer = caller.decide(JUDGE, fit, _read, choice_schema("answer", ["yes", "no"]), attempts=2)
        except (Unusable, EmptyReply, Overflow):
            return None
        return answer if answer in trusted else None


def _read(reply: str) -> bool:
    data = find_json(reply)
    said = str(data.get("answer") if isinstance(data, dict) else reply).strip(' .*`"\n').lower()
    if said not in ("yes", "no"):
        raise BadReply('reply only with {"answer": "yes"} or {"answer": "no"}.')
    return said == "yes"
