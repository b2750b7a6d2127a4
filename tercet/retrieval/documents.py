"""Finding the documents in a folder, and reading one into passages."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from tercet.errors import InputError
from tercet.files import storable
from tercet.privacy import secrets
from tercet.privacy.masks import MARK, Mask, scrubbed
from tercet.retrieval import readers
from tercet.retrieval.blocks import Block, Grid, Source
from tercet.retrieval.chunks import Chunk, chunks
from tercet.retrieval.tables.columns import LONGEST_EXAMPLE, Survey, Surveyed
from tercet.retrieval.tables.grids import layout, row_blocks, with_tables
from tercet.retrieval.tables.values import Value

MAX_FILES = 50_000
_NOT_DOCUMENTS = ("node_modules", "__pycache__", "__MACOSX", "Thumbs.db", "desktop.ini")


def find_documents(paths: Iterable[str], skipped: dict[str, str]) -> list[Path]:
    """The named files, and the visible ones in the named folders, each once. `skipped` gets problems by path."""
    found: dict[Path, None] = {}
    for root in map(Path, paths):
        for path in _walk(root, skipped) if root.is_dir() else [root]:
            found[path] = None
            if len(found) > MAX_FILES:
                raise InputError(f"The documents are more than {MAX_FILES:,} files. Name a smaller folder.")
    return list(found)


def _walk(root: Path, skipped: dict[str, str]) -> Iterator[Path]:
    from tercet.privacy.ignored import Ignored  # slow to load, and a named file needs none

    def skip(path: object, why: str) -> None:
        name = storable(str(path))
        skipped[name] = f"{name} {why}"

    def refused(error: OSError) -> None:
        skip(error.filename, f"cannot be opened ({error.strerror}).")

    real_root = root.resolve()
    ignored, left_out = Ignored(real_root), 0
    for folder, subfolders, names in os.walk(root, onerror=refused):
        if "pyvenv.cfg" in names and Path(folder) != root:
            subfolders.clear()
            continue
        subfolders[:] = sorted(filter(_is_visible, subfolders))
        for name in [*sorted(filter(_is_visible, names)), *subfolders]:
            path = Path(folder, name)
            try:
                real = Path(os.path.realpath(path)) if path.is_symlink() else real_root / path.relative_to(root)
                if ignored.root(path.relative_to(root).as_posix(), name in subfolders):
                    left_out += name not in subfolders
                elif not real.is_relative_to(real_root):
                    skip(path, "is a link out of the folder. Name its target to have it read.")
                elif path.is_symlink() and path.is_file() and ignored.root(real.relative_to(real_root).as_posix()):
                    left_out += 1
                elif path.is_file():
                    yield path
            except OSError as error:
                refused(error)
    if left_out:
        files = "1 file" if left_out == 1 else f"{left_out:,} files"
        skip(root, f"has {files} that git ignores. Name a file or its folder to have it read.")


def _is_visible(name: str) -> bool:
    return not name.startswith(".") and name not in _NOT_DOCUMENTS


class Document:
    """One reading of a file. `problems`, `tables` and `rows` are complete once `chunks` has been gone through."""

    def __init__(self, path: Path, named: bool, on_ocr: Callable[[int, int], None] | None = lambda *_: None) -> None:
        self.name = storable(str(path))
        self.named = named  # a file that the user named is taken for text if its ending is unknown
        self.source = Source(path, self.name, on_ocr=on_ocr)
        self.tables: list[Surveyed] = []
        self._surveys: list[Survey] = []
        self._secrets: dict[str, str] = {}

    @property
    def problems(self) -> list[str]:
        return list(dict.fromkeys(map(storable, self.source.problems)))

    def chunks(self) -> Iterator[Chunk]:
        path = self.source.path
        if not self.named and secrets.is_secret_file(path, Path(os.path.realpath(path)).name):
            self.source.problems.append(f"{self.name} is a secret, such as a key or a file of passwords.")
            return
        has_text = False
        for chunk in self._without_secrets(chunks(self.name, readers.guarded(self.source, self._blocks()))):
            has_text = True
            yield chunk
        # A planner is shown the starts of each column's first values.
        starts = {secret[:LONGEST_EXAMPLE] for secret in self._secrets.values()}
        for column in (column for table in self.tables for column in table["columns"]):
            if secrets.names_passwords(column["name"]) or any(a in b for a in starts for b in column["examples"]):
                column["examples"] = []
        for table in self.tables:
            table["notes"] = Mask(self._secrets).hide(table["notes"])
        if not has_text and not self.problems:
            self.source.problems.append(f"{self.name} has no text.")

    def _without_secrets(self, given: Iterable[Chunk]) -> Iterator[Chunk]:
        open_key = ""  # a private key may go on in the next passage
        for chunk in given:
            text = open_key + chunk.passage["text"]
            starts = list(secrets.KEY_START.finditer(text))
            open_key = text[starts[-1].start() :] + "\n" if starts else ""
            if "-----END" in open_key or len(open_key) > secrets.LONGEST_KEY:
                open_key = ""
            if found := secrets.find(f"{chunk.subject}\n{chunk.heading}\n{text}", self.name):
                self.source.problems.append(f"{self.name}: its passwords or keys, which stand as <secret> in the text.")
                self._secrets |= found
                chunk = Chunk(*Mask(found).hide(chunk))
            yield chunk

    def rows(self) -> Iterator[tuple[str, list[list[Value | None]]]]:
        """The tables' values in batches, each with its table's `part`."""
        mask = Mask(self._secrets)
        for table, survey in zip(self.tables, self._surveys, strict=True):
            hidden = [secrets.names_passwords(column["name"]) for column in table["columns"] if column["name"]]
            for batch in survey.batches(table["columns"]):
                if any(hidden):
                    batch = [
                        [MARK if hide and cell else cell for hide, cell in zip(hidden, row, strict=True)]
                        for row in batch
                    ]
                yield table["part"], mask.hide(batch)

    def _blocks(self) -> Iterator[Block]:
        for found in with_tables(readers.read(self.source, self.named)):
            yield from self._table(found) if isinstance(found, Grid) else [found]

    def _table(self, grid: Grid) -> Iterator[Block]:
        parts = layout(grid)
        survey = Survey(grid, parts.header)
        for block in row_blocks(grid, parts._replace(body=survey.watch(parts.body))):
            if not grid.in_text:
                yield block
        if survey.is_table() and survey.doubt:
            place = grid.part or "its table"
            self.source.lost(f"{place} is searched as text but not offered to SQL, because {survey.doubt}.")
        elif survey.is_table():
            self.tables.append(scrubbed(survey.result()))
            self._surveys.append(survey)
