"""Where a page's tables are, and their columns: inside a grid of rules, or where the gaps in lines of text line up."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from tercet.retrieval.readers.pdf.geometry import (
    FIGURE,
    INTERLEAVED,
    NEAR,
    Piece,
    Rule,
    Rules,
    Span,
    cut,
    gap,
    joined,
    lines,
    merged,
)

ROW_GAP = 3.5  # in heights of a line: the most between two rows
FURTHER = 1.5  # than a table's rows are from each other, and a line is not one of them
LARGER = 1.15
MOST_WRAPPED = 15  # lines in a cell
PROSE_WORDS = 5
# A table's number, unless a sentence goes on from it.
CAPTION = re.compile(
    r"(?i:tab\w*|cuadro|quadro|табл\w*|表|표)\.? ?(?>[A-Z]{0,3}\W?[\dIVX]+(?:[.–-] ?\d+)*\w?)(?! [a-z])"
)


class Region(NamedTuple):
    lines: list[Piece]
    columns: list[Span]  # from rule to rule if it is ruled, or else as wide as their text
    ruled: bool = False


def ruled(pieces: Sequence[Piece], rules: Rules) -> Iterator[Region]:
    """The grids of rules, and the lines in each."""
    for across, down in _grids(rules):
        left, right = min(rule.start for rule in across), max(rule.end for rule in across)
        top, bottom = min(rule.start for rule in down), max(rule.end for rule in down)
        beside = lines(piece for piece in pieces if left < piece.centre < right or left <= piece.left < right - NEAR)
        places = merged(((rule.at, rule.at) for rule in down if left + 2 * NEAR < rule.at < right - 2 * NEAR), 2 * NEAR)
        inner = {
            at: {x for x in places if rules.crosses(x[0], line.middle) or rules.crosses(x[1], line.middle)}
            for at, line in enumerate(beside)
            if top < line.middle < bottom
        }
        counts = Counter(x for found in inner.values() for x in found)
        usual = {x for x in counts if counts[x] > 0.35 * sum(map(bool, inner.values()))}
        # A form's other boxes may touch the table. Their rules are elsewhere, and a title's box has none.
        rows = [at for at, found in inner.items() if found and len(found - usual) <= len(found & usual) / 3]
        if not rows:
            continue
        edges = [left, *(sum(x) / 2 for x in sorted(usual)), right]
        columns = list(pairwise(edges))
        first, last = rows[0], rows[-1]
        # A dark header hides its rules, and its last lines may be the ends of wrapped names.
        head = next((at for at in inner if at < first and len(beside[at].parts) > 1), first)
        is_wrapped = all(gap(*pair) < 0.5 for pair in pairwise(beside[head:first]))
        if is_wrapped and head < first and _adjoins(beside[head], beside[head + 1], columns, rules, is_inside=True):
            first = head
        while first > 0 and _adjoins(beside[first - 1], beside[first], columns, rules, first - 1 in inner):
            first -= 1
        while last + 1 < len(beside) and _adjoins(beside[last + 1], beside[last], columns, rules, last + 1 in inner):
            last += 1
        found = [_cut_at_rules(line, edges[1:-1], rules) for line in beside[first : last + 1]]
        words = [word for line in found for word in line.words()]
        struck = [w for w in words if any(w.left + 2 < x < w.right - 2 and rules.crosses(x, w.middle) for x in edges)]
        if len(struck) <= len(words) / 8:  # or it is a chart
            yield Region(found, [part for column in columns for part in _parted(column, found)], ruled=True)


def flows(pieces: Sequence[Piece], rules: Rules, width: float) -> list[list[Piece]]:
    """The page's lines. Where its prose is set in columns, each stretch of a column has its own."""
    whole = lines(pieces)
    long = [each for each in pieces if len(each.parts) >= PROSE_WORDS and 0.2 < (each.right - each.left) / width < 0.5]
    shapes: dict[tuple[int, int], list[Piece]] = {}
    for each in long:
        shapes.setdefault((round(each.left / 8), round((each.right - each.left) / 30)), []).append(each)
    usual = [shapes[shape] for shape in sorted(shapes) if len(shapes[shape]) >= 4]
    gutters = [
        (b.left - 2 * NEAR, b.right - b.left)
        for a, *_ in usual
        for b, *_ in usual
        if b.left > a.right and abs(a.right - a.left - b.right + b.left) < 45
    ]
    # Beside a table, one column of prose is known by its straight edge at the middle of the page.
    for alike in usual:
        first = alike[0]
        if sum(abs(each.right - first.right) < 1 for each in alike) > MOST_WRAPPED:
            gutters += [
                (x, first.right - first.left)
                for x in (first.left - NEAR, first.right + NEAR)
                if 0.45 < x / width < 0.55
            ]
    if not gutters:
        return [whole]
    x, measure = max(gutters, key=lambda gutter: gutter[1])
    prose = {each for alike in usual for each in alike if each.right - each.left > 0.8 * measure}
    found: list[list[Piece]] = [[]]
    stretches: list[list[Piece]] = []
    for above, line in zip([None, *whole], whole, strict=False):
        crossing = any(part.left < x < part.right for each in (above or line, line) for part in each.parts)
        if not above or crossing or gap(above, line) > FURTHER or rules.between(above, line, x - 20, x + 20):
            stretches.append([])
        stretches[-1].append(line)
    left: list[Piece] = []
    right: list[Piece] = []
    for stretch in stretches:
        parts = [part for line in stretch for part in line.parts]
        if any(part in prose for part in parts) and not any(part.left < x < part.right for part in parts):
            left += [part for part in parts if part.centre < x]
            right += [part for part in parts if part.centre >= x]
        else:
            found[0] += stretch
    return [*found, *flows(left, rules, width), *flows(right, rules, width)] if left and right else [whole]


