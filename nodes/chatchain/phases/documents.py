"""The phases that write the files beside the code: the manual and requirements.txt."""

import re

from tercet import verify
from tercet.models.replies import in_fence
from tercet.nodes.chatchain.checking import check
from tercet.nodes.chatchain.phases.dialogue import Dialogue
from tercet.nodes.chatchain.state import REQUIREMENTS
from tercet.nodes.chatchain.work import Work
from tercet.prompts import prompt

_GONE = "\0"
_TOOLS = (
    r"python3?|py|pip3?|pipx|uv|poetry|conda|node|npm|npx|yarn|git|cd|curl|wget|docker|sudo|apt(?:-get)?|brew|make"
    r"|go|cargo|javac?|gcc|g\+\+|ruby|php|dotnet|bash|sh|chmod|source|flask|uvicorn|streamlit|pytest|open|mkdir|export"
)
_INLINE_COMMAND = re.compile(rf"`(?:\$ )?((?:(?:{_TOOLS}) +|\./)[^`]+)`")
_COMMAND_LINE = re.compile(rf"^\s*(?:\$ +(\S.*)|((?:(?:{_TOOLS}) +|\./)\S.*(?<![.:,])))$")
_COMMAND_IN_PROSE = re.compile(
    r"\b(git clone \S+|(?:pip3?|npm|apt(?:-get)?|brew) install\b[^.`]*|(?:python3?|node) \S+\.\w+)"
)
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
    # Asked for more than a few sentences, a small model describes features that the product does not have.
    length = "full" if dialogue.profile.judges_code else "brief"
    dialogue.fields["manual_form"] = prompt(f"chatchain.manual_{length}", modality=dialogue.fields["modality"])
    unwanted = dialogue.step.if_needed and check(work)["verdict"] == "failed"
    work.findings["manual"] = dialogue.converse() if work.code and not unwanted else ""
    return work.findings["manual"]


def borne_out(text: str, evidence: str) -> str:
    """A description without the commands and addresses that `evidence` does not hold."""
    text, wrapped = re.subn(r"\A(?:\W*manual\.md\W*\n)?```(?:markdown|md)\n", "", text.strip())
    if wrapped and in_fence(text):  # the wrapper's closing fence, which a model may also forget
        text = "".join(text.rsplit("```", 1))
    text = re.sub(r"\A\W*manual\.md\W*\n", "", text)
    parts = re.split(r"(```.*?(?:```|\Z))", text, flags=re.S)
    text = "".join(_block(part, evidence) if at % 2 else _prose(part, evidence) for at, part in enumerate(parts))
    text = re.sub(rf"(?:^.*:\**\n\s*)?[ \t]*{_GONE}\n?", "", text, flags=re.M)  # with the line that led up to it
    text = re.sub(r"^(#{2,}) .*\n\s*(?=\1 |\Z)", "", f"{text.strip()}\n", flags=re.M)  # headings left with nothing
    return re.sub(r"\n{3,}", "\n\n", text).strip()


def _block(block: str, evidence: str) -> str:
    language, *lines = block.strip("`").splitlines() or [""]
    if language.strip().lower() in _SHELLS:
        made_up = any(line.strip().removeprefix("$ ") not in evidence for line in lines)
    else:
        made_up = any(_is_made_up(line, evidence) for line in lines)
    return _GONE if made_up else block


def _prose(text: str, evidence: str) -> str:
    lines = []
    for line in text.split("\n"):
        sentences = re.split(r"(?<=[^\d\s][.!?]) +", line)
        kept = " ".join(sentence for sentence in sentences if not _is_made_up(sentence, evidence))
        lines.append(kept if kept or not line else _GONE)
    return "\n".join(lines)


def _is_made_up(text: str, evidence: str) -> bool:
    commands = [*_INLINE_COMMAND.findall(text), *_COMMAND_IN_PROSE.findall(text)]
    if line := _COMMAND_LINE.match(text):
        commands.append(line[1] or line[2])
    if any(command.strip() not in evidence for command in commands):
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
