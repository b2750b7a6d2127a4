"""A programmer's tools for files: read, search, edit and write. They see secrets only as marks."""

from collections import Counter
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from time import monotonic

import regex

from tercet.errors import BadReply
from tercet.files import is_test
from tercet.models.messages import clip, tokens
from tercet.privacy.masks import Mask
from tercet.project import symbols
from tercet.project.edits import matching
from tercet.project.edits.draft import Draft
from tercet.project.lines import in_style_of, lines_of, with_final_newline
from tercet.project.snapshot import Snapshot

SEARCH_TOKENS = 3000
SEARCH_SECONDS = 20
LISTED = 200  # entries of a folder


class FileTools:
    """Each method gives its result, or raises BadReply. What they changed is in `draft.changes`."""

    def __init__(self, project: Snapshot, mask: Mask, room: int) -> None:
        """`room` is the most tokens that a result may have."""
        self.draft = Draft(project, [], seen=None, library=False, functions=False)
        self._mask, self._room = mask, room

    def read(self, path: str, start: int | None = None, end: int | None = None) -> str:
        if inside := self._inside(path):
            return _listing(inside)
        name = self._existing(path)
        lines = lines_of(self._text(name))
        first, last = max(start or 1, 1), min(end if end and end > 0 else len(lines), len(lines))
        if first > last:
            return f"{name} has {len(lines)} lines."
        left, shown = self._room - 60 - tokens(name), list[str]()
        for line in lines[first - 1 : last]:
            if shown and tokens(line) > left:
                break
            shown.append(clip(line, left))
            left -= tokens(f"{line}\n")
        reached = first + len(shown) - 1
        more = f" Read on from line {reached + 1}." if reached < last else ""
        return "\n".join([f"{name}, lines {first} to {reached} of {len(lines)}.{more}", *shown])

    def search(self, pattern: str, path: str | None = None) -> str:
        wanted = (path or ".").replace("\\", "/").removeprefix("./").rstrip("/")
        globs = (wanted, f"{wanted}/*", f"*/{wanted}", wanted.replace("**/", ""), "*" if wanted in ("", ".") else "")
        names = [name for name in self.draft if name == wanted or any(fnmatchcase(name, each) for each in globs)]
        if not names:
            raise BadReply(f"the project has no text file in {wanted}. For installed libraries, use run.")
        names.sort(key=lambda name: (not symbols.is_code(name), is_test(name), name))
        left, shown, rest = min(self._room, SEARCH_TOKENS) * 5 // 6, [], Counter[str]()
        for name, line in self._matches(pattern, names):
            left -= tokens(line)
            if left > 0:
                shown.append(line)
            else:
                rest[name] += 1
        if rest:
            counts = ", ".join(f"{name} ({count})" for name, count in rest.items())
            shown.append(f"{rest.total()} more lines are not shown. Search again in: {clip(counts, self._room // 8)}")
        return "\n".join(shown) or "No line matches."

    def edit(self, path: str, old: str, new: str, everywhere: bool = False) -> str:
        name = self._existing(path)
        before = self._text(name)
        lines, (old, new) = lines_of(before), (text.replace("\r\n", "\n") for text in (old, new))
        text = "".join(f"{line}\n" for line in lines)
        count = text.count(old)
        if count == 1 or (old and count and everywhere):
            edited = lines_of(text.replace(old, new))
        elif not old.strip():
            raise BadReply("`old` is empty. Give the lines around the place, or use write for a whole file.")
        elif count:
            raise BadReply(f"`old` stands {count} times in {name}. Add lines around it, or set `everywhere`.")
        else:  # white space may differ
            edited, _ = matching.replaced(name, lines, lines_of(old), lines_of(new), None)
        return self._put(name, in_style_of(before, edited), f"Edited {name}.")

    def write(self, path: str, content: str) -> str:
        name = self.draft.path(path)
        if old := self.draft.get(name):
            content = in_style_of(with_final_newline(old) if content.endswith("\n") else old, lines_of(content))
        return self._put(name, content, f"Wrote {name}.")

    def _text(self, name: str) -> str:
        return self._mask.hide(self.draft[name])

    def _existing(self, path: str) -> str:
        try:
            name = self.draft.spelled(path)
        except BadReply as error:
            raise BadReply(f"{error} For installed libraries, use run.") from None
        name = self.draft.before.followed(name)
        if name not in self.draft and self.draft.before.has(name):
            raise BadReply(f"{name} is {'private' if self.draft.before.is_ignored(name) else 'not UTF-8 text'}.")
        return self.draft.existing(name)

    def _inside(self, path: str) -> list[str]:
        """The files below a folder, by their paths from there."""
        folder = f"{PurePosixPath(path)}/".removeprefix("./")
        project = self.draft.before
        names = (name for name in project.names if name.startswith(folder) and not project.is_ignored(name))
        return sorted(name.removeprefix(folder) for name in names)

    def _matches(self, pattern: str, names: list[str]) -> Iterator[tuple[str, str]]:
        try:
            compiled = regex.compile(pattern)
        except (regex.error, RecursionError, OverflowError):
            compiled = regex.compile(regex.escape(pattern))
        deadline = monotonic() + SEARCH_SECONDS
        for name in names:
            for number, line in enumerate(lines_of(self._text(name)), 1):
                try:
                    found = compiled.search(line, timeout=max(deadline - monotonic(), 0.001))
                except TimeoutError:
                    raise BadReply("the search took too long. Use a simpler pattern, or a narrower path.") from None
                at = found.start() if found else line.find(pattern)
                if at >= 0:
                    yield name, f"{name}:{number}: {line[max(at - 100, 0) : at + 200].strip()}"

    def _put(self, name: str, text: str, done: str) -> str:
        text, old = self._mask.restore(text), self.draft.get(name)
        if text == old:
            return f"{name} already reads like that."
        self.draft.put(name, text)
        is_broken = symbols.parses(name, text) is False and symbols.parses(name, old or "")
        return f"{done} It has a syntax error now." if is_broken else done


def _listing(names: list[str]) -> str:
    """Every file if they are few, or else the folder's own entries."""
    if len(names) > LISTED // 2:
        entries = Counter("".join(name.partition("/")[:2]) for name in names)
        names = [f"{name} ({count} files)" if name.endswith("/") else name for name, count in entries.items()]
    more = [f"And {len(names) - LISTED} more."] if len(names) > LISTED else []
    return "\n".join([*names[:LISTED], *more])
