"""The workers. Each runs one step, and ends it ok, empty or error."""

import re
import threading
import time
from itertools import chain, zip_longest

from tercet.errors import TercetError
from tercet.models.faults import Overflow
from tercet.models.messages import Message, Prompt, clip, size
from tercet.models.replies import find_json
from tercet.nodes.rewoo.bare import short_prompt
from tercet.nodes.rewoo.plans import REFERENCE
from tercet.nodes.rewoo.reading import wants_summary
from tercet.nodes.rewoo.start import open_index
from tercet.nodes.rewoo.state import Assignment, Options, Step
from tercet.prompts import prompt
from tercet.retrieval.passages import Passage, titled
from tercet.retrieval.web import Unavailable, search_web
from tercet.runtime.caller import Caller, Speaker, Unusable
from tercet.runtime.node import Update
from tercet.tools.calculator import NUMBER, calculate
from tercet.tools.external import use

READER = Speaker("Reader")
HITS = 3
MAX_VALUE_TOKENS = 2000  # of a tool's result, as later steps get it
_CUT_OFF = "The model's reply was cut off before its end."
_NOT_FOUND = re.compile(r"\W*(NOT[ _]FOUND|unknown\W*$)|.*\bNOT FOUND\b", re.I | re.S)

Result = tuple[str, str, list[Passage]]  # status, output, what was retrieved


def work(options: Options, job: Assignment, caller: Caller) -> Update:
    step = job["step"]
    caller.about = caller.about or step["id"]
    with caller.run.shared.setdefault("workers", threading.Semaphore(options.concurrency)):
        started, sent = time.time(), step["input"]
        try:
            sent = _filled(step, job["values"])
            caller.emit({"event": "steps", "steps": [{**step, "input": sent, "status": "running"}]})
            status, output, passages = _run(options, job, sent, caller)
        except (_Failed, Unavailable, Overflow) as error:
            status, output, passages = "error", str(error), []
    done: Step = {**step, "input": sent, "status": status, "output": output}
    caller.emit({"event": "steps", "steps": [done]})
    evidence = {"evidence": {step["id"]: passages}} if passages else {}
    return {"steps": [done], "timings": {step["id"]: [started, time.time()]}, **evidence}


class _Failed(Exception):
    pass


def _filled(step: Step, values: dict[str, str]) -> str:
    """The input with its references replaced, in one pass, so that no value is itself searched for references."""

    def value(reference: re.Match[str]) -> str:
        text = values.get(f"E{reference[1]}", reference[0])
        if step["tool"] != "Calculator":
            return text
        if len(numbers := set(re.findall(NUMBER, text))) != 1 or re.search(r"\d\s*(thousand|[mbt]r?illion)", text):
            raise _Failed(f"{reference[0]} is not one plain number: {text[:100]!r}")
        number = numbers.pop().replace(",", "").replace("−", "-")
        return f"({number})" if number.startswith("-") else number

    return REFERENCE.sub(value, step["input"])


def _run(options: Options, job: Assignment, sent: str, caller: Caller) -> Result:
    name = job["step"]["tool"]
    if name in options.tools:
        tool = options.tools[name]
        arguments = find_json(sent) if len(tool.args) > 1 else dict.fromkeys(tool.args, sent)
        worked, text = caller.once(sent, lambda: list(use(tool, arguments or sent)))
        text = clip(str(text), MAX_VALUE_TOKENS)
        passages: list[Passage] = [{"title": name, "location": f"{name}[{sent}]", "text": text}]
        return ("error", text, []) if not worked else ("ok", text, passages) if text.strip() else ("empty", "", [])
    if name == "Calculator":
        try:
            return "ok", calculate(sent), []
        except ValueError as error:
            raise _Failed(error) from None
    if name == "LLM":
        return (*_answer(caller, Speaker("LLM"), [Message("user", sent)]), [])
    if name == "Read":
        return _read(job["passages"][0]["text"], caller)
    if name == "Search":
        return _search(options, job, sent, caller)
    raise TercetError(f"This run uses the tool {name}, which came from a Python program. Resume it from that program.")


def _read(text: str, caller: Caller) -> Result:
    """No other step covers this part of the document, so a reply that runs on is asked for once more."""

    def fit(room: int) -> list[Message]:
        return [Message("user", prompt("rewoo.read", text=clip(text, room - 60)))]

    try:
        note = caller.decide(READER, fit, str.strip, attempts=2)
    except Unusable:
        raise _Failed(_CUT_OFF) from None
    return "ok" if note else "empty", note, []


def _search(options: Options, job: Assignment, query: str, caller: Caller) -> Result:
    def retrieve() -> list[Passage]:
        local = open_index(job, caller)[0].search(query, HITS, job["question"]) if job["docs"] else []
        web = search_web(job["search"], query, HITS, options.search_urls) if job["search"] else []
        return list(filter(None, chain(*zip_longest(local, web))))

    if not (passages := caller.once(query, retrieve)):
        return "empty", "", []

    def render(shown: str) -> list[Message]:
        if wants_summary(job["question"]):
            return [Message("user", prompt("rewoo.search_summary", passages=shown, query=query))]
        return short_prompt(shown, query, prompt("rewoo.not_found"))

    def fit(room: int) -> list[Message]:
        share = (room - size(render(""))) // len(passages) - 1
        # The best passage goes last, next to the question, which is where small models look.
        return render("\n\n".join(clip(titled(each["title"], each["text"]), share) for each in reversed(passages)))

    status, output = _answer(caller, Speaker("Search"), fit)
    return ("empty", "", passages) if _NOT_FOUND.match(output) else (status, output, passages)


def _answer(caller: Caller, speaker: Speaker, asked: Prompt) -> tuple[str, str]:
    reply = caller.say(speaker, asked)
    if reply.cut:
        return "error", _CUT_OFF
    return "ok" if reply.text else "empty", reply.text
