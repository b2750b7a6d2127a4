"""Handing a change back: as a patch, as a summary, or made in the user's own folder."""

import os
import shutil
import tempfile
from base64 import b85encode
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha1
from pathlib import Path
from zlib import compress

from tercet.errors import InputError, TercetError
from tercet.project.lines import Difference, differences, split
from tercet.project.snapshot import Snapshot, place, remove

CONTEXT = 3
BAR = 40  # the most signs that a line of the diffstat has


class Conflict(TercetError):
    def __init__(self, folder: Path, reasons: dict[str, str]) -> None:
        self.names = list(reasons)
        listed = "".join(f"\n  {name}: {reason}" for name, reason in reasons.items())
        super().__init__(f"Nothing was changed in {folder}, because these files conflict with the change:{listed}")


def patch(project: Snapshot) -> str:
    """The change from the project's original, in git's format."""
    return "".join(_file_patch(project, name) for name in project.changed)


def hunks(old: str, new: str, context: int = CONTEXT) -> Iterator[tuple[Difference, str]]:
    """Each hunk of a unified diff, with the lines that it spans."""
    before, after = split(old), split(new)
    groups: list[list[Difference]] = []
    for difference in differences(before, after):
        if groups and difference.start - groups[-1][-1].end <= 2 * context:
            groups[-1].append(difference)
        else:
            groups.append([difference])
    for group in groups:
        lead, trail = min(context, group[0].start), min(context, len(before) - group[-1].end)
        first, last = group[0], group[-1]
        span = Difference(first.start - lead, last.end + trail, first.new_start - lead, last.new_end + trail)
        body, at = [], span.start
        for difference in group:
            body += [f" {line}" for line in before[at : difference.start]]
            body += [f"-{line}" for line in before[difference.start : difference.end]]
            body += [f"+{line}" for line in after[difference.new_start : difference.new_end]]
            at = difference.end
        body += [f" {line}" for line in before[at : span.end]]
        text = "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in body)
        yield span, f"@@ -{_range(span.start, span.end)} +{_range(span.new_start, span.new_end)} @@\n{text}"


def diffstat(project: Snapshot) -> str:
    counts = {}
    for name in project.changed:
        found = differences(split(project.original.get(name, "")), split(project.get(name, "")))
        counts[name] = (
            sum(each.new_end - each.new_start for each in found),
            sum(each.end - each.start for each in found),
        )
    if not counts:
        return ""
    width, most = max(map(len, counts)), max(map(sum, counts.values()))
    scale = BAR / max(most, BAR)
    rows = []
    for name, (added, removed) in counts.items():
        bar = "+" * round(added * scale + 0.49) + "-" * round(removed * scale + 0.49)
        rows.append(f" {name:<{width}} | {added + removed:>{len(str(most))}} {bar}".rstrip())
    added, removed = map(sum, zip(*counts.values(), strict=True))
    totals = [f"{_counted(len(counts), 'file')} changed", f"{_counted(added, 'insertion')}(+)"]
    return "\n".join([*rows, f" {', '.join(totals)}, {_counted(removed, 'deletion')}(-)"])


def apply_to(project: Snapshot, folder: Path) -> list[str]:
    """Make the change in `folder`, around whatever was edited there since. Gives the files that it touched."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Name the project's folder with --to.")
    wanted: dict[str, bytes | None] = {}
    conflicts: dict[str, str] = {}
    try:
        for name in project.changed:
            try:
                present = _present(project, folder, name)
                merged = _merged(project, name, present)
            except _Clash as clash:
                conflicts[name] = str(clash)
                continue
            if merged != present:
                wanted[name] = merged
        if conflicts:
            raise Conflict(folder, conflicts)
        if wanted:
            _swap(project, folder, wanted)
    except OSError as error:
        raise TercetError(f"Nothing was changed in {folder}: {error.filename}: {error.strerror}.") from None
    return list(wanted)


class _Clash(Exception):
    """Why one file cannot take its change."""


def _present(project: Snapshot, folder: Path, name: str) -> bytes | None:
    try:
        path = place(folder, name, set())
    except TercetError:
        raise _Clash("its folder is now a link") from None
    for parent in Path(name).parents[:-1]:
        if (folder / parent).is_file() and project.changed.get(parent.as_posix()) != "deleted":
            raise _Clash(f"{parent} is a file, not a folder")
    if path.is_symlink() and project.original.is_link(name):
        return os.fsencode(path.readlink())
    if path.is_symlink() or (path.exists() and not path.is_file() and project.has(name)):
        raise _Clash("it is now a link or a folder")
    return path.read_bytes() if path.is_file() else None


def _merged(project: Snapshot, name: str, present: bytes | None) -> bytes | None:
    base = project.original.data(name) if project.original.has(name) else None
    ours = project.data(name) if project.has(name) else None
    if present in (base, ours):
        return ours
    if base is None:
        raise _Clash("the run adds it, and a different file of that name is there")
    if ours is None:
        raise _Clash("the run deletes it, and it was edited since")
    if present is None:
        raise _Clash("the run changes it, and it is not there")
    if b"\r\n" in present and b"\r\n" not in base:  # a checkout with Windows line ends
        base, ours = base.replace(b"\n", b"\r\n"), ours.replace(b"\n", b"\r\n")
    texts = (split(data.decode(errors="surrogateescape")) for data in (base, ours, present))
    return "".join(_merge(*texts)).encode(errors="surrogateescape")


def _merge(base: list[str], ours: list[str], theirs: list[str]) -> list[str]:
    """Both sides' changes to `base`. Those that overlap, or whose order would be a guess, clash."""
    changes: set[tuple[int, int, tuple[str, ...]]] = set()
    for side in ours, theirs:
        for start, end, new_start, new_end in differences(base, side):
            new = side[new_start:new_end]
            if len(new) == end - start:  # line by line, so that one which both sides changed alike is no clash
                changes |= {(at, at + 1, (line,)) for at, line in enumerate(new, start)}
            else:
                changes.add((start, end, tuple(new)))
    merged: list[str] = []
    previous_start, at = -1, 0
    for start, end, lines in sorted(changes):
        # Beside a changed line, an insertion may be the same one that is part of the other side's change.
        beside_insertion = start == at and previous_start >= 0 and (start == end or previous_start == at)
        if start < at or beside_insertion:
            raise _Clash(f"the lines that the run changes, near line {start + 1}, were edited since")
        merged += [*base[at:start], *lines]
        previous_start, at = start, end
    return merged + base[at:]


