"""The phase that writes requirements.txt: the very text that every version of the code is checked with."""

from tercet import verify
from tercet.nodes.chatchain.phases.dialogue import Dialogue
from tercet.nodes.chatchain.state import REQUIREMENTS
from tercet.nodes.chatchain.work import Work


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
