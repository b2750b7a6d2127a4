"""Files, and parts of them, written out for a model within a number of tokens."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from tercet.models.messages import tokens
from tercet.project import symbols
from tercet.project.lines import fence_for, lines_of

LONGEST_LINE = 500
_LANGUAGES = {".py": "python", ".js": "javascript", ".md": "markdown", ".txt": "text"}


@dataclass(frozen=True)
class View:
    """The text that shows a project to a model, and which files it holds."""

    text: str
    whole: frozenset[str] = frozenset()
    partial: frozenset[str] = frozenset()  # shown in excerpts, so only an edit can change them
    complete: bool = False  # nothing of the project is left out


def fenced(name: str, text: str, remark: str = "") -> str:
    suffix, fence = PurePosixPath(name).suffix, fence_for(text)
    title = f"{name} ({remark})" if remark else name
    body = "\n".join(lines_of(text)).rstrip()
    return f"{title}\n{fence}{_LANGUAGES.get(suffix, suffix[1:])}\n{body}\n{fence}"


class ViewBuilder:
    """Builds a View within `room` tokens. Each `add_` method adds only what fits, and within its own `limit` too."""

    def __init__(self, project: Mapping[str, str], room: int, terms: Collection[str] = ()) -> None:
        self.project, self.room = project, room
        self.terms = terms  # a very long line is cut down to the first of these that it has
        self.used = 0
        self.whole: dict[str, str] = {}
        self._rows: dict[str, set[int]] = {}
        self._excerpts: dict[str, str] = {}
        self._notes: list[str] = []

    @property
    def left(self) -> int:
        return self.room - self.used

    def add_file(self, name: str, limit: int) -> bool:
        if name in self.whole:
            return True
        if len(self.project[name]) > limit * 4:  # not worth formatting
            return False
        text = fenced(name, self.project[name])
        cost = _cost(text) - _cost(self._excerpts.get(name, ""))
        if cost > min(limit, self.left):
            return False
        self._excerpts.pop(name, None)
        self.whole[name] = text
        self.used += cost
        return True

    def add_lines(self, name: str, rows: Iterable[int], limit: int) -> bool:
        if name in self.whole:
            return True
        lines = lines_of(self.project[name])
        wanted = self._rows.get(name, set()) | {at for at in rows if 0 <= at < len(lines)}
        excerpts = []
        for start, end in _stretches(wanted):
            around = [each for each in symbols.definitions(name, self.project[name]) if each.start < start < each.end]
            place = f", starting inside {around[-1].path}" if around else ""
            text = "\n".join(_shortened(line, self.terms) for line in lines[start:end])
            excerpts.append(fenced(name, text, f"lines {start + 1} to {end} of {len(lines)}{place}"))
        text = "\n\n".join(excerpts)
        cost = _cost(text) - _cost(self._excerpts.get(name, ""))
        if not text or cost > min(limit, self.left):
            return False
        self._rows[name], self._excerpts[name] = wanted, text
        self.used += cost
        return True

    def add_note(self, lines: Iterable[str], limit: int) -> int:
        """As many of the lines as fit. Gives their number."""
        kept, cost = [], 1
        for line in lines:
            if cost + tokens(line) + 1 > min(limit, self.left):
                break
            kept.append(line)
            cost += tokens(line) + 1
        if kept:
            self._notes.append("\n".join(kept))
            self.used += cost
        return len(kept)

    def shows(self, name: str) -> bool:
        return name in self.whole or name in self._excerpts

    def shows_line(self, name: str, line: int) -> bool:
        return name in self.whole or line in self._rows.get(name, ())

    def view(self, complete: bool = False) -> View:
        text = "\n\n".join([*self.whole.values(), *self._excerpts.values(), *self._notes])
        return View(text, frozenset(self.whole), frozenset(self._excerpts), complete)


def _cost(text: str) -> int:
    return tokens(text) + 1 if text else 0


def _stretches(rows: set[int]) -> list[tuple[int, int]]:
    """Runs of lines. A gap of a few is filled, which costs less than a second title."""
    stretches: list[tuple[int, int]] = []
    for at in sorted(rows):
        start = stretches.pop()[0] if stretches and at - stretches[-1][1] <= 3 else at
        stretches.append((start, at + 1))
    return stretches


def _shortened(line: str, terms: Iterable[str]) -> str:
    if len(line) <= LONGEST_LINE:
        return line
    lowered = line.lower()
    hit = next((lowered.find(term) for term in terms if term in lowered), 0)
    start = max(hit - LONGEST_LINE // 2, 0)
    return f"[part of a line of {len(line)} characters] {line[start : start + LONGEST_LINE]}"
