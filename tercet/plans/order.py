"""The order in which a plan's steps can run."""

from collections.abc import Sequence
from graphlib import TopologicalSorter

from tercet.plans.steps import Step


def chains(pending: Sequence[Step]) -> list[list[Step]]:
    """For each step that is ready, the steps that one worker runs in turn.

    A wave ends with its slowest worker, so a step that waits for only one other goes on in that one's worker.
    """
    ids = {step["id"] for step in pending}
    waits = {step["id"]: ids.intersection(step["needs"]) for step in pending}
    wave = [[step] for step in pending if not waits[step["id"]]]
    if len(wave) == 1:  # nothing would wait, and a step of its own shows in state as soon as it ends
        return wave
    for chain in wave:
        while True:
            carried = {step["id"] for step in chain}
            following = [step for step in pending if step["id"] not in carried and waits[step["id"]] <= carried]
            following = [step for step in following if waits[step["id"]]]
            if len(following) != 1:
                break
            chain.append(following[0])
    return _without_delaying(wave, pending)


def _without_delaying(wave: list[list[Step]], pending: Sequence[Step]) -> list[list[Step]]:
    """The chains, none longer than a step of the next wave has to wait in any case."""
    depths = {step["id"]: depth for chain in wave for depth, step in enumerate(chain, 1)}
    ids = {step["id"] for step in pending}
    waits = [ids.intersection(step["needs"]) for step in pending if step["id"] not in depths]
    starts = [max(depths[id] for id in needs) for needs in waits if needs <= depths.keys()]
    return [chain[: min(starts, default=len(chain))] for chain in wave]


def in_order(steps: Sequence[Step]) -> list[Step]:
    by_id = {step["id"]: step for step in steps}
    return [by_id[id] for id in TopologicalSorter({step["id"]: step["needs"] for step in steps}).static_order()]
