"""The code executor: it runs the others' code blocks in the sandbox, and its files live in the run's state."""

import ast
import re
import textwrap
import warnings
from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from tercet.errors import InputError
from tercet.models.messages import clip
from tercet.nodes.chat import work_dir
from tercet.nodes.chat.approval import decide
from tercet.nodes.chat.messages import ChatMessage, ToolUse, text_of
from tercet.nodes.chat.team import Agent, Execution
from tercet.runtime.caller import Caller
from tercet.sandbox import Outcome, Sandbox, collect, put, workspace

MAX_WORKSPACE = 20_000_000  # bytes kept between turns
MAX_OUTPUT_TOKENS = 2000
SUCCEEDED = "0 (execution succeeded)"
_PROGRAMS = {
    **dict.fromkeys(("", "python", "py", "python3"), ("python", "py")),
    **dict.fromkeys(("sh", "bash", "shell"), ("bash", "sh")),
    **dict.fromkeys(("js", "javascript"), ("node", "js")),
}
_FENCED = re.compile(r"^[ \t]*(`{3,})[ \t]*(\w*)[^\n]*\n(.*?)^[ \t]*\1", re.DOTALL | re.MULTILINE)
_FIGURES = Path(__file__).with_name("shown_figures.py")
_NOT_KEPT = re.compile(r"\.block\.|(.*/)?\.git(/|$)", re.IGNORECASE)

Changes = dict[str, str | None]  # to the workspace: Base64, or None for a file that is gone


class Block(NamedTuple):
    language: str
    code: str


def latest_code(messages: Sequence[ChatMessage], name: str) -> list[Block]:
    """The blocks of the newest message that has any, among those since the executor last spoke."""
    for message in reversed(messages):
        if message["name"] == name:
            break
        text = text_of(message)
        if message["role"] == "assistant" and _is_program(text):
            return [Block("python", text)]
        found = [Block(language.lower(), textwrap.dedent(code)) for _, language, code in _FENCED.findall(text)]
        blocks = [block for block in found if block.language in _PROGRAMS]
        if blocks:  # beside labelled blocks, an unlabelled one is sample output
            return [block for block in blocks if block.language] or blocks
    return []


def _is_program(text: str) -> bool:
    """Whether a whole reply is Python that a model left unfenced. No prose both imports and parses."""
    if not text.startswith(("import ", "from ", "# ")):
        return False
    try:
        with warnings.catch_warnings(action="ignore"):
            statements = ast.parse(text).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return len(statements) > 1 and any(isinstance(each, ast.Import | ast.ImportFrom) for each in statements)


def run_code(
    agent: Agent, blocks: list[Block], made: Mapping[str, str], mode: str, caller: Caller
) -> tuple[str, Changes]:
    """The executor's reply, and the changes to its files."""
    config = agent.code_execution_config
    assert config
    lead = ""
    if agent.approve_tools:
        calls = _approved(agent, blocks)
        refusals = [call["result"] for call in calls if "result" in call]
        if refusals:
            return f"Nothing was run. {refusals[0]}", {}
        proposed, blocks = blocks, [_block_of(call) for call in calls]
        if not all(block.code and block.language in _PROGRAMS for block in blocks):
            return "Nothing was run. The user's edit has no code in a language that can be run.", {}
        if blocks != proposed:
            lead = f"The user changed the code to:\n{_shown(blocks)}\n"
    text, changes = caller.once("execute", lambda: execute(blocks, made, config, mode))
    return lead + text, changes


def _approved(agent: Agent, blocks: list[Block]) -> list[ToolUse]:
    calls: list[ToolUse] = [{"name": "execute", "args": block._asdict()} for block in blocks]
    return decide(agent.name, f"{agent.name} wants to run:\n{_shown(blocks)}\n", calls)


def _block_of(call: ToolUse) -> Block:
    language = call["args"].get("language", call.get("proposed", {}).get("language"))
    return Block(str(language).lower(), str(call["args"].get("code", "")))


def _shown(blocks: Sequence[Block]) -> str:
    """Indented, not fenced, so that no executor takes it for new code."""
    return "\n".join(textwrap.indent(block.code.rstrip(), "    ") for block in blocks)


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
    output = clip("\n".join(filter(None, outputs)), MAX_OUTPUT_TOKENS)
    lines = [f"exitcode: {status}", f"Code output: {output}"]
    written = [name for name in changes if name in kept]
    for label, names in ("Files written", written), ("Too large to keep", too_large), ("Skipped", skipped):
        if names:
            lines.append(f"{label}: {clip(', '.join(names), 200)}")
    return "\n".join(lines), changes


def _overlaid(originals: dict[str, bytes], made: dict[str, bytes]) -> dict[str, bytes]:
    """Code may have put a folder where the user has a file, or the other way round."""
    folders = {str(parent) for name in made for parent in PurePosixPath(name).parents}

    def is_covered(name: str) -> bool:
        return name in folders or any(str(parent) in made for parent in PurePosixPath(name).parents)

    return {name: data for name, data in originals.items() if not is_covered(name)} | made


def _run(block: Block, folder: Path, sandbox: Sandbox) -> tuple[str, str]:
    """The block's status and its output."""
    program, ending = _PROGRAMS[block.language]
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
    if outcome.limit:
        return f"{outcome.code or 1} (execution failed: {outcome.ending})"
    return f"{outcome.code or 1} (execution failed)"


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
