"""Citations in an answer: telling them from other numbers in brackets, and removing the invented ones."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

_NUMBERS = r"\d{1,9}(?: ?[-–,;，] {0,2}\d{1,9}){0,50}"
_ONE = rf"(?:[\[【]\^?(?:(?:sources?|refs?):? ?)?|\(sources?:? ?){_NUMBERS}[\]】)](?!\()"
_RUN = re.compile(rf"( ?)((?:{_ONE})+)", re.I)
_STEP_NAME = re.compile(r"(?<![\w\]]) ?\[#?E\d+\]| \[#?E\d+\]")
_CODE = re.compile(r"(^ {0,3}```.*?(?:^ {0,3}```[^\n]*|\Z)|```[^`]+```|`[^`\n]+`)", re.S | re.M)
_INTRODUCES_DATA = re.compile(
    r"(?:=|\b(?:is|are|was|were|be|equals|returns|gives|list|array|vector|interval|range|values|codes):?)$", re.I
)
_IDENTIFIER = re.compile(r"_|\.\w|[a-z][A-Z]|^[A-Za-z]$")
_ENDS_CLAUSE = re.compile(r"[.,;:!?。，]|[ \t]*$", re.M)
LARGEST_INVENTED = 99  # a larger number that is no source's is data, such as a status code or a year
_CONTEXT = 40  # characters before a bracket that tell what it is


def split_code(text: str) -> list[str]:
    """Prose and code in turn, starting with prose. Together they are the whole text."""
    return _CODE.split(text)


@dataclass(frozen=True)
class Citations:
    valid: Collection[int]
    material: str = ""  # the question and the evidence; brackets that were copied from there are data

    def checked(self, answer: str) -> tuple[str, list[int]]:
        """The answer with each citation written `[n]` and the invented ones removed, and the invented numbers."""
        invented = {number for _, numbers in self._found(answer) for number in numbers if number not in self.valid}
        parts = split_code(self.renumbered(answer, {number: number for number in self.valid}))
        parts[::2] = [_STEP_NAME.sub("", part) for part in parts[::2]]
        return "".join(parts), sorted(invented)

    def named(self, text: str) -> list[int]:
        """The sources that the text cites, in order."""
        return list(dict.fromkeys(n for _, numbers in self._found(text) for n in numbers if n in self.valid))

    def renumbered(self, text: str, new: Mapping[int, int]) -> str:
        """The text with each citation's `new` number. A citation that has none is removed."""
        written, at = [], 0
        for run, numbers in self._found(text):
            kept = "".join(dict.fromkeys(f"[{new[number]}]" for number in numbers if number in new))
            written += [text[at : run.start()], run[1] + kept if kept else ""]
            at = run.end()
        return "".join([*written, text[at:]])

    def _found(self, text: str) -> Iterator[tuple[re.Match[str], list[int]]]:
        start = 0
        for index, part in enumerate(split_code(text)):
            if index % 2 == 0:
                for run in _RUN.finditer(text, start, start + len(part)):
                    numbers = _numbers(run[2])
                    if self._is_citation(run, numbers):
                        yield run, numbers
            start += len(part)

    def _is_citation(self, run: re.Match[str], numbers: list[int]) -> bool:
        if re.search(r"[a-z^【]", run[2], re.I):
            return True
        if not numbers or 0 in numbers or any(n > LARGEST_INVENTED and n not in self.valid for n in numbers):
            return False
        before = run.string[max(run.start() - _CONTEXT, 0) : run.start()]
        word = re.search(r"[A-Za-z_][A-Za-z0-9_.]*(?<!\.)$", before)
        if word and not run[1]:
            return self._cites_word(word[0], run, numbers)
        is_list = re.search(r"\d\W+\d", run[2].partition("]")[0])
        return not (is_list and (_INTRODUCES_DATA.search(before) or run[2] in self.material))

    def _cites_word(self, word: str, run: re.Match[str], numbers: list[int]) -> bool:
        """Whether `word[1]` is a citation without its space, or an index."""
        if _IDENTIFIER.search(word):
            return False
        if word[0].isupper():
            return True
        if f"{word}[" in self.material or not _ENDS_CLAUSE.match(run.string, run.end()):
            return False
        return all(number in self.valid for number in numbers) or f" {word}" in self.material


def cited(answer: str) -> set[int]:
    """The numbers that an answer cites, whether or not there are such sources."""
    return set(Citations(range(1, LARGEST_INVENTED + 1)).named(answer))


def with_citations(sentence: str, numbers: Collection[int]) -> str:
    """The citations go before the sentence's final mark."""
    body = sentence.rstrip().rstrip(".!?。！？|").rstrip()
    return f"{body} {''.join(f'[{number}]' for number in numbers)}{sentence[len(body) :]}"


def _numbers(citations: str) -> list[int]:
    numbers: list[int] = []
    for low, high in re.findall(r"(\d+)(?: ?[-–] {0,2}(\d+))?", citations):
        first, last = int(low), int(high or low)
        numbers += range(first, last + 1) if 0 <= last - first <= LARGEST_INVENTED else [first, last]
    return numbers
