"""Keeps a run's watchers informed of its calls in flight, and passes their request to stop on to the run."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Protocol
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langgraph.runtime import RunControl

from tercet.errors import TercetError
from tercet.runtime.records import Flight

INTERVAL = 0.3  # seconds; a call that is over sooner costs the store nothing


class Board(Protocol):
    def show_flights(self, run: str, flights: Sequence[Flight]) -> None: ...
    def stop_requested(self, run: str) -> bool: ...


class Flights(BaseCallbackHandler):
    run_inline = True
    ignore_chain = ignore_agent = ignore_retriever = ignore_retry = ignore_custom_event = True

    def __init__(self) -> None:
        self.calls: dict[UUID, Flight] = {}

    def on_chat_model_start(
        self, serialized: Any, messages: Any, *, run_id: UUID, metadata: dict[str, Any] | None = None, **kwargs: Any
    ) -> None:
        if metadata and "call" in metadata:
            self.calls[run_id] = {
                "id": metadata["call"],
                "phase": metadata["phase"],
                "agent": metadata["agent"],
                "about": metadata.get("about", ""),
                "started": time.time(),
                "text": "",
            }

    def on_llm_new_token(self, token: Any, *, run_id: UUID, **kwargs: Any) -> None:
        if run_id in self.calls and isinstance(token, str):
            self.calls[run_id]["text"] += token

    def on_llm_end(self, response: Any, *, run_id: UUID, **kwargs: Any) -> None:
        self.calls.pop(run_id, None)

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        self.calls.pop(run_id, None)


@contextmanager
def watched(board: Board, run: str, control: RunControl) -> Iterator[Flights]:
    """Gives the callback handler that the run's config must carry."""
    flights, over = Flights(), threading.Event()

    def relay() -> None:
        shown: list[Flight] = []
        while not over.wait(INTERVAL):
            now = [flight.copy() for flight in list(flights.calls.values())]
            with suppress(TercetError):  # the run itself reports a store that fails
                if now != shown:
                    board.show_flights(run, now)
                    shown = now
                if board.stop_requested(run):
                    control.request_drain()

    thread = threading.Thread(target=relay, name="tercet-flights", daemon=True)
    thread.start()
    try:
        yield flights
    finally:
        over.set()
        thread.join()
