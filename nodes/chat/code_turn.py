"""An executor's turn: a person may approve or edit the code, and then it runs once."""

import textwrap
from collections.abc import Mapping, Sequence

from tercet.nodes.chat.approval import decide
from tercet.runtime.caller import Caller
from tercet.teams.code import PROGRAMS, Block
from tercet.teams.executor import Changes, execute
from tercet.teams.messages import ToolUse
from tercet.teams.team import Agent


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
        if not all(block.code and block.language in PROGRAMS for block in blocks):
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
