"""The head of each loop: it starts another round, or ends the loop and names the rule that did."""

from collections.abc import Callable
from typing import Literal

from langgraph.runtime import Runtime

from tercet.nodes.chatchain.company import Kind, Step
from tercet.nodes.chatchain.loops import completion, review, testing
from tercet.nodes.chatchain.options import Options
from tercet.nodes.chatchain.phases.tests import revise_failing_tests
from tercet.nodes.chatchain.state import BuildState, LoopEnd, Outcome
from tercet.nodes.chatchain.work import Work
from tercet.runtime.caller import Caller
from tercet.runtime.node import Node, Update, journaled

UNCHANGED_ROUNDS = 2
# The first of these kinds that a loop holds gives its rule, which is told whether the rounds are spent.
RULES: dict[Kind, Callable[[Work, bool], str | None]] = {
    "fix": testing.rule,
    "diagnosis": testing.rule,
    "completion": completion.rule,
    "review": review.rule,
    "modification": review.rule,
}
_EDITING: set[Kind] = {"code", "files", "completion", "modification"}
_PATIENT: set[Kind] = {"fix", "person"}  # a round of these that changes nothing is no reason to stop


def loop_node(step: Step) -> Node:
    """The node at the head of a composed phase."""

    @journaled()
    def head(state: BuildState, runtime: Runtime[Caller[Options]]) -> Update:
        caller = runtime.context
        work = Work(state, caller)
        revise_failing_tests(work)
        loop, rounds = work.loop, work.loop.get("round", 0)
        kinds = {work.company.kind(inner.phase) for inner in step.Composition}
        spent = rounds >= step.cycleNum
        rule = next((RULES[kind] for kind in RULES if kind in kinds), None)
        ended_by = (rule(work, spent) if rule else None) or loop.get("ended_by")
        loop["unchanged"] = loop.get("unchanged", 0) + 1 if rounds and not loop.get("changed") else 0
        if not ended_by and kinds & _EDITING and not kinds & _PATIENT and loop["unchanged"] >= UNCHANGED_ROUNDS:
            ended_by = "unchanged"
        if not ended_by and spent:
            ended_by = "round_limit"
        update = work.update()
        if not ended_by:
            return update | {"loop": loop | {"round": rounds + 1, "changed": False}}
        outcome = Outcome(rounds=rounds, ended_by=ended_by)
        end = LoopEnd(loop=caller.phase, turn=len(state["dialogue"]) + len(work.turns), **outcome)
        update |= {"loop": {}, "loops": state["loops"] | {caller.phase: outcome}, "loop_ends": [end]}
        if "review" in kinds:
            update["review_rounds"] = state["review_rounds"] + rounds
        return update

    return head


def in_loop(state: BuildState) -> Literal["next", "done"]:
    return "next" if state["loop"] and not state["loop"].get("ended_by") else "done"
