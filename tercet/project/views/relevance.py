"""Ranking a project's files, and the parts of them, by a task and the failures and names in it."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from heapq import nlargest
from itertools import pairwise
from pathlib import PurePosixPath

from tercet.files import is_test
from tercet.project import symbols
from tercet.project.lines import differences, lines_of
from tercet.project.snapshot import Snapshot
from tercet.project.symbols import Definition

MAX_TERMS = 80
PARSED_FILES = 40  # only the likeliest files are parsed, so a large project costs little more than reading it
WINDOW = 30  # lines in a part that is not a whole definition
LONG_DEFINITION = 150
CERTAIN = 100.0  # the weight of being named outright, beside a rare word's 5 or so
USED = 0.35  # the share of a part's score that goes to what it uses

_STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        """the and for with that this from when should must make change fix add also not are was has have its into than
        then but all any can now use instead return returns file line function method please does doe which there""",
    )
)
_PLACE = re.compile(r"([\w./\\-]{1,200}\.\w{1,5})(?:\", line |, line |:)(\d{1,7})")
_QUOTED = re.compile(r"`([^`\n]{3,80})`|\"([^\"\n]{3,80})\"|(?<!\w)'([^'\n]{3,80})'")
_CONSTANT = re.compile(r"(?m)^(?:export )?(?:const |let |var |static )?(\w+) ?[:=]")
_GENERATED = re.compile(r"\.(min\.\w+|lock|map|svg|po|pot|pyi)$|-lock\.|(^|/)(dist|build|vendor)/|\.egg-info/|PKG-INFO")


@dataclass
class Part:
    """Some lines of a file: a definition where one is short enough, or else a stretch."""

    name: str
    start: int
    end: int
    definition: Definition | None  # the innermost that it is, or is in
    score: float = 0


class Focus:
    """The names, paths and words in a task or a failure, as search terms. A name from code weighs more than a word."""

    def __init__(self, text: str) -> None:
        self.text = text if len(text) <= 20_000 else f"{text[:10_000]}\n{text[-10_000:]}"
        self.words = set(re.findall(r"\w+", self.text))
        self.paths = {path.rstrip(".") for path in re.findall(r"[\w./\[\]-]+", self.text.replace("\\", "/"))}
        self.places = [(path.replace("\\", "/"), int(line) - 1) for path, line in _PLACE.findall(self.text)][-20:]
        quoted = ["".join(groups) for groups in _QUOTED.findall(self.text)]
        shaped = r"\b\w+(?=\()|(?<=\w\.)[^\W\d]\w{2,}|\b\w+_\w*|\b_\w+|\b\w*[a-z][A-Z\d]\w*"
        names = [*re.findall(shaped, self.text), *(each for each in quoted if each.isidentifier())]
        self.names = set(names)
        self.terms = {each.lower(): 3.0 for each in [*names, *quoted][: MAX_TERMS // 2] if len(each) > 2}
        for stem in _stems(self.text):
            if len(self.terms) < MAX_TERMS:
                self.terms.setdefault(stem, 1.0)

    def names_file(self, name: str) -> bool:
        return any(_is_same_path(name, path) for path in self.paths if "." in path or "/" in path or path == name)

    def weight_of_name(self, definition: Definition) -> float:
        """How surely the text speaks of this definition."""
        if definition.depth and definition.path in self.text:
            return CERTAIN
        if definition.name in self.names and not definition.name.startswith("__"):
            return CERTAIN * (0.8 if definition.owner in self.words or not definition.depth else 0.4)
        if definition.name in self.words and definition.name.lower() not in _STOP_WORDS:
            return 20 if definition.owner in self.words or not definition.depth else 10
        return 3 * sum(stem in self.terms for stem in _stems(definition.name))

    def scores(self, texts: Sequence[str]) -> list[float]:
        """Each text by the terms that it has. A term that most of them have says little."""
        found = []
        for text in texts:
            lowered = text.lower()
            found.append([term for term in self.terms if term in lowered])
        spread = Counter(term for terms in found for term in terms)
        rarity = {term: self.terms[term] * math.log((len(texts) + 1) / (count + 0.5)) for term, count in spread.items()}
        return [sum(rarity[term] for term in terms) for terms in found]


def ranked_files(project: Mapping[str, str], focus: Focus, names: Sequence[str]) -> list[str]:
    in_text, in_name = focus.scores([project[name] for name in names]), focus.scores(names)
    bases = {PurePosixPath(path).name for path in focus.paths}
    scores = {}
    for name, text_score, name_score in zip(names, in_text, in_name, strict=True):
        scores[name] = (text_score + name_score + 0.1) * _prior(name, focus)
        if name.rpartition("/")[2] in bases and focus.names_file(name):
            scores[name] += CERTAIN
    ranked = sorted(names, key=scores.__getitem__, reverse=True)
    for name in ranked[:PARSED_FILES]:
        weights = map(focus.weight_of_name, symbols.definitions(name, project[name]))
        scores[name] += max(weights, default=0) * _prior(name, focus)
    return sorted(names, key=scores.__getitem__, reverse=True)


def ranked_parts(project: Mapping[str, str], focus: Focus, names: Iterable[str]) -> list[Part]:
    """The parts of these files, best first: what is named or changed, has the text's words, or is used by those."""
    lines = {name: lines_of(project[name]) for name in names}
    parts = [part for name in lines for part in _parts(name, project[name], len(lines[name]))]
    texts = ["\n".join(lines[part.name][part.start : part.end]) for part in parts]
    marked = {name: _marked_lines(project, name, focus) for name in lines}
    priors = {name: 1.5 if focus.names_file(name) else _prior(name, focus) for name in lines}
    by_words = focus.scores(texts)
    for part, text, score in zip(parts, texts, by_words, strict=True):
        if part.definition:
            is_head = part.start <= part.definition.line < part.end
            score += focus.weight_of_name(part.definition) * (1 if is_head else 0.5)
            if part.definition.owner in focus.names:
                score += CERTAIN * USED
        elif focus.names.intersection(_CONSTANT.findall(text)):
            score += CERTAIN * 0.8
        if not marked[part.name].isdisjoint(range(part.start, part.end)):
            score += CERTAIN
        part.score = score * priors[part.name]
    if parts:
        best = max(range(len(parts)), key=lambda at: parts[at].score)
        _raise_used(parts, texts[best], parts[best].score * USED)
        # A task may name one thing and describe another.
        for at in nlargest(2, range(len(parts)), key=lambda at: by_words[at] * priors[parts[at].name]):
            parts[at].score = max(parts[at].score, parts[best].score * USED)
    return sorted(parts, key=lambda part: -part.score)


