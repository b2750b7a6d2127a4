"""Checking an answer's citations against the passages that were really retrieved."""

import re
from collections.abc import Mapping

from tercet.retrieval.passages import keywords, sentences

_CITATION = re.compile(
    r"( ?)(?:[\[【]\^?(?:(?:sources?|refs?)\s*)?|\(sources?\s*)(\d{1,3}(?:\s*[-–,;，]\s*\d{1,3})*)[\]】)](?!\()", re.I
)
_CODE = re.compile(r"(```.*?```|`[^`\n]+`)", re.S)
SUPPORT = 0.6  # the share of a sentence's keywords that a source must hold for code to cite it


def check_citations(answer: str, valid: set[int]) -> tuple[str, list[int]]:
    """The answer with each citation written `[n]` and the invented ones removed, and the invented numbers."""
    invented: list[int] = []

    def checked(citation: re.Match[str]) -> str:
        numbers = [
            number
            for low, high in re.findall(r"(\d+)(?:\s*[-–]\s*(\d+))?", citation[2])
            for number in range(int(low), int(high or low) + 1)
        ]
        invented.extend(number for number in numbers if number not in valid)
        kept = "".join(f"[{number}]" for number in numbers if number in valid)
        return kept and citation[1] + kept

    parts = _CODE.split(answer)
    parts[::2] = [re.sub(r" ?\[#?E\d+\]", "", _CITATION.sub(checked, part)) for part in parts[::2]]
    return "".join(parts), sorted(set(invented))


def cited(answer: str) -> set[int]:
    return set(map(int, re.findall(r"\[(\d+)\]", _CODE.sub("", answer))))


def attribute(answer: str, texts: Mapping[int, str]) -> str:
    """Give each sentence without a citation the source that holds most of its words, if one holds enough."""
    vocabularies = {number: _stems(text) for number, text in texts.items()}
    written = []
    for sentence in sentences(answer):
        own = _stems(sentence)
        best = max(vocabularies, key=lambda number: len(own & vocabularies[number]), default=None)
        if best and own and not cited(sentence) and len(own & vocabularies[best]) >= SUPPORT * len(own):
            sentence = re.sub(r"([.!?。！？]?\s*)$", rf" [{best}]\1", sentence, count=1)
        written.append(sentence)
    return "".join(written) if "```" not in answer else answer


def _stems(text: str) -> set[str]:
    return {word[:6] for word in keywords(text)}
