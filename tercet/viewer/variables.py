"""How a chat's shared values changed, turn by turn."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from tercet.checkpoints import Run
from tercet.runs.local import Local
from tercet.viewer.cards import Card, exact


class Change(TypedDict):
    turn: int
    by: str  # the agent and its tool, if a call of one is known to have made it
    values: dict[str, Any]


def first_values(local: Local, run: Run) -> dict[str, Any]:
    """The team's values under the input's, as the first node left them."""
    thread: Any = {"configurable": {"thread_id": run["run"], "checkpoint_ns": ""}}
    started = list(local.reader(run).get_state_history(thread, filter={"step": 1}, limit=1))
    return dict(started[0].values.get("context_variables", {})) if started else {}


def changes_of(first: Mapping[str, Any], last: Mapping[str, Any], cards: Sequence[Card]) -> list[Change]:
    """What no finished call accounts for, such as a later input's values, is put at the last turn."""
    changes: list[Change] = []
    known: dict[str, Any] = {}

    def note(turn: int, by: str, values: Mapping[str, Any]) -> None:
        if new := {name: value for name, value in values.items() if name not in known or known[name] != value}:
            changes.append({"turn": turn, "by": by, "values": exact(new)})
            known.update(new)

    def follow(turn: int, card: Card) -> None:
        for inner in card.get("inner", []):
            follow(turn, inner)
        for use in card.get("tool_uses", []):
            note(turn, f"{card['agent']}, with {use['name']}", use.get("variables", {}))

    note(1, "", first)
    for card in cards:
        follow(card["number"], card)
    note(len(cards), "", last)
    return changes