def _swap(project: Snapshot, folder: Path, wanted: dict[str, bytes | None]) -> None:
    """Write every new file aside, then move them in. A failure or Ctrl-C on the way puts the old ones back."""
    with tempfile.TemporaryDirectory(dir=folder, prefix=".tercet-") as scratch:
        steps = [(name, Path(scratch, f"{n}.new"), Path(scratch, f"{n}.old")) for n, name in enumerate(wanted)]
        for name, draft, backup in steps:
            path, data = folder / name, wanted[name]
            if os.path.lexists(path):
                shutil.copy2(path, backup, follow_symlinks=False)
            if data is not None:
                draft.touch(project.mode(name))
                draft.write_bytes(data)
                if path.is_file():
                    shutil.copymode(path, draft)
        begun = []
        try:
            for name, draft, backup in sorted(steps, key=lambda step: step[1].exists()):  # removals first
                begun.append((name, backup))
                _move_in(folder, name, draft)
        except BaseException:
            for name, backup in reversed(begun):
                with suppress(OSError):  # the step that failed, and so changed nothing
                    _move_in(folder, name, backup)
            raise


def _move_in(folder: Path, name: str, source: Path) -> None:
    path = folder / name
    if os.path.lexists(source):
        path.parent.mkdir(parents=True, exist_ok=True)
        source.replace(path)
    else:
        remove(folder, path)


def _file_patch(project: Snapshot, name: str) -> str:
    original = project.original
    old, new = _quoted(f"a/{name}"), _quoted(f"b/{name}")
    header = f"diff --git {old} {new}\n"
    if not original.has(name):
        header += f"new file mode {_mode(project, name)}\n"
        old = "/dev/null"
    elif not project.has(name):
        header += f"deleted file mode {_mode(original, name)}\n"
        new = "/dev/null"
    if original.has(name) and name not in original and not original.is_link(name):
        return header + _binary_patch(original.data(name), project.data(name) if project.has(name) else None)
    before = original.data(name).decode(errors="replace") if original.has(name) else ""
    body = "".join(text for _, text in hunks(before, project.get(name, "")))
    end = "\t\n" if " " in name else "\n"  # a tab tells `patch` where a name with spaces ends
    return f"{header}--- {old}{end}+++ {new}{end}{body}" if body else header


def _binary_patch(old: bytes, new: bytes | None) -> str:
    ids = [
        sha1(b"blob %d\0%b" % (len(data), data)).hexdigest() if data is not None else "0" * 40 for data in (old, new)
    ]
    packed = compress(new or b"")
    rows = []
    for at in range(0, len(packed), 26):
        piece = packed[at : at + 26]
        rows.append(chr(ord("A") + len(piece) - 1) + b85encode(piece, pad=True).decode())
    return "\n".join([f"index {ids[0]}..{ids[1]}", "GIT binary patch", f"literal {len(new or b'')}", *rows, "", ""])


def _mode(project: Snapshot, name: str) -> str:
    if project.is_link(name):
        return "120000"
    return "100755" if project.is_executable(name) else "100644"


def _quoted(name: str) -> str:
    if name.isprintable() and not {'"', "\\"} & set(name):
        return name
    return '"' + "".join(f"\\{byte:03o}" for byte in os.fsencode(name)) + '"'


def _range(start: int, end: int) -> str:
    return f"{start + 1 if end > start else start},{end - start}"


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
