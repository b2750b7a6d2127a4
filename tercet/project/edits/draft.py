"""A project part of the way through a reply's edits. Nothing counts until all of them have applied."""

import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import PurePosixPath

from tercet.errors import BadReply, suggest
from tercet.project.edits.fences import Block
from tercet.project.snapshot import Changes, Snapshot

_OUTSIDE = {"..", ".git", ".venv", "node_modules", ".tercet"}


class Draft(Mapping[str, str]):
    def __init__(
        self,
        project: Mapping[str, str],
        blocks: list[Block],
        *,
        seen: Collection[str] | None,
        library: bool,
        functions: bool,
    ) -> None:
        self.before = project if isinstance(project, Snapshot) else Snapshot(changes=project)
        self.blocks = blocks
        self.seen = seen  # the files that the model was shown whole; None for all
        self.library = library  # a library's file may drop the demonstration at its end
        self.functions = functions  # the model was asked for functions, and not for whole files
        self.to_delete: dict[str, set[str]] = {}  # by file, the definitions that the reply deletes by name
        self.changes: Changes = {}
        self.whole: dict[str, str] = {}  # the files that were given whole, each with the text that it replaced
        self.reindented: set[str] = set()  # the files in which an edit's indentation was guessed
        self.latest = ""  # the file of the edit before

    def __getitem__(self, name: str) -> str:
        text = self.changes[name] if name in self.changes else self.before[name]
        if text is None:
            raise KeyError(name)
        return text

    def __contains__(self, name: object) -> bool:
        if isinstance(name, str) and name in self.changes:
            return self.changes[name] is not None
        return name in self.before

    def __iter__(self) -> Iterator[str]:
        yield from (name for name in self.before if name not in self.changes)
        yield from (name for name, text in self.changes.items() if text is not None)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def put(self, name: str, text: str) -> None:
        self.changes[name] = text
        self.latest = name

    def is_unseen(self, name: str) -> bool:
        return self.seen is not None and name in self.before and name not in self.seen

    def path(self, name: str) -> str:
        """Like `spelled`, but it also refuses a name that could not be a text file of the project."""
        name = self.spelled(name)
        if name in self:
            return name
        if self.before.has(name) and name not in self.changes:
            raise BadReply(f"{name} cannot be changed: it is a link, is ignored by git, or is not UTF-8 text.")
        for other in self._names():
            if name.startswith(f"{other}/") or other.startswith(f"{name}/"):
                raise BadReply(f"{name} would be both a file and a folder.")
        return name

    def existing(self, name: str) -> str:
        """Like `path`, for a file that must be there. Models drop a path's first folders, or invent some."""
        name = self.path(name)
        if name in self:
            return name
        alike = [other for other in self if other.endswith(f"/{name}") or name.endswith(f"/{other}")]
        if len(alike) == 1:
            return alike[0]
        if alike:
            raise BadReply(f"{name} could be {' or '.join(alike[:5])}. Give its whole path.")
        hint = suggest(name, self) if self else ""
        raise BadReply(f"there is no file {name}. {hint if len(hint) < 300 else ''}".strip())

    def spelled(self, name: str) -> str:
        """Return a name with the project's own separators and letter case. Refuses one that leads outside."""
        path = PurePosixPath(name.replace("\\", "/"))
        parts = [part.lower() for part in path.parts]
        is_outside = path.is_absolute() or re.match(r"~|\w:", name) or _OUTSIDE & set(parts)
        if is_outside or not parts or not name.isprintable():
            raise BadReply(f"{name} is a path outside the project. Use a relative path inside it.")
        if max(len(part.encode()) for part in parts) > 200 or len(name) > 500:
            raise BadReply("a file name is too long.")
        name = str(path)
        if name in self:
            return name
        twins = [other for other in self._names() if other.lower() == name.lower()]
        return twins[0] if len(twins) == 1 else name

    def _names(self) -> Iterator[str]:
        yield from (name for name in self.before.names if name not in self.changes)
        yield from (name for name, text in self.changes.items() if text is not None)
