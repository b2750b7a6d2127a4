"""Handing a change back as a patch, or as a summary."""

import os
from base64 import b85encode
from collections.abc import Iterator
from hashlib import sha1
from pathlib import Path
from zlib import compress

from tercet.errors import counted
from tercet.privacy.ignored import git_output
from tercet.project.lines import Difference, differences, split
from tercet.project.snapshot import Snapshot

CONTEXT = 3
BAR = 40  # the most signs that a line of the diffstat has


def patch(project: Snapshot, prefix: str = "") -> str:
    """The change from the project's original, in git's format. `prefix` goes before every path."""
    return "".join(_file_patch(project, name, prefix) for name in project.changed)


def git_prefix(folder: Path) -> str:
    """The path of `folder` in its git repository. There, `git apply` skips a file whose path lacks it."""
    return os.fsdecode(git_output(folder, "rev-parse", "--show-prefix") or b"").removesuffix("\n")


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
    """Return a summary of the change like `git diff --stat`. Empty if nothing changed."""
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
    totals = [f"{counted(len(counts), 'file')} changed", f"{counted(added, 'insertion')}(+)"]
    return "\n".join([*rows, f" {', '.join(totals)}, {counted(removed, 'deletion')}(-)"])


def _file_patch(project: Snapshot, name: str, prefix: str) -> str:
    original = project.original
    old, new = _quoted(f"a/{prefix}{name}"), _quoted(f"b/{prefix}{name}")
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
    end = "\t\n" if " " in prefix + name else "\n"  # a tab tells `patch` where a name with spaces ends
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
