"""A run's library: the index of its documents with their tables, and the user's own retriever."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import PurePath
from typing import Protocol, runtime_checkable

from langchain_core.documents import Document
from langchain_core.runnables import Runnable
from langchain_core.vectorstores import VectorStore

from tercet.errors import InputError
from tercet.files import storable
from tercet.retrieval.passages import Passage
from tercet.retrieval.search.index import Index, Progress
from tercet.retrieval.tables import Table, may_bear_on


@runtime_checkable
class Retriever(Protocol):
    def search(self, query: str, count: int, context: str = "") -> list[Passage]:
        """At most `count` passages, best first. `context` is the wider question, which may break ties."""


@dataclass(frozen=True)
class Library:
    index: Index | None
    retriever: Retriever | None
    problems: list[str] = field(default_factory=list)  # what could not be read

    @property
    def tables(self) -> list[Table]:
        return self.index.tables() if self.index else []

    @property
    def is_empty(self) -> bool:
        return self.index is None and self.retriever is None

    def data_tables(self, question: str) -> list[Table]:
        """The tables that may bear on the question, without those whose rows are articles: a title and a text."""
        return [
            table
            for table in self.tables
            if may_bear_on(table, question)
            and not {"title", "text"} <= {column["name"].casefold() for column in table["columns"]}
        ]

    def search(self, query: str, count: int, context: str, progress: Progress) -> list[Passage]:
        """Search the index and the retriever. Only the first search embeds the documents: SQL or Read need not wait."""
        if self.index:
            self.index.embed(progress)
        places = [place for place in (self.index, self.retriever) if place is not None]
        return interleaved(place.search(query, count, context) for place in places)


def interleaved(rankings: Iterable[Sequence[Passage]]) -> list[Passage]:
    """The best of each ranking, then the second best of each, and so on."""
    return [passage for rank in zip_longest(*rankings) for passage in rank if passage]


@dataclass(frozen=True)
class _Adapted:
    find: Callable[[str, int], Iterable[Document]]

    def search(self, query: str, count: int, context: str = "") -> list[Passage]:
        return from_documents(self.find(query, count))[:count]


def as_retriever(given: object) -> Retriever:
    # A vector store has a `search` method too, with other arguments.
    if isinstance(given, VectorStore):
        return _Adapted(lambda query, count: given.similarity_search(query, k=count))
    if isinstance(given, Runnable):
        return _Adapted(lambda query, _: given.invoke(query))
    if isinstance(given, Retriever):
        return given
    raise InputError(
        f"A {type(given).__name__} is not a retriever. Give a LangChain retriever or vector store, "
        "or an object with search(query, count, context)."
    )


def from_documents(documents: Iterable[Document]) -> list[Passage]:
    return [_passage(document) for document in documents if document.page_content.strip()]


def _passage(document: Document) -> Passage:
    facts = document.metadata
    origins = [facts.get(key) for key in ("source", "url", "link", "file_path", "path", "title")]
    origin = str(next(filter(None, origins), document.id or "the retriever"))
    # LangChain's PDF loaders count `page` from 0, and give the printed number as `page_label`.
    page = facts.get("page_label", facts.get("page_number", facts.get("page")))
    return Passage(
        title=storable(str(facts.get("title") or PurePath(origin).stem or origin)),
        location=storable(origin if page is None else f"{origin}, page {page}"),
        text=storable(document.page_content),
    )
