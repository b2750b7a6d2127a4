"""Reading documents into passages, each located by its page or lines."""

import csv
import io
import json
import logging
import os
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from tercet.errors import InputError
from tercet.files import is_secret, numbered_lines, read_text
from tercet.retrieval.passages import Passage, sentences

MAX_FILE_BYTES = 200_000_000
MAX_FILES = 50_000
PASSAGE = 1000  # characters, where a document does not mark its own
LONGEST = 2 * PASSAGE


def find_documents(paths: Iterable[str]) -> Iterator[Path]:
    """The named files, and the visible ones in the named folders. A link out of a folder is not followed."""
    for root in map(Path, paths):
        if not root.is_dir():
            yield root
        for folder, subfolders, names in os.walk(root):
            subfolders[:] = sorted(n for n in subfolders if n[0] != "." and n not in ("node_modules", "__pycache__"))
            visible = (Path(folder, name) for name in sorted(names) if name[0] != "." and not is_secret(name))
            yield from (path for path in visible if path.is_file() and path.resolve().is_relative_to(root))


def read_document(path: Path, problems: list[str], named: bool) -> list[Passage]:
    """Its passages. What cannot be read goes into `problems`. A file that the user `named` may have any ending."""
    reader = _READERS.get(path.suffix.lower(), _text if named else None)
    try:
        if reader is None:
            raise InputError(f"{path} is not a kind of document that can be searched.")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES // 1_000_000} MB.")
        passages = [passage for passage in reader(path, problems) if passage["text"].strip()]
        if not passages and not problems:
            problems.append(f"{path} has no text.")
        return passages
    except InputError as error:
        problems.append(str(error))
    except Exception as error:  # the parsers of damaged files raise all kinds
        problems.append(f"{path} cannot be read ({error or type(error).__name__}).")
    return []


def _text(path: Path, problems: list[str]) -> Iterator[Passage]:
    if "\0" in (text := read_text(path, MAX_FILE_BYTES)):
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.")
    return _grouped(path, path.stem, "line", enumerate(text.split("\n"), 1))


def _html(path: Path, problems: list[str]) -> Iterator[Passage]:
    from bs4 import BeautifulSoup
    from bs4.element import NavigableString

    page = BeautifulSoup(path.read_bytes(), "html.parser")
    title = page.title.get_text(strip=True) if page.title else path.stem
    for hidden in page(["script", "style", "title", "template", "noscript"]):
        hidden.decompose()
    blocks: list[tuple[int, str]] = [(1, "")]
    for part in page.descendants:
        if type(part) is NavigableString:
            blocks[-1] = (blocks[-1][0], blocks[-1][1] + part)
        elif re.fullmatch(r"p|div|h\d|li|tr|br|pre|d[dt]|section|article|blockquote", getattr(part, "name", "") or ""):
            blocks.append((getattr(part, "sourceline", None) or 1, ""))
        elif getattr(part, "name", "") in ("td", "th"):
            blocks[-1] = (blocks[-1][0], f"{blocks[-1][1]} ")
    return _grouped(path, title, "line", ((line, " ".join(text.split())) for line, text in blocks))


def _pdf(path: Path, problems: list[str]) -> Iterator[Passage]:
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.ERROR)
    for number, page in enumerate(PdfReader(path).pages, 1):
        yield from _grouped(path, path.stem, "page", ((number, line) for line in page.extract_text().split("\n")))


def _word(path: Path, problems: list[str]) -> Iterator[Passage]:
    from docx import Document
    from docx.table import Table

    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
            raise InputError(f"{path} unpacks to more than the limit of {MAX_FILE_BYTES // 1_000_000} MB.")
    texts = (
        "\n".join(" | ".join(cell.text for cell in row.cells) for row in part.rows)
        if isinstance(part, Table)
        else part.text
        for part in Document(str(path)).iter_inner_content()
    )
    return _grouped(path, path.stem, "paragraph", enumerate(texts, 1))


