"""The Verifier: what the draft invented is removed, and each of its sentences is held against the sources."""

from collections.abc import Sequence
from typing import Literal

from langgraph.runtime import Runtime

from tercet.models.faults import EmptyReply, Overflow
from tercet.models.messages import Message, clip, tokens
from tercet.models.replies import find_json
from tercet.nodes.rewoo.conversation import request_of
from tercet.nodes.rewoo.evidence import as_evidence, citations_of, shown_sources
from tercet.nodes.rewoo.options import Options
from tercet.nodes.rewoo.state import AskState
from tercet.plans.reading import strict_object
from tercet.prompts import prompt
from tercet.retrieval.passages import keywords
from tercet.retrieval.support.citations import Citations
from tercet.retrieval.support.claims import Evidence, Support, Verdict, from_verdict, unchecked, verbatim
from tercet.retrieval.support.links import without_invented_links, without_reference_list
from tercet.retrieval.support.sentences import Claim, Piece, split_answer
from tercet.runtime.caller import CUT_OFF, Caller, Speaker
from tercet.runtime.node import Update, journaled, side_by_side

VERIFIER = Speaker("Verifier", hidden=True)
MOST_SENTENCES = 40  # in one call
TOKENS_FOR_A_VERDICT = 100
CONVERSATION_TOKENS = 600
NEARBY_TOKENS = 4000  # of sources that are not cited, where a condition or an exception may stand
_TEXT, _FLAG = {"type": "string"}, {"type": "boolean"}
_VERDICT = strict_object(sentence={"type": "integer"}, is_claim=_FLAG, quote=_TEXT, reason=_TEXT, supported=_FLAG)


@journaled("verify")
def verify(state: AskState, runtime: Runtime[Caller[Options]]) -> Update:
    """Add an entry to `checked` for each sentence that lacks one. After `mend`, those are only the new sentences."""
    caller, citations = runtime.context, citations_of(state)
    draft, notes = _without_inventions(state["draft"].replace(CUT_OFF, ""), citations)
    pieces = split_answer(draft, citations)
    sources = as_evidence(shown_sources(state), state)
    claims = dict.fromkeys(piece.claim for piece in pieces if piece.claim and piece.claim.key not in state["checked"])
    entries = {claim: verbatim(claim, sources) for claim in claims}
    doubtful = [claim for claim, entry in entries.items() if not entry]
    if not state["shown"]:
        entries |= {claim: unchecked(claim, [], "there is no source") for claim in doubtful}
    elif caller.profile(VERIFIER).can_judge:
        request = request_of(state, CONVERSATION_TOKENS)
        entries |= judge(doubtful, pieces, sources, request, caller, caller.options.concurrency)
    else:
        reason = "the model is too small to judge what sources say"
        entries |= {claim: unchecked(claim, sources, reason) for claim in doubtful}
    return {
        "draft": draft,
        "checked": state["checked"] | {claim.key: entry for claim, entry in entries.items()},
        "notes": state["notes"] + notes,
        "omissions": state["omissions"] + ["the model's reply was cut off"] * (CUT_OFF in state["draft"]),
    }


def after_verify(state: AskState) -> Literal["mend", "finish"]:
    has_faults = any(entry and entry["status"] == "unsupported" for entry in state["checked"].values())
    return "mend" if has_faults and not state.get("mended") else "finish"


