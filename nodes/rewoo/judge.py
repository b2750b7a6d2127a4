"""The Verifier: one call about the sentences that code could not settle."""

from collections.abc import Mapping, Sequence
from functools import partial

from tercet.models.faults import EmptyReply, Overflow
from tercet.models.messages import Message, tokens
from tercet.models.replies import find_json
from tercet.nodes.rewoo.state import Source
from tercet.prompts import prompt
from tercet.retrieval.support.claims import Judge, Opinion, Question
from tercet.runtime.caller import Caller, Speaker

VERIFIER = Speaker("Verifier")
MOST_SENTENCES = 40
_VERDICT = {
    "type": "object",
    "properties": {"sentence": {"type": "integer"}, "quote": {"type": "string"}, "supported": {"type": "boolean"}},
    "required": ["sentence", "quote", "supported"],
    "additionalProperties": False,
}


def judge_for(sources: Sequence[Source], caller: Caller) -> Judge | None:
    """None for a small model, whose verdicts are no better than code's."""
    return partial(ask_verifier, sources, caller) if caller.profile(VERIFIER).judges_sources else None


def verifier_prompt(questions: Mapping[int, Question], sources: Sequence[Source], room: int) -> list[Message]:
    """As many of the sentences as fit with their sources whole: half a source would prove nothing either way."""
    texts = {
        each["id"]: prompt("rewoo.source", id=each["id"], title=each["title"], text=each["text"]) for each in sources
    }
    room -= tokens(prompt("rewoo.verify", sources="", sentences="")) + 10
    shown: dict[int, str] = {}
    lines = []
    for number, question in list(questions.items())[:MOST_SENTENCES]:
        line = prompt(
            "rewoo.to_verify", number=number, text=question.sentence, ids=", ".join(map(str, question.sources))
        )
        added = {id: texts[id] for id in question.sources if id not in shown}
        cost = sum(tokens(text) + 1 for text in [line, *added.values()])
        if cost <= room:
            room -= cost
            shown |= added
            lines.append(line)
    if not lines:
        raise Overflow("No sentence fits the window with its sources.")
    return [Message("user", prompt("rewoo.verify", sources="\n\n".join(shown.values()), sentences="\n".join(lines)))]


def verdicts_schema(most: int) -> dict[str, object]:
    properties = {"verdicts": {"type": "array", "items": _VERDICT, "minItems": 1, "maxItems": most}}
    return {"type": "object", "properties": properties, "required": ["verdicts"], "additionalProperties": False}


def read_opinions(reply: str) -> dict[int, Opinion]:
    """The verdicts that can be read. The call is never repeated: code's own finding stands for the others."""
    data = find_json(reply)
    verdicts = data.get("verdicts", [data]) if isinstance(data, dict) else data
    opinions = {}
    for verdict in verdicts if isinstance(verdicts, list) else []:
        match verdict:
            case {"sentence": int(number), "supported": bool(supported)}:
                opinions[number] = Opinion(supported, str(verdict.get("quote") or ""))
    return opinions


def ask_verifier(sources: Sequence[Source], caller: Caller, questions: Mapping[int, Question]) -> dict[int, Opinion]:
    schema = verdicts_schema(min(len(questions), MOST_SENTENCES))
    try:
        return read_opinions(caller.say(VERIFIER, partial(verifier_prompt, questions, sources), schema).text)
    except (Overflow, EmptyReply):
        return {}