def seeds(flow: Sequence[Piece]) -> list[int]:
    """The lines from which a table may be grown, the fullest first."""

    def agreement(at: int) -> tuple[int, int]:
        near = [part for line in flow[max(at - 3, 0) : at + 4] if line is not flow[at] for part in line.parts]
        shared = {place[0] for part in near if len(place := part.over(spans(flow[at]))) == 1}
        return len(shared), sum(bool(FIGURE.fullmatch(part.text)) for part in flow[at].parts)

    scores = {at: agreement(at) for at, line in enumerate(flow) if len(line.parts) > 1}
    return sorted((at for at in scores if scores[at][0] > 1), key=scores.__getitem__, reverse=True)


def grown(flow: Sequence[Piece], seed: int, columns: Sequence[Span], rules: Rules) -> tuple[int, Region]:
    """The lines around the seed that keep to its columns, with the place of the first."""
    columns = list(columns)
    taken = {seed: fitted(flow[seed], columns) or flow[seed]}
    gaps: list[float] = []
    for step in (1, -1):
        waiting: dict[int, Piece] = {}  # lines of one phrase, which belong to it if a row follows
        at = seed + step
        while 0 <= at < len(flow) and len(waiting) < MOST_WRAPPED:
            space = gap(flow[min(at, at - step)], flow[max(at, at - step)])
            line = fitted(flow[at], columns, is_interleaved=space < INTERLEAVED)
            is_plain = len(flow[at].parts) == 1 or (line and len(line.parts) > max(2, 0.6 * len(columns)))
            limit = ROW_GAP if is_plain else min(max(gaps, default=ROW_GAP) + FURTHER, ROW_GAP)
            # A section's heading is in larger type, and its number may stand in line with the first column.
            is_heading = space > 0.5 and min(part.height for part in flow[at].parts) > LARGER * flow[seed].height
            if (
                space > limit
                or CAPTION.match(flow[at].text)
                or (is_heading and len(flow[at].parts) <= 2 < len(columns))
            ):
                break
            if line and (len(line.parts) > 1 or space < INTERLEAVED):
                taken |= waiting | {at: line}
                gaps += [max(gap(*flow[min(each, each - step) :][:2]), 0) for each in [*waiting, at]]
                waiting = {}
                columns = merged([*columns, *((p.left, p.right) for p in line.parts if len(p.over(columns)) < 2)])
            elif len(flow[at].parts) > 1 or any(len(each.over(columns)) > 1 for each in waiting.values()):
                break
            else:
                waiting[at] = flow[at]
            at += step
        taken |= _wrapped(flow, list(waiting), step, Region([*taken.values()], columns), max(gaps, default=0), rules)
    # Later lines may have shown a gutter that an earlier one runs across.
    taken = {at: fitted(line, columns) or line if len(line.parts) > 1 else line for at, line in taken.items()}
    first = min(taken)
    left, right = columns[0][0], columns[-1][1]
    while first > 0 and min(taken) == first and _may_head(flow[first - 1], flow[first], columns):
        is_named = not any(FIGURE.fullmatch(part.text) for part in flow[first].parts)
        closed = first > 1 and rules.between(flow[first - 2], flow[first - 1], left, right)
        if is_named and not closed and rules.between(flow[first - 1], flow[first], left, right):
            break
        first -= 1
        taken[first] = flow[first]
    return first, Region([taken[at] for at in sorted(taken)], columns)


