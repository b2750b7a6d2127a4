"""The workers. Each runs one step of the plan, which ends ok, empty or error."""

import json
import re
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from langgraph.runtime import Runtime

from tercet.errors import TercetError
from tercet.models.faults import Overflow
from tercet.models.messages import Message, Prompt, clip, size, tokens
from tercet.nodes.rewoo.library import open_library, search_library
from tercet.nodes.rewoo.options import Options
from tercet.nodes.rewoo.state import Assignment
from tercet.plans import references
from tercet.plans.references import StepError, Values
from tercet.plans.steps import Status, Step
from tercet.prompts import prompt
from tercet.retrieval.passages import Passage, comparable, sentences
from tercet.retrieval.search.index import Index
from tercet.retrieval.search.library import interleaved
from tercet.retrieval.search.names import DocumentNames
from tercet.retrieval.search.web import Unavailable, search_web
from tercet.retrieval.support.citations import Citations
from tercet.retrieval.tables.sql import QueryError
from tercet.runtime.caller import Caller, Speaker, Unusable
from tercet.runtime.node import Update
from tercet.tools.calculator import calculate

READER = Speaker("Reader", hidden=True)
SEARCHER = Speaker("Search", hidden=True)
THINKER = Speaker("LLM", hidden=True)
FEWEST_HITS = 3
MOST_HITS = 10
TOKENS_FOR_A_HIT = 1200  # of the window; several steps' passages must fit the solver's prompt together
MAX_RESULT_TOKENS = 8000  # of a tool's result, as later steps get it
MOST_READ = 6_000_000  # characters that one Read or Grep takes on
WHOLE_MATCHES = 30_000  # characters; of more, Grep keeps only the sentences that match
NO_ROWS = "No rows match."
PART = "a part"  # the worker for one part of a long text, which no plan names
_CUT_OFF = "The model's reply was cut off before its end."


class Result(NamedTuple):
    status: Status
    output: str
    passages: Sequence[Passage] = ()
    partial: bool = False
    whole: bool = False  # all of the passages count, not only the best


@dataclass
class Task:
    """A worker's arguments: its step, and the run that the step belongs to."""

    job: Assignment
    caller: Caller[Options]
    step: Step  # a worker replaces its input with what it sends

    def filled(self, fill: Callable[[str, Values], str] = references.fill_text) -> str:
        """Return the step's input, with earlier results in place of #E1 and the like."""
        return fill(self.step["input"], self.job["values"])

    def send(self, input: str) -> str:
        """Record the input as it is sent, show the step as running, and return that input."""
        self.step["input"] = input
        self.caller.emit({"event": "steps", "steps": [{**self.step, "status": "running"}]})
        return input


Worker = Callable[[Task], Result]


def work(job: Assignment, runtime: Runtime[Caller[Options]], workers: Mapping[str, Worker] | None = None) -> Update:
    """The node that each Send starts. Its update holds only its own step, which the state's reducers merge in."""
    caller = runtime.context
    step = job["step"].copy()
    caller.about = caller.about or step["id"]
    with caller.shared.setdefault("workers", threading.Semaphore(caller.options.concurrency)):
        started = time.time()
        result = _run(Task(job, caller, step), workers or WORKERS)
    step["status"], step["output"] = result.status, result.output
    if step["input"] != job["step"]["input"]:
        step["planned"] = job["step"]["input"]
    if result.partial:
        step["partial"] = True
    if result.whole:
        step["whole"] = True
    caller.emit({"event": "steps", "steps": [step]})
    return {
        "steps": [step],
        "timings": {step["id"]: [started, time.time()]},
        "evidence": {step["id"]: list(result.passages)} if result.passages else {},
    }


def worker_of(job: Assignment) -> Speaker:
    """The agent whose model a step may call."""
    return READER if "part_of" in job["step"] else SEARCHER


def _run(task: Task, workers: Mapping[str, Worker]) -> Result:
    name = PART if "part_of" in task.step else task.step["tool"]
    is_users_own = name in task.caller.options.toolset(task.caller).tools
    worker = _use_tool if is_users_own else workers.get(name, _use_tool)
    try:
        return worker(task)
    except (StepError, Unavailable, Overflow, QueryError) as error:
        return Result("error", str(error))


def _think(task: Task) -> Result:
    sent = task.send(task.filled())
    return Result("ok", _reply(task.caller, THINKER, [Message("user", sent)]))


