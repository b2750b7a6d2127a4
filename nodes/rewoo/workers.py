"""The workers. Each runs one step of the plan, which ends ok, empty or error."""

import json
import re
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from langgraph.runtime import Runtime

from tercet.errors import TercetError
from tercet.models.faults import Overflow
from tercet.models.messages import Message, Prompt, clip, size, tokens
from tercet.nodes.rewoo.library import open_library
from tercet.nodes.rewoo.options import Options
from tercet.nodes.rewoo.state import Assignment
from tercet.plans import references
from tercet.plans.references import Unfit, Values
from tercet.plans.steps import Status, Step
from tercet.prompts import prompt
from tercet.retrieval.passages import Passage, titled
from tercet.retrieval.requests import wants_summary
from tercet.retrieval.search.library import interleaved
from tercet.retrieval.search.web import Unavailable, search_web
from tercet.retrieval.short_answers import short_prompt
from tercet.retrieval.tables.sql import QueryError
from tercet.runtime.caller import Caller, Speaker, Unusable
from tercet.runtime.node import Update, journaled
from tercet.tools.calculator import calculate

READER = Speaker("Reader")
SEARCHER = Speaker("Search")
FEWEST_HITS = 3
MOST_HITS = 10
TOKENS_FOR_A_HIT = 1200  # of the window; several steps' passages must fit the solver's prompt together
MAX_RESULT_TOKENS = 8000  # of a tool's result, as later steps get it
NO_ROWS = "No rows match."
_CUT_OFF = "The model's reply was cut off before its end."


class Result(NamedTuple):
    status: Status
    output: str
    passages: Sequence[Passage] = ()
    partial: bool = False


@dataclass
class Task:
    """One step in a worker's hands."""

    job: Assignment
    caller: Caller[Options]
    step: Step  # a worker replaces its input with what it sends
    values: Values

    def send(self, input: str) -> str:
        self.step["input"] = input
        self.caller.emit({"event": "steps", "steps": [{**self.step, "status": "running"}]})
        return input


@journaled("worker")
def work(job: Assignment, runtime: Runtime[Caller[Options]]) -> Update:
    caller = runtime.context
    step = job["step"].copy()
    caller.about = caller.about or step["id"]
    with caller.shared.setdefault("workers", threading.Semaphore(caller.options.concurrency)):
        started = time.time()
        result = _run(Task(job, caller, step, job["values"]))
    step["status"], step["output"] = result.status, result.output
    if step["input"] != job["step"]["input"]:
        step["planned"] = job["step"]["input"]
    if result.partial:
        step["partial"] = True
    caller.emit({"event": "steps", "steps": [step]})
    return {
        "steps": [step],
        "timings": {step["id"]: [started, time.time()]},
        "evidence": {step["id"]: list(result.passages)} if result.passages else {},
    }


def _run(task: Task) -> Result:
    name = task.step["tool"]
    is_users_own = name in task.caller.options.tools.tools
    worker = _use_tool if is_users_own else WORKERS.get(name, _use_tool)
    try:
        return worker(task)
    except (Unfit, Unavailable, Overflow, QueryError) as error:
        return Result("error", str(error))


def _think(task: Task) -> Result:
    sent = task.send(references.in_text(task.step["input"], task.values))
    return Result("ok", _reply(task.caller, Speaker("LLM"), [Message("user", sent)]))


def _calculate(task: Task) -> Result:
    sent = task.send(references.in_arithmetic(task.step["input"], task.values))
    try:
        return Result("ok", calculate(sent))
    except ValueError as error:
        raise Unfit(error) from None


def _query(task: Task) -> Result:
    library = open_library(task.job["docs"], task.caller)
    sql = task.send(references.with_quoted_names(references.in_sql(task.step["input"], task.values), library.tables))
    index = library.index
    assert index
    rows = task.caller.once(sql, lambda: index.query(sql))
    if rows["notes"]:
        task.step["notes"] = rows["notes"]
    source: Passage = {"title": sql, "location": rows["location"], "text": rows["text"] or NO_ROWS}
    # That no row matches may be the answer. A misspelt value gives none too, so the planner gets to try again.
    return Result("ok" if rows["count"] else "empty", rows["text"], [source], rows["partial"])


def _use_tool(task: Task) -> Result:
    name, options = task.step["tool"], task.caller.options
    toolset = options.tools.with_servers(options.servers, task.caller)
    if name not in toolset.tools:
        raise TercetError(
            f"This run uses the tool {name}, which came from a Python program. Resume it from that program."
        )
    arguments = references.as_arguments(task.step["input"], task.values, toolset.tools[name].parameters)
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


def _read(task: Task) -> Result:
    """No other step covers this part of the document, so a reply that runs on is asked for once more."""
    task.send(task.step["input"])

    def fit(room: int) -> list[Message]:
        return [Message("user", prompt("rewoo.read", text=clip(task.job["passages"][0]["text"], room - 60)))]

    try:
        return Result("ok", task.caller.decide(READER, fit, str.strip, attempts=2))
    except Unusable:
        raise Unfit(_CUT_OFF) from None


def _search(task: Task) -> Result:
    job, caller = task.job, task.caller
    query = task.send(references.in_text(task.step["input"], task.values))
    profile = caller.profile(SEARCHER)
    count = max(FEWEST_HITS, min(profile.passages, MOST_HITS, caller.room(SEARCHER) // TOKENS_FOR_A_HIT))
    if task.step.get("retrieves_only"):
        count = MOST_HITS

    def retrieve() -> list[Passage]:
        library = open_library(job["docs"], caller)
        if library.is_empty and not job["search"]:
            raise TercetError("This run searches a retriever from a Python program. Resume it from that program.")
        local = library.search(query, count, job["question"])
        web = search_web(job["search"], query, count, task.caller.options.search_urls) if job["search"] else []
        return interleaved([local, web])

    passages = caller.once(query, retrieve)
    if not passages:
        return Result("empty", "")
    if task.step.get("retrieves_only"):
        return Result("ok", "; ".join(dict.fromkeys(passage["title"] for passage in passages)), passages)

    def render(shown: str) -> list[Message]:
        if wants_summary(job["question"]):
            return [Message("user", prompt("rewoo.search_summary", passages=shown, query=query))]
        return short_prompt(shown, query, prompt("rewoo.not_found"), profile.worked_examples)

    def fit(room: int) -> list[Message]:
        room -= size(render(""))
        texts = [titled(each["title"], each["text"]) for each in passages]
        if sum(tokens(text) + 1 for text in texts) > room:
            texts = [clip(text, room // len(texts) - 1) for text in texts]
        # The best passage goes last, next to the question, which is where models look most.
        return render("\n\n".join(reversed(texts)))

    output = _reply(caller, SEARCHER, fit)
    return Result("empty", "", passages) if _found_nothing(output, passages) else Result("ok", output, passages)


def _found_nothing(reply: str, passages: Sequence[Passage]) -> bool:
    """The same words can be the answer, as for a status code, but only if a passage has them."""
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
        raise Unfit(_CUT_OFF)
    return reply.text


WORKERS: dict[str, Callable[[Task], Result]] = {
    "Search": _search,
    "LLM": _think,
    "Calculator": _calculate,
    "SQL": _query,
    "Read": _read,
}
