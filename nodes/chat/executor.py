"""The code executor: it runs the others' code blocks in the sandbox, and its files live in the run's state."""

import re
import textwrap
from base64 import b64decode, b64encode
from collections.abc import Sequence
from pathlib import Path

from tercet.errors import InputError
from tercet.files import inside
from tercet.models.messages import clip
from tercet.nodes.chat.state import ChatMessage
from tercet.nodes.chat.team import Execution
from tercet.sandbox import Sandbox, workspace

MAX_WORKSPACE = 20_000_000  # bytes kept between turns
_PROGRAMS = {
    **dict.fromkeys(("", "python", "py", "python3"), ("python", "py")),
    **dict.fromkeys(("sh", "bash", "shell"), ("bash", "sh")),
    **dict.fromkeys(("js", "javascript"), ("node", "js")),
}
Block = tuple[str, str]


def latest_code(messages: Sequence[ChatMessage], name: str) -> list[Block]:
    """The blocks of the newest message that has any, among those since the executor last spoke."""
    for each in reversed(messages):
        if each["name"] == name:
            break
        found = re.findall(r"^[ \t]*```[ \t]*(\w*)[^\n]*\n(.*?)^[ \t]*```", each["content"], re.S | re.M)
        blocks = [
            (language.lower(), textwrap.dedent(code)) for language, code in found if language.lower() in _PROGRAMS
        ]
        if blocks:  # beside labelled blocks, an unlabelled one is sample output
            return [block for block in blocks if block[0]] or blocks
    return []


def execute(
    blocks: list[Block], files: dict[str, str], config: Execution, mode: str
) -> tuple[str, dict[str, str | None]]:
    """Run the blocks in order until one fails. Gives the reply, and the changes to the files."""
    sandbox = Sandbox(mode, network=config.network, seconds=config.timeout)
    if missing := sandbox.missing():
        return f"Nothing was run: {missing}.", {}
    outputs = []
    with workspace({name: b64decode(data) for name, data in files.items()}) as folder:
        for language, code in blocks:
            program, ending = _PROGRAMS[language]
            named = re.match(r"\s*(?:#|//)\s*filename:\s*(\S+)", code)
            try:
                script = inside(folder, named[1] if named else f".block.{ending}")
                script.parent.mkdir(parents=True, exist_ok=True)
                script.unlink(missing_ok=True)
                script.write_text(code, encoding="utf-8")
            except (InputError, OSError) as error:
                return f"exitcode: 1 (execution failed)\nCode output: {error}", {}
            outcome = sandbox.run([program, f"./{script.relative_to(folder)}"], folder)
            outputs.append(outcome.output)
            if outcome.code != 0:
                break
        kept, too_large = _collect(folder)
    status = (
        "0 (execution succeeded)"
        if outcome.code == 0
        else f"{outcome.code or 1} (execution failed{f': {outcome.ending}' * bool(outcome.limit)})"
    )
    output = clip("\n".join(filter(None, outputs)), 2000)
    reply = f"exitcode: {status}\nCode output: {output}" + f"\nToo large to keep: {', '.join(too_large)}" * bool(
        too_large
    )
    return reply, {name: kept.get(name) for name in {*files, *kept} if files.get(name) != kept.get(name)}


def _collect(folder: Path) -> tuple[dict[str, str], list[str]]:
    kept, too_large, total = {}, [], 0
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder).as_posix()
        # A link could point at a file that the sandbox kept from the code.
        if path.resolve() == path and path.is_file() and not re.match(r"\.block\.|(.*/)?\.git(/|$)", name, re.I):
            if total + path.stat().st_size > MAX_WORKSPACE:
                too_large.append(name)
            else:
                total += path.stat().st_size
                kept[name] = b64encode(path.read_bytes()).decode()
    return kept, too_large