def _calculate(task: Task) -> Result:
    sent = task.send(task.filled(references.fill_arithmetic))
    try:
        return Result("ok", calculate(sent))
    except ValueError as error:
        raise StepError(error) from None


def _query(task: Task) -> Result:
    library = open_library(task.job["docs"], task.caller)
    sql = task.send(references.with_quoted_names(task.filled(references.fill_sql), library.tables))
    index = library.index
    assert index
    rows = task.caller.once(sql, lambda: index.query(sql))
    if rows["notes"]:
        task.step["notes"] = rows["notes"]
    source: Passage = {"title": sql, "location": rows["location"], "text": rows["text"] or NO_ROWS}
    # That no row matches may be the answer. A misspelt value gives none too, so the planner gets to try again.
    return Result("ok" if rows["count"] else "empty", rows["text"], [source], rows["partial"])


def _use_tool(task: Task) -> Result:
    name, toolset = task.step["tool"], task.caller.options.toolset(task.caller)
    if name not in toolset.tools:
        raise TercetError(
            f"This run uses the tool {name}, which came from a Python program. Resume it from that program."
        )
    arguments = references.fill_arguments(task.step["input"], task.job["values"], toolset.tools[name].parameters)
    texts = [value for value in arguments.values() if isinstance(value, str)]
    was_text = len(arguments) == len(texts) == 1 and not task.step["input"].startswith("{")
    sent = task.send(texts[0] if was_text else json.dumps(arguments, ensure_ascii=False))
    result = toolset.run(name, arguments, task.caller, task.job, label=f"{name} {sent}")
    text = clip(result["text"], MAX_RESULT_TOKENS)
    if not result["ok"]:
        return Result("error", text)
    if not text.strip() or result.get("documents") == []:
        return Result("empty", "")
    passages: list[Passage] = [
        {"title": each["title"], "location": each["location"], "text": each["text"]}
        for each in result.get("documents", [{"title": name, "location": f"{name}[{sent}]", "text": text}])
    ]
    return Result("ok", text, passages, partial=text != result["text"])


def _list(task: Task) -> Result:
    pattern, names, index = _on_documents(task)
    paths = names.matching(pattern, list(index.lengths()))
    listing = "\n".join([f"Documents that match {pattern}: {len(paths)}.", *map(names.of, paths)])
    source, partial = _as_source(task, listing)
    return Result("ok" if paths else "empty", source["text"], [source], partial)


def _grep(task: Task) -> Result:
    """Find every passage that has the text. The first source counts the matches, and the others hold them."""
    text, names, index = _on_documents(task)
    passages = index.containing(text)
    source, partial = _as_source(task, names.tally(text, passages))
    if _length(passages) > WHOLE_MATCHES:
        passages = [_matching_sentences(text, passage) for passage in passages]
    if _length(passages) > MOST_READ:
        return Result("ok", source["text"], [source], partial=True)
    return Result("ok" if passages else "empty", source["text"], [source, *passages], partial, whole=bool(passages))


def _read(task: Task) -> Result:
    """Fetch the documents' passages, with no call. `schedule` decides whether they must be read in parts."""
    pattern, names, index = _on_documents(task)
    lengths = index.lengths()
    paths = names.matching(pattern, list(lengths))
    if not paths:
        raise StepError(names.unknown(pattern, list(lengths)))
    if sum(lengths[path] for path in paths) > MOST_READ:
        raise StepError(f"That is more than {MOST_READ:,} characters. Read fewer documents, or use Grep or Search.")
    passages = [passage for path in paths for passage in index.passages(path)]
    named = clip(", ".join(map(names.of, paths)), 100)
    return Result("ok", f"Read {len(paths):,} of the {len(lengths):,} documents whole: {named}", passages, whole=True)


def _on_documents(task: Task) -> tuple[str, DocumentNames, Index]:
    index = open_library(task.job["docs"], task.caller).index
    assert index
    sent = task.send(references.unquoted(task.filled().strip()))
    if not sent.strip():
        raise StepError("The input is empty.")
    return sent, DocumentNames(task.job["docs"]), index


def _as_source(task: Task, text: str) -> tuple[Passage, bool]:
    """The step's result as a source, and whether it had to be cut."""
    kept = clip(text, MAX_RESULT_TOKENS)
    return {"title": task.step["tool"], "location": "; ".join(task.job["docs"]), "text": kept}, kept != text


def _matching_sentences(text: str, passage: Passage) -> Passage:
    """Return the passage cut down to its sentences or rows that have the text."""
    kept = [sentence.strip() for sentence in sentences(passage["text"]) if comparable(text) in comparable(sentence)]
    return {**passage, "text": "\n".join(kept)} if kept else passage


