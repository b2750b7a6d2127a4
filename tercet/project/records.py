"""Telling Tercet's own records from the project in a folder that it built."""

import json
from pathlib import Path

FOLDER = ".tercet"  # holds all of them but verdict.md. Formats 1 and 2 kept them beside the code
RECORDS = (
    *("run.json", "dialogue.jsonl", "calls.jsonl", "task.txt", "verdict.md"),
    *("ChatChainConfig.json", "PhaseConfig.json", "RoleConfig.json"),
)
MAX_SUMMARY_BYTES = 50_000_000  # a larger run.json is somebody's data
PREFIX = "tercet-"  # put before a record's name for as long as the project has a file of that name


def records_in(folder: Path, names: list[str]) -> set[str]:
    """Which of a folder's `names` are records. A project's own task.txt or run.json is not one."""
    builds = sum(_is_summary(folder / name) for name in _spellings("run.json", names))
    earlier = {name for record in RECORDS if builds for name in _spellings(record, names)[-builds:]}
    if FOLDER not in names or not _is_summary(folder / FOLDER / "run.json"):
        return earlier
    return earlier | set(_spellings("verdict.md", names)[-builds - 1 :])


def _spellings(record: str, names: list[str]) -> list[str]:
    """The names that a record could have been given, the latest last."""
    return sorted((name for name in names if name.replace(PREFIX, "") == record), key=len)


def _is_summary(path: Path) -> bool:
    try:
        is_small = path.is_file() and path.stat().st_size <= MAX_SUMMARY_BYTES
        summary = json.loads(path.read_bytes()) if is_small else None
    except (OSError, ValueError, RecursionError):
        return False
    return isinstance(summary, dict) and {"task", "verdict", "loops"} <= summary.keys()
