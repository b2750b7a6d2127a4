"""Reading an existing project, as git would see it and without its secrets."""

import re
from base64 import b64encode
from collections.abc import Iterator
from pathlib import Path

from pathspec import GitIgnoreSpec

from tercet.errors import InputError
from tercet.files import is_secret, read_text
from tercet.project.snapshot import Files

MAX_FILES = 5000
MAX_BYTES = 50_000_000
_NEVER = {".git", ".hg", ".svn", ".venv", "venv", "node_modules", "__pycache__", ".DS_Store", "WareHouse"}
_CACHE = re.compile(r"\.\w+_cache|\.tox")


def read_project(folder: Path) -> tuple[Files, dict[str, str], list[str]]:
    """Its text files, its other files in Base64, and the names left out as secrets or links."""
    if not folder.is_dir():
        raise InputError(f"The project {folder} is not a folder. Check the path.")
    files: Files = {}
    assets: dict[str, str] = {}
    left_out, total = [], 0
    try:
        for path in _walk(folder, []):
            name = path.relative_to(folder).as_posix()
            if path.is_symlink() or is_secret(path.name) or not path.is_file():
                left_out.append(name)
                continue
            total += path.stat().st_size
            if total > MAX_BYTES or len(files) + len(assets) >= MAX_FILES:
                limit = f"{MAX_FILES} files or {MAX_BYTES // 1_000_000} MB"
                raise InputError(f"{folder} has more than {limit}. List what is not needed in its .gitignore.")
            data = path.read_bytes()
            if re.search(rb"^-----BEGIN [A-Z ]*PRIVATE KEY", data, re.M):
                left_out.append(name)
            elif b"\0" not in data and data.decode(errors="ignore").encode() == data:
                files[name] = data.decode()
            else:
                assets[name] = b64encode(data).decode()
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from None
    if not files:
        raise InputError(f"{folder} has no text files to change.")
    return files, assets, left_out


def _walk(folder: Path, rules: list[tuple[Path, GitIgnoreSpec]]) -> Iterator[Path]:
    if (ignore := folder / ".gitignore").is_file():
        rules = [(folder, GitIgnoreSpec.from_lines(read_text(ignore).splitlines())), *rules]
    for path in sorted(folder.iterdir()):
        slash = "/" if path.is_dir() else ""
        rulings = (spec.check_file(f"{path.relative_to(base).as_posix()}{slash}").include for base, spec in rules)
        if path.name in _NEVER or _CACHE.fullmatch(path.name) or next((r for r in rulings if r is not None), False):
            continue
        if slash and not path.is_symlink() and not is_secret(path.name):
            yield from _walk(path, rules)
        else:
            yield path