def fitted(line: Piece, columns: Sequence[Span], is_interleaved: bool = False) -> Piece | None:
    """The line with a phrase for each cell, or None if it does not keep to the columns."""
    is_prose = len(line.parts) == 1 and not FIGURE.fullmatch(line.parts[0].parts[-1].text)
    parts = line.parts if is_prose else [cell for part in line.parts for cell in _cut_at_gutters(part, columns)]
    places = [part.over(columns) for part in parts]
    alone = [part for part, place in zip(parts, places, strict=True) if len(place) == 1]
    wide = sum(len(place) > 1 for place in places)
    # A label may run on over empty cells, and a line of a cell over what the wide spaces of another made columns.
    is_cell = len(parts) > 1 and max(part.right - part.left for part in parts) < (columns[-1][1] - columns[0][0]) / 4
    if wide and not is_cell and (wide > 1 or (len(alone) < 3 and not any(FIGURE.fullmatch(p.text) for p in alone))):
        return None
    is_known = 2 * len({place[0] for place in places if place}) >= len(parts)
    return joined(parts) if is_known or is_interleaved or len(alone) == len(parts) else None


def cut_names(line: Piece, columns: Sequence[Span]) -> Piece:
    """The names of narrow columns can pass for one phrase, in which each word keeps to a column."""
    parts = []
    for part in line.parts:
        places = [word.over(columns) for word in part.parts]
        is_parted = all(len(place) == 1 for place in places) and len({place[0] for place in places}) > 1
        starts = [word.left - 0.1 for word, a, b in zip(part.parts[1:], places, places[1:], strict=False) if a != b]
        parts += cut(part, [(x, x) for x in starts]) if is_parted else [part]
    return joined(parts)


def cut_after_figures(region: Region) -> Region:
    """Numbers at the right of a column all but touch the words at the left of the next, down to its header."""
    words = [word for line in region.lines if len(line.parts) > 1 for word in line.words()]
    pairs = [pair for line in region.lines for part in line.parts for pair in pairwise(part.parts)]
    edges = Counter((round(a.right), round(b.left)) for a, b in pairs if FIGURE.fullmatch(a.text))
    places = [
        (x, x)
        for x in [sum(edge) / 2 for edge, count in edges.items() if count > 1]
        if not any(word.left < x < word.right for word in words)
        if any(a.right < x < b.left and not FIGURE.fullmatch(a.text) for a, b in pairs)
    ]
    if not places:
        return region
    found = [joined([cell for part in line.parts for cell in cut(part, places)]) for line in region.lines]
    return Region(found, text_columns(found))


def spans(line: Piece) -> list[Span]:
    return [(part.left, part.right) for part in line.parts]


def text_columns(found: Sequence[Piece]) -> list[Span]:
    """The columns that most phrases keep to. One that lies across the gap between two others does not join them."""
    columns: list[Span] = []
    for line in sorted(found, key=lambda line: -len(line.parts)):
        for part in line.parts:
            place = part.over(columns)
            shares = any(other is not part and other.over(columns) == place for other in line.parts)
            if not place or (len(place) == 1 and not shares):
                columns = merged([*columns, (part.left, part.right)]) if len(line.parts) > 1 else columns
    return columns


def _grids(rules: Rules) -> Iterator[tuple[list[Rule], list[Rule]]]:
    """Each set of rules that touch."""
    groups: list[tuple[set[Rule], list[Rule]]] = []
    for down in rules.down:
        touched = {
            rule
            for rule in rules.across
            if down.start - NEAR <= rule.at <= down.end + NEAR and rule.start - NEAR <= down.at <= rule.end + NEAR
        }
        linked = [group for group in groups if group[0] & touched]
        groups = [group for group in groups if not group[0] & touched]
        if touched:
            groups.append((touched.union(*(a for a, _ in linked)), [down, *(rule for _, d in linked for rule in d)]))
    return ((list(across), down) for across, down in sorted(groups, key=lambda group: min(group[0])))


def _adjoins(line: Piece, taken: Piece, columns: Sequence[Span], rules: Rules, is_inside: bool) -> bool:
    """Whether a line that no rules part is a row of the grid all the same, such as a header or a total."""
    above, below = sorted([line, taken], key=lambda each: each.top)
    places = [part.over([(left + 2, right - 2) for left, right in columns]) for part in line.parts]
    if gap(above, below) > FURTHER or any(len(place) != 1 for place in places):
        return False
    if len({place[0] for place in places}) > max(len(columns) / 2, 1):
        return is_inside or line is above or any(FIGURE.fullmatch(part.text) for part in line.parts)
    is_wrapped = gap(above, below) < 0.3 and not rules.between(above, below, line.left, line.right)
    return (is_inside or is_wrapped) and any(part.style == line.style for part in taken.parts)


