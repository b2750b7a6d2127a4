"""Chats in sequence: each opens with its own message and the summaries of those before it."""

from collections.abc import Sequence

from tercet.nodes.chat.state import Outcome, Progress
from tercet.prompts import prompt
from tercet.teams.messages import USER, ChatMessage
from tercet.teams.team import Team


def opening_for(team: Team, text: str, message_id: str = "") -> ChatMessage:
    """Without an id, it gets one as it is added to the thread."""
    return {"id": message_id, "role": "user", "name": team.sender or USER, "content": text}


def first_opening(whole: Team) -> str:
    """What a sequence opens with when the user gives no message."""
    return (whole.chats[0].message or whole.of_chat(0).message) if whole.chats else ""


def first_instruction(whole: Team, progress: Progress) -> str:
    """Where the user's message opened a sequence, the first chat's own message goes with it."""
    if not whole.chats or progress.get("chat"):
        return ""
    own = whole.chats[0].message.strip()
    return "" if own == progress.get("request") else own


def later_opening(whole: Team, request: str, outcomes: Sequence[Outcome]) -> str:
    """The opening of the chat that follows these outcomes."""
    summaries = "\n\n".join(outcome["summary"] for outcome in outcomes)
    return prompt("chat.carried", message=whole.chats[len(outcomes)].message or request, summaries=summaries)
