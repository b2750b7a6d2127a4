"""All that a company would do, and how each of its loops ended."""

from collections.abc import Mapping, Sequence
from typing import Any, NotRequired, TypedDict

from tercet.checkpoints import migrations
from tercet.nodes.chatchain.company import CHANGING, Company, Step
from tercet.viewer.cards import Card


class Ending(TypedDict):
    rounds: int
    ended_by: str
    turn: int  # how many turns the run had by then


class Stage(TypedDict):
    """A phase, or a loop with its phases."""

    phase: str
    node: str  # a chain may hold a phase twice, and then the second node's name ends in '
    cycles: NotRequired[int]
    steps: NotRequired[list["Stage"]]
    endings: NotRequired[list[Ending]]
    kind: NotRequired[str]
    instructor: NotRequired[str]
    assistant: NotRequired[str]
    prompt: NotRequired[str]
    choices: NotRequired[list[str]]
    turn_limit: NotRequired[int]
    reflects: NotRequired[bool]
    if_needed: NotRequired[bool]
    when: NotRequired[str]  # for a phase that has no place in the chain


class Outline(TypedDict):
    chain: list[Stage]
    unlisted: list[Stage]
    roles: dict[str, str]
    switches: dict[str, Any]


def outline(company: Company, state: Mapping[str, Any], cards: Sequence[Card]) -> Outline:
    nodes = ["Start"]

    def staged(step: Step) -> Stage:
        node = step.phase
        while node in nodes:
            node += "'"
        nodes.append(node)
        if not step.Composition:
            stage = _phase(company, step.phase, node)
            stage.update({"turn_limit": step.max_turn_step, "reflects": step.need_reflect})
            stage["if_needed"] = step.if_needed
            return stage
        steps = [staged(inner) for inner in step.Composition]
        endings = _endings(node, nodes, state, cards)
        return {"phase": step.phase, "node": node, "cycles": step.cycleNum, "steps": steps, "endings": endings}

    chain = [staged(step) for step in company.switches.chain]
    occasions = {company.tester(): "Before the first test round, to write the tests"}
    if company.coding(existing=True) == CHANGING:
        occasions[CHANGING] = "In place of the coding phase, to change an existing project"
    unlisted = [_phase(company, name, name) | {"when": when} for name, when in occasions.items() if name not in nodes]
    phases = [*unlisted, *(inner for stage in chain for inner in stage.get("steps", [stage]))]
    names = dict.fromkeys(name for stage in phases for name in (stage["assistant"], stage["instructor"]))
    return {
        "chain": chain,
        "unlisted": unlisted,
        "roles": {name: "\n".join(company.roles[name]) for name in names},
        "switches": company.switches.model_dump(exclude={"chain"}),
    }


def _phase(company: Company, name: str, node: str) -> Stage:
    phase = company.phases[name]
    return {
        "phase": name,
        "node": node,
        "kind": company.kind(name),
        "instructor": phase.user_role_name,
        "assistant": phase.assistant_role_name,
        "prompt": "\n\n".join(phase.phase_prompt),
        "choices": phase.choices,
    }


def _endings(loop: str, nodes_so_far: list[str], state: Mapping[str, Any], cards: Sequence[Card]) -> list[Ending]:
    last_turn = max((card["number"] for card in cards if card["node"] in nodes_so_far), default=0)
    ends = migrations.loop_ends(state, loop, last_turn)
    return [{"rounds": end["rounds"], "ended_by": end["ended_by"], "turn": end["turn"]} for end in ends]
