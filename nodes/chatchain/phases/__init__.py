"""The kinds of phase. Each is a function of its dialogue, and gives what a later prompt gets by naming the phase."""

from collections.abc import Callable

from tercet.nodes.chatchain.company import Kind, Step
from tercet.nodes.chatchain.phases import code, conclusion, fix, manual, person, requirements, review, tests
from tercet.nodes.chatchain.phases.dialogue import Dialogue
from tercet.nodes.chatchain.state import BuildState, Options
from tercet.nodes.chatchain.work import Work
from tercet.runtime.caller import Caller
from tercet.runtime.node import Update

PHASES: dict[Kind, Callable[[Dialogue], str]] = {
    "conclusion": conclusion.conclude,
    "modality": conclusion.choose_modality,
    "language": conclusion.choose_language,
    "code": code.solve,
    "files": code.edit,
    "completion": code.complete,
    "review": review.comment,
    "modification": review.modify,
    "person": person.ask_person,
    "tests": tests.write_tests,
    "diagnosis": fix.diagnose,
    "fix": fix.fix,
    "requirements": requirements.list_requirements,
    "manual": manual.describe,
}


def run_phase(options: Options, step: Step, state: BuildState, caller: Caller) -> Update:
    work = Work(options, state, caller)
    said = PHASES[work.company.kind(step.phase)](Dialogue(work, step.phase, step))
    if work.company.kind(step.phase) == "code":
        tests.revise_failing_tests(work)
    update = work.update()
    if step.phase in work.company.quoted:
        update["conclusions"] = {step.phase: said}
    return update
