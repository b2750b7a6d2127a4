"""Showing a run's unfinished calls to other processes through the store, and hearing their request to stop."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langgraph.runtime import RunControl

from tercet.checkpoints.records import LiveCall
from tercet.checkpoints.store import Store
from tercet.errors import TercetError

INTERVAL = 0.3  # seconds; a call that is over sooner costs the store nothing
# Reading a stream costs CPU for each token, so in a large batch only this many runs at once are streamed for watchers.
_STREAMED_RUNS = threading.Semaphore(4)


class LiveCalls(BaseCallbackHandler):
    run_inline = True
    ignore_chain = ignore_agent = ignore_retriever = ignore_retry = ignore_custom_event = True

    def __init__(self) -> None:
        self.calls: dict[UUID, LiveCall] = {}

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

    def on_llm_new_token(self, token: Any, *, run_id: UUID, chunk: Any = None, **kwargs: Any) -> None:
        if run_id in self.calls:  # with some providers the token is a list of blocks
            self.calls[run_id]["text"] += chunk.text if chunk else str(token)

    def on_llm_end(self, response: Any, *, run_id: UUID, **kwargs: Any) -> None:
        self.calls.pop(run_id, None)

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        self.calls.pop(run_id, None)


class StreamedCalls(LiveCalls):
    """LangChain streams a model's reply for any handler that has these two methods."""

    def tap_output_iter(self, run_id: UUID, output: Any) -> Any:
        return output

    tap_output_aiter = tap_output_iter


@contextmanager
def watched(store: Store, run: str, control: RunControl) -> Iterator[LiveCalls]:
    """Gives the callback handler that the run's config must carry."""
    streams = _STREAMED_RUNS.acquire(blocking=False)
    live, over = StreamedCalls() if streams else LiveCalls(), threading.Event()

    def relay() -> None:
        shown: list[LiveCall] = []
        while not over.wait(INTERVAL):
            now = [call.copy() for call in list(live.calls.values())]
            with suppress(TercetError):  # the run itself reports a store that fails
                if now != shown:
                    store.show_live_calls(run, now)
                    shown = now
                if store.stop_requested(run):
                    control.request_drain()

    thread = threading.Thread(target=relay, name="tercet-live", daemon=True)
    thread.start()
    try:
        yield live
    finally:
        if streams:
            _STREAMED_RUNS.release()
        over.set()
        thread.join()
