"""The code executor: it finds the blocks in a chat, runs them in the sandbox, and tells which files they made."""

import re
import textwrap
from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from tercet.errors import BadReply, InputError
from tercet.models.messages import clip
from tercet.project.edits import fences
from tercet.runtime.caller import CUT_OFF
from tercet.sandbox import Outcome, Sandbox, collect, put, workspace
from tercet.teams import work_dir
from tercet.teams.messages import ChatMessage, last_replies, text_of
from tercet.teams.small_models import is_program
from tercet.teams.stopping import STOP_WORD
from tercet.teams.team import Execution

MAX_WORKSPACE = 20_000_000  # bytes kept between turns
MAX_OUTPUT_TOKENS = 2000
SUCCEEDED = "0 (execution succeeded)"
_FIGURES = Path(__file__).with_name("shown_figures.py")
_NOT_KEPT = re.compile(r"\.block\.|(.*/)?\.git(/|$)", re.IGNORECASE)

Changes = dict[str, str | None]  # to the workspace: Base64, or None for a file that is gone
# For each language, its program and the ending of its files.
PROGRAMS = {
    **dict.fromkeys(("", "python", "py", "python3"), ("python", "py")),
    **dict.fromkeys(("sh", "bash", "shell"), ("bash", "sh")),
    **dict.fromkeys(("js", "javascript"), ("node", "js")),
}


class Block(NamedTuple):
    language: str
    code: str


def latest_code(messages: Sequence[ChatMessage], name: str) -> list[Block]:
    """Return the newest code since the executor `name` last spoke: of one message, or of those made side by side."""
    for end in range(len(messages), 0, -1):
        if messages[end - 1]["name"] == name:
            break
        if _code_in(messages[end - 1]):
            return [block for message in last_replies(messages[:end]) for block in _code_in(message)]
    return []


def _code_in(message: ChatMessage) -> list[Block]:
    text = text_of(message)
    if message["role"] == "assistant" and is_program(text):
        return [Block("python", text)]
    blocks = [block for block in _fenced(text) if block.language in PROGRAMS]
    return [block for block in blocks if block.language] or blocks  # beside labelled ones, a bare one is sample output


def _fenced(text: str) -> list[Block]:
    """Return the fenced blocks, or none if the reply was cut off inside its code: half a script can do harm."""
    try:
        found = fences.blocks(text.replace("\r\n", "\n").replace(f"```{STOP_WORD}", "```"))
    except BadReply:
        return []
    if found and found[-1].code.rstrip().endswith(CUT_OFF):
        return []
    return [Block(block.language, textwrap.dedent(block.code)) for block in found]


def execute(blocks: list[Block], made: Mapping[str, str], config: Execution, mode: str) -> tuple[str, Changes]:
    """Run the blocks in order until one fails, among copies of the user's files and what earlier turns made."""
    sandbox = Sandbox(mode, network=config.network, seconds=config.timeout)
    missing = sandbox.missing()
    if missing:
        return f"Nothing was run: {missing}.", {}
    originals = work_dir.read(config.work_dir)
    outputs = []
    with workspace(_overlaid(originals, {name: b64decode(data) for name, data in made.items()})) as folder:
        for block in blocks:
            status, output = _run(block, folder, sandbox)
            outputs.append(output)
            if status != SUCCEEDED:
                break
        found, skipped = collect(folder, work_dir.MAX_BYTES + MAX_WORKSPACE)
    kept, too_large = _within_limit({name: data for name, data in found.items() if originals.get(name) != data})
    changes: Changes = {name: kept.get(name) for name in sorted({*made, *kept}) if made.get(name) != kept.get(name)}
    output = clip(work_dir.without_secrets("\n".join(filter(None, outputs)), originals), MAX_OUTPUT_TOKENS)
    lines = [f"exitcode: {status}", f"Code output: {output}"]
    written = [name for name in changes if name in kept]
    for label, names in ("Files written", written), ("Too large to keep", too_large), ("Skipped", skipped):
        if names:
            lines.append(f"{label}: {clip(', '.join(names), 200)}")
    return "\n".join(lines), changes


def _overlaid(originals: dict[str, bytes], made: dict[str, bytes]) -> dict[str, bytes]:
    """Return both sets of files. Code may have put a folder where the user has a file, or the other way round."""
    folders = {str(parent) for name in made for parent in PurePosixPath(name).parents}

    def is_covered(name: str) -> bool:
        return name in folders or any(str(parent) in made for parent in PurePosixPath(name).parents)

    return {name: data for name, data in originals.items() if not is_covered(name)} | made


def _run(block: Block, folder: Path, sandbox: Sandbox) -> tuple[str, str]:
    """Return the block's status and its output."""
    program, ending = PROGRAMS[block.language]
    named = re.match(r"\s*(?:#|//)\s*filename:\s*(\S+)", block.code)
    name = named[1] if named else f".block.{ending}"
    try:
        put(folder, name, block.code)  # an earlier block may have left links anywhere
    except InputError as error:
        return "1 (execution failed)", str(error)
    put(folder, f".block.modules/{_FIGURES.name}", _FIGURES.read_bytes())
    charts = {"PYTHONPATH": str(folder / ".block.modules"), "MPLBACKEND": f"module://{_FIGURES.stem}"}
    outcome = replace(sandbox, environment=charts).run([program, f"./{name}"], folder)
    return _status(outcome), outcome.output


def _status(outcome: Outcome) -> str:
    if outcome.code == 0:
        return SUCCEEDED
    cause = f": {outcome.ending}" if outcome.limit else ""
    return f"{outcome.code or 1} (execution failed{cause})"


def _within_limit(files: Mapping[str, bytes]) -> tuple[dict[str, str], list[str]]:
    kept, too_large, total = {}, [], 0
    for name, data in sorted(files.items()):
        if _NOT_KEPT.match(name):
            continue
        if total + len(data) > MAX_WORKSPACE:
            too_large.append(name)
        else:
            total += len(data)
            kept[name] = b64encode(data).decode()
    return kept, too_large
