"""Live progress on standard error: who is speaking, the reply as it streams, the plan, the phase and the tokens."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Self
from uuid import uuid4

from rich.console import Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.text import Text
from rich.tree import Tree

from tercet.cli.terminal import console, one_line, safe
from tercet.errors import counted

err = console(stderr=True)
MANY = 20  # items that are worth reporting progress on
_MARKS = {"pending": ("·", "dim"), "running": ("▸", "cyan"), "ok": ("✓", "green"), "empty": ("∅", "yellow")}
_MARKS |= {"error": ("✗", "red"), "skipped": ("–", "dim")}


@dataclass
class _Reply:
    title: str  # until it is printed
    text: str = ""  # what is not printed yet
    done: bool = False


class Progress:
    """A listener. Of parallel replies, the oldest streams and the others wait their turn."""

    def __init__(self) -> None:
        self.calls: dict[str, _Reply] = {}
        self.steps: dict[str, dict[str, Any]] = {}
        self.phase, self.spent = "starting", ""
        self.spinner = Spinner("dots")
        self.bar: ProgressBar | None = None
        self.tenths: dict[str, int] = {}
        self.live = Live(
            console=err, transient=True, get_renderable=self._status, refresh_per_second=8, redirect_stdout=False
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.live.stop()
        if self.steps:
            err.print(self._tree(), soft_wrap=False)

    def __call__(self, event: dict[str, Any]) -> None:
        kind = event.get("event")
        if kind == "call":
            if err.is_terminal:
                self.live.start()  # only now, so that a model's download bars have the terminal to themselves
            self.phase = f"{event['phase']} · {event['agent']}"
            self.calls[event["id"]] = _Reply(self.phase)
        elif kind == "token" and event["id"] in self.calls:
            self.calls[event["id"]].text += event["text"]
        elif kind == "reply" and event["id"] in self.calls:
            self.calls[event["id"]].done = True
            self.spent = f" · {counted(event['calls'], 'call')} · {event['tokens']:,} tokens"
        elif kind == "steps":
            self.steps |= {step["id"]: step for step in event["steps"]}
        elif kind == "said":
            self.calls[str(uuid4())] = _Reply(event["agent"], event["text"], done=True)
        elif kind == "progress":
            self._advance(event["label"], event["done"], event["total"])
        elif kind == "action":
            self.phase = one_line(event["text"], 60)
            err.print(safe(event["text"]), style="bold")
        elif kind in ("note", "output"):
            err.print(safe(event["text"].rstrip()), style="dim")
        self._flush()

    def _advance(self, label: str, done: int, total: int) -> None:
        """Work before the first call, such as reading documents. Off a terminal, each tenth of it gets a line."""
        tenth = 10 * done // max(total, 1)
        self.phase = f"{label} · {done:,} of {total:,}"
        self.bar = ProgressBar(total, done, width=40) if done < total else None
        if err.is_terminal:
            self.live.start()
        elif (total > MANY or label.startswith("OCR")) and self.tenths.get(label) != tenth:
            err.print(safe(self.phase))
        self.tenths[label] = tenth

    def _flush(self) -> None:
        for key, call in list(self.calls.items()):
            if call.title:
                spent = "" if err.is_terminal else self.spent  # a terminal has it in the status line
                err.print(f"\n{safe(call.title)}{spent}", style="bold cyan")
                call.title = ""
            lines, _, call.text = (f"{call.text}\n" if call.done else call.text).rpartition("\n")
            if lines:
                err.print(safe(lines))
            if not call.done:
                return
            del self.calls[key]

    def _status(self) -> RenderableType:
        partial = next((call.text for call in list(self.calls.values())), "")
        self.spinner.text = Text(safe(self.phase) + self.spent, "dim")
        tree = self._tree(err.height // 2) if self.steps else None
        parts = [Text(safe(partial[-err.width * 5 :])), tree, self.spinner, self.bar]
        return Group(*(part for part in parts if part is not None))

    def _tree(self, most: int = 1000) -> Tree:
        """Each step hangs under the last step that it needs."""
        steps = dict(self.steps)
        idle_reads = [id for id, step in steps.items() if "part_of" in step and step["status"] != "running"]
        hidden = idle_reads[: max(len(steps) - most, 0)]
        children = defaultdict(list)
        for step in steps.values():
            if step["id"] not in hidden:
                children[next((need for need in reversed(step["needs"]) if need in steps), "")].append(step)

        def grow(tree: Tree, parent: str) -> Tree:
            for step in children[parent]:
                mark, style = _MARKS[step["status"]]
                label = Text(
                    f"{mark} #{step['id']} {safe(step['tool'])}[{one_line(step['input'], 60)}]",
                    style,
                    no_wrap=True,
                    overflow="ellipsis",
                )
                grow(tree.add(label.append(f" {one_line(step['output'], 80)}", "dim")), step["id"])
            return tree

        return grow(Tree(Text(f"Plan ({len(hidden)} more parts)" if hidden else "Plan", "bold")), "")
