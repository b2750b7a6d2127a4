"""All of ask's help for small models: their versions of the nodes `plan`, `schedule`, `worker` and `solve`.

A small model follows an example better than a rule, loses its way in many passages, and cannot cite. So it gets one
step where a capable model plans, sees only the best sentences, and is asked for plain prose.
"""

import json
import re
from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import PurePath
from typing import Any

import numpy as np
from langgraph.runtime import Runtime

from tercet.models.messages import Message, clip, size, tokens
from tercet.nodes.rewoo import planner, solver, workers
from tercet.nodes.rewoo.conversation import earlier_messages, last_exchange
from tercet.nodes.rewoo.evidence import ANSWERING, is_computed, is_in_notes, is_needed
from tercet.nodes.rewoo.library import open_library
from tercet.nodes.rewoo.options import Options
from tercet.nodes.rewoo.planner import PLANNER
from tercet.nodes.rewoo.schedule import MOST_PARTS, prepare_wave
from tercet.nodes.rewoo.solver import SOLVER
from tercet.nodes.rewoo.state import AskState, Assignment, Source
from tercet.nodes.rewoo.workers import READER, Result, Task
from tercet.plans.reading import plan_schema, read_plan
from tercet.plans.steps import Step, new_step
from tercet.prompts import prompt
from tercet.retrieval.passages import keywords, sentences, titled, words
from tercet.retrieval.search.names import DocumentNames
from tercet.retrieval.support.citations import Citations
from tercet.retrieval.tables import Table, describe, identifier
from tercet.runtime.caller import CUT_OFF, Caller, Speaker, Unusable
from tercet.runtime.node import Node, Update, journaled

Context = Runtime[Caller[Options]]
Version = Callable[[Any, Context], Update]

LEAST_ROOM = 1200  # tokens; the prompts for a capable model need a window with this much
LEADING = 3  # passages that are shown whole
PART_TOKENS = 3000  # a note of a few sentences loses too much of more
USUAL_PARTS = 24  # beyond this, parts grow to fill the window
ON_TOPIC = 0.3  # of the question's words; tuned on the even lines of the XQuAD questions
KINDS = {"Search": "for_a_fact", "Read": "for_a_summary", "Grep": "for_every_mention", "SQL": "over_rows"}
MARGIN = 0.25  # by which another kind must fit a request better than a search, which is the cheapest to get wrong
MOST_WORDS = 6  # of a bare answer


def by_size(agent: Speaker | Callable[[Any], Speaker], capable: Version, small: Version) -> Node:
    """A journaled node that runs the version which suits the agent's model. Nothing else in ask makes that choice."""

    @wraps(capable)
    def node(state: Any, runtime: Context) -> Update:
        caller, speaker = runtime.context, agent if isinstance(agent, Speaker) else agent(state)
        is_small = caller.profile(speaker).name == "small" or caller.room(speaker) < LEAST_ROOM
        return (small if is_small else capable)(state, runtime)

    return journaled()(node)


def plan(state: AskState, runtime: Context) -> Update:
    """Choose one step by code, since a small model's plan finds no more. The model plans only where that cannot do."""
    caller = runtime.context
    tools = planner.offered_tools(state, caller)
    has_own_tools = caller.options.tools.tools or caller.options.servers
    if state["plan"] or state["review_plan"] or has_own_tools or "Search" not in tools:
        example = prompt("rewoo.example_search" if "Search" in tools else "rewoo.example_plain")
        return planner.plan(state, runtime, example) | ({"may_replan": False} if state["plans"] else {})
    library, question = open_library(state["docs"], caller), state["question"]
    tool, text = "Search", f"{question} {last_exchange(state)}".strip()
    update: Update = {"plans": state["plans"] + 1, "may_replan": False}
    if library.index:
        leading = {passage.get("table") for passage in library.index.search(question, 2, last_exchange(state))}
        tables = [table for table in library.data_tables(question) if table["name"] in leading]
        kind, subject = ("SQL", "") if state["steps"] else kind_of_request(question, bool(tables))
        if kind == "SQL" and (query := _query(state, caller, tables or library.tables)):
            tool, text, update["may_replan"] = "SQL", query, not state["plans"]
        elif kind == "Grep" and subject and library.index.containing(subject):
            tool, text = "Grep", subject
        elif kind == "Read" and (pattern := _to_read(subject, state, caller)):
            tool, text = "Read", pattern
            if pattern != "*":
                note = f"Read only the files that are named, or that bear on the topic: {len(pattern.splitlines())}."
                update["notes"] = [*state["notes"], note]
        elif kind != "Search":
            update["exhaustive"] = True
    step: Step = {**new_step(f"E{len(state['steps']) + 1}", tool, text), "needs": []}
    if tool == "Search":
        step["retrieves_only"] = True
    if state["steps"]:
        step["further"] = state["plans"]
    return update | {"steps": [step]}


