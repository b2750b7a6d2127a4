"""What one step has done so far, which becomes its update and is written to the project's folder."""

import time
from pathlib import Path
from typing import cast

from langgraph.types import Overwrite

from tercet.files import digest
from tercet.models.messages import ToolCall
from tercet.nodes.chatchain import folder
from tercet.nodes.chatchain.options import Options
from tercet.nodes.chatchain.state import REQUIREMENTS, BuildState, Findings, Loop, Turn, Version, unasked, working
from tercet.nodes.chatchain.strategy import Strategy, strategy_for
from tercet.project.lines import same_code
from tercet.project.private import mask_of
from tercet.project.snapshot import Changes, Kind, Snapshot
from tercet.prompts import prompt
from tercet.runtime.caller import Caller
from tercet.runtime.node import Update


class Work:
    def __init__(self, state: BuildState, caller: Caller[Options]) -> None:
        self.options, self.state, self.caller = caller.options, state, caller
        self.company = caller.options.company
        self.files = self._saved = working(state)
        self.written = self.files  # what the folder holds
        caller.mask = mask_of(self.files)
        self.findings = cast(Findings, dict(state["findings"]))
        self.loop: Loop = state["loop"].copy()
        self.aside = list(state["aside"])
        self.requests = list(state["requests"])
        self.start = self.files.original.apply(state["start"])  # the code that the latest request found
        self.versions: list[Version] = list(state["versions"])
        self.history = list(state.get("history", []))
        self.turn = state.get("turn", {}).copy()
        self.turns: list[Turn] = []
        self.notes: list[str] = []
        self.started = time.time()

    @property
    def strategy(self) -> Strategy:
        """The strategy for the programmer's model."""
        programmer = self.company.phases[self.company.coding(bool(self.start))].assistant_role_name
        return strategy_for(programmer, self.caller)

    @property
    def task(self) -> str:
        """The task as the agents are told it, with all that was asked for since."""
        later = [prompt("chatchain.later", request=request) for request in self.requests]
        settled = [prompt("chatchain.settled", question=q, answer=a) for q, a in self.findings.get("settled", [])]
        return "\n\n".join([self.findings.get("task", self.state["task"]), *later, *settled])

    @property
    def has_used_tools(self) -> bool:
        return bool(self.findings.get("tools")) and any("calls" in entry for entry in self.history)

    @property
    def protected(self) -> str:
        """The tester's file, if the programmer may not change it. It may for a new request, until the tester's turn."""
        tests = self.findings.get("tests", "")
        is_free = tests and not self.findings.get("tester_asked") and self.strategy.may_see(tests, self.task)
        return "" if is_free else tests

    @property
    def summary(self) -> str:
        """What the programmer said about the present code, or else about the last that it described."""
        said = self.findings.get("summaries", {})
        if not said or self._version in said:
            return said.get(self._version, "")
        return f"{[*said.values()][-1]}\n\n(The code has changed since the programmer wrote this.)"

    @property
    def _version(self) -> str:
        return digest(sorted(change for change in self.code.changes.items() if change[0] != REQUIREMENTS))

    @property
    def extras(self) -> list[str]:
        """The files beside the code: the tester's, and those that Tercet writes."""
        tests = self.findings.get("tests")
        return [*self.aside, tests] if tests else self.aside

    @property
    def code(self) -> Snapshot:
        return self.files.apply({name: self.files.original.get(name) for name in self.extras})

    @property
    def changed(self) -> dict[str, Kind]:
        extras = unasked(self.aside, self.files, bool(self.files.original))
        return {name: kind for name, kind in self.files.changed.items() if name not in extras}

    @property
    def folder(self) -> Path:
        """Checked at every use, because a request to a server can edit state."""
        path = folder.permitted(self.state["path"], self.caller.run.allow)
        if self.state["owner"] == self.caller.run_id:
            return path
        return path.with_name(f"{path.name}-{self.caller.run_id[:8]}")

    def with_extras(self, code: Snapshot) -> Snapshot:
        return code.apply({name: self.files.get(name) for name in self.extras})

    def log(self, agent: str, text: str) -> Turn:
        entry = Turn(phase=self.caller.phase, round=self.loop.get("round", 0), agent=agent, text=text, at=time.time())
        self.turns.append(entry)
        return entry

    def log_tool(self, call: ToolCall, result: str, failed: bool) -> None:
        entry = self.log(self.turn["agent"], result)
        entry["tool"], entry["call"] = call["name"], self.turn["call"]
        entry["args"] = {key: value for key, value in call["args"].items() if key not in ("old", "new", "content")}
        if failed:
            entry["failed"] = True

    def summarise(self, said: str, *, is_finding: bool) -> None:
        """Keep the programmer's last reply. One that `is_finding` has no edits, so it may be that none are needed."""
        earlier = {key: text for key, text in self.findings.get("summaries", {}).items() if key != self._version}
        self.findings["summaries"] = earlier | {self._version: self.caller.mask.hide(said.strip())}
        has_looked = self.has_used_tools or not self.requests
        if is_finding and has_looked and self.start and self.code.changes == self.start.changes:
            self.findings["needs_no_change"] = True

    def take(self, changes: Changes) -> None:
        """Make the programmer's changes. A file that it has changed is its own from now on."""
        self.change(changes)
        changed = self.turns[-1].get("files", {})
        self.aside = [name for name in self.aside if name not in changes]
        if self.findings.get("tests") in changed:
            self.findings["tests"] = ""

    def change(self, changes: Changes) -> None:
        """Credit the latest turn with the changes."""
        if real := {name: text for name, text in changes.items() if self._is_new(name, text)}:
            self._book(real)

    def switch_to(self, code: Snapshot, why: str) -> Turn:
        entry = self.log("Tercet", why)
        if changes := self.with_extras(code).since(self.files):
            self._book(changes)
        return entry

    def take_request(self, request: str) -> None:
        """From now on `request` is part of the task. The tester's tests stay, and the tester is asked again."""
        self.aside = [name for name in self.aside if name != self.findings.get("tests")]
        self.findings |= Findings(tester_asked=False, sample=None, dispute="", solutions=1)
        self.findings |= Findings(comments="", check_results="", test_reports="", failing_before="")
        self.findings |= Findings(has_heard=False, needs_no_change=False)
        self.requests.append(request)
        self.start = self.code

    def move_to(self, files: Snapshot) -> None:
        """Go on with a project that has another original, and bring the folder in step."""
        names = [name for name in self.files.names | files.names if self.files.content(name) != files.content(name)]
        self.notes += folder.save(self.ready_folder(), self.written, files, names)
        self.files = self._saved = self.written = files
        self.caller.mask = mask_of(files)

    def update(self) -> Update:
        """Also brings the folder in step."""
        state = self.state
        update: Update = {
            "dialogue": self.turns,
            "versions": self.versions[len(state["versions"]) :],
            "findings": {key: value for key, value in self.findings.items() if state["findings"].get(key) != value},
        }
        update = {key: value for key, value in update.items() if value}
        if self.loop != state["loop"]:
            update["loop"] = self.loop
        if added := self.history[len(state.get("history", [])) :]:
            update["history"] = {"keep": len(self.history) - len(added), "add": added}
        if self.turn != state.get("turn", {}):
            update["turn"] = self.turn
        if not self.turn and self.summary != state.get("summary", ""):
            update["summary"] = self.summary
        if self.requests != state["requests"]:
            update |= {"requests": self.requests, "start": self.start.changes, "drafts": Overwrite([])}
        changes = self.files.since(self._saved)
        if changes or self.aside != state["aside"]:
            update |= self._files_update(changes)
            self.save()
        if state["owner"] != self.caller.run_id and self.folder.exists():
            update |= {"owner": self.caller.run_id, "path": str(self.folder)}
        if self.notes:
            update["notes"] = list(dict.fromkeys(state["notes"] + self.notes))
        return update

    def ready_folder(self) -> Path:
        """The folder, made again if it is a fork's or the user has removed it."""
        folder.create(self.folder, self.written)
        return self.folder

    def save(self) -> None:
        place = self.ready_folder()
        self.notes += folder.save(place, self.written, self.files)
        if self.company.switches.git_management:
            number = self.loop.get("round")
            folder.commit(place, f"{self.caller.phase}, round {number}" if number else self.caller.phase)

    def _is_new(self, name: str, text: str | None) -> bool:
        return self.files.has(name) if text is None else text != self.files.get(name)

    def _book(self, changes: Changes) -> None:
        if self.loop and not all(same_code(self.files.get(name), text) for name, text in changes.items()):
            self.loop["changed"] = True  # trailing white space alone does not keep a loop going
        self.turns[-1]["files"] = self.turns[-1].get("files", {}) | changes
        self.files = self.files.apply(changes)

    def _files_update(self, changes: Changes) -> Update:
        original = self.files.original
        first_touched = [name for name in changes if original.has(name) and name not in self.state["original"]]
        return {
            "files": changes,
            "original": {name: original.get(name, "") for name in first_touched},
            "aside": self.aside,
            "changed": self.changed,
        }