def _raise_used(parts: list[Part], text: str, floor: float) -> None:
    """Raise the functions that a text calls, and the members of the classes that it extends."""
    called = set(re.findall(r"\b\w+(?=\()", text))
    extended = set(re.findall(r"\w+", "".join(re.findall(r"(?m)^.{0,20}\bclass \w+(.*)", text))))
    homes = Counter(part.definition.name for part in parts if part.definition and part.start == part.definition.start)
    for part in parts:
        each = part.definition
        if each and part.score < floor and (each.owner in extended or (each.name in called and homes[each.name] <= 2)):
            part.score = floor * 0.9 + part.score * 0.1


def _changed_lines(project: Mapping[str, str], name: str) -> set[int]:
    """The lines that the run changed in one of the user's files."""
    if not isinstance(project, Snapshot) or name not in project.changes or name not in project.original:
        return set()
    found = differences(lines_of(project.original[name]), lines_of(project[name]))
    return {at for each in found for at in range(each.new_start, max(each.new_end, each.new_start + 1))}


def changed_definitions(project: Snapshot, names: Iterable[str]) -> list[str]:
    """The names of the functions and methods that the run changed in these files of the user's."""
    changed = []
    for name in names:
        rows = _changed_lines(project, name)
        outer = symbols.outer_definitions(name, project[name])
        touched = [each for each in outer if not rows.isdisjoint(range(each.start, each.end))]
        owners = {each.owner for each in touched}
        changed += [each.name for each in touched if each.path not in owners and not each.name.startswith("__")]
    return list(dict.fromkeys(changed))


def _marked_lines(project: Mapping[str, str], name: str, focus: Focus) -> set[int]:
    return _changed_lines(project, name) | {line for path, line in focus.places if _is_same_path(name, path)}


def _parts(name: str, text: str, length: int) -> list[Part]:
    """The file, cut at the edges of its definitions."""
    owners: list[Definition | None] = [None] * length
    for each in symbols.definitions(name, text):
        around = owners[each.line] if each.line < length else None
        if not each.local or (around and around.end - around.start > LONG_DEFINITION):
            end = min(each.end, length)
            owners[each.start : end] = [each] * (end - each.start)
    edges = [0, *(at for at in range(1, length) if owners[at] is not owners[at - 1]), length]
    parts = []
    for start, end in pairwise(edges if length else []):
        owner = owners[start]
        step = LONG_DEFINITION if owner and end - start <= LONG_DEFINITION else WINDOW
        if owner and end - start <= 2 and start > owner.line:
            owner = None  # the blank lines between a class's methods
        parts += [Part(name, at, min(at + step, end), owner) for at in range(start, end, step)]
    return parts


def _prior(name: str, focus: Focus) -> float:
    """A change is mostly to source code, though tests and documents use the same words."""
    if _GENERATED.search(name):
        return 0.15
    if is_test(name) or name.startswith(("examples/", "docs/", "benchmark")):
        return 0.35
    return 1 if symbols.is_code(name) or name.rpartition(".")[2] in focus.terms else 0.45


def _is_same_path(name: str, path: str) -> bool:
    return f"/{name}".endswith(f"/{path}") or path.endswith(f"/{name}")


def _stems(text: str) -> list[str]:
    """Words, also from inside names, without the endings that would keep `rounding` from finding `round`."""
    words = re.findall(r"[A-Z]?[a-z]{3,30}|[A-Z]{3,30}|\d{2,30}|[\u2e80-\ud7ff]{2}|[^\W\x00-\x7f]{3,30}", text)
    kept = (word.lower() for word in words if word.lower() not in _STOP_WORDS)
    return list(dict.fromkeys(re.sub(r"(?<=...)(ing|ed|es|s|e)$", "", word) for word in kept))
