"""requirements.txt, derived from the imports. A model would list tkinter and invent versions."""

import sys

from tercet import verify
from tercet.nodes.chatchain.phases.dialogue import Dialogue
from tercet.nodes.chatchain.state import REQUIREMENTS
from tercet.nodes.chatchain.work import Work
from tercet.project import syntax
from tercet.project.snapshot import Snapshot


def list_requirements(dialogue: Dialogue) -> str:
    work = dialogue.work
    if work.files.original:
        _add_new_packages(work)
    else:
        derive(work)
    return work.files.get(REQUIREMENTS, "")


def derive(work: Work) -> None:
    """The file of a new program."""
    if not syntax.python_sources(work.code):
        return
    if REQUIREMENTS not in work.aside:
        work.aside.append(REQUIREMENTS)
    text = verify.requirements(work.files)
    if text != work.files.get(REQUIREMENTS):
        work.log("Tercet", f"Derived {REQUIREMENTS} from the imports.")
        work.change({REQUIREMENTS: text})


def _add_new_packages(work: Work) -> None:
    """An existing project declares its own needs. Only a package that the change brings in is added."""
    code = work.code
    touched = [name for name in code.changes if name.endswith(".py")]
    if not _imported(code, touched) - _imported(code.original, touched):
        return
    present = code.get(REQUIREMENTS, "")
    known = verify.requirements(code.original, present).splitlines()
    new = [line for line in verify.requirements(code, present).splitlines() if line not in known]
    declared = code.get("pyproject.toml", "").lower()
    new = [package for package in new if package not in declared]
    if not new:
        return
    if declared and REQUIREMENTS not in code:
        work.notes.append(f"The change imports {', '.join(new)}, which pyproject.toml does not list.")
        return
    ending = "\r\n" if "\r\n" in present else "\n"
    if present and not present.endswith("\n"):
        present += ending
    work.log("Tercet", f"Added {', '.join(new)} to {REQUIREMENTS}.")
    work.change({REQUIREMENTS: present + "".join(package + ending for package in new)})


def _imported(files: Snapshot, names: list[str]) -> set[str]:
    modules = {module.partition(".")[0] for name in names for module in syntax.imports(files.get(name, ""))}
    return modules - sys.stdlib_module_names