def _cut_at_rules(line: Piece, edges: Sequence[float], rules: Rules) -> Piece:
    parts = []
    for part in line.parts:
        overflows = any(other is not part and part.left < other.left < part.right - 1 for other in line.parts)
        crossing = [x for x in edges if part.left < x < part.right and not overflows and rules.crosses(x, part.middle)]
        parts += cut(part, [(x - 1, x + 1) for x in crossing])
    return joined(parts)


def _parted(column: Span, found: Sequence[Piece]) -> list[Span]:
    """One pair of rules may hold several columns: of figures, or with a cell in every line."""
    inside = [[part for part in line.parts if column[0] < part.centre < column[1]] for line in found]
    several = [joined(parts) for parts in inside if len(parts) > 1]
    with_figures = sum(any(FIGURE.fullmatch(part.text) for part in line.parts[1:]) for line in several)
    has_names = any(not FIGURE.fullmatch(line.parts[-1].text) for line in several[:3])
    is_even = len(several) == len(found) > 3 and {len(line.parts) for line in several} == {len(text_columns(several))}
    if not is_even and (with_figures < 2 or with_figures < (0.5 if has_names else 0.75) * sum(map(bool, inside))):
        return [column]
    gutters = [(one[1] + other[0]) / 2 for one, other in pairwise(text_columns(several))]
    return list(pairwise([column[0], *gutters, column[1]]))


def _cut_at_gutters(phrase: Piece, columns: Sequence[Span]) -> list[Piece]:
    """Two full cells can pass for one phrase. The second then starts where its column does, or is a figure."""
    place = phrase.over(columns)
    starts = [
        (word.left - 0.1, word.left - 0.1)
        for before, word in pairwise(phrase.parts)
        for at in place[1:]
        if word.over(columns) == [at] and before.right < columns[at][0] + 1
        if abs(word.left - columns[at][0]) < 0.5
        or word.left - before.right > 0.4 * word.height
        or (abs(word.right - columns[at][1]) < 0.5 and FIGURE.fullmatch(word.text))
    ]
    parts = cut(phrase, starts) if starts else [phrase]
    return parts if all(len(part.over(columns)) == 1 for part in parts) else [phrase]


def _wrapped(
    flow: Sequence[Piece], places: Sequence[int], step: int, region: Region, row_gap: float, rules: Rules
) -> dict[int, Piece]:
    """Of the lines beyond the first or the last row, those that are more of its cells."""
    columns = region.columns
    cells = {(part.style, *part.over(columns)) for line in region.lines for part in line.parts}
    found: dict[int, Piece] = {}
    sure = 0
    wraps = sum(len(line.parts) == 1 and line.over(columns) == [0] for line in region.lines) > 1
    for at in places:
        line, above, below = flow[at], flow[min(at, at - step)], flow[max(at, at - step)]
        is_cell = len(line.over(columns)) == 1 and (line.style, *line.over(columns)) in cells
        ends_row = rules.between(above, below, line.left, line.right) and places[-1] > 0  # or the page broke in one
        if not is_cell or gap(above, below) > 0.6 or ends_row:
            break
        found[at] = line
        beyond = at + step
        is_closed = not 0 <= beyond < len(flow) or any(
            abs(rule.at - line.middle) < line.height and rule.start < line.left + 1 and rule.end > columns[-1][0]
            for rule in rules.across
        )
        has_no_room = (
            wraps and above.parts[0].right + line.words()[0].right - line.left + line.height / 4 > columns[0][1]
        )
        if (
            is_closed
            or (has_no_room and step > 0)
            or gap(above, below) < row_gap - 0.15
            or line.over(columns) != [0]
            or line.text[0].islower()
        ):
            sure = len(found)
    return dict(list(found.items())[:sure])


def _may_head(line: Piece, below: Piece, columns: Sequence[Span]) -> bool:
    """Whether a line above the rows may be part of a header, whose names can span columns."""
    width = columns[-1][1] - columns[0][0]
    is_short = all(part.right - part.left < 0.8 * width and len(part.parts) < 12 for part in line.parts)
    is_placed = len(line.parts) > 1 or line.left > columns[0][1] or gap(line, below) < INTERLEAVED
    return gap(line, below) < FURTHER and is_short and is_placed and not CAPTION.match(line.text)
