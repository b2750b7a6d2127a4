"""Opening and searching the run's documents, which all of its steps share."""

import threading
from collections.abc import Sequence
from functools import partial

from tercet.files import permit
from tercet.nodes.rewoo.options import Options
from tercet.retrieval.passages import Passage
from tercet.retrieval.search.index import Index
from tercet.retrieval.search.library import Library
from tercet.runtime.caller import Caller


def open_library(docs: Sequence[str], caller: Caller[Options]) -> Library:
    """Return the run's library. Its index is brought up to date once in each process that works on the run."""
    if not docs:
        return Library(None, caller.options.retriever)
    with caller.shared.setdefault("library lock", threading.Lock()):
        if "library" not in caller.shared:
            index = Index([str(permit(path, caller.run.allow)) for path in docs], caller.options.embedder)
            problems = index.refresh(partial(_report, caller), embed=False)
            caller.shared["library"] = Library(index, caller.options.retriever, problems)
        library: Library = caller.shared["library"]
        return library


def search_library(docs: Sequence[str], caller: Caller[Options], query: str, count: int, context: str) -> list[Passage]:
    return open_library(docs, caller).search(query, count, context, partial(_report, caller))


def _report(caller: Caller[Options], label: str, done: int, total: int) -> None:
    caller.emit({"event": "progress", "label": label, "done": done, "total": total})
