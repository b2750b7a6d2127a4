"""Matching a table's header with its columns: which columns there are, and the name of each."""

from collections import Counter
from collections.abc import Sequence

from tercet.retrieval.readers.pdf.geometry import FIGURE, NEAR, Piece, Rules, Span
from tercet.retrieval.readers.pdf.regions import text_columns


def unruled_columns(header: Sequence[Piece], body: Sequence[Piece]) -> list[Span]:
    """Return the columns of a table without rules. Its rows decide, and its header adds those that are empty."""
    columns = text_columns(body)
    names = [part for line in header for part in line.parts]
    # Cells that are aligned in different ways may not overlap, and are one column if no row or name parts them.
    for at in reversed(range(len(columns) - 1)):
        pair = columns[at : at + 2]
        both = any({0, 1} <= {c for part in line.parts for c in part.over(pair)[:1]} for line in [*body, *header])
        words = [part.text for line in body for part in line.parts if part.over(pair)]
        # So are words with one name over them, which wide spaces have parted.
        is_text = bool(header) and not any(map(FIGURE.fullmatch, words)) and not _has_name(columns, at + 1, names)
        starts = Counter(round(part.left) for line in body for part in line.parts if part.over(pair) == [1])
        is_text = is_text and 2 * max(starts.values(), default=0) < sum(len(line.parts) > 1 for line in body)
        named = {place[0] for name in names if len(place := name.over(pair)) == 1}
        if is_text or (not both and len(named) < 2 and (at or any(name.over(pair) for name in names))):
            columns[at : at + 2] = [(pair[0][0], pair[1][1])]
    for name in header[-1].parts if header else []:
        beside = [at for at in range(len(columns)) if columns[at][0] > name.centre][:1] or [len(columns)]
        neighbours = columns[max(beside[0] - 1, 0) : beside[0] + 1]
        if not name.over(columns) and all(any(other.over([each]) for other in names) for each in neighbours):
            columns.insert(beside[0], (name.left, name.right))
    return columns


def _has_name(columns: Sequence[Span], at: int, names: Sequence[Piece]) -> bool:
    end = columns[at + 1][0] if at + 1 < len(columns) else float("inf")
    return any(columns[at - 1][1] - 2 < name.left and name.centre < end for name in names)


def column_names(header: Sequence[Piece], columns: Sequence[Span], rules: Rules, ruled: bool) -> list[str]:
    """Return each column's name, with those of the groups over it."""
    found = [""] * len(columns)
    for line, below in reversed(list(zip(header, [*header[1:], None], strict=False))):
        named = list(filter(None, found))
        repeats = len(set(named)) < len(named)
        taken: list[int] = []
        for part in line.parts:
            walled = _spanned(part, line, columns, rules) if ruled else []
            others = [other.over(columns) for other in line.parts if other is not part]
            free = [at for at in part.over(columns) if [at] not in others]
            place = walled or free or part.over(columns) or [_nearest(part, columns, line, found)]
            if not walled and below and all(found[at] for at in place):
                place = _grouped_under(part, line, below, place, columns, rules, repeats)
            for at in place:
                found[at] = f"{found[at]} {part.text}" if at in taken else f"{part.text} {found[at]}".strip()
            taken += place
    return found


def _spanned(name: Piece, line: Piece, columns: Sequence[Span], rules: Rules) -> list[int]:
    """The columns between the rules on either side of a name, as far as no other name there is nearer."""
    walls = [at for at in range(1, len(columns)) if rules.crosses(columns[at][0], name.middle)]
    first = max((at for at in walls if columns[at][0] < name.centre), default=0)
    end = min((at for at in walls if columns[at][0] >= name.centre), default=len(columns))
    if not all(any(abs(rule.at - left) <= NEAR for rule in rules.down) for left, _ in columns[first + 1 : end]):
        return []  # only gaps part these columns
    rivals = [part for part in line.parts if columns[first][0] < part.centre < columns[end - 1][1]] or [name]
    return [at for at in range(first, end) if min(rivals, key=lambda p: abs(p.centre - sum(columns[at]) / 2)) is name]


def _nearest(name: Piece, columns: Sequence[Span], line: Piece, found: Sequence[str]) -> int:
    """The column for a name that stands between two: the one that has no other, or else the nearer."""
    after = sum(right < name.centre for _, right in columns)
    beside = [at for at in (after - 1, after) if 0 <= at < len(columns)]
    return min(
        beside,
        key=lambda at: (
            any(at in other.over(columns) for other in line.parts),
            max(columns[at][0] - name.right, name.left - columns[at][1]),
        ),
    )


def _grouped_under(
    name: Piece, line: Piece, below: Piece, place: list[int], columns: Sequence[Span], rules: Rules, repeats: bool
) -> list[int]:
    """The columns that a name in an upper line heads: those that its rule spans, or over which it is centred."""
    centres = [sum(column) / 2 for column in columns]
    for rule in rules.across:
        if name.middle < rule.at < below.middle and rule.start < name.centre < rule.end:
            under = [at for at, x in enumerate(centres) if rule.start < x < rule.end]
            if 1 < len(under) < len(columns) and sum(rule.start < p.centre < rule.end for p in line.parts) == 1:
                return under
    if len(name.over(columns)) == 1 and (not repeats or place == [0] or 2 * len(line.parts) > len(columns)):
        return place
    own = [at for at in range(1, len(columns)) if min(line.parts, key=lambda p: abs(p.centre - centres[at])) is name]
    ranges = [(a, b) for a in own for b in own if a <= place[0] and place[-1] <= b and a < b]
    centred = [(a, b) for a, b in ranges if abs((columns[a][0] + columns[b][1]) / 2 - name.centre) < 1.5 * name.height]
    if centred:
        first, last = max(centred, key=lambda pair: pair[1] - pair[0])
        return list(range(first, last + 1))
    following = min((at for p in line.parts if p.left > name.right for at in p.over(columns)), default=len(columns))
    return list(range(place[0], max(following, place[-1] + 1))) if repeats else place
