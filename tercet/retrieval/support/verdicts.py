"""What a model is asked about the sentences that code could not settle, and how its verdicts are read."""

from collections.abc import Mapping

from tercet.models.faults import Overflow
from tercet.models.messages import Message, tokens
from tercet.models.replies import find_json
from tercet.prompts import prompt
from tercet.retrieval.passages import Passage
from tercet.retrieval.support.claims import Opinion, Question

MOST_SENTENCES = 40
_VERDICT = {
    "type": "object",
    "properties": {"sentence": {"type": "integer"}, "quote": {"type": "string"}, "supported": {"type": "boolean"}},
    "required": ["sentence", "quote", "supported"],
    "additionalProperties": False,
}


def verifier_prompt(questions: Mapping[int, Question], sources: Mapping[int, Passage], room: int) -> list[Message]:
    """As many of the sentences as fit with their sources whole: half a source would prove nothing either way."""
    texts = {id: prompt("rewoo.source", id=id, title=each["title"], text=each["text"]) for id, each in sources.items()}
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


def verdicts_schema(sentences: int) -> dict[str, object]:
    most = min(sentences, MOST_SENTENCES)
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
