"""The head of each loop: it starts another round, or ends the loop and names the rule that did."""

from dataclasses import dataclass
from typing import Any, Literal

from tercet.nodes.chatchain.company import Step
from tercet.nodes.chatchain.state import BuildState, Options, original
from tercet.nodes.chatchain.trial import Trial
from tercet.project import syntax
from tercet.runtime.caller import Caller
from tercet.runtime.node import Update

UNCHANGED_ROUNDS = 2


@dataclass(frozen=True)
class LoopHead:
    options: Options
    step: Step

    def __call__(self, state: BuildState, caller: Caller) -> Update:
        loop: dict[str, Any] = dict(state["loop"] or {"round": 0, "unchanged": 0})
        if loop["round"]:
            changed = any("files" in entry for entry in state["dialogue"][loop["from"] :])
            loop["unchanged"] = 0 if changed else loop["unchanged"] + 1
        inner = {step.phase for step in self.step.Composition}
        spent = loop["round"] >= self.step.cycleNum
        update: Update = {}
        if inner & {"TestModification", "TestErrorSummary"}:
            trial = Trial(self.options, state, caller)
            loop["ended_by"] = trial.next_round(loop, spent)
            update = trial.update()
        elif "CodeComplete" in inner:
            untouched = original(state)
            sources = syntax.python_sources(state["files"])
            stubs = [
                name
                for name, text in sources.items()
                if set(syntax.unimplemented(text)) - set(syntax.unimplemented(untouched.get(name, "")))
            ]
            update["findings"] = {"unimplemented_file": ", ".join(stubs)}
            loop["ended_by"] = None if stubs else "complete"
        elif not state["files"] and any(phase.startswith("CodeReview") for phase in inner):
            loop["ended_by"] = "no_code"
        edits = "CodeReviewHuman" not in inner and "TestModification" not in inner
        settled = edits and loop["unchanged"] >= UNCHANGED_ROUNDS and "files" in map(self.options.company.yields, inner)
        if rule := loop.get("ended_by") or (settled and "unchanged") or (spent and "round_limit"):
            update |= {
                "loop": {},
                "loops": state["loops"] | {caller.phase: {"rounds": loop["round"], "ended_by": rule}},
            }
            if "CodeReviewComment" in inner:
                update["review_rounds"] = state["review_rounds"] + loop["round"]
            return update
        start = len(state["dialogue"]) + len(update.get("dialogue", []))
        return update | {"loop": loop | {"round": loop["round"] + 1, "from": start}}


def in_loop(state: BuildState) -> Literal["next", "done"]:
    return "next" if state["loop"] and not state["loop"].get("ended_by") else "done"
