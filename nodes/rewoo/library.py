"""What a run can search: the documents' index with its tables, and the user's own retriever."""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

from tercet.files import permit
from tercet.nodes.rewoo.state import Options
from tercet.retrieval.index import Index
from tercet.retrieval.passages import Passage
from tercet.retrieval.retriever import Retriever
from tercet.retrieval.tables import Table
from tercet.runtime.caller import Caller


@dataclass(frozen=True)
class Library:
    index: Index | None
    retriever: Retriever | None
    problems: list[str] = field(default_factory=list)  # what could not be read
    tables: list[Table] = field(default_factory=list)

    @property
    def is_empty(self) -> bool:
        return self.index is None and self.retriever is None

    def search(self, query: str, count: int, context: str = "") -> list[Passage]:
        places = [place for place in (self.index, self.retriever) if place is not None]
        return interleaved(place.search(query, count, context) for place in places)


def open_library(options: Options, docs: Sequence[str], caller: Caller) -> Library:
    """The index is brought up to date once in each process that works on the run."""

    def report(label: str, done: int, total: int) -> None:
        caller.emit({"event": "progress", "label": label, "done": done, "total": total})

    if not docs:
        return Library(None, options.retriever)
    with caller.shared.setdefault("library lock", threading.Lock()):
        if "library" not in caller.shared:
            index = Index([str(permit(path, caller.run.allow)) for path in docs], options.embedder)
            problems = index.refresh(report)
            caller.shared["library"] = Library(index, options.retriever, problems, index.tables())
        library: Library = caller.shared["library"]
        return library


def interleaved(rankings: Iterable[Sequence[Passage]]) -> list[Passage]:
    """The best of each ranking, then the second best of each, and so on."""
    return [passage for rank in zip_longest(*rankings) for passage in rank if passage]
