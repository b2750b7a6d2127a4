"""The conversation that a question belongs to."""

import re
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import convert_to_messages
from langgraph.config import get_config

from tercet.errors import InputError
from tercet.files import digest
from tercet.models.messages import clip
from tercet.nodes.rewoo.state import AskState, Exchange, PlainMessage
from tercet.prompts import prompt
from tercet.runtime.state import checked_text

MOST_EARLIER = 10  # messages that a prompt shows
_ROLES = {"human": "user", "ai": "assistant"}


def read_messages(given: Sequence[Any], question: str) -> list[PlainMessage]:
    """Return the user's and the assistant's messages, ending with the question. Tool calls and others are left out."""
    try:
        converted = convert_to_messages(given)
    except (ValueError, KeyError, TypeError, NotImplementedError) as error:
        raise InputError(f"messages: each needs a role and content. {str(error).splitlines()[0][:200]}") from None
    messages: list[PlainMessage] = []
    for message in converted:
        role = _ROLES.get(message.type)
        if role and message.text.strip():
            messages.append({"id": message.id or "", "role": role, "content": _checked(message.text)})
    if question:
        is_last = bool(messages) and (messages[-1]["role"], messages[-1]["content"]) == ("user", question)
        return messages if is_last else [*messages, {"id": "", "role": "user", "content": question}]
    if not messages:
        raise InputError("question: it is missing. Give a question, or messages that end with one.")
    # Another node of a parent graph may have spoken since the user did.
    while messages and messages[-1]["role"] != "user":
        messages.pop()
    if not messages:
        raise InputError("messages: none of them is the user's question.")
    return messages


def with_thread(given: list[PlainMessage], exchanges: Sequence[Exchange]) -> list[PlainMessage]:
    """Return the whole conversation, with an id for each message. A client may send all of it, or only what is new."""
    earlier: list[PlainMessage] = []
    if all(message["role"] == "user" for message in given):
        for exchange in exchanges:
            earlier.append({"id": exchange["id"], "role": "user", "content": exchange["question"]})
            earlier.append({"id": answer_id(exchange["id"]), "role": "assistant", "content": exchange["answer"]})
    numbered = enumerate(earlier + given)
    return [{**message, "id": message["id"] or digest(place, message["content"])} for place, message in numbered]


def question_id(state: AskState) -> str:
    return str(state["messages"][-1]["id"]) if state["messages"] else "first"


def answer_id(question: str) -> str:
    """Return the id of a question's answer. It differs each time that a parent graph asks, so that both are kept."""
    return digest(question, "answer", parent_task())


def parent_task() -> str:
    """The task of the graph that this one runs inside, if any."""
    return str(get_config()["configurable"].get("checkpoint_ns", "")).rpartition("|")[0]


def earlier_messages(state: AskState, room: int) -> str:
    """Return the messages before the question, as a prompt shows them in `room` tokens."""
    earlier: list[PlainMessage] = state["messages"][:-1][-MOST_EARLIER:]
    lines = [f"{each['role'].title()}: {clip(_uncited(each), room // len(earlier))}" for each in earlier]
    return prompt("rewoo.conversation", messages="\n".join(lines)) + "\n\n" if lines else ""


def request_of(state: AskState, room: int) -> str:
    """Return the question as a prompt shows it, after `room` tokens of the conversation."""
    return prompt("rewoo.request", conversation=earlier_messages(state, room), question=state["question"])


def last_exchange(state: AskState) -> str:
    """The words of the previous question and answer, to which "it" and "there" refer."""
    return " ".join(_uncited(message)[:300] for message in state["messages"][-3:-1])


def _uncited(message: PlainMessage) -> str:
    """Each answer numbers its sources afresh, so an earlier one's numbers would mislead."""
    return re.sub(r" (?:\[\d+\])+", "", message["content"]) if message["role"] == "assistant" else message["content"]


def _checked(text: str) -> str:
    try:
        return checked_text(text)
    except ValueError as error:
        raise InputError(f"messages: {error}") from None
