"""What each phase does with its dialogue."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from langgraph.types import interrupt

from tercet.errors import BadReply
from tercet.models.replies import choice_schema, read_choice
from tercet.nodes.chatchain.company import Step
from tercet.nodes.chatchain.conclusions import approves, conclusion, is_question
from tercet.nodes.chatchain.dialogue import CEO, Dialogue
from tercet.nodes.chatchain.folder import commit
from tercet.nodes.chatchain.state import BuildState, Changes, Options, difference, original, turn
from tercet.project import syntax
from tercet.project.listing import fenced
from tercet.project.replies import read_files, same_code
from tercet.project.snapshot import Files
from tercet.prompts import prompt
from tercet.retrieval.web import keyed_service
from tercet.runtime.caller import Caller
from tercet.runtime.node import Update
from tercet.verify.packages import requirements


@dataclass(frozen=True)
class PhaseNode:
    options: Options
    step: Step

    def __call__(self, state: BuildState, caller: Caller) -> Update:
        name, company = self.step.phase, self.options.company
        if name == "Coding" and original(state):
            name = "CodeChange"
        dialogue = Dialogue(state, caller, company, name)
        if tests := state["findings"].get("tests"):
            # Only a programmer who must make the tests pass needs to read them.
            needed = name.startswith("Test") and tests in dialogue.fields.get("test_reports", "")
            dialogue.files = {path: text for path, text in state["files"].items() if needed or path != tests}
        special: dict[str, Callable[[Dialogue], Update]] = {
            "CodeReviewComment": self._review,
            "CodeReviewModification": self._modify,
            "CodeReviewHuman": self._ask_person,
            "TestModification": self._fix,
            "EnvironmentDoc": self._list_requirements,
            "Manual": self._write_manual,
        }
        general = self._write_code if company.yields(name) == "files" else self._conclude
        update = special.get(name, general)(dialogue)
        return update | commit(state, caller, self.options, dialogue.turns)

    def _conclude(self, dialogue: Dialogue) -> Update:
        state, key, choices = dialogue.state, self.options.company.yields(dialogue.name), dialogue.phase.choices
        if key in ("modality", "language") and original(state):
            return {}  # an existing project has settled both
        if key == "error_summary" and state["loop"].get("fresh"):
            return {}
        if choices:
            schema = choice_schema("choice", choices)
            said = dialogue.ask(lambda reply: conclusion(reply) or read_choice(reply, choices), schema=schema)
            return {"findings": {key: said or choices[0]}}
        said, _ = dialogue.converse(self.step)
        brief = key in ("modality", "language") or self.step.max_turn_step != 1
        update: Update = {"findings": {key: (conclusion(said) if brief else None) or said}}
        if state["loop"] and key != "error_summary" and approves(said):
            update["loop"] = state["loop"] | {"ended_by": "approved"}
        return update

    def _review(self, dialogue: Dialogue) -> Update:
        said, _ = dialogue.converse(self.step)
        approved = approves(said)
        update = {"findings": {"comments": "" if approved else said}}
        return update | (
            {"loop": loop | {"ended_by": "approved"}} if (loop := dialogue.state["loop"]) and approved else {}
        )

    def _modify(self, dialogue: Dialogue) -> Update:
        self._write_code(dialogue)
        if "files" not in dialogue.turns[-1] and is_question(question := dialogue.turns[-1]["text"]):
            dialogue.fields["question"] = question
            template = prompt(
                "chatchain.question", **{key: f"{{{key}}}" for key in ("task", "codes", "comments", "question")}
            )
            answer = dialogue.say(dialogue.instructor, dialogue.opening(dialogue.instructor, template=template))
            comments = dialogue.fields.get("comments", "")
            dialogue.fields["comments"] = prompt(
                "chatchain.answered", comments=comments, question=question, answer=answer
            )
            self._write_code(dialogue)
        return {}

    def _ask_person(self, dialogue: Dialogue) -> Update:
        state = dialogue.state
        question = f"Review the project in {state['path']}. What should change? An empty reply approves it."
        answer = interrupt({"kind": "review", "question": question, "path": state["path"], "files": state["files"]})
        comments = answer.strip() if isinstance(answer, str) else ""
        dialogue.turns.append(
            turn(state, dialogue.caller.phase, "You", comments or "(approved)", to=dialogue.assistant)
        )
        if comments.lower() in ("", "exit", "end") or approves(comments):
            return {"loop": state["loop"] and state["loop"] | {"ended_by": "person"}}
        dialogue.fields["comments"] = comments
        return self._write_code(dialogue)

    def _fix(self, dialogue: Dialogue) -> Update:
        state, tests = dialogue.state, dialogue.state["findings"].get("tests")
        if state["loop"].get("fresh"):
            return self._start_afresh(dialogue)
        if tests in dialogue.files:
            dialogue.fields["dispute_request"] = prompt("chatchain.dispute", tests=tests)
        self._write_code(dialogue)
        last = dialogue.turns[-1]
        disputed = "files" not in last and (conclusion(last["text"]) or "").lower().startswith("dispute")
        return {"findings": {"dispute": last["text"]}} if disputed else {}

    def _start_afresh(self, fixing: Dialogue) -> Update:
        """Another solution from the task alone: a model that is shown its own mistake tends to keep it."""
        state, start = fixing.state, original(fixing.state)
        dialogue = Dialogue(state, fixing.caller, self.options.company, "CodeChange" if start else "Coding")
        dialogue.files, dialogue.turns, dialogue.variation = start, fixing.turns, state["loop"]["round"]
        kept = {name: text for name, text in state["files"].items() if name == state["findings"].get("tests")}
        for name in kept.keys() & fixing.files.keys():
            dialogue.fields["postscript"] = prompt("chatchain.fresh_tests", tests=fenced(name, kept[name]))
        if given := dialogue.ask(lambda reply: self._read(dialogue, reply, start, needed=True)):
            _book(dialogue, difference(state["files"], start | given | kept))
        dialogue.turns[-1]["fresh"] = True
        return {}

    def _write_code(self, dialogue: Dialogue) -> Update:
        files, needed = dialogue.state["files"], dialogue.name in ("Coding", "CodeChange", "CodeComplete")
        said, given = dialogue.converse(self.step, lambda reply: self._read(dialogue, reply, files, needed))
        _book(dialogue, dict(given or {}))
        own = dialogue.name not in ("Coding", "CodeChange") and not dialogue.name.startswith(("Code", "Test"))
        return {"findings": {dialogue.name: conclusion(said) or said}} if own else {}

    def _read(self, dialogue: Dialogue, reply: str, before: Files, needed: bool) -> Files:
        state = dialogue.state
        given = read_files(reply, before, library=is_library(state))
        given.pop(state["findings"].get("tests", ""), None)
        if needed and not given:
            raise BadReply("it has no code. Give each file's name, then the file in a fenced code block.")
        if unseen := sorted(given.keys() & dialogue.files.keys() - dialogue.shown):
            dialogue.wanted.update(unseen)
            raise BadReply(f"you had seen only an outline of {', '.join(unseen)}. Start from the text shown above.")
        if clash := given.keys() & state["assets"].keys():
            raise BadReply(f"{clash.pop()} is not a text file, and cannot be changed.")
        return given

    def _list_requirements(self, dialogue: Dialogue) -> Update:
        state = dialogue.state
        if syntax.python_sources(state["files"]):
            text = requirements(state["files"], original(state).get("requirements.txt", ""))
            dialogue.turns.append(
                turn(state, dialogue.caller.phase, "Tercet", "Derived requirements.txt from the imports.")
            )
            _book(dialogue, {"requirements.txt": text})
        return {}

    def _write_manual(self, dialogue: Dialogue) -> Update:
        return {"findings": {"manual": dialogue.converse(self.step)[0] if dialogue.files else ""}}


def _book(dialogue: Dialogue, changes: Changes) -> None:
    """Credit the latest turn with those of the changes that are more than white space."""
    files = dialogue.state["files"]
    if real := {name: text for name, text in changes.items() if not same_code(files.get(name), text)}:
        dialogue.turns[-1]["files"] = real


def is_library(state: BuildState) -> bool:
    """Whether the customer asked for something to import, which then needs no entry point."""
    asked = re.search(
        r"\b(library|module|package|functions?|class)\b|^\s*def \w+\(|>>>|函数|库", state["task"], re.I | re.M
    )
    return bool(asked or re.search(r"library|module", state["findings"].get("modality", ""), re.I))


def improve_task(options: Options, state: BuildState, caller: Caller) -> Update:
    dialogue = Dialogue(state, caller, options.company, "Coding")
    task = dialogue.ask(
        str.strip, role=CEO, prompt=dialogue.opening(CEO, template=prompt("chatchain.improve", task="{task}"))
    )
    return {"dialogue": dialogue.turns, "findings": {"task": task or state["task"]}}


def look_up_background(ask: Any, state: BuildState, caller: Caller) -> Update:
    inputs = {
        "question": prompt("chatchain.research", task=state["task"][:2000]),
        "search": keyed_service() or "wikipedia",
    }
    answer = caller.once("background", lambda: caller.delegate(ask, inputs)["answer"])
    described = prompt("chatchain.background", text=answer)
    return {"dialogue": [turn(state, caller.phase, "ask", answer)], "findings": {"description": described}}