def kind_of_request(question: str, has_tables: bool) -> tuple[str, str]:
    """Return the tool for a request, and the words for its subject.

    Asked to choose, a 350M model sends most plain questions to the wrong tool. So this fits a ridge regression to the
    example requests of each kind, by the stems that they share.
    """
    examples = {tool: prompt(f"rewoo.requests_{kind}").split("\n") for tool, kind in KINDS.items()}
    stems = [{word[:5] for word in words(text)} for texts in (*examples.values(), [question]) for text in texts]
    shared = np.array(
        [[len(one & other) / max(len(one) * len(other), 1) ** 0.5 for other in stems[:-1]] for one in stems]
    )
    labels = np.array([[tool == other for other in KINDS] for tool, texts in examples.items() for _ in texts], float)
    fitted = shared[-1] @ np.linalg.solve(shared[:-1] + 0.3 * np.eye(len(labels)), labels)
    scores = dict(zip(KINDS, fitted.tolist(), strict=True))
    scores["Search"] += MARGIN
    scores["SQL"] += MARGIN if has_tables else -np.inf
    tool = max(scores, key=lambda tool: scores[tool])
    usual = _stems(" ".join(examples[tool]))
    return tool, " ".join(word.strip("?!.,:;\"'“”") for word in question.split() if _stems(word) - usual)


def _query(state: AskState, caller: Caller[Options], tables: Sequence[Table]) -> str:
    def fit(room: int) -> list[Message]:
        columns = describe(tables, state["question"], min(room, planner.TABLE_CHARACTERS))
        table = json.dumps(identifier(tables[0]["name"]), ensure_ascii=False)[1:-1]
        instructions = prompt("rewoo.write_query", tables=columns, table=table)
        return [Message("system", instructions), Message("user", planner.planning_request(state, room))]

    schema = plan_schema(["SQL"], 1, 1)
    del schema["properties"]["exhaustive"], schema["required"][0]
    try:
        return caller.decide(PLANNER, fit, lambda reply: read_plan(reply, ["SQL"])[0]["input"], schema)
    except Unusable:
        return ""


def _to_read(subject: str, state: AskState, caller: Caller[Options]) -> str:
    """Return Read's input: the files that the question names, those on its subject, or all. Empty if too long."""
    index, names = open_library(state["docs"], caller).index, DocumentNames(state["docs"])
    assert index
    lengths, asked = index.lengths(), set(keywords(state["question"]))
    paths = [path for path in lengths if asked >= set(keywords(PurePath(path).stem) or [""])]
    if not paths and subject:
        hits, roots = index.search(subject, MOST_PARTS), [word[:4] for word in keywords(subject)]
        paths = sorted({hit["span"]["path"] for hit in hits if all(root in hit["text"].casefold() for root in roots)})
    if sum(lengths[path] for path in paths or lengths) > min(workers.MOST_READ, MOST_PARTS * caller.room(READER) * 2):
        return ""
    return "\n".join(map(names.of, paths)) if 0 < len(paths) < len(lengths) else "*"


