"""The kinds of phase. Each is a function of its dialogue, and gives what a later prompt gets by naming the phase."""

from collections.abc import Callable

from langgraph.runtime import Runtime

from tercet.nodes.chatchain.company import Kind, Step
from tercet.nodes.chatchain.options import Options
from tercet.nodes.chatchain.phases import code, conclusion, documents, review, tests
from tercet.nodes.chatchain.phases.dialogue import Dialogue
from tercet.nodes.chatchain.state import BuildState
from tercet.nodes.chatchain.work import Work
from tercet.runtime.caller import Caller
from tercet.runtime.node import Node, Update, journaled

PHASES: dict[Kind, Callable[[Dialogue], str]] = {
    "conclusion": conclusion.conclude,
    "modality": conclusion.choose_modality,
    "language": conclusion.choose_language,
    "code": code.solve,
    "files": code.edit,
    "completion": code.complete,
    "review": review.comment,
    "modification": review.modify,
    "person": review.ask_person,
    "tests": tests.write_tests,
    "diagnosis": code.diagnose,
    "fix": code.fix,
    "requirements": documents.list_requirements,
    "manual": documents.describe,
}


def phase_node(step: Step) -> Node:
    """The node for one simple phase of the chain."""

    @journaled()
    def run_phase(state: BuildState, runtime: Runtime[Caller[Options]]) -> Update:
        caller = runtime.context
        work = Work(state, caller)
        said = PHASES[work.company.kind(step.phase)](Dialogue(work, step.phase, step))
        if work.company.kind(step.phase) == "code" and not work.turn:
            tests.revise_failing_tests(work)
        update = work.update()
        if step.phase in work.company.quoted and not work.turn:
            update["conclusions"] = {step.phase: said}
        return update

    return run_phase
