"""The Solver: it drafts the answer from the evidence, writes a long one section by section, and mends it once."""

import re
from collections.abc import Callable, Sequence
from typing import Literal, cast

from langgraph.runtime import Runtime

from tercet.files import storable
from tercet.models.faults import EmptyReply, Overflow
from tercet.models.messages import Message, clip, size, tokens
from tercet.models.replies import find_json
from tercet.nodes.rewoo.conversation import earlier_messages, last_exchange, request_of
from tercet.nodes.rewoo.evidence import (
    citations_of,
    even_parts,
    gather,
    is_computed,
    is_in_notes,
    is_needed,
    results,
    tools_that_ran,
)
from tercet.nodes.rewoo.library import open_library, search_library
from tercet.nodes.rewoo.options import Options
from tercet.nodes.rewoo.state import AskState, Source
from tercet.nodes.rewoo.workers import READER
from tercet.plans.reading import ON_DOCUMENTS, strict_object
from tercet.prompts import prompt
from tercet.retrieval.passages import Passage
from tercet.retrieval.search.names import DocumentNames
from tercet.retrieval.support.citations import Citations
from tercet.retrieval.support.sentences import Claim, formatted_like, rewritten, split_answer
from tercet.runtime.caller import CUT_OFF, Caller, Speaker
from tercet.runtime.node import Update, journaled, side_by_side

SOLVER = Speaker("Solver", hidden=True)
FEWEST_SOURCES, MOST_SOURCES = 10, 20  # up to which the question's own best passages fill the steps'
TOKENS_FOR_A_SOURCE = 600  # of the window
MERGES = 3  # rounds in which the notes on a long text are merged
MOST_SECTIONS = 40
RESULTS_CUT = "the steps' results did not all fit the model's window"
SOURCE_CUT = "the result of #{} did not fit the model's window"
_MISSING = re.compile(r"^[*_ ]{0,4}MISSING[*_]{0,2}:[*_ ]{0,4}(.*)", re.M)
_OUTLINE = re.compile(r"\W{0,9}OUTLINE\W{0,4}\n")
_SECTION = re.compile(r"^(#{1,6} [^|\n]+)(\|.*)?", re.M)
_MENDS = strict_object(
    sentences={
        "type": "array",
        "items": strict_object(sentence={"type": "integer"}, replacement={"type": "string"}),
    }
)


