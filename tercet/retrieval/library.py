"""What a run can search: the documents' index with its tables, and the user's own retriever."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

from tercet.retrieval.index import Index
from tercet.retrieval.passages import Passage
from tercet.retrieval.retriever import Retriever
from tercet.retrieval.tables import Table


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


def interleaved(rankings: Iterable[Sequence[Passage]]) -> list[Passage]:
    """The best of each ranking, then the second best of each, and so on."""
    return [passage for rank in zip_longest(*rankings) for passage in rank if passage]
