"""What the nodes of a workflow share during one `invoke` or `stream`."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

from tercet.checkpoints.records import Call
from tercet.models.endpoint import Endpoint
from tercet.models.messages import Message
from tercet.models.usage import Usage
from tercet.runtime.budget import BUDGETS, Account
from tercet.runtime.journal import Journal


@dataclass
class Invocation:
    workflow: str
    options: Any  # the workflow's own, from build_graph
    built: dict[str, Any]  # the settings given to build_graph
    overrides: dict[str, Any]  # the settings given to this invocation
    objects: Mapping[str, Any]  # the models that a program passed in, by their names in the settings
    allow: Sequence[str]  # the folders that the run may touch
    journal: Journal
    account: Account
    closing: ExitStack  # closed when the invocation ends
    user_context: Any = None  # what the user passed as `context`, which tools may ask for
    is_follow_up: bool = False  # it keeps the run's settings and usage
    parent: "Invocation | None" = None  # of the workflow that this one runs inside
    inherited: Mapping[str, Any] = field(default_factory=dict)  # the parent's settings
    report: Callable[[str, Usage], None] = lambda phase, spent: None  # keeps the list of runs up to date
    endpoints: dict[str, Endpoint] = field(default_factory=dict)
    last_calls: deque[Call] = field(default_factory=lambda: deque(maxlen=16))  # later prompts quote their replies
    last_prompts: dict[str, tuple[str, Sequence[Message]]] = field(default_factory=dict)  # by agent, with the call
    shared: dict[str, Any] = field(default_factory=dict)  # for a workflow's own nodes

    def settings(self, stored: Mapping[str, Any]) -> dict[str, Any]:
        """The settings in force: the run's `stored` ones, under those that this invocation gives explicitly."""
        earlier = stored.get("built", {})
        changed = {key: value for key, value in self.built.items() if earlier.get(key) != value}
        settings = {**stored, **changed, **self.overrides, "built": earlier | changed}
        own = self.built | self.overrides
        if self.parent and "model" not in own:
            settings |= {**self.inherited, **own, "built": settings["built"]}
        settings |= {name: self.inherited[name] for name in (*BUDGETS, "prices") if name in self.inherited}
        return settings | self.account.raised
