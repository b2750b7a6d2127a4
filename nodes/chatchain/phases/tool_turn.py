"""A programmer's turn in the tool loop. One history serves all phases, so that nothing is read twice.

A phase's node takes the model's steps. While there are calls to run, it leaves `work.turn` set, and the graph comes
back to it from the Tools node.
"""

from tercet import verify
from tercet.agent import loop
from tercet.agent.history import pending, rounds, told
from tercet.errors import BadReply
from tercet.files import digest
from tercet.models.messages import Message, clip
from tercet.nodes.chatchain import tools
from tercet.nodes.chatchain.checking import check, is_library
from tercet.nodes.chatchain.phases.dialogue import Dialogue
from tercet.nodes.chatchain.state import ToolTurn
from tercet.nodes.chatchain.work import Work
from tercet.project import symbols
from tercet.project.edits.fragments import Unseen
from tercet.project.edits.replies import has_explicit_edits, prose_of, read_changes
from tercet.project.lines import same_code, trimmed_lines
from tercet.project.snapshot import Changes
from tercet.project.views import overview
from tercet.prompts import prompt
from tercet.runtime.caller import CUT_OFF, Speaker

MAX_ROUNDS = 150  # replies that call tools, before the model must say how far it has got
MAX_RETURNS = 2  # times in one turn that a last reply goes back
FIRST_LOOK = 2500  # tokens of the project that the opening shows, at most


def applies(dialogue: Dialogue) -> bool:
    return bool(dialogue.work.findings.get("tools")) and dialogue.is_standard and dialogue.strategy.uses_tools


def take(dialogue: Dialogue, *, needed: bool) -> str | None:
    """Start the turn, or go on with it. Gives the last reply, "" while calls wait, or None if tools do not serve."""
    work = dialogue.work
    speaker = Speaker(dialogue.assistant, tools=[tools.schema(name) for name in tools.offered(work.state)])
    if not work.turn:
        _begin(dialogue, work.caller.room(speaker))
    opening = [Message("system", work.findings["system"]), Message("user", work.findings["opening"])]
    while True:
        step = loop.step(work.caller, speaker, opening, work.history, MAX_ROUNDS)
        work.history += step.entries
        _log(dialogue, step)
        if step.stop not in ("", "replied"):
            break
        if pending(work.history):
            return ""
        if step.stop == "replied":
            said = work.history[-1]["content"]
            if said.endswith(CUT_OFF) and needed and _code(work) == work.turn["start"]:
                _give_up(work, "going_round")  # it has talked past every limit, and that history would lead it on
                return None
            try:
                objection = _objection(dialogue, said, needed)
            except BadReply as error:
                work.turns[-1]["refused"] = str(error)
                if isinstance(error, Unseen) or work.turn["returns"] >= MAX_RETURNS:
                    break
                objection = prompt("programmer.unusable", reason=error)
            if objection and work.turn["returns"] < MAX_RETURNS:
                work.turn["returns"] += 1
                work.history.append(told(objection))
            elif work.code or work.has_used_tools:
                _end(dialogue, speaker)
                return said
            else:
                break
    _give_up(work, "no_usable_code" if step.stop == "replied" else step.stop)
    return None


