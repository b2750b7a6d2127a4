"""Running async code from a node, which is always sync."""

import asyncio
import inspect
import os
import threading
from collections.abc import Awaitable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

T = TypeVar("T")
_STARTING = threading.Lock()


def background_loop() -> asyncio.AbstractEventLoop:
    """One loop for the process, because a client that an async tool keeps is bound to the loop of its first use."""
    with _STARTING:
        return _loop_of(os.getpid())


@cache
def _loop_of(process: int) -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    loop.set_default_executor(ThreadPoolExecutor(256))
    threading.Thread(target=loop.run_forever, name="tercet-tools", daemon=True).start()
    return loop


def settled(value: T | Awaitable[T], loop: asyncio.AbstractEventLoop | None = None) -> T:
    """Return the value, awaited if need be. `loop` is the one that the graph was invoked from, if any."""
    if not inspect.isawaitable(value):
        return value

    async def wait() -> T:
        result: T = await value
        return result

    return asyncio.run_coroutine_threadsafe(wait(), loop or background_loop()).result()