def solve(state: AskState, runtime: Runtime[Caller[Options]]) -> Update:
    """Number the sources, and ask for the answer. The reply may be an outline, and may name missing evidence."""
    caller = runtime.context
    wanted = max(FEWEST_SOURCES, min(MOST_SOURCES, caller.room(SOLVER) // TOKENS_FOR_A_SOURCE))
    sources, notes = collect_sources(state, caller, wanted)
    if state["sources_only"] and not sources:
        return {"sources": sources, "shown": [], "draft": ""}
    merged = merge_notes(notes, state, caller, room_for_evidence(state, caller) * 3 // 4, "rewoo.merge")
    findings = "\n\n".join(["\n".join(results(state, sources)), *merged]).strip()
    request = SolverPrompt(cast(AskState, {**state, "sources": sources, "findings": findings}), caller)
    reply = caller.say(SOLVER, request.fit).text
    if merged != notes and state["exhaustive"]:
        request.omissions.append("the notes on the parts had to be shortened to fit the model's window")
    return {
        "sources": sources,
        "findings": findings,
        "shown": request.shown,
        "omissions": request.omissions,
        "draft": _MISSING.sub("", reply).strip() or prompt("rewoo.not_said"),
        "missing": clip("; ".join(each.strip("*_. ") for each in _MISSING.findall(reply)), 150),
    }


def after_solve(state: AskState) -> Literal["plan", "write_sections", "verify"]:
    return "plan" if state.get("missing") and state.get("may_replan") else after_draft(state)


def after_draft(state: AskState) -> Literal["write_sections", "verify"]:
    return "write_sections" if _OUTLINE.match(state["draft"]) and _SECTION.search(state["draft"]) else "verify"


@journaled("solve")
def write_sections(state: AskState, runtime: Runtime[Caller[Options]]) -> Update:
    """Write the outline's sections side by side. Each call extends the Solver's prompt, which a provider can cache."""
    lines = list(_SECTION.finditer(state["draft"]))
    has_plans = any(line[2] for line in lines)

    def write(caller: Caller[Options], line: re.Match[str]) -> str:
        heading = line[1].strip()
        if has_plans and not line[2]:  # a title
            return heading
        request = prompt("rewoo.section", section=line[0])
        text = _MISSING.sub("", caller.say(SOLVER, SolverPrompt(state, caller).followed_by(request)).text).strip()
        first, _, rest = text.partition("\n")
        return f"{heading}\n\n{rest.strip() if first.strip('#* ') == heading.strip('# ') else text}"

    sections = side_by_side(runtime.context, write, lines[:MOST_SECTIONS], runtime.context.options.concurrency)
    left_out = [f"only the first {MOST_SECTIONS} sections were written"] * (len(lines) > MOST_SECTIONS)
    return {"draft": "\n\n".join(sections), "omissions": state["omissions"] + left_out}


@journaled("solve")
def mend(state: AskState, runtime: Runtime[Caller[Options]]) -> Update:
    """Show the Solver its unsupported sentences, once, and put in what it writes for them."""
    caller = runtime.context
    pieces = split_answer(state["draft"], citations_of(state))
    texts = {piece.claim: piece.text.strip() for piece in pieces if piece.claim}
    entries = {claim: state["checked"][claim.key] for claim in texts}
    faults = {claim: entry["reason"] for claim, entry in entries.items() if entry and entry["status"] == "unsupported"}
    listed = (
        prompt("rewoo.fault", number=number, text=texts[claim], reason=faults[claim])
        for number, claim in enumerate(faults, 1)
    )
    try:
        request = prompt("rewoo.mend", sentences="\n".join(listed))
        reply = caller.say(SOLVER, SolverPrompt(state, caller).followed_by(request), _MENDS).text
    except (Overflow, EmptyReply):
        return {"mended": True}
    new = _replacements(reply, list(faults))
    draft = rewritten((text, formatted_like(text, new[claim]) if claim in new else text) for text, claim, _ in pieces)
    if not new and "{" not in reply and CUT_OFF not in reply:  # a model without schemas may write the answer again
        draft = reply if all(text in reply for claim, text in texts.items() if claim not in faults) else draft
    changed = [claim for claim in faults if texts[claim] not in draft]
    if not changed:
        return {"mended": True}
    note = f"The Solver mended or dropped {len(changed)} of its sentences, which the sources did not bear out."
    return {"mended": True, "draft": draft, "bare_answer": "", "notes": [*state["notes"], note]}


def _replacements(reply: str, claims: Sequence[Claim]) -> dict[Claim, str]:
    form = find_json(reply)
    items = form.get("sentences") if isinstance(form, dict) else form
    found = {}
    for item in items if isinstance(items, list) else []:
        match item:
            case {"sentence": int(number), "replacement": str(text)} if 0 < number <= len(claims):
                found[claims[number - 1]] = storable(text)
    return found


def collect_sources(state: AskState, caller: Caller[Options], wanted: int) -> tuple[list[Source], list[str]]:
    """Return the sources and the Readers' notes. The question itself is searched too, which costs no call."""
    library = open_library(state["docs"], caller)
    ran = tools_that_ran(state)
    further: list[Passage] = []
    if not (library.is_empty or state["plan"]) and ("Search" in ran or ran.isdisjoint(["SQL", *ON_DOCUMENTS])):
        query = state["question"], wanted, last_exchange(state)
        further = caller.once("question", lambda: search_library(state["docs"], caller, *query))
    if "SQL" in ran:  # a few of the rows, beside a result over all of them, would only mislead
        records = {table["name"] for table in library.tables if not table["surveyed"]["in_text"]}
        further = [passage for passage in further if passage.get("table") not in records]
    return gather(state, further, wanted)


def merge_notes(notes: list[str], state: AskState, caller: Caller[Options], room: int, template: str) -> list[str]:
    """Merge the notes on a long text, group by group, until they fit in `room`."""
    most = caller.room(READER) * 3 // 4 - tokens(state["question"])

    def merge(caller: Caller[Options], group: list[str]) -> str:
        request = prompt(template, notes=clip("\n".join(group), most), question=state["question"])
        return caller.say(READER, [Message("user", request)]).text

    for _ in range(MERGES):
        if not notes or sum(map(tokens, notes)) <= room:
            break
        groups = [notes[start:end] for start, end in even_parts(list(map(tokens, notes)), most)]
        notes = side_by_side(caller, merge, groups, caller.options.concurrency)
    return notes


def room_for_evidence(state: AskState, caller: Caller[Options]) -> int:
    """Return the tokens of the Solver's prompt that its instructions, the request and the steps' results leave free."""
    room = caller.room(SOLVER)
    request = tokens(state["question"]) + tokens(earlier_messages(state, room // 6))
    instructions = tokens(prompt("rewoo.solve", words=0)) + 80
    return room - request - instructions - min(tokens("".join(results(state, []))), room // 4)


class SolverPrompt:
    """The Solver's prompt. After `fit`, it knows which sources it showed, and what it had no room for."""

    def __init__(self, state: AskState, caller: Caller[Options]) -> None:
        self.state, self.caller = state, caller
        self.shown: list[int] = []
        self.omissions: list[str] = []

    def fit(self, room: int) -> list[Message]:
        state = self.state
        ending = f"{request_of(state, self.caller.room(SOLVER) // 6)}\n\n{self._instructions()}"
        room -= tokens(ending) + 40
        findings = clip(state["findings"], room * 7 // 8 if state["sources"] else room)
        self.omissions = [RESULTS_CUT] * (findings != state["findings"])
        texts = self._sources(room - tokens(findings))
        noted = Citations({each["id"] for each in state["sources"] if is_in_notes(each)}).named(findings)
        self.shown = sorted({*texts, *noted})
        parts = [*(texts[id] for id in sorted(texts)), findings and prompt("rewoo.findings", findings=findings), ending]
        return [Message("user", "\n\n".join(filter(None, parts)))]

    def followed_by(self, request: str) -> Callable[[int], list[Message]]:
        """Return a `fit` for the prompt, the draft as the reply to it, and a further request."""

        def fit(room: int) -> list[Message]:
            more = [Message("assistant", clip(self.state["draft"], room // 3)), Message("user", request)]
            return [*self.fit(room - size(more)), *more]

        return fit

    def _instructions(self) -> str:
        if self.state["short"]:
            return prompt("rewoo.solve_short" if self.state["sources"] else "rewoo.solve_short_unsourced")
        words = self.caller.model(SOLVER).reply_room // 2
        return prompt("rewoo.solve" if self.state["sources"] else "rewoo.solve_unsourced", words=words)

    def _sources(self, room: int) -> dict[int, str]:
        """Results come first, then texts that are to be read whole, and then a search's passages, the best first."""
        state, names = self.state, DocumentNames(self.state["docs"])
        sources = [source for source in state["sources"] if not is_in_notes(source)]
        sources.sort(key=lambda source: (not is_computed(source, state), not is_needed(source, state)))
        texts: dict[int, str] = {}
        share = room // max(min(len(sources), 3), 1)  # so that one long source cannot crowd out the next best
        for source in sources:
            full = prompt("rewoo.source", id=source["id"], label=names.label(source), text=source["text"])
            text = full if tokens(full) < room or len(texts) >= 3 else clip(full, share - 1)
            if tokens(text) < room:
                texts[source["id"]] = text
                room -= tokens(text) + 1
            if texts.get(source["id"]) != full and is_needed(source, state):
                self.omissions.append(SOURCE_CUT.format(source["steps"][0]))
        self.omissions = list(dict.fromkeys(self.omissions))
        return texts
