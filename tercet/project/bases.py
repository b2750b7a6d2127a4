"""Keeping the project that a run started from, by content, so that a checkpoint need only name it.

Files are compressed in packs. A file's name decides where a pack ends, so a second run on a project that has changed
a little shares all the packs but a few.
"""

import json
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Literal, NamedTuple
from uuid import uuid4

from filelock import FileLock

from tercet.errors import TercetError
from tercet.files import home, write_atomically

FILES_PER_PACK = 64  # on average
PACK_BYTES = 1_000_000

# Only "text" is shown to a model. The content of a link is its target.
Form = Literal["text", "binary", "ignored", "link", "folder"]


class Item(NamedTuple):
    name: str
    form: Form
    mode: int  # its permissions
    data: bytes


class Entry(NamedTuple):
    form: Form
    mode: int  # its permissions
    pack: str
    start: int
    size: int


@dataclass
class Base:
    id: str = ""
    entries: dict[str, Entry] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)
    environments: list[str] = field(default_factory=list)
    store: Path | None = None
    held: dict[str, bytes] = field(default_factory=dict)  # the contents, when there is no store
    texts: dict[str, str] = field(default_factory=dict)  # those that were read so far

    @cached_property
    def text_names(self) -> dict[str, None]:
        return dict.fromkeys(name for name, entry in self.entries.items() if entry.form == "text")

    def data(self, name: str) -> bytes:
        if self.store is None:
            return self.held[name]
        entry = self.entries[name]
        return _unpack(self.store / "packs" / entry.pack)[entry.start : entry.start + entry.size]

    def text(self, name: str) -> str:
        if name not in self.texts:
            self.texts[name] = self.data(name).decode()
        return self.texts[name]


def in_memory(items: Iterable[Item]) -> Base:
    base = Base()
    for item in items:
        base.entries[item.name] = Entry(item.form, item.mode, "", 0, len(item.data))
        base.held[item.name] = item.data
    return base


def save(items: Iterable[Item], left_out: list[str], environments: list[str]) -> str:
    """Store a project and give its id. The two lists are read last, so they may fill as `items` is consumed."""
    store = _store()
    packs = []
    with _locked():  # or a base that is being released could take a shared pack with it
        for group in _groups(items):
            pack = _put(store / "packs", b"".join(item.data for item in group))
            packs.append([pack, [[item.name, item.form, item.mode, len(item.data)] for item in group]])
        manifest = json.dumps({"packs": packs, "left_out": left_out, "environments": environments}).encode()
        if not is_stored(_id(manifest)):
            (store / "claims" / _id(manifest)).mkdir(parents=True, exist_ok=True)
        return _put(store / "bases", manifest)


def load(base: str) -> Base:
    if not is_stored(base):
        raise _missing()
    return _load(_store(), base)


def is_stored(base: str) -> bool:
    # A request to a server can edit state, so the id is not trusted as a path.
    return bool(re.fullmatch(r"[0-9a-f]{32}", base)) and (_store() / "bases" / base).is_file()


def claim(base: str) -> str:
    """Keep a base stored until the claim, whose name this gives, is released. Runs in any store may share a base."""
    name = uuid4().hex
    with _locked():
        if (claims := _store() / "claims" / base).is_dir():
            (claims / name).touch()
    return name


def release(base: str, name: str) -> None:
    """Give a claim up. With the last one go the base, and the packs that only it uses.

    A base that an earlier release stored has no list of claims. Nothing says who needs it, so it stays.
    """
    claims = _store() / "claims" / base
    if not is_stored(base) or not name.isalnum() or not claims.is_dir():
        return
    with _locked():
        (claims / name).unlink(missing_ok=True)
        if claims.is_dir() and not any(claims.iterdir()):
            _forget(base)
            claims.rmdir()


def _forget(base: str) -> None:
    store = _store()
    unused = _packs(store, base)
    (store / "bases" / base).unlink()
    for other in (store / "bases").iterdir():
        if is_stored(other.name):
            unused -= _packs(store, other.name)
    for pack in unused:
        (store / "packs" / pack).unlink(missing_ok=True)


def _store() -> Path:
    return home() / "projects"


@contextmanager
def _locked() -> Iterator[None]:
    try:
        with FileLock(_store() / "lock"):
            yield
    except OSError as error:
        raise TercetError(f"Cannot store the project in {_store()}: {error.strerror}. Make room there.") from None


def _packs(store: Path, base: str) -> set[str]:
    return {entry.pack for entry in _load(store, base).entries.values()}


def _groups(items: Iterable[Item]) -> Iterator[list[Item]]:
    group: list[Item] = []
    size = 0
    for item in items:
        group.append(item)
        size += len(item.data)
        if size >= PACK_BYTES or zlib.crc32(item.name.encode(errors="replace")) % FILES_PER_PACK == 0:
            yield group
            group, size = [], 0
    if group:
        yield group


def _id(data: bytes) -> str:
    return sha256(data).hexdigest()[:32]


def _put(folder: Path, data: bytes) -> str:
    name = _id(data)
    if not (folder / name).exists():
        write_atomically(folder / name, zlib.compress(data, 3))
    return name


@lru_cache(maxsize=8)
def _load(store: Path, base: str) -> Base:
    manifest = json.loads(_unpack(store / "bases" / base))
    entries = {}
    for pack, members in manifest["packs"]:
        start = 0
        for name, form, mode, size in members:
            entries[name] = Entry(form, mode, pack, start, size)
            start += size
    return Base(base, entries, manifest["left_out"], manifest["environments"], store)


@lru_cache(maxsize=8)
def _unpack(path: Path) -> bytes:
    try:
        return zlib.decompress(path.read_bytes())
    except (FileNotFoundError, zlib.error):
        raise _missing() from None


def _missing() -> TercetError:
    return TercetError(
        f"The copy of the project that this run started from is missing from {_store()}, or damaged. "
        "Use the TERCET_HOME that the run was started with."
    )
