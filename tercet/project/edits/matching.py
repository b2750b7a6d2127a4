"""Finding the one place where an edit's lines stand. White space may differ; nothing else is guessed."""

from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from heapq import nlargest
from re import findall

from tercet.errors import BadReply
from tercet.project.lines import Difference, differences, fence_for, filled, indent_of

MAX_PLACES = 50
QUOTED_LINES = 30


def find(lines: Sequence[str], wanted: Sequence[str]) -> list[range]:
    """Return the places where `wanted` stands, by the strictest comparison that finds it at all."""
    return find_exactly(lines, wanted) or _find_loosely(lines, wanted)


def find_exactly(lines: Sequence[str], wanted: Sequence[str]) -> list[range]:
    """Return the places where `wanted` stands as it is, or else apart from trailing white space."""
    if not filled(wanted):
        return []
    starts = _starts(lines, wanted) or _starts([*map(str.rstrip, lines)], [*map(str.rstrip, wanted)])
    return [range(start, start + len(wanted)) for start in starts]


def replaced(name: str, lines: list[str], old: list[str], new: list[str], hint: int | None) -> tuple[list[str], bool]:
    """The file's lines after an edit, and whether the edit's own indentation could be used."""
    exact = find_exactly(lines, old)
    places = exact or _find_loosely(lines, old)
    if not places:
        return _within_lines(name, lines, old, new), False
    if len(places) > 1:
        # Line 1 is what a model writes when it has not counted.
        hinted = [place for place in exact if hint and place.start == hint]
        if not hinted:
            raise BadReply(_ambiguous(name, lines, places))
        places = hinted
    place = places[0]
    if not exact:
        old, new = _without_blank_edges(old, new)
    middle = _fitted(lines[place.start : place.stop], old, new)
    return [*lines[: place.start], *middle, *lines[place.stop :]], bool(exact)


def _find_loosely(lines: Sequence[str], wanted: Sequence[str]) -> list[range]:
    """The places where `wanted` stands, whatever the indentation and the blank lines."""
    rows, needle = _filled_rows(lines), filled(wanted)
    starts = _starts(filled(lines), needle) if needle else []
    return [range(rows[start], rows[start + len(needle) - 1] + 1) for start in starts]


def _filled_rows(lines: Sequence[str]) -> list[int]:
    return [at for at, line in enumerate(lines) if line.strip()]


def _starts(lines: Sequence[str], wanted: Sequence[str]) -> list[int]:
    # Searching one string takes linear time, however alike the lines are.
    text, needle = "\n" + "\n".join(lines) + "\n", "\n" + "\n".join(wanted) + "\n"
    return [text.count("\n", 0, at) for at in _offsets(text, needle)]


def _offsets(text: str, needle: str) -> list[int]:
    """The first places where `needle` starts in `text`. They may overlap."""
    offsets: list[int] = []
    at = text.find(needle)
    while at >= 0 and len(offsets) < MAX_PLACES:
        offsets.append(at)
        at = text.find(needle, at + 1)
    return offsets


def _within_lines(name: str, lines: list[str], old: list[str], new: list[str]) -> list[str]:
    """Replace old text that starts or ends inside a line, though not inside a word. Raises BadReply if none does."""
    text, needle = "\n".join(lines), "\n".join(old).strip()
    starts = _offsets(text, needle)
    if len(starts) > 1:
        rows = [text.count("\n", 0, start) for start in starts]
        raise BadReply(_ambiguous(name, lines, [range(row, row + len(old)) for row in rows]))
    if starts:
        before, after = text[: starts[0]], text[starts[0] + len(needle) :]
        if "\n" not in needle:  # or else the lines after its first show that the edit has the file's indentation
            written = next((indent_of(line) for line in new if line.strip()), "")
            new = [_reindented(line, {written: indent_of(lines[before.count("\n")])}) for line in new]
        replacement = "\n".join(new).strip()
        if not _joins(before, needle) and not _joins(needle, after):
            return (before + replacement + after).split("\n")
    raise BadReply(
        f"the old lines of an edit are not in {name}:\n{_quoted(old[:8])}\n{_nearest(lines, old)}\n"
        "Copy the old lines exactly."
    )


