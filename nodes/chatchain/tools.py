"""The Tools node: it runs one of the programmer's calls, and records what that changed together with its result."""

import inspect
from collections.abc import Callable
from typing import Any, cast

from langgraph.runtime import Runtime
from langgraph.types import interrupt
from pydantic import ValidationError, validate_call

from tercet.agent.files import FileTools
from tercet.agent.history import RESULT_TOKENS, pending, result, since
from tercet.errors import BadReply, suggest
from tercet.models.messages import ToolCall, clip
from tercet.nodes.chatchain.checking import job
from tercet.nodes.chatchain.options import Options
from tercet.nodes.chatchain.state import BuildState
from tercet.nodes.chatchain.work import Work
from tercet.project.patches import hunks
from tercet.project.snapshot import Changes
from tercet.prompts import prompt
from tercet.runtime.caller import Caller
from tercet.runtime.node import Update, journaled
from tercet.verify.shell import Shell

SECONDS, MAX_SECONDS = 120, 600
READ_TOKENS = 10_000
SHOWN_TOKENS = 300  # of a result or a diff, on the terminal


class Tools(FileTools):
    """The methods that NAMES lists are the tools, and their signatures are the tools' schemas."""

    NAMES = ("read", "search", "edit", "write", "run", "ask_user")

    def __init__(self, work: Work, room: int) -> None:
        super().__init__(work.files, work.caller.mask, room)
        self._work = work
        self.failed = False  # the command ran, and did not exit with 0

    def run(self, command: str, seconds: int | None = None) -> str:
        work, caller = self._work, self._work.caller
        if "shell" not in caller.shared:
            caller.shared["shell"] = Shell()
            caller.run.closing.callback(caller.shared["shell"].close)
        shell, limit = cast(Shell, caller.shared["shell"]), min(max(seconds or SECONDS, 1), MAX_SECONDS)
        # The journal replays a result and not an effect, so the changed files are part of the result.
        ran = caller.once(
            "run", lambda: shell.run(job(work, work.code), work.options.setup, work.files, command, limit)
        )
        self.draft.changes, self.failed = dict(ran["changes"]), ran["failed"]
        lines = [ran["output"]]
        if ran["changes"]:
            lines.append(f"[It changed: {_listed(list(ran['changes']))}]")
        if ran["undone"]:
            lines.append(f"[Only text files can be part of your change, so this was undone: {_listed(ran['undone'])}]")
        return "\n".join(lines)

    def ask_user(self, question: str) -> str:
        work = self._work
        if not work.caller.run.journal.saver:  # a pause could not be resumed
            return prompt("programmer.nobody_to_ask")
        answer = interrupt({"kind": "question", "question": question, "agent": work.turn["agent"]})
        if not isinstance(answer, str) or not answer.strip():
            return prompt("programmer.no_answer")
        work.findings["settled"] = [*work.findings.get("settled", []), [question, answer.strip()]]
        return answer.strip()


def offered(state: BuildState) -> list[str]:
    return [name for name in Tools.NAMES if name != "ask_user" or not state.get("unattended")]


def schema(name: str) -> dict[str, Any]:
    """A tool in OpenAI's format."""
    parameters = list(inspect.signature(getattr(Tools, name)).parameters.values())[1:]
    required = [each.name for each in parameters if each.default is each.empty]
    kinds = {str: "string", str | None: "string", int | None: "integer", bool: "boolean"}
    properties = {each.name: {"type": kinds[each.annotation]} for each in parameters}
    for optional in properties.keys() - required:
        properties[optional]["description"] = prompt(f"programmer.{name}_{optional}")
    arguments = {"type": "object", "properties": properties, "required": required}
    described = {"name": name, "description": prompt(f"programmer.{name}"), "parameters": arguments}
    return {"type": "function", "function": described}


@journaled()
def run_tool(state: BuildState, runtime: Runtime[Caller[Options]]) -> Update:
    caller = runtime.context
    caller.phase = state["turn"]["node"]
    work = Work(state, caller)
    call, room = pending(work.history)[0], since("assistant", work.history)[0].get("room", RESULT_TOKENS)
    most = min(room, READ_TOKENS if call["name"] in ("read", "ask_user") else RESULT_TOKENS)
    tools = Tools(work, most)
    caller.emit({"event": "action", "tool": call["name"], "text": _title(call)})
    try:
        text, is_error = _called(tools, call, offered(state)), False
    except BadReply as error:
        text, is_error = f"Error: {error}", True
    changes = tools.draft.changes
    if (tests := work.protected) in changes:
        del changes[tests]
        text = f"{text if call['name'] == 'run' else ''}\n[{tests} is the tester's, and stays as it was.]".strip()
    text = caller.mask.hide(text)
    entry = result(work.history, call, text, is_error, most)
    entry.pop("whole", None)  # the dialogue has it
    work.history.append(entry)
    work.log_tool(call, text, is_error or tools.failed)
    if call["name"] == "run" or is_error or changes:
        shown = text if call["name"] == "run" or is_error else caller.mask.hide(_diff(work, changes))
        caller.emit({"event": "output", "text": clip(shown, SHOWN_TOKENS)})
    work.take(changes)
    return work.update()


def after_tool(state: BuildState) -> str:
    """The next call, or else the phase whose turn it is."""
    return "Tools" if pending(state["history"]) else state["turn"]["node"]


def _called(tools: Tools, call: ToolCall, names: list[str]) -> str:
    if call["name"] not in names:
        raise BadReply(f"there is no tool {call['name']}. {suggest(call['name'], names)}")
    tool: Callable[..., str] = validate_call(getattr(tools, call["name"]))
    try:
        return tool(**call["args"])
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        raise BadReply("; ".join(faults)) from None


def _title(call: ToolCall) -> str:
    """A call on one line, as a person would type it."""
    given = [str(value) for key, value in call["args"].items() if key not in ("old", "new", "content", "seconds")]
    return " ".join(["$" if call["name"] == "run" else call["name"], *given])


def _diff(work: Work, changes: Changes) -> str:
    return "".join(hunk for name, text in changes.items() for _, hunk in hunks(work.files.get(name, ""), text or "", 1))


def _listed(names: list[str]) -> str:
    return ", ".join(names[:30]) + (f" and {len(names) - 30} more" if len(names) > 30 else "")
