"""A turn that changes files by edits in its text: what the programmer is shown, and the form that is asked for."""

from dataclasses import replace

from tercet.errors import BadReply
from tercet.models.messages import Prompt, tokens
from tercet.nodes.chatchain.checking import is_library
from tercet.nodes.chatchain.phases import tool_turn
from tercet.nodes.chatchain.phases.dialogue import Dialogue
from tercet.project.edits.fragments import Unseen
from tercet.project.edits.replies import prose_of, read_changes
from tercet.project.lines import with_final_newline
from tercet.project.snapshot import Changes, Snapshot
from tercet.project.views import lookups, view
from tercet.prompts import prompt

LOOKUPS = 4  # replies in one turn that may ask to see more
FORM_TOKENS = 220  # kept for the instructions on the form of the reply


class Programmer:
    def __init__(self, dialogue: Dialogue, files: Snapshot, *, needed: bool) -> None:
        """`needed`: a reply that changes nothing is sent back."""
        self.dialogue, self.files, self.needed = dialogue, files, needed
        self.hidden = list(dialogue.work.extras)
        self.protected = dialogue.work.findings.get("tests", "")  # the tester's file, which it may not change
        self.wanted: set[str] = set()
        self.seen: set[str] = set()  # the files that the latest prompt showed whole
        self.by_function = False  # the latest prompt asked for functions
        self.requests: list[lookups.Request] = []
        self.lookups_left = LOOKUPS
        self.changes: Changes = {}
        dialogue.show = self._show

    def write(self) -> str:
        """Hold the dialogue, and give its last word. What the programmer wrote is then in `changes`."""
        return self.dialogue.converse(self._take_turn)

    def _take_turn(self, opening: Prompt) -> bool:
        while True:
            asked_before = len(self.requests)
            changes = self.dialogue.ask(self._read, prompt=opening)
            if len(self.requests) == asked_before:
                self.changes = changes or {}
                return changes is None or bool(changes)

    def _read(self, reply: str) -> Changes:
        work = self.dialogue.work
        try:
            changes = read_changes(
                reply, self.files, library=is_library(work), seen=self.seen, functions=self.by_function
            )
        except Unseen as error:
            self.wanted.update(error.names)
            raise
        changes.pop(self.protected, None)
        if self.needed and all(text == self.files.get(name) for name, text in changes.items()):
            # A block always ends its last line, so that is all that it can have changed.
            changes = {name: text and with_final_newline(text) for name, text in changes.items()}
        if changes:
            return changes
        if requests := lookups.read_requests(reply):
            new = [request for request in requests if request not in self.requests]
            if not new or not self.lookups_left:
                raise BadReply("nothing more can be shown. Make the change with what is above.")
            self.requests += new
            self.lookups_left -= 1
        elif self.needed:
            raise BadReply("it has no code. Give each file's name, then its code in a fenced code block.")
        return {}

    def _show(self, room: int) -> dict[str, str]:
        work, strategy = self.dialogue.work, self.dialogue.strategy
        room -= FORM_TOKENS
        parts, self.seen = [], set()
        if self.requests:
            found = lookups.answer(self.requests, self.files, room * 2 // 3)
            parts.append(prompt("chatchain.looked_up", text=found.text))
            room -= tokens(parts[0])
            self.seen |= found.whole
        unasked = [name for name in self.files.original if not strategy.may_see(name, work.task)]
        hidden = [*self.hidden, *self.seen, *(name for name in unasked if name not in self.wanted)]
        shown = view(self.files, self.dialogue.focus, max(room, 0), self.wanted, hidden)
        self.seen |= shown.whole
        kind = strategy.edit_form(self.files, replace(shown, whole=frozenset(self.seen)), work.task, bool(work.start))
        self.by_function = kind == "functions"
        form = prompt(f"chatchain.form_{kind}")
        if strategy.is_told_of_deleting:
            form += f" {prompt('chatchain.form_delete')}"
        if strategy.looks_things_up and not shown.complete and self.lookups_left:
            form += f"\n\n{prompt('chatchain.lookups')}"
        if not shown.complete and "{reply_form}" not in self.dialogue.template:
            parts.append(form)  # a company's own prompt knows only whole files, which cannot be written from a part
        return {"codes": "\n\n".join([shown.text, *parts]), "reply_form": form}


def change_files(dialogue: Dialogue, *, needed: bool, show_tests: bool = False) -> str:
    """Let the programmer change the present files. Gives the last word, or "" while its tool calls wait."""
    work = dialogue.work
    if (work.turn or tool_turn.applies(dialogue)) and (said := tool_turn.take(dialogue, needed=needed)) is not None:
        return said
    programmer = Programmer(dialogue, work.files, needed=needed)
    programmer.protected = work.protected
    if show_tests or not work.protected:
        programmer.hidden = list(work.aside)
    said = programmer.write()
    work.take(programmer.changes)
    dialogue.has_changed = "files" in work.turns[-1]
    if needed and not dialogue.has_changed and prose_of(said) == said.strip():
        work.summarise(said, is_finding=False)
    return said
