"""`tercet read`: what `ask` would find in some documents, and what it would not."""

import json
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tercet.cli.options import Json
from tercet.cli.terminal import note, say
from tercet.errors import InputError
from tercet.files import expanded

if TYPE_CHECKING:
    from tercet.retrieval.documents import Document


def read(
    paths: Annotated[list[Path], typer.Argument(help="Files or folders.", show_default=False, readable=False)],
    as_json: Json = False,
) -> None:
    """Show the text that ask finds in documents, and what could not be read."""
    from tercet.retrieval.documents import Document, find_documents
    from tercet.retrieval.readers import ocr

    paths = list(map(expanded, paths))
    for path in paths:
        if not path.exists():
            raise InputError(f"There is no file or folder {path}. Check the path.")
    skipped: dict[str, str] = {}
    found = find_documents(map(str, paths), skipped)
    documents = [Document(path, path in paths, partial(_show_ocr, path)) for path in found]
    if as_json:
        _print_json(documents, skipped)
    else:
        _print_text(documents, skipped)
    ocr.sweep()


def _show_ocr(path: Path, done: int, total: int) -> None:
    if done < total:
        note(f"OCR of {path.name} · {done + 1:,} of {total:,}", "dim")


def _print_text(documents: list["Document"], skipped: dict[str, str]) -> None:
    passages = 0
    for document in documents:
        for chunk in document.chunks():
            passages += 1
            say(f"[{chunk.passage['location']}]", "bold")
            say(f"{chunk.shown}\n")
    problems = [*skipped.values(), *(problem for document in documents for problem in document.problems)]
    for problem in problems:
        note(problem)
    note(f"Files: {len(documents):,}. Passages: {passages:,}. Problems: {len(problems):,}.", "dim")


def _print_json(documents: list["Document"], skipped: dict[str, str]) -> None:
    """Written a passage at a time, so that a large file's text is never in memory."""
    write = sys.stdout.write
    write("[")
    comma = ""
    for document in documents:
        write(f'{comma}\n  {{"path": {json.dumps(document.name)}, "text": "')
        gap = ""
        for chunk in document.chunks():
            write(json.dumps(gap + chunk.shown)[1:-1])
            gap = "\n\n"
        write(f'", "problems": {json.dumps(document.problems)}}}')
        comma = ","
    for path, problem in skipped.items():
        write(f"{comma}\n  {json.dumps({'path': path, 'text': '', 'problems': [problem]})}")
        comma = ","
    write("\n]\n")
