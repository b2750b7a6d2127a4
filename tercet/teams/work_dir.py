"""The executor's files: the user's own, which it gets as copies, and those it makes."""

import mimetypes
import os
import re
from base64 import b64decode, b64encode
from collections.abc import Mapping
from pathlib import Path

from tercet.errors import InputError, TercetError
from tercet.files import home
from tercet.privacy import secrets
from tercet.privacy.masks import Mask, scrubbed

MAX_BYTES = 250_000_000
MAX_FILES = 10_000
MAX_SCANNED = 5_000_000  # bytes in a file whose secrets are looked for
LISTED = 20  # files that the agents are told of
_TABLES = (".csv", ".tsv", ".jsonl")
_UNNEEDED = ("node_modules", "__pycache__", "venv")
_DATA_URL = re.compile(r"data:[\w.+/-]+;base64,")


def survey(work_dir: str) -> dict[str, Path]:
    """Return the files that code may read: none that is hidden, a secret or a link."""
    root = Path(work_dir)
    if not root.is_dir():
        raise InputError(f"work_dir: {work_dir} is not a folder.")
    files, total, store = {}, 0, home()
    for folder, subfolders, names in os.walk(root):
        wanted = [name for name in subfolders if _is_shared(name) and name not in _UNNEEDED]
        subfolders[:] = sorted(name for name in wanted if Path(folder, name) != store)
        for path in (Path(folder, name) for name in sorted(names) if _is_shared(name)):
            name = path.relative_to(root).as_posix()
            if path.is_file() and not path.is_symlink() and not secrets.is_secret_file(path, name):
                files[name] = path
                total += path.stat().st_size
        if total > MAX_BYTES or len(files) > MAX_FILES:
            raise InputError(
                f"work_dir: {work_dir} holds more than {MAX_BYTES // 1_000_000} MB or {MAX_FILES:,} files. "
                "Name a folder with only the data."
            )
    return files


def _is_shared(name: str) -> bool:
    is_text = name.encode(errors="replace").decode() == name
    return is_text and not name.startswith(".")


def read(work_dir: str) -> dict[str, bytes]:
    try:
        return {name: path.read_bytes() for name, path in survey(work_dir).items()} if work_dir else {}
    except OSError as error:
        raise TercetError(f"work_dir: cannot read {error.filename}: {error.strerror}.") from None


def without_secrets(output: str, files: Mapping[str, bytes]) -> str:
    """Hide the files' secrets in what code printed. For a file that is large or binary, scan the output."""
    texts = {name: data for name, data in files.items() if len(data) <= MAX_SCANNED and b"\0" not in data}
    found = secrets.find(output) if len(texts) < len(files) else {}
    for name, data in texts.items():
        found |= secrets.find(data.decode(errors="replace"), name)
    return Mask(found).hide(output)


def describe(work_dir: str) -> str:
    """Return the files' names, and how each table starts. It spares the agents a turn of looking."""
    files = survey(work_dir)
    tables_first = sorted(files, key=lambda name: (not name.lower().endswith(_TABLES), name.count("/")))
    lines = []
    for name in tables_first[:LISTED]:
        lines.append(f"- {name}")
        if name.lower().endswith(_TABLES) and os.access(files[name], os.R_OK):
            with files[name].open(encoding="utf-8-sig", errors="replace") as table:
                starts = scrubbed(table.read(4000).replace("\0", "")).splitlines()
            lines += [f"    {line[:200]}" for line in starts if line.strip()][:2]
    if len(files) > LISTED:
        lines.append(f"- and {len(files) - LISTED} more")
    return "\n".join(lines)


def as_result(workspace: Mapping[str, str]) -> dict[str, str]:
    """Return each file as its text. One that is not text, such as a chart, becomes a data: URL."""
    files = {}
    for name, encoded in sorted(workspace.items()):
        data = b64decode(encoded)
        text = data.decode(errors="replace")
        if text.encode() != data or "\0" in text or _DATA_URL.match(text):
            text = f"data:{mimetypes.guess_type(name)[0] or 'application/octet-stream'};base64,{encoded}"
        files[name] = text
    return files


def from_result(files: Mapping[str, str]) -> dict[str, str]:
    return {
        name: text.partition(",")[2] if _DATA_URL.match(text) else b64encode(text.encode()).decode()
        for name, text in files.items()
    }
