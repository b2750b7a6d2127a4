"""The code in a chat's messages that an executor is to run."""

import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from tercet.errors import BadReply
from tercet.project.edits import fences
from tercet.runtime.caller import CUT_OFF
from tercet.teams.messages import ChatMessage, text_of
from tercet.teams.small_models import is_program
from tercet.teams.stopping import STOP_WORD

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
    """The blocks of the newest message that has any, among those since the executor last spoke."""
    for message in reversed(messages):
        if message["name"] == name:
            break
        text = text_of(message)
        if message["role"] == "assistant" and is_program(text):
            return [Block("python", text)]
        blocks = [block for block in _fenced(text) if block.language in PROGRAMS]
        if blocks:  # beside labelled blocks, an unlabelled one is sample output
            return [block for block in blocks if block.language] or blocks
    return []


def _fenced(text: str) -> list[Block]:
    """None of a reply that was cut off inside its code, since half a script can do harm."""
    try:
        found = fences.blocks(text.replace("\r\n", "\n").replace(f"```{STOP_WORD}", "```"))
    except BadReply:
        return []
    if found and found[-1].code.rstrip().endswith(CUT_OFF):
        return []
    return [Block(block.language, textwrap.dedent(block.code)) for block in found]
