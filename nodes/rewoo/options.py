"""The operator's options for ask: its tools, its retriever and its limits."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from langchain_core.embeddings import Embeddings

from tercet.errors import InputError
from tercet.files import absolute
from tercet.retrieval.search.embedders import embedder_name
from tercet.retrieval.search.library import as_retriever
from tercet.runtime.caller import Caller
from tercet.runtime.options import BaseOptions
from tercet.tools.external import Loadable
from tercet.tools.servers import read_servers, stored_servers
from tercet.tools.toolset import Toolset


class Options(BaseOptions):
    carried = ("exchanges",)  # by which `check_input` knows a follow-up

    def __init__(
        self,
        tools: Iterable[Loadable],
        mcp: str | Path | Mapping[str, Any] | None,
        retriever: object,
        embedder: str | Embeddings | None,
        search_urls: Mapping[str, str] | None,
        concurrency: int,
        allow: Iterable[str | Path] | None,
    ) -> None:
        if concurrency < 1:
            raise InputError("concurrency must be at least 1.")
        self._given_tools, self._mcp = list(tools), mcp
        self.tools = Toolset(self._given_tools, folder=str(Path.cwd()))
        self.servers = read_servers(mcp) if mcp else {}
        self.retriever = None if retriever is None else as_retriever(retriever)
        self.embedder = embedder_name(embedder) if isinstance(embedder, str) else embedder
        self.search_urls = dict(search_urls or {})
        self.concurrency = concurrency
        super().__init__(allow)

    def toolset(self, caller: Caller) -> Toolset:
        """Return the user's own tools, with those of the MCP servers. Each replaces a built-in worker of its name."""
        return self.tools.with_servers(self.servers, caller)

    def stored(self) -> dict[str, Any]:
        mcp: object = stored_servers(self.servers) or None
        if isinstance(self._mcp, str | Path):
            mcp = str(absolute(self._mcp))  # the file may hold secrets, so only its path is kept
        return {
            "tools": [tool for tool in self._given_tools if isinstance(tool, str)],
            "mcp": mcp,
            "embedder": None if isinstance(self.embedder, Embeddings) else self.embedder,
            "search_urls": self.search_urls,
            "concurrency": self.concurrency,
            "allow": self.allow,
        }

    def live(self) -> dict[str, Any]:
        objects = {
            "tools": None if all(isinstance(tool, str) for tool in self._given_tools) else self._given_tools,
            "mcp": self._mcp if isinstance(self._mcp, Mapping) else None,
            "retriever": self.retriever,
            "embedder": self.embedder if isinstance(self.embedder, Embeddings) else None,
        }
        return {name: value for name, value in objects.items() if value is not None}
