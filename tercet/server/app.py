"""The server's own part: the guard, the list of runs, and sharing runs with the command line."""

import asyncio
import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib import import_module
from uuid import UUID

from langgraph_sdk import get_client
from starlette.applications import Starlette
from starlette.types import ASGIApp, Receive, Scope, Send

from tercet.checkpoints import Store, open_store
from tercet.errors import TercetError
from tercet.files import home
from tercet.runtime.workflow import Workflow
from tercet.server.guard import Guard, listed
from tercet.specs import SPECS

RECENT = 500  # the command line's runs that Studio lists; older ones open by their id


def _on_aegra() -> bool:
    return "aegra_api" in sys.modules


class _Threads:
    """`langgraph dev` knows only the threads that it made, so the store's other runs are registered on demand."""

    store: Store | None = None

    def __init__(self, app: ASGIApp) -> None:
        self.app = app
        self.known: set[str] = set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        _, section, wanted, *_ = f"{scope.get('path', '')}//".split("/")
        if (
            self.store
            and section == "threads"
            and wanted
            and wanted not in self.known
            and scope.get("root_path") != "/noauth"
        ):
            await self._register(self.store, wanted)
        await self.app(scope, receive, send)

    async def _register(self, store: Store, wanted: str) -> None:
        runs = await asyncio.to_thread(store.runs)
        for run in runs[:RECENT] if wanted == "search" else [run for run in runs if run["run"] == wanted]:
            if run["run"] not in self.known:
                with suppress(ValueError):  # a program may name a thread anything, but the server takes only UUIDs
                    await get_client().threads.create(
                        thread_id=str(UUID(run["run"])),
                        graph_id=SPECS[run["workflow"]].graph,
                        metadata={"task": run["task"]},
                        if_exists="do_nothing",
                    )
                self.known.add(run["run"])


@asynccontextmanager
async def _lifespan(app: Starlette) -> AsyncIterator[None]:
    if _on_aegra():
        if not listed("TERCET_TOKENS"):
            raise TercetError("Set TERCET_TOKENS to the tokens that may use this server, separated by commas.")
        if not os.environ.get("DATABASE_URL"):
            raise TercetError("Set DATABASE_URL to the cluster's Postgres database.")
        # Aegra brings its own saver, on the same tables. Ours adds the list of runs and their locks.
        Workflow.servers_store = store = await asyncio.to_thread(open_store, os.environ["DATABASE_URL"])
    else:
        # A new .py file anywhere under the project, even in a dot-folder, restarts `langgraph dev`.
        os.environ.setdefault("TERCET_WAREHOUSE", str(await asyncio.to_thread(home) / "WareHouse"))
        _Threads.store = store = await asyncio.to_thread(open_store)
    yield
    await asyncio.to_thread(store.close)


# Aegra takes only FastAPI's kind of app, and brings that library. `langgraph dev` does not.
app = (import_module("fastapi").FastAPI if _on_aegra() else Starlette)(lifespan=_lifespan)
app.add_middleware(_Threads)
app.add_middleware(Guard)