def _joins(left: str, right: str) -> bool:
    seam = left[-1:] + right[:1]
    return len(seam) == 2 and seam.replace("_", "a").isalnum()


def _without_blank_edges(old: list[str], new: list[str]) -> tuple[list[str], list[str]]:
    for _ in "start", "end":
        blanks = next(at for at, line in enumerate(old) if line.strip())
        new_blanks = next((at for at, line in enumerate(new) if line.strip()), len(new))
        old, new = old[blanks:][::-1], new[min(blanks, new_blanks) :][::-1]
    return old, new


def _fitted(real: list[str], old: list[str], new: list[str]) -> list[str]:
    """`new` in the file's indentation. A line that the edit keeps stays as the file has it."""
    if real == old:
        return new
    row = dict(zip(_filled_rows(old), _filled_rows(real), strict=True))  # the file's line for each old one
    changes = differences(old, new)
    removed = [at for change in changes for at in range(change.start, change.end) if at in row]
    # What the edit's removed lines show about its indentation outranks what its context shows.
    indents = {indent_of(old[at]): indent_of(real[row[at]]) for at in [*row, *removed]}
    first_new = next((indent_of(line) for line in new if line.strip()), "")
    if indent_of(old[min(row)]) != first_new == indent_of(real[row[min(row)]]):
        return new  # only the old lines were shifted
    result: list[str] = []
    at = 0
    for change in [*changes, Difference(len(old), len(old), len(new), len(new))]:
        kept = [index for index in range(at, change.start) if index in row]
        if kept:
            result += [*old[at : kept[0]], *real[row[kept[0]] : row[kept[-1]] + 1], *old[kept[-1] + 1 : change.start]]
        else:
            result += old[at : change.start]
        result += [_reindented(line, indents) for line in new[change.new_start : change.new_end]]
        at = change.end
    return result


def _reindented(line: str, indents: dict[str, str]) -> str:
    indent = indent_of(line)
    if not line.strip():
        return ""
    if indent in indents:
        return indents[indent] + line.lstrip()
    written, real = min(indents.items(), key=lambda pair: abs(len(pair[0]) - len(indent)))
    width = max(len(real.expandtabs(4)) + len(indent.expandtabs(4)) - len(written.expandtabs(4)), 0)
    if any("\t" in each for each in indents.values()):
        return "\t" * (width // 4) + " " * (width % 4) + line.lstrip()
    return " " * width + line.lstrip()


def _ambiguous(name: str, lines: list[str], places: list[range]) -> str:
    shown = []
    for place in places[:3]:
        around = lines[max(place.start - 3, 0) : min(place.stop, place.start + 6) + 2]
        shown.append(f"At line {place.start + 1}:\n{_quoted(around)}")
    count = f"{len(places)} or more" if len(places) == MAX_PLACES else len(places)
    return "\n".join(
        [
            f"the old lines of an edit stand in {count} places in {name}.",
            *shown,
            "Add lines around them until only one place fits.",
        ]
    )


def _nearest(lines: list[str], old: list[str]) -> str:
    """The stretch of the file that is most like `old`. Each of its lines votes for where the edit would start."""
    wanted = [(at, line.strip()[:200]) for at, line in enumerate(old) if line.strip()][:8]
    words = [set(findall(r"\w+", line[:200])) for line in lines]
    votes: Counter[int] = Counter()
    for offset, text in wanted:
        own = set(findall(r"\w+", text))
        shared = [len(own & each) / (len(own | each) or 1) for each in words]
        for at in nlargest(10, range(len(lines)), key=shared.__getitem__):
            likeness = SequenceMatcher(None, text, lines[at].strip()[:200]).ratio()
            votes[at - offset] += round(100 * likeness**2 * min(len(text), 30))
    start = max(votes.most_common(1)[0][0] - 2, 0) if votes else 0
    return f"The nearest real lines, from line {start + 1}:\n{_quoted(lines[start : start + len(old) + 5])}"


def _quoted(lines: Sequence[str]) -> str:
    text = "\n".join(line[:200] for line in lines[:QUOTED_LINES])
    return f"{fence_for(text)}\n{text}\n{fence_for(text)}"
