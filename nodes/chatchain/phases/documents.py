"""The phases that write the files beside the code: the manual and requirements.txt."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from itertools import filterfalse

from tercet import verify
from tercet.models.replies import in_fence
from tercet.nodes.chatchain.checking import check
from tercet.nodes.chatchain.phases.dialogue import Dialogue
from tercet.nodes.chatchain.state import REQUIREMENTS
from tercet.nodes.chatchain.work import Work
from tercet.prompts import prompt

_GONE = "\0"
_COMMAND = re.compile(r"`(?:\$ )?([^`\s]+ [^`]+)`|^\s*\$ +(\S.*)")
_ADDRESS = re.compile(
    r"(?:\b[a-z]+://|\bwww\.|\blocalhost:|\b127\.0\.0\.1:)[^\s<>()\"'`\]]+|[\w.+-]+@[\w-]+(?:\.[\w-]+)+"
    r"|\b[\w-]+\.(?:com|org|net|io|dev)\b[^\s<>()\"'`\]]*|(?<=\]\()[^)#\s]+"
)
_LOCAL = re.compile(r"(?:http://)?(?:localhost|127\.0\.0\.1):(\d+)(/[^?#]*)?")
_SHELLS = ("sh", "bash", "shell", "zsh", "console", "cmd", "powershell")


def describe(dialogue: Dialogue) -> str:
    work = dialogue.work
    if dialogue.step.if_needed and work.files.original:  # a project has its own documentation
        return ""
    form = f"chatchain.manual_{dialogue.strategy.length}"
    dialogue.fields["manual_form"] = prompt(form, modality=dialogue.fields["modality"])
    unwanted = dialogue.step.if_needed and check(work)["verdict"] == "failed"
    work.findings["manual"] = dialogue.converse() if work.code and not unwanted else ""
    return work.findings["manual"]


def borne_out(text: str, evidence: str, commands: Sequence[str]) -> str:
    """A manual without the addresses that `evidence` lacks, and without commands that were not tested.

    The product's own words, such as `add milk`, may stay. A command of any other program must stand in `evidence`.
    """
    programs = {word for command in commands for word in command.split()[:1]}
    own_words = set(re.findall(r"\w+", evidence)) - programs
    is_made_up = partial(_is_made_up, evidence, own_words)
    text, wrapped = re.subn(r"\A(?:\W*manual\.md\W*\n)?```(?:markdown|md)\n", "", text.strip())
    if wrapped and in_fence(text):  # the wrapper's closing fence, which a model may also forget
        text = "".join(text.rsplit("```", 1))
    text = re.sub(r"\A\W*manual\.md\W*\n", "", text)
    parts = re.split(r"(```.*?(?:```|\Z))", text, flags=re.S)
    parts[::2] = [_prose(part, is_made_up) for part in parts[::2]]
    parts[1::2] = [_block(part, is_made_up, programs) for part in parts[1::2]]
    text = "".join(parts)
    text = re.sub(rf"(?:^.*:\**\n\s*)?[ \t]*{_GONE}\n?", "", text, flags=re.M)  # with the line that led up to it
    text = re.sub(r"^(#{2,}) .*\n\s*(?=\1 |\Z)", "", f"{text.strip()}\n", flags=re.M)  # headings left with nothing
    return re.sub(r"\n{3,}", "\n\n", text).strip()


def _block(block: str, is_made_up: Callable[[str], bool], programs: set[str]) -> str:
    language, *lines = block.strip("`").splitlines() or [""]
    is_shell = language.strip().lower() in _SHELLS
    if is_shell or any(line.partition(" ")[0] in programs for line in lines[:1]):
        lines = [f"$ {line.strip().removeprefix('$ ')}" for line in lines if line.strip()]
    return _GONE if any(map(is_made_up, lines)) else block


def _prose(text: str, is_made_up: Callable[[str], bool]) -> str:
    lines = []
    for line in text.split("\n"):
        kept = " ".join(filterfalse(is_made_up, re.split(r"(?<=[^\d\s][.!?]) +", line)))
        lines.append(kept if kept or not line else _GONE)
    return "\n".join(lines)


def _is_made_up(evidence: str, own_words: set[str], text: str) -> bool:
    for inline, typed in _COMMAND.findall(text):
        command = (inline or typed).strip()
        if command not in evidence and (typed or re.split(r"\W", command)[0] not in {"", *own_words}):
            return True
    for address in _ADDRESS.findall(text):
        address = address.rstrip(".,;:!?*")
        local = _LOCAL.fullmatch(address)
        facts = [local[1], (local[2] or "").rstrip("/")] if local else [address]
        if not all(fact in evidence for fact in facts):
            return True
    return False


def list_requirements(dialogue: Dialogue) -> str:
    write_requirements(dialogue.work)
    return dialogue.work.files.get(REQUIREMENTS, "")


def write_requirements(work: Work) -> None:
    code = work.code
    text = verify.requirements(code)
    if text is not None and REQUIREMENTS not in code and not code.original and REQUIREMENTS not in work.aside:
        work.aside.append(REQUIREMENTS)
    if text != work.files.get(REQUIREMENTS):
        work.log("Tercet", f"Brought {REQUIREMENTS} in line with the imports.")
        work.change({REQUIREMENTS: text})
    if undeclared := ", ".join(verify.undeclared(work.files)):
        work.notes.append(f"The change imports {undeclared}, which the project does not declare.")