def _begin(dialogue: Dialogue, room: int) -> None:
    work = dialogue.work
    fields, kind = dialogue.clipped_fields(room), dialogue.company.kind(dialogue.name)
    is_first = not work.history
    if is_first:
        shown = overview(work.code, dialogue.focus, min(FIRST_LOOK, room // 4))
        parts = [
            prompt("programmer.change") if work.code else prompt("programmer.new", gui=fields["gui"]),
            prompt("programmer.ending"),
            fields["guidance"],
            prompt("programmer.project", codes=shown.text) if work.code else "",
            prompt("programmer.earlier", summary=work.state["summary"]) if work.state.get("summary") else "",
            *(fields[key] for key in ("failing_before", "description")),
            prompt("programmer.task", task=fields["task"]),
        ]
        work.findings["system"] = dialogue.system(dialogue.assistant)
        work.findings["opening"] = work.caller.mask.hide("\n\n".join(filter(None, map(str.strip, parts))))
        work.findings["shown"] = sorted(shown.whole)
    if not is_first or kind != "code":
        parts = [
            "" if is_first else _meanwhile(work),
            prompt(f"programmer.{kind}", **fields),
            prompt("programmer.again"),
        ]
        work.history.append(told("\n\n".join(filter(None, parts)).replace("\n\n\n\n", "\n\n")))
    work.turn = ToolTurn(node=work.caller.phase, agent=dialogue.assistant, start=_code(work), checked="", returns=0)
    work.turn["had_changed"] = work.loop.get("changed", False)


def _meanwhile(work: Work) -> str:
    """What others have done to the files since the programmer's last turn."""
    later = [*work.state["dialogue"], *work.turns][work.findings["turn_ended"] :]
    lines = [
        f"- {', '.join(each['files'])}: {each['text'] if 'call' not in each else 'by the ' + each['agent']}"
        for each in later
        if each.get("files") and "candidate" not in each
    ]
    return prompt("programmer.meanwhile", changes=clip("\n".join(lines), 1000)) if lines else ""


def _log(dialogue: Dialogue, step: loop.Step) -> None:
    work = dialogue.work
    for entry, results in rounds(step.entries):
        if entry["role"] == "note":
            dialogue.log(dialogue.assistant, entry["content"])["is_note"] = True
        elif entry["role"] == "assistant":
            work.turn["call"] = work.caller.last_call
            if entry["content"] or "calls" not in entry:
                dialogue.log(dialogue.assistant, entry["content"])
            for call, refusal in results:
                work.log_tool(call, refusal["content"], failed=True)


def _objection(dialogue: Dialogue, said: str, needed: bool) -> str:
    """Take a last reply, and give what must go back to the programmer, if anything."""
    work = dialogue.work
    is_to_mend = bool(work.turn["checked"]) or dialogue.company.kind(dialogue.name) == "fix"
    edits = _edits(work, said, is_to_mend and [entry["role"] for entry in work.history[-2:-1]] == ["user"])
    work.take({name: text for name, text in edits.items() if name != work.protected})
    work.summarise(prose_of(said) if edits else said, is_finding=not edits)
    code = _code(work)
    if code == work.turn["start"]:
        is_idle = needed and not edits and not work.has_used_tools and not work.turn["returns"]
        return prompt("programmer.nothing_done") if is_idle else ""
    if code == work.turn["checked"] or dialogue.company.kind(dialogue.name) == "fix":
        return ""  # it has heard the findings, or the Test loop is about to check
    work.turn["checked"] = code
    report = check(work, quick=True)
    has_code = any(map(symbols.is_code, work.code.changes))
    if report["verdict"] != "failed":  # the tester may yet supply what is lacking
        if not (work.has_used_tools and has_code and verify.lacking(report)) or work.findings.get("has_heard"):
            return ""
        work.findings["has_heard"] = True
    return f"{prompt('programmer.findings', failures=verify.failures(report))} {prompt('programmer.again')}"


def _edits(work: Work, said: str, answers_a_failure: bool) -> Changes:
    """The edits in a reply's text. A summary may quote code, so from a user of tools they must be explicit.

    A reply that answers a failure with no call is no summary, and its code is the repair.
    """
    if said.endswith(CUT_OFF):
        raise BadReply("the reply is cut off. Write a shorter one.")
    if work.has_used_tools and not answers_a_failure and not has_explicit_edits(said, work.files):
        return {}
    calls = (call for entry in work.history for call in entry.get("calls", []))
    read = [call["args"]["path"] for call in calls if call["name"] == "read" and list(call["args"]) == ["path"]]
    seen = [*work.findings["shown"], *work.files.changes, *read]
    try:
        return read_changes(said, work.files, library=is_library(work), seen=seen)
    except BadReply:
        if work.has_used_tools and _code(work) != work.turn["start"] and "SEARCH" not in said:
            return {}  # it quotes what its tools have done
        raise


def _end(dialogue: Dialogue, speaker: Speaker) -> None:
    work = dialogue.work
    dialogue.has_changed = _code(work) != work.turn["start"]
    if work.loop:
        work.loop["changed"] = work.turn["had_changed"] or dialogue.has_changed  # not by an edit that it took back
    if "tools" in work.caller.model(speaker).endpoint.limits.lacks:
        work.findings["tools"] = False
    work.findings["turn_ended"] = len(work.state["dialogue"]) + len(work.turns)
    work.turn = {}


def _give_up(work: Work, reason: str) -> None:
    """From here on the programmer gets the code in its prompt, and writes its edits as text."""
    work.log("Tercet", f"The programmer's work with tools ended by `{reason}`. It goes on without them.")
    work.turns[-1]["ended"] = reason
    work.notes.append(work.turns[-1]["text"])
    work.findings["tools"], work.turn = False, {}


def _code(work: Work) -> str:
    """Names the present files, whatever white space their lines end with."""
    original, changes = work.files.original, sorted(work.files.changes.items())
    return digest({name: trimmed_lines(text) for name, text in changes if not same_code(original.get(name), text)})