def _length(passages: Sequence[Passage]) -> int:
    return sum(len(passage["text"]) for passage in passages)


def _read_part(task: Task) -> Result:
    """Notes on one part of a long text. They cite its passages by their place in the whole."""
    names, (start, end) = DocumentNames(task.job["docs"]), task.step["part"]
    numbered = enumerate(task.job["passages"], start + 1)
    text = "\n\n".join(
        prompt("rewoo.source", id=id, label=names.label(each), text=each["text"]) for id, each in numbered
    )
    request = prompt("rewoo.request", conversation=task.job["conversation"], question=task.job["question"])
    result = take_notes(task, text, f"{request}\n\n{prompt('rewoo.read')}")
    if re.fullmatch(r"\W*NOTHING\W*", result.output):
        return result._replace(status="empty", output="")
    return result._replace(output=Citations(range(start + 1, end + 1), text).checked(result.output)[0])


def take_notes(task: Task, text: str, instruction: str) -> Result:
    """Have the Reader take notes on a part. No other step covers it, so a reply that is cut off is asked for again."""
    task.send(task.step["input"])
    shown = text

    def fit(room: int) -> list[Message]:
        nonlocal shown
        shown = clip(text, room - tokens(instruction) - 10)
        return [Message("user", f"{shown}\n\n{instruction}")]

    try:
        notes = task.caller.decide(READER, fit, str.strip, attempts=2)
    except Unusable:
        raise StepError(_CUT_OFF) from None
    return Result("ok", notes, partial=shown != text)


def _search(task: Task) -> Result:
    passages = retrieve(task, max(FEWEST_HITS, min(MOST_HITS, task.caller.room(SEARCHER) // TOKENS_FOR_A_HIT)))
    names = DocumentNames(task.job["docs"])

    def asking(shown: str) -> list[Message]:
        return [Message("user", prompt("rewoo.search", passages=shown, query=task.step["input"]))]

    return answer_from(task, passages, [f"{names.label(each)}: {each['text']}" for each in passages], asking)


def retrieve(task: Task, count: int) -> list[Passage]:
    """The best passages for the step's query, from the documents and the web."""
    job, caller = task.job, task.caller
    query = task.send(task.filled())

    def search() -> list[Passage]:
        if open_library(job["docs"], caller).is_empty and not job["search"]:
            raise TercetError("This run searches a retriever from a Python program. Resume it from that program.")
        local = search_library(job["docs"], caller, query, count, job["question"])
        web = search_web(job["search"], query, count, caller.options.search_urls) if job["search"] else []
        return interleaved([local, web])

    return caller.once(query, search)


def answer_from(
    task: Task, passages: Sequence[Passage], texts: Sequence[str], asking: Callable[[str], list[Message]]
) -> Result:
    """A Search step's short answer, which later steps can use. `texts` are the passages as the model sees them."""
    if not passages:
        return Result("empty", "")

    def fit(room: int) -> list[Message]:
        room -= size(asking(""))
        fits = sum(tokens(text) + 1 for text in texts) <= room
        # The best passage goes last, next to the question, which is where models look most.
        return asking("\n\n".join(text if fits else clip(text, room // len(texts) - 1) for text in reversed(texts)))

    output = _reply(task.caller, SEARCHER, fit)
    return Result("empty", "", passages) if _found_nothing(output, passages) else Result("ok", output, passages)


def _found_nothing(reply: str, passages: Sequence[Passage]) -> bool:
    """Whether the reply is the prompt's NOT FOUND. If a passage has those words, they may be the answer, as to 404."""
    if re.fullmatch(r"\W*NOT[ _]FOUND\W*", reply):
        return True
    said = re.search(r"^\W*(?i:(not[ _]found)|(unknown)\W*$)|\b(NOT FOUND)\b", reply)
    if not said:
        return False
    phrase = said[1] or said[2] or said[3]
    return not any(phrase.title() in each["text"] or phrase.upper() in each["text"] for each in passages)


def _reply(caller: Caller, speaker: Speaker, asked: Prompt) -> str:
    reply = caller.say(speaker, asked)
    if reply.cut:
        raise StepError(_CUT_OFF)
    return reply.text


WORKERS: dict[str, Worker] = {
    "Search": _search,
    "LLM": _think,
    "Calculator": _calculate,
    "SQL": _query,
    "Read": _read,
    "Grep": _grep,
    "List": _list,
    PART: _read_part,
}