def schedule(state: AskState, runtime: Context) -> Update:
    caller, names = runtime.context, DocumentNames(state["docs"])
    total = sum(names.size(state["evidence"][step["id"]]) for step in state["steps"] if step.get("whole"))
    part = min(caller.room(READER) * 4 // 5, max(PART_TOKENS, total // USUAL_PARTS))
    return prepare_wave(state, caller, whole=min(PART_TOKENS, caller.room(SOLVER) // 2), part=part)


def work(job: Assignment, runtime: Context) -> Update:
    return workers.work(job, runtime, workers.WORKERS | {"Search": _search, workers.PART: _read_part})


def _search(task: Task) -> Result:
    if task.step.get("retrieves_only"):
        passages = workers.retrieve(task, workers.MOST_HITS)
        titles = "; ".join(dict.fromkeys(passage["title"] for passage in passages))
        return Result("ok" if passages else "empty", titles, passages)
    passages = workers.retrieve(task, LEADING)
    texts = [titled(each["title"], each["text"]) for each in passages]
    rule = prompt("rewoo.not_found")
    return workers.answer_from(task, passages, texts, lambda shown: _short_prompt(shown, task.step["input"], rule))


def _read_part(task: Task) -> Result:
    text = "\n\n".join(passage["text"] for passage in task.job["passages"])
    return workers.take_notes(task, text, prompt("rewoo.read_plainly", question=clip(task.job["question"], 60)))


def solve(state: AskState, runtime: Context) -> Update:
    caller, question = runtime.context, state["question"]
    sources, notes = solver.collect_sources(state, caller, solver.FEWEST_SOURCES)
    if state["sources_only"] and not _may_hold_answer(state, sources):
        return {"sources": sources, "shown": [], "draft": ""}
    notes = solver.merge_notes(notes, state, caller, caller.room(SOLVER) * 3 // 4, "rewoo.merge_plainly")
    answered = [step for step in state["steps"] if step["status"] == "ok" and not step.get("retrieves_only")]
    found = [f"{step['input']} -> {step['output']}" for step in answered if step["tool"] in ANSWERING]
    findings = "\n".join([*found, *notes])
    update: Update = {"sources": sources, "findings": findings}

    def asking(evidence: str) -> list[Message]:
        if state["short"]:
            return brief_prompt(evidence, question)
        is_read = any(step["tool"] == "Read" for step in answered)
        template = (
            "solve_notes" if notes else "solve_text" if is_read else "solve_plainly" if sources else "solve_alone"
        )
        return [Message("user", prompt(f"rewoo.{template}", evidence=evidence, question=question).strip())]

    def fit(room: int) -> list[Message]:
        earlier = earlier_messages(state, room // 6)
        room -= size(asking(f"{earlier} "))
        results = clip(findings, room if notes or not sources else room // 2)
        texts, update["omissions"] = _excerpts(state, sources, " ".join([question, *found]), room - tokens(results))
        update["omissions"] += [solver.RESULTS_CUT] * (results != findings)
        noted = Citations({source["id"] for source in sources}).named(results) if notes else []
        update["shown"] = sorted({*texts, *noted})
        passages = list(texts.values())
        if not any(step.get("whole") for step in answered):
            passages.reverse()  # the best come last, next to the question, which is where models look most
        parts = [results, *passages] if state["short"] else [*passages, results]
        return asking("\n\n".join(filter(None, [*parts, earlier.rstrip()])))

    update["draft"] = draft = caller.say(SOLVER, fit).text
    if state["short"]:
        said = Citations(set(update["shown"])).renumbered(draft.removesuffix(CUT_OFF), {})
        update["bare_answer"] = (
            short_answer(said, question)
            or caller.say(SOLVER, lambda room: _short_prompt(clip(said, room // 2), question)).text
        )
    return update


def _may_hold_answer(state: AskState, sources: Sequence[Source]) -> bool:
    """A small model seldom admits that it has no answer, so it is asked only if some sentence is on the subject."""
    if len(state["messages"]) > 1 or any(step["tool"] != "Search" for step in state["steps"]):
        return bool(sources)
    asked = _stems(state["question"])
    return any(
        len(asked & _stems(f"{source['title']} {sentence}")) >= ON_TOPIC * len(asked)
        for source in sources
        for sentence in sentences(source["text"])
    )


def _excerpts(state: AskState, sources: Sequence[Source], about: str, room: int) -> tuple[dict[int, str], list[str]]:
    """Return each source's text for the prompt, by id, and the omissions that make the answer partial."""
    focus = set(keywords(about))
    texts: dict[int, str] = {}
    omissions = []
    for source in sources:
        if is_in_notes(source):
            continue
        needed = is_needed(source, state)
        text = source["text"] if needed else _best_sentences(source, focus, state["short"])
        if state["short"] and not is_computed(source, state):
            line = titled(source["title"], text)
        else:
            line = prompt("rewoo.source", id=source["id"], label=source["title"], text=text)
        kept = (
            line if len(texts) >= LEADING else clip(line, room // max(min(LEADING, len(sources)) - len(texts), 1) - 1)
        )
        if text and tokens(kept) < room and (needed or len(texts) < max(solver.FEWEST_SOURCES, len(state["steps"]))):
            texts[source["id"]] = kept
            room -= tokens(kept) + 1
        if needed and texts.get(source["id"]) != line:
            omissions.append(solver.SOURCE_CUT.format(source["steps"][0]))
    return texts, list(dict.fromkeys(omissions))


def _best_sentences(source: Source, focus: set[str], short: bool) -> str:
    """The leading passages whole, or two sentences of each for a bare answer, and the best sentence of the others."""
    parts = [part.strip() for part in sentences(source["text"]) if part.strip()]
    leads = source["id"] <= LEADING
    if len(parts) < 2 or (leads and not short):
        return source["text"]
    ranked = sorted(range(len(parts)), key=lambda index: -len(focus.intersection(keywords(parts[index]))))
    if leads:
        return f"{parts[0]} {parts[next(index for index in ranked if index)]}"
    return parts[ranked[0]] if short or len(focus.intersection(keywords(parts[ranked[0]]))) >= 2 else ""


def brief_prompt(evidence: str, question: str) -> list[Message]:
    """Return a prompt for an answer in one sentence, which a small model gets right more often than a bare one."""
    asked = Message("user", prompt("rewoo.solve_briefly", evidence=evidence, question=question).strip())
    return [Message("system", prompt("rewoo.brief_system")), asked] if evidence else [asked]


def _short_prompt(evidence: str, question: str, rule: str = "") -> list[Message]:
    """Return a prompt for a bare answer, with examples: without them, small models answer in sentences."""
    messages = [Message("system", f"{prompt('rewoo.short_system')} {rule}".strip())]
    for index, text in enumerate(prompt("rewoo.short_examples").split("\n---\n")):
        messages.append(Message("assistant" if index % 2 else "user", text))
    return [*messages, Message("user", prompt("rewoo.shorten", evidence=evidence, question=question).strip())]


def short_answer(reply: str, question: str) -> str | None:
    """The reply without the words that restate the question, or None if that leaves no name or number."""
    if verdict := re.match(r"(yes|no)(?:[,.!]|$)", reply, re.I):
        return verdict[1]
    parts = reply.split()
    if len(parts) <= MOST_WORDS - 2:
        return reply
    asked = _stems(question)
    new = [index for index, part in enumerate(parts) if _stems(part) - asked]
    # What starts in lower case may be a denial or a remark, which only the model can shorten.
    if not new or parts[new[0]].lstrip('"')[:1].islower():
        return None
    start, end = new[0], new[-1] + 1
    # A name stays whole, even if the question has part of it.
    while start > 0 and _joined(*parts[start - 1 : start + 1]):
        start -= 1
    while end < len(parts) and _joined(*parts[end - 1 : end + 1]):
        end += 1
    return " ".join(parts[start:end]).rstrip(".,;") if end - start <= MOST_WORDS else None


def _stems(text: str) -> set[str]:
    return {word[:5] if word.isalpha() else word for word in keywords(text)}


def _joined(first: str, second: str) -> bool:
    return first.lstrip('"')[:1].isupper() and first[-1].isalnum() and second[0].isupper()
