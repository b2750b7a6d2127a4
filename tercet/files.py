"""Reading what users save, writing without loss, and the folders that a run may touch."""

import json
import os
import re
from collections.abc import Iterable
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any
from uuid import uuid4

from platformdirs import user_data_path

from tercet.environment import variable
from tercet.errors import InputError, TercetError

MAX_TEXT = 200_000  # characters in a task, a question, a message or a plan
MAX_CONFIG_BYTES = 2_000_000


def expanded(path: str | Path) -> Path:
    """Expand a leading `~`. A name such as `~$report.docx`, which is nobody's home, stays as it is."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def absolute(path: str | Path) -> Path:
    return expanded(path).resolve()


def storable(text: str) -> str:
    """Return the text without what a database or JSON cannot hold: zero bytes, and halves of surrogate pairs."""
    return text.replace("\0", "").encode(errors="replace").decode()


def home() -> Path:
    """The private folder that holds runs and indexes."""
    folder = absolute(variable("TERCET_HOME") or user_data_path("tercet"))
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise TercetError(f"Cannot create {folder}: {error.strerror}. Set TERCET_HOME to another folder.") from None
    return folder


def is_test(name: str) -> bool:
    """Whether a project keeps this file for its tests: a test, a fixture or their data."""
    folder = r"(^|/)(tests?|specs?|fixtures?|test_?data|__(tests|snapshots|mocks|fixtures)__)/"
    file = r"(^|/)(test_[^/]*|test-[^/]*\.[cm]?js|tests?\.(py|[cm]?[jt]s)|conftest\.py)$|[_.](test|spec)\.\w+$"
    return bool(re.search(f"{folder}|{file}", name))


def digest(*parts: object) -> str:
    """A short, stable name for some values."""
    return sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:20]


def read_text(path: str | Path, max_bytes: int = MAX_CONFIG_BYTES) -> str:
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            # A pipe has no size, and may have no end.
            text = "" if Path(path).stat().st_size > max_bytes else file.read(max_bytes + 1)
        if max(Path(path).stat().st_size, len(text)) > max_bytes:
            raise InputError(f"{path} is larger than the limit of {max_bytes // 1_000_000} MB.")
        return text
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def _yaml_loader() -> Any:
    import yaml

    class Loader(yaml.SafeLoader):
        """Refuses a key given twice, as after a forgotten dash, and keeps an agent called No from being False."""

        def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
            seen = set()
            for key, _ in node.value:
                if str(key.value) in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f"the key {key.value!r} is given twice", problem_mark=key.start_mark
                    )
                seen.add(str(key.value))
            return super().construct_mapping(node, deep)

    Loader.add_constructor(
        "tag:yaml.org,2002:bool", lambda _, node: {"true": True, "false": False}.get(node.value.lower(), node.value)
    )
    return Loader


def read_config(path: str | Path) -> Any:
    """The data in a JSON or YAML file."""
    import yaml  # slow to load, and most commands need none

    if not (text := read_text(path)).strip():
        raise InputError(f"{path} is empty.")
    try:
        return json.loads(text) if str(path).lower().endswith(".json") else yaml.load(text, _yaml_loader())
    except json.JSONDecodeError as error:
        line, problem = error.lineno, f"not valid JSON, which has no comments or trailing commas: {error.msg}"
    except yaml.MarkedYAMLError as error:
        line, problem = error.problem_mark.line + 1 if error.problem_mark else 1, f"not valid YAML: {error.problem}"
    except (yaml.YAMLError, ValueError, RecursionError):
        raise InputError(f"{path} is not valid YAML or JSON.") from None
    # Quoted, so that a tab or a no-break space shows.
    near = "\n".join(text.split("\n")[max(line - 2, 0) : line])[-160:]
    raise InputError(f"{path}, line {line}: {problem}. Near: {near!r}")


def numbered_lines(path: str | Path, max_bytes: int) -> list[tuple[int, str]]:
    """The lines of a JSON Lines file that are not blank. U+2028 may stand inside one, so only LF splits."""
    text = read_text(path, max_bytes)
    if re.match(r"\s*\[\s*\{", text) and text.rstrip().endswith("]"):
        raise InputError(f"{path} is a JSON array. Save it as JSON Lines: one object on each line.")
    return [(number, line.strip()) for number, line in enumerate(text.split("\n"), 1) if line.strip()]


def create(path: Path, data: bytes, mode: int) -> None:
    """Write a new file that has `mode`, less the umask, from the start. That may be private, or read-only."""
    with open(path, "xb", opener=partial(os.open, mode=mode)) as file:
        file.write(data)


def write_atomically(path: Path, content: str | bytes, mode: int | None = None) -> None:
    """Write a file whole or not at all. Without a `mode`, a file that is replaced keeps its permissions."""
    data = content.encode() if isinstance(content, str) else content
    path.parent.mkdir(parents=True, exist_ok=True)
    if not mode and path.is_file() and not path.is_symlink():
        mode = path.stat().st_mode
    draft = path.with_name(f".tercet-{uuid4().hex}")
    usual = 0o766 if data.startswith(b"#!") else 0o666  # of which the umask takes some away
    try:
        create(draft, data, mode or usual)
        if mode:
            draft.chmod(mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def allowed_folders(allow: Iterable[str | Path] | None) -> list[str]:
    """The operator's folders: those given, else TERCET_ALLOW_PATHS, else the current one."""
    if isinstance(allow, str | Path):
        allow = [allow]
    if allow is None:
        allow = (variable("TERCET_ALLOW_PATHS") or ".").split(os.pathsep)
    return [str(absolute(folder)) for folder in allow if folder]


def permit(path: str | Path, allow: Iterable[str]) -> Path:
    """The absolute form of a path from a run's input, provided that the operator allows it."""
    resolved = absolute(path)
    if not any(resolved.is_relative_to(folder) for folder in allow):
        raise InputError(
            f"{path} is outside the allowed folders. Add its folder to TERCET_ALLOW_PATHS or build_graph(allow=...)."
        )
    return resolved
