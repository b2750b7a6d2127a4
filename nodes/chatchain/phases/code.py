"""Phases in which the programmer writes: a solution, empty bodies, a fix, or a company's own change."""

from tercet import verify
from tercet.nodes.chatchain.checking import is_library, job
from tercet.nodes.chatchain.phases.dialogue import Dialogue
from tercet.nodes.chatchain.phases.endings import conclusion
from tercet.nodes.chatchain.phases.programmer import Programmer, change_files
from tercet.nodes.chatchain.work import Work
from tercet.project.snapshot import Snapshot
from tercet.project.symbols import main_language
from tercet.project.views import fenced
from tercet.prompts import prompt
from tercet.runtime.caller import Speaker

SHOWN_FAILURES = 3


def solve(dialogue: Dialogue) -> str:
    work = dialogue.work
    if work.files.original and not work.requests and not work.turn:
        _note_failing_tests(work)
    name = work.company.coding(bool(work.start), dialogue.step.phase)
    work.findings["solutions"] = 1
    said = change_files(_laid_out(Dialogue(work, name, dialogue.step)), needed=True)
    if work.findings.get("language") == prompt("chatchain.any_language") and work.code and not work.turn:
        work.findings["language"] = main_language(work.code)
    return said


def complete(dialogue: Dialogue) -> str:
    return change_files(dialogue, needed=True)


def edit(dialogue: Dialogue) -> str:
    said = change_files(dialogue, needed=False)
    return conclusion(said) or said


def solve_afresh(work: Work, variation: int, *, show_tests: bool = False) -> Snapshot | None:
    """Another solution from the task alone: a model that is shown its own mistake tends to keep it."""
    dialogue = _laid_out(Dialogue(work, work.company.coding(bool(work.start))))
    dialogue.speaker = Speaker(dialogue.assistant, variation=variation)
    dialogue.fields |= {"comments": "", "test_reports": ""}
    if show_tests:
        tests = work.findings["tests"]
        dialogue.postscript = prompt("chatchain.fresh_tests", tests=fenced(tests, work.files[tests]))
    programmer = Programmer(dialogue, work.start, needed=True)
    programmer.write()
    work.turns[-1]["fresh"] = True
    changes = {name: text for name, text in programmer.changes.items() if name not in work.extras}
    return work.start.apply(changes) if changes else None


def _laid_out(dialogue: Dialogue) -> Dialogue:
    dialogue.fields["layout"] = prompt(f"chatchain.layout_{dialogue.strategy.layout(is_library(dialogue.work))}")
    return dialogue


def _note_failing_tests(work: Work) -> None:
    """Show the programmer which of the project's tests fail now. The checks need that run in any case."""
    failing = work.caller.once("baseline", lambda: verify.baseline(job(work, work.code), work.options.setup))
    if failing:
        listed = "\n".join(f"- {each['name']}: {each['detail']}" for each in failing[:SHOWN_FAILURES])
        work.findings["failing_before"] = prompt("chatchain.failing_before", count=len(failing), failures=listed)
        work.log("Sandbox", work.findings["failing_before"])


def diagnose(dialogue: Dialogue) -> str:
    work = dialogue.work
    if work.loop.get("fresh"):  # a new solution is written without a look at the old one
        return ""
    said = dialogue.converse()
    if dialogue.step.max_turn_step != 1:
        said = conclusion(said) or said
    work.findings["error_summary"] = said
    return said


def fix(dialogue: Dialogue) -> str:
    work = dialogue.work
    tests = work.findings.get("tests", "")
    # Only a programmer who must make the tests pass needs to read them.
    tests_fail = bool(tests) and tests in dialogue.fields["test_reports"]
    if work.loop.get("fresh"):
        work.findings["solutions"] = work.findings.get("solutions", 1) + 1
        solution = solve_afresh(work, work.loop["round"], show_tests=tests_fail)
        if solution is not None:
            work.change(work.with_extras(solution).since(work.files))
        return work.turns[-1]["text"]
    if tests_fail:
        dialogue.fields["dispute_request"] = prompt("chatchain.dispute", tests=tests)
    said = change_files(dialogue, needed=False, show_tests=tests_fail)
    if not dialogue.has_changed and (conclusion(said) or "").lower().startswith("dispute"):
        work.findings["dispute"] = said
    return said
