"""A round of the Test loop: finding the cause of a failure, and mending it or starting afresh."""

from tercet.nodes.chatchain.phases.code import solve_afresh
from tercet.nodes.chatchain.phases.dialogue import Dialogue
from tercet.nodes.chatchain.phases.endings import conclusion
from tercet.nodes.chatchain.phases.programmer import change_files
from tercet.prompts import prompt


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
    if "files" not in work.turns[-1] and (conclusion(said) or "").lower().startswith("dispute"):
        work.findings["dispute"] = said
    return said
