"""The form of a unified diff. Its line numbers and counts are seldom right, so its lines say where it applies."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from tercet.errors import BadReply
from tercet.project.edits import matching, names, targets
from tercet.project.edits.draft import Draft
from tercet.project.edits.fences import DIFF_LANGUAGES, Block
from tercet.project.edits.operations import Delete, Edit, Rename, Replace, Write
from tercet.project.lines import lines_of

NOTHING = "/dev/null"
_START = re.compile(r"\s*(diff --git |--- .*\n\+\+\+ |@@ .*@@|\*\*\* Begin Patch)")
_GIT = re.compile(r'diff --git ("?a/.{1,500}?) ("?b/.+)')
_ORDER = re.compile(r"\*\*\* (Update File|Add File|Delete File|Move to): (.+)")
_NOISE = re.compile(
    r"index \w+\.\.|(old|new) mode |(dis)?similarity index|rename (from|to) |\*\*\* (Begin|End) |diff -"
)
_GAP = re.compile(r"\s*(\.{3}|…)\s*")


@dataclass
class _Hunk:
    start: int | None = None
    lines: list[str] = field(default_factory=list)


@dataclass
class _FileDiff:
    old: str = ""
    new: str = ""
    hunks: list[_Hunk] = field(default_factory=list)


def recognises(block: Block) -> bool:
    if (block.stated_name() or "").endswith((".diff", ".patch")):
        return False
    return block.language in DIFF_LANGUAGES or bool(_START.match(block.code[:2000]))


def read(block: Block, draft: Draft) -> Iterator[Edit]:
    for diff in _parse(lines_of(block.code), draft):
        hunks = [hunk for hunk in diff.hunks if any(line.startswith(("+", "-")) for line in hunk.lines)]
        old, new = _names(diff, draft)
        name = new or targets.stated(block, draft)
        if new == NOTHING:
            yield Delete(old)
        elif name and (old == NOTHING or _creates(name, hunks, draft)):
            lines = [line for hunk in hunks for line in _side(hunk.lines, "+", 1)]
            yield Write(draft.path(name), "".join(f"{line}\n" for line in lines))
        else:
            if old != new:
                yield Rename(old, new)
            elif not hunks and any(map(str.strip, (line for hunk in diff.hunks for line in hunk.lines))):
                raise BadReply("a diff changes nothing. Start each old line with - and each new line with +.")
            yield from _replacements(name, hunks, block, draft)


def _creates(name: str, hunks: list[_Hunk], draft: Draft) -> bool:
    only_adds = all(line.startswith(("+", "\\")) or not line for hunk in hunks for line in hunk.lines)
    return bool(hunks) and only_adds and draft.path(name) not in draft


def _replacements(name: str | None, hunks: list[_Hunk], block: Block, draft: Draft) -> Iterator[Replace]:
    shift = 0
    for hunk in hunks:
        lines = hunk.lines
        while not lines[-1].strip():
            lines.pop()
        old, new = _side(lines, "-", 1), _side(lines, "+", 1)
        target = draft.existing(name) if name else targets.holding(old, block, draft)
        real = lines_of(draft[target])
        if not matching.find_exactly(real, old) and matching.find_exactly(real, _side(lines, "-", 0)):
            old, new = _side(lines, "-", 0), _side(lines, "+", 0)  # the context lacks its leading space
        marked = {lines[at - 1][:1] for at, line in enumerate(lines) if line.startswith("\\ No newline")}
        yield Replace(target, old, new, None if hunk.start is None else hunk.start + shift, marked == {"-"})
        shift += len(new) - len(old)


def _side(lines: list[str], sign: str, margin: int) -> list[str]:
    side = []
    for line in lines:
        if line.startswith(sign):
            side.append(line[1:])
        elif not line.startswith(("+", "-", "\\ No newline")):
            side.append(line[margin:] if line.startswith(" ") else line)
    return side


def _parse(lines: list[str], draft: Draft) -> list[_FileDiff]:
    diffs = [_FileDiff()]
    at = 0
    while at < len(lines):
        line, diff = lines[at], diffs[-1]
        git, order = _GIT.fullmatch(line), _ORDER.fullmatch(line)
        if git:
            diffs.append(_FileDiff(_path(git[1]), _path(git[2])))
        elif order and order[1] == "Move to":
            diff.new = order[2].strip()
        elif order:
            name = order[2].strip()
            diffs.append(_FileDiff(NOTHING if "Add" in order[1] else name, NOTHING if "Del" in order[1] else name))
        elif _is_header(lines, at, bool(diff.hunks)):
            old, new = _path(line[4:]), _path(lines[at + 1][4:])
            if not diff.hunks and (old == diff.old or new == diff.new):
                diffs.pop()  # git's line named the same file
            diffs.append(_FileDiff(old, new))
            at += 1
        elif line.startswith("new file mode"):
            diff.old = NOTHING
        elif line.startswith("deleted file mode"):
            diff.new = NOTHING
        elif line.startswith("@@") or (_GAP.fullmatch(line) and not line.startswith(" ")):
            start = re.match(r"@@ -(\d{1,9})", line)
            diff.hunks.append(_Hunk(int(start[1]) - 1 if start else None))
        elif at == 0 and line[:1] not in "+- " and names.is_file_name(names.label(line, draft) or "", draft):
            diff.old = diff.new = names.label(line, draft) or ""
        elif not _NOISE.match(line) and (diff.hunks or line.strip()):
            if not diff.hunks:
                diff.hunks.append(_Hunk())
            diff.hunks[-1].lines.append(line)
        at += 1
    return [diff for diff in diffs if diff.new or diff.hunks]


def _is_header(lines: list[str], at: int, in_hunk: bool) -> bool:
    """Inside a hunk, `--- x` may also remove the line `-- x`."""
    first, second, third = [*lines[at : at + 3], "", ""][:3]
    if not first.startswith("--- ") or not second.startswith("+++ "):
        return False
    name = _path(second[4:])
    return not in_hunk or name == NOTHING or names.is_file_name(name) or (third.startswith("@@") and " " not in name)


def _path(text: str) -> str:
    text = re.sub(r" +(\d{4}-\d\d-\d\d .*|\(\w+\))$", "", text[:1000].partition("\t")[0].strip())
    if re.fullmatch(r'"([ !#-\[\]-~]|\\[0-3][0-7]{2}|\\["\\])+"', text):  # git quotes unusual names, byte by byte
        return codecs.decode(text[1:-1], "unicode_escape").encode("latin-1").decode(errors="replace")
    return text


def _names(diff: _FileDiff, draft: Draft) -> tuple[str, str]:
    """The file's name before and after. They differ only in a rename, not in `a.py.orig` against `a.py`."""
    old, new = diff.old, diff.new
    has_prefixes = old.startswith(("a/", NOTHING)) and new.startswith(("b/", NOTHING))
    if has_prefixes or (old not in draft and new not in draft):
        old, new = re.sub(r"^[ab]/", "", old), re.sub(r"^[ab]/", "", new)
    if NOTHING in (old, new) or old == new:
        return old, new
    if old not in draft or new in draft:
        return new, new
    if has_prefixes or PurePosixPath(old).suffix == PurePosixPath(new).suffix:
        return old, new
    return old, old
