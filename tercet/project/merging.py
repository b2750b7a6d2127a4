"""Three-way merges of one file, and finding the version of a run from which the user's file descends."""

from collections import Counter
from collections.abc import Iterator, Sequence

from tercet.project.lines import patient_differences, split, worded

NEAR = 3  # lines between two changes that may be one change, which the two diffs placed differently
DISTINCTIVE = 3  # so many equal lines are the same code, wherever they stand

Content = bytes | None  # None: there is no such file
Lines = list[str]
Step = tuple[int, int, tuple[str, ...]]  # a range of lines, and those that take its place


class Clash(Exception):
    """One file cannot be merged. The message gives the reason."""


def merged(present: Content, history: Sequence[Content], applied: Sequence[Content]) -> Content:
    """The user's file, `present`, with the last version of `history` merged into it.

    `history` holds the run's versions of the file, the original first. `applied` holds those that Tercet is known to
    have applied here, the latest last.
    """
    if present and b"\r\n" in present and not any(b"\r\n" in (each or b"") for each in history):  # a Windows checkout
        history, applied = ([each and each.replace(b"\n", b"\r\n") for each in group] for group in (history, applied))
    ours = history[-1]
    if present in history or present in applied:
        return ours
    base = _base(present, history, applied)
    if base == ours:
        return present
    if base is None:
        raise Clash("the run adds it, and a different file of that name is there")
    if ours is None:
        raise Clash("the run deletes it, and it was edited since")
    if present is None:
        raise Clash("the run changes it, and it is not there")
    return _joined(_merge(_lines(base), _lines(ours), _lines(present)))


def _base(present: Content, history: Sequence[Content], applied: Sequence[Content]) -> Content:
    """The version that was applied last, less what the user has reverted, plus what came by other means."""
    base = applied[-1] if applied else history[0]
    if present is None:
        return base
    theirs = _lines(present)
    for earlier in reversed([*history[:-1], *applied[:-1]] if applied else []):
        if earlier is not None and earlier != base and _is_reverted(_lines(earlier), _lines(base), theirs):
            base = earlier
    if applied and base == history[-1]:
        return base
    for version in filter(None, history[history.index(base) + 1 :] if base in history else history[-1:]):
        lines = _with_shared_changes(_lines(base), _lines(version), theirs)
        if lines != _lines(base):
            base = _joined(lines)
    return base


def _is_reverted(old: Lines, new: Lines, theirs: Lines) -> bool:
    """Whether `theirs` has nothing of the change from `old` to `new`, nor anything else in its place."""
    own = list(_steps(old, theirs))
    for start, end, _ in _steps(old, new):
        for at, to, other in own:
            if (at < end and start < to) or (start == end and at <= start <= to and len(other) > to - at):
                return False
    added, taken = set(worded(new)) - set(old), set(worded(old)) - set(new)
    return len(added & set(theirs)) * 2 <= len(added) and taken <= set(theirs)  # or else they were only moved


def _with_shared_changes(old: Lines, new: Lines, theirs: Lines) -> Lines:
    """`old`, with each of the changes towards `new` that `theirs` already has."""
    from_new = patient_differences(new, theirs)
    lacking = {at for each in from_new for at in range(each.start, each.end)}
    before, after, present = Counter(old), Counter(new), Counter(theirs)
    result = list(old)
    for start, end, new_start, new_end in reversed(patient_differences(old, new)):
        # Among lines like its own, a diff may place a change earlier or later.
        alike, low, high = {*old[start:end], *new[new_start:new_end]}, new_start, new_end
        while low and new[low - 1] in alike:
            low -= 1
        while high < len(new) and new[high] in alike:
            high += 1
        is_shared = not any(each.start <= high and low <= each.end for each in from_new)
        # Beside an edit of the user's, the evidence is in the lines that only one of the two versions has.
        put = [at for at in range(new_start, new_end) if new[at] not in before and worded([new[at]])]
        taken = [line for line in worded(old[start:end]) if line not in after]
        if not is_shared and (put or taken) and lacking.isdisjoint(put) and present.keys().isdisjoint(taken):
            gained = Counter(worded(new[new_start:new_end])) - Counter(old[start:end])
            is_shared = all(present[line] >= min(after[line], before[line] + 1) for line in gained)
        if is_shared:
            result[start:end] = new[new_start:new_end]
    return result


def _steps(base: Lines, side: Lines) -> Iterator[Step]:
    for start, end, new_start, new_end in patient_differences(base, side):
        new = side[new_start:new_end]
        if len(new) == end - start:  # line by line, so that one which both sides changed alike is no clash
            yield from ((at, at + 1, (line,)) for at, line in enumerate(new, start))
        else:
            yield start, end, tuple(new)


def _merge(base: Lines, ours: Lines, theirs: Lines) -> Lines:
    """Both sides' changes to `base`. Those that overlap, or whose order would be a guess, clash."""
    own, others = set(_steps(base, ours)), set(_steps(base, theirs))
    _refuse_doubles(set(base), own - others, others - own)
    result: Lines = []
    previous_start, at = -1, 0
    for start, end, lines in sorted(own | others):
        # Beside a changed line, an insertion may be the same one that is part of the other side's change.
        beside_insertion = start == at and previous_start >= 0 and (start == end or previous_start == at)
        if start < at or beside_insertion:
            raise Clash(f"the lines that the run changes, near line {start + 1}, were edited since")
        result += [*base[at:start], *lines]
        previous_start, at = start, end
    return result + base[at:]


def _refuse_doubles(known: set[str], own: set[Step], others: set[Step]) -> None:
    """Lines that both sides add are the same addition, moved or edited, and must not stand twice."""
    additions = [(at, to, set(worded(lines))) for at, to, lines in others if len(lines) > to - at]
    for start, end, lines in own:
        added = set(worded(lines)) if len(lines) > end - start else set()
        telling = added - known or added
        for at, to, other in additions if added else []:
            is_near = at <= end + NEAR and start <= to + NEAR
            if len(telling & other) * 2 >= len(telling) and (is_near or len(added & other) >= DISTINCTIVE):
                raise Clash(f"it already has lines much like those that the run adds near line {start + 1}")


def _lines(content: Content) -> Lines:
    return split((content or b"").decode(errors="surrogateescape"))


def _joined(lines: Lines) -> bytes:
    return "".join(lines).encode(errors="surrogateescape")