def judge(
    claims: Sequence[Claim],
    pieces: Sequence[Piece],
    sources: Sequence[Evidence],
    request: str,
    caller: Caller,
    at_once: int = 1,
) -> dict[Claim, Support | None]:
    """Return the Verifier's finding on each claim of the answer in `pieces`, or None for one that asserts nothing."""

    def ask(caller: Caller, batch: Sequence[Claim]) -> dict[Claim, Support | None]:
        schema = strict_object(verdicts={"type": "array", "items": _VERDICT, "minItems": 1, "maxItems": len(batch)})
        try:
            reply = caller.say(VERIFIER, lambda room: _prompt(batch, pieces, sources, request, room), schema)
            verdicts, reason, too_much = _verdicts(reply.text), "the Verifier gave no verdict", reply.cut
        except EmptyReply:
            verdicts, reason, too_much = {}, "the Verifier gave no verdict", False
        except Overflow:
            verdicts, reason, too_much = {}, "the sources do not fit the Verifier's window", True
        if too_much and len(batch) > 1:
            return ask(caller, batch[: len(batch) // 2]) | ask(caller, batch[len(batch) // 2 :])
        return {
            claim: from_verdict(claim, verdicts[number], sources, request)
            if number in verdicts
            else unchecked(claim, sources, reason)
            for number, claim in enumerate(batch, 1)
        }

    most = max(min(MOST_SENTENCES, caller.model(VERIFIER).reply_room // TOKENS_FOR_A_VERDICT), 1)
    batches = [claims[start : start + most] for start in range(0, len(claims), most)]
    return {claim: entry for found in side_by_side(caller, ask, batches, at_once) for claim, entry in found.items()}


def _prompt(
    claims: Sequence[Claim], pieces: Sequence[Piece], sources: Sequence[Evidence], request: str, room: int
) -> list[Message]:
    """Each cited source is shown whole, since half of one would prove nothing either way."""
    fields = {"request": clip(request, room // 5), "sentences": _numbered(claims, pieces)}
    cited = {id for claim in claims for id in claim.cited}
    own = {word for claim in claims for word in keywords(claim.sentence)}
    texts = {
        source: prompt("rewoo.source", id=source.id, label=source.label, text=source.text)
        if source.id
        else prompt("rewoo.calculation", text=source.text)
        for source in sources
    }
    shown = {source for source in sources if source.id is None or source.id in cited}
    room -= tokens(prompt("rewoo.verify", sources="", **fields)) + sum(tokens(texts[each]) + 1 for each in shown) + 10
    if all(claim.cited for claim in claims):
        room = min(room, NEARBY_TOKENS)

    def nearness(source: Evidence) -> tuple[bool, bool, int]:
        is_next = not cited.isdisjoint(((source.id or 0) - 1, (source.id or 0) + 1))
        return source.computed, is_next, len(own & source.words)

    for source in sorted(sources, key=nearness, reverse=True):
        if source not in shown and tokens(texts[source]) < room:
            shown.add(source)
            room -= tokens(texts[source]) + 1
    if room < 0 or not shown:
        raise Overflow("The sentences do not fit the window with their sources.")
    material = "\n\n".join(text for source, text in texts.items() if source in shown)
    return [Message("user", prompt("rewoo.verify", sources=material, **fields))]


def _numbered(claims: Sequence[Claim], pieces: Sequence[Piece]) -> str:
    """The claims, each after what gives it its sense: the sentence before it, and its heading or its table's header."""
    numbers = {claim: number for number, claim in enumerate(claims, 1)}
    lines: dict[int, str] = {}
    frame: list[int] = []
    for at, piece in enumerate(pieces):
        if not piece.claim:
            frame = [*frame, at][-3:]
        elif "|" not in piece.text:
            frame = [before for before in frame if "|" not in pieces[before].text]
        if piece.claim and piece.claim in numbers:
            for before in [*frame, *range(max(at - 1, 0), at)]:
                lines.setdefault(before, prompt("rewoo.context", text=clip(pieces[before].text.strip(), 150)))
            lines[at] = prompt("rewoo.to_verify", number=numbers.pop(piece.claim), text=piece.text.strip())
    return "\n".join(lines[at] for at in sorted(lines))


def _verdicts(reply: str) -> dict[int, Verdict]:
    """The verdicts that can be read, by the number of their sentence."""
    form = find_json(reply)
    items = form.get("verdicts", [form]) if isinstance(form, dict) else form
    verdicts = {}
    for item in items if isinstance(items, list) else []:
        match item:
            case {"sentence": int(number), "supported": bool(supported)}:
                quote, reason = (str(item.get(key) or "") for key in ("quote", "reason"))
                verdicts[number] = Verdict(item.get("is_claim") is not False, supported, quote, reason)
    return verdicts


def _without_inventions(draft: str, citations: Citations) -> tuple[str, list[str]]:
    """The draft, and a note for each thing that was removed from it."""
    notes = []
    draft, had_list = without_reference_list(draft, citations.material)
    if had_list:
        notes.append("Removed the model's own list of references. The real sources are listed with the answer.")
    draft, links = without_invented_links(draft, citations.material)
    if links:
        notes.append(f"Removed {'a link' if links == 1 else f'{links} links'} that no source holds.")
    draft, invented = citations.checked(draft)
    if invented:
        notes.append(f"Removed citations of sources that the model was never shown: {', '.join(map(str, invented))}.")
    return draft, notes
