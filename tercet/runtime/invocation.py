"""What lasts for one `invoke` or `stream` of a workflow, and the account that it spends from."""

import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver

from tercet.models.messages import Message
from tercet.models.usage import Usage
from tercet.runtime import compat, journal
from tercet.runtime.budget import Account
from tercet.runtime.records import Call

if TYPE_CHECKING:
    from tercet.runtime.ledger import Ledger

Saver = BaseCheckpointSaver[Any] | None
Upgrade = Callable[[Any], Any]


@dataclass
class Invocation:
    """Nodes receive it as their runtime context."""

    built: dict[str, Any]  # the settings given to build_graph
    overrides: dict[str, Any]  # the settings given to this invocation
    objects: Mapping[str, Any]  # the models that a program passed in, by their names in the settings
    allow: Sequence[str]
    saver: Saver
    account: Account
    upgrade: Upgrade
    closing: ExitStack
    context: Any = None  # the user's own, which tools may ask for
    follows: bool = False  # its input is a follow-up, which keeps the run's settings and usage
    parent: "Ledger | None" = None  # the node that uses this workflow as a tool
    report: Callable[[str, Usage], None] = lambda phase, spent: None
    lock: threading.RLock = field(default_factory=threading.RLock)
    pages: dict[str, journal.Page] = field(default_factory=dict)  # the latest of each namespace
    endpoints: dict[str, Any] = field(default_factory=dict)
    last_calls: deque[Call] = field(default_factory=lambda: deque(maxlen=16))  # later prompts quote their replies
    last_prompts: dict[str, tuple[str, Sequence[Message]]] = field(default_factory=dict)
    shared: dict[str, Any] = field(default_factory=dict)  # for a workflow's own nodes


def own_account(saver: Saver, config: RunnableConfig, goes_on: bool) -> Account:
    """For a workflow that is the whole run. State counts the calls of every finished superstep."""
    saved = saver.get_tuple(config) if saver and goes_on else None
    if saver is None or saved is None:
        return Account({}, None)
    start = saved.checkpoint["id"]

    def under_way() -> list[Call]:
        calls = journal.calls_of(saver, str(config["configurable"]["thread_id"]))
        return [
            call for call in calls if call["checkpoint"] == start or (call["namespace"] and call["checkpoint"] > start)
        ]

    account = Account(saved.checkpoint["channel_values"].get("usage", {}), under_way)
    account.catch_up()
    return account


_enclosing: WeakValueDictionary[tuple[int, str], Account] = WeakValueDictionary()
_finding = threading.Lock()


def enclosing_account(saver: Saver, config: RunnableConfig, control: object) -> Account:
    """For the workflows inside someone else's graph. Its `control` is one object for all of one invocation."""
    run = str(config["configurable"].get("thread_id", ""))

    def since_input() -> list[Call]:
        assert saver
        root: RunnableConfig = {"configurable": {"thread_id": run, "checkpoint_ns": ""}}
        inputs = [saved.checkpoint["id"] for saved in saver.list(root, filter={"source": "input"}, limit=1)]
        return [call for call in journal.calls_of(saver, run) if call["checkpoint"] > max(inputs, default="")]

    with _finding:
        account = _enclosing.setdefault((id(control), run), Account({}, since_input if saver else None))
    if compat.parent_is_resuming(config):
        account.catch_up()
    return account