def _table(path: Path, problems: list[str]) -> Iterator[Passage]:
    text = read_text(path, MAX_FILE_BYTES)
    csv.field_size_limit(MAX_FILE_BYTES)

    def widths(delimiter: str) -> list[int]:
        return [len(row) for row in csv.reader(io.StringIO(text[:20_000]), delimiter=delimiter) if any(row)][:20]

    def evenness(delimiter: str) -> tuple[int, int]:
        return max(
            ((found.count(width), width) for found in [widths(delimiter)] for width in found if width > 1),
            default=(0, 0),
        )

    rows = csv.reader(io.StringIO(text), delimiter=max(",;\t|", key=evenness))
    filled, start = [], 1
    for row in rows:
        if any(cells := [cell.strip() for cell in row]) and not (start == 1 and cells[0].startswith("sep=")):
            filled.append((start, cells))
        start = rows.line_num + 1
    # A spreadsheet may have titles above its header, which is the first row to fill about all of the columns.
    counts = [sum(map(bool, cells)) for _, cells in filled[:10]]
    at = next((i for i, count in enumerate(counts) if count >= max(2, max(counts) * 2 / 3)), 0)
    yield from _grouped(path, path.stem, "line", ((line, " ".join(cells)) for line, cells in filled[:at]))
    for line, cells in filled[at + 1 :]:
        header = [*filled[at][1], *(f"column {i + 1}" for i in range(len(filled[at][1]), len(cells)))]
        yield from _record(path, line, [(key, cell) for key, cell in zip(header, cells, strict=False) if cell])


def _json_lines(path: Path, problems: list[str]) -> Iterator[Passage]:
    bad = []
    for number, line in numbered_lines(path, MAX_FILE_BYTES):
        try:
            fields = [(key, str(value)) for key, value in json.loads(line).items() if value is not None]
        except (ValueError, AttributeError):
            bad.append(number)
        else:
            yield from _record(path, number, fields)
    if bad:
        problems.append(f"{path}: {len(bad)} lines are not JSON objects, first line {bad[0]}.")


def _record(path: Path, line: int, fields: list[tuple[str, str]]) -> Iterator[Passage]:
    named = {key.strip().lower(): value for key, value in fields}
    text = named.get("text") or "; ".join(f"{key}: {value}" if key else value for key, value in fields)
    return _grouped(path, named.get("title") or path.stem, "line", [(line, text)])


def _grouped(path: Path, title: str, unit: str, pieces: Iterable[tuple[int, str]]) -> Iterator[Passage]:
    """Join numbered lines or paragraphs into passages, and split those that are too long."""
    group: list[tuple[int, str]] = []
    length = 0

    def passage() -> Passage:
        numbers = [number for number, text in group if text]
        place = f"{unit} {numbers[0]}" if numbers[0] == numbers[-1] else f"{unit}s {numbers[0]}-{numbers[-1]}"
        text = "\n".join(text for _, text in group).strip().replace("\0", "")
        return {"title": _storable(title.strip()), "location": _storable(f"{path}, {place}"), "text": _storable(text)}

    for number, whole in pieces:
        for text in _split(whole.strip()):
            at_break = not group or not group[-1][1] or group[-1][1].endswith((".", "。", "?", "!"))
            if length and text and length + len(text) > (PASSAGE if at_break and length > 200 else LONGEST):
                yield passage()
                group, length = [], 0
            group.append((number, text))
            length += len(text)
    if length:
        yield passage()


def _split(text: str) -> Iterator[str]:
    if len(text) <= LONGEST:
        yield text
        return
    part = ""
    for sentence in sentences(text):
        for piece in re.findall(rf".{{1,{PASSAGE}}}(?:\s|$)|.{{{PASSAGE}}}", sentence, re.S):
            if part and len(part) + len(piece) > PASSAGE:
                yield part.strip()
                part = ""
            part += piece
    yield part.strip()


def _storable(text: str) -> str:
    return text.encode(errors="replace").decode()


_READERS: dict[str, Callable[[Path, list[str]], Iterator[Passage]]] = {
    **dict.fromkeys((".txt", ".text", ".md", ".markdown", ".rst", ".log"), _text),
    **dict.fromkeys((".html", ".htm", ".xhtml"), _html),
    **dict.fromkeys((".csv", ".tsv"), _table),
    **dict.fromkeys((".jsonl", ".ndjson"), _json_lines),
    ".pdf": _pdf,
    ".docx": _word,
}
