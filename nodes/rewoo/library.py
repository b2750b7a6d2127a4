"""The run's library, which all of its steps share."""

import threading
from collections.abc import Sequence

from tercet.files import permit
from tercet.nodes.rewoo.options import Options
from tercet.retrieval.search.index import Index
from tercet.retrieval.search.library import Library
from tercet.runtime.caller import Caller


def open_library(docs: Sequence[str], caller: Caller[Options]) -> Library:
    """The index is brought up to date once in each process that works on the run."""

    def report(label: str, done: int, total: int) -> None:
        caller.emit({"event": "progress", "label": label, "done": done, "total": total})

    if not docs:
        return Library(None, caller.options.retriever)
    with caller.shared.setdefault("library lock", threading.Lock()):
        if "library" not in caller.shared:
            index = Index([str(permit(path, caller.run.allow)) for path in docs], caller.options.embedder)
            problems = index.refresh(report)
            caller.shared["library"] = Library(index, caller.options.retriever, problems, index.tables())
        library: Library = caller.shared["library"]
        return library
