"""Checking a question's input, and setting the run up."""

from functools import cache
from typing import Any

from langgraph.runtime import Runtime
from langgraph.types import Overwrite

from tercet.checkpoints import migrations
from tercet.errors import BadReply, InputError
from tercet.files import permit
from tercet.nodes.rewoo.conversation import read_messages, with_thread
from tercet.nodes.rewoo.library import open_library
from tercet.nodes.rewoo.options import Options
from tercet.nodes.rewoo.state import AskInput, AskState, Source
from tercet.plans.reading import read_plan, tool_names
from tercet.retrieval.readers import ocr
from tercet.retrieval.search.index import Index
from tercet.retrieval.search.library import Library
from tercet.retrieval.search.web import key_for, keyed_service
from tercet.runtime.caller import Caller
from tercet.runtime.node import Update, journaled
from tercet.validation import validated

KEPT_ON_A_THREAD = ("docs", "search", "sources_only")  # a follow-up that leaves them out has those of the last question
MOST_PROBLEMS = 20
FEWEST_CARRIED = 10  # sources; those that the answer did not cite fill up to this many
MOST_CARRIED = 50


def check_input(options: Options, data: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """Refuse bad input before anything is stored. Return the run's title, and the input in its normal form."""
    if data.get("messages") and data.get("question") == "":  # a parent graph's key that nothing has filled
        data = data | {"question": None}
    is_follow_up = bool(data.get("exchanges"))
    given = validated(AskInput, {key: value for key, value in data.items() if key != "exchanges"}, "")
    left_out = set(KEPT_ON_A_THREAD) - given.model_fields_set
    messages = read_messages(given.messages, given.question)
    question = messages[-1]["content"]
    paths = [permit(path, options.allow) for path in given.docs]
    missing = [path for path in paths if not path.exists()]
    if missing:
        raise InputError(f"There is no file or folder {missing[0]}. Check the path.")
    if given.search:
        key_for(given.search)
    docs = [str(path) for path in paths]
    has_tables = _check_documents(options, docs) if docs else False
    if given.plan:
        searches = bool(docs or given.search or options.retriever or keyed_service())
        tools = tool_names(searches, bool(docs), has_tables, options.tools.tools)
        # Only the `plan` node knows an MCP server's tools, and those that the thread's own documents bring.
        has_more_tools = bool(options.servers) or (is_follow_up and "docs" in left_out)
        try:
            read_plan(given.plan, tools, any_tool=has_more_tools)
        except BadReply as error:
            raise InputError(f"The plan cannot be run: {error}") from None
    inputs = given.model_dump(exclude={"messages"}) | {"question": question, "messages": messages, "docs": docs}
    return question, {key: value for key, value in inputs.items() if key not in left_out}


@journaled("start", first=True)
def start(state: AskState, runtime: Runtime[Caller[Options]]) -> Update:
    caller = runtime.context
    docs, search = state.get("docs", []), state.get("search", "")
    library = open_library(docs, caller)
    if library.index:
        _require_text(library.index, library.problems)
    if library.is_empty and not search:
        search = keyed_service() or ""
    notes = [f"Skipped: {problem}" for problem in library.problems[:MOST_PROBLEMS]]
    if len(library.problems) > MOST_PROBLEMS:
        notes.append(f"Skipped {len(library.problems) - MOST_PROBLEMS} more files or parts. `tercet read` lists them.")
    unrecorded = migrations.unlisted_exchanges(state)
    return {
        "docs": docs,
        "search": search,
        "sources_only": state.get("sources_only", False),
        "messages": with_thread(state["messages"], state["exchanges"] + unrecorded),
        "exchanges": unrecorded,
        "carried": _still_standing(state.get("sources", []), library, search),
        "notes": notes,
        "steps": Overwrite([]),
        "evidence": Overwrite({}),
        "timings": Overwrite({}),
        "plans": 0,
        "may_replan": False,
        "exhaustive": None,
        "omissions": [],
        "draft": "",
        "missing": "",
        "bare_answer": "",
        "checked": {},
        "mended": False,
        "sources": [],
        "support": [],
        "answer": "",
        "basis": "",
        "partial": False,
    }


def _check_documents(options: Options, docs: list[str]) -> bool:
    """Whether they hold tables. Embedding and OCR are left to the first node, which can show its progress."""
    index = Index(docs, options.embedder)
    problems = index.refresh(embed=False, scans=False)
    _require_text(index, problems)
    return bool(index.tables())


def _require_text(index: Index, problems: list[str]) -> None:
    if not index.lengths() and not any(problem.endswith(ocr.AWAITED) for problem in problems):
        raise InputError(" ".join(["There is no readable document to search.", *problems[:3]]))


def _still_standing(sources: list[Source], library: Library, search: str) -> list[Source]:
    """Return the previous answer's sources, the cited first, without those whose files have changed or gone."""
    lengths = library.index.lengths() if library.index else {}

    @cache
    def texts_of(path: str) -> set[str]:
        return {passage["text"] for passage in library.index.passages(path)} if library.index else set()

    def stands(source: Source) -> bool:
        if "span" in source:
            return source["span"]["path"] in lengths and source["text"] in texts_of(source["span"]["path"])
        location = source["location"]
        if library.index and location.startswith(tuple(library.index.paths)):
            return False  # the result of SQL, Grep or List, which may be stale
        if location.startswith(("http://", "https://")):
            return bool(search) or library.retriever is not None
        return library.retriever is not None or not location.startswith("/")  # a retriever's file, or a tool's result

    count = min(max(sum(source["cited"] for source in sources), FEWEST_CARRIED), MOST_CARRIED)
    ranked = sorted(sources, key=lambda source: not source["cited"])[:count]
    standing = [source for source in ranked if stands(source)]
    # A step's answer may have come from a passage that has changed since, so no source vouches for that step.
    outdated = {id for source in ranked if source not in standing for id in source["steps"]}
    return [{**source, "steps": [id for id in source["steps"] if id not in outdated]} for source in standing]
