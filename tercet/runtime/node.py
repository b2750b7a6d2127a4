"""Turning a step, a plain function of its state and a Caller, into a graph node."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from typing import Any, TypeVar

from langchain_core.runnables import Runnable
from langchain_core.runnables.config import run_in_executor
from langgraph.runtime import Runtime
from langgraph.types import Overwrite

from tercet.models import usage
from tercet.models.settings import from_environment
from tercet.runtime.caller import Caller
from tercet.runtime.compat import two_way_node
from tercet.runtime.invocation import Invocation
from tercet.runtime.ledger import CURRENT

T = TypeVar("T")
Update = dict[str, Any]
Step = Callable[[Any, Caller], Update]

log = logging.getLogger(__name__)
_THREADS = ThreadPoolExecutor(1024, thread_name_prefix="tercet")


def node(step: Step, phase: str, *, first: bool = False, sent: bool = False) -> Runnable[Any, Any]:
    """A graph node that gives `step` a Caller, and books what it spent.

    The `first` node also copies the settings into state, because LangGraph does not restore a run's context.
    A node that is `sent` its input by `Send` gets it as it is, where the others get state in the present format.
    """

    def run(state: Any, runtime: Runtime[Invocation], loop: asyncio.AbstractEventLoop | None = None) -> Update:
        invocation = runtime.context
        afresh = first and not invocation.follows
        caller = Caller({"settings": from_environment()} if afresh else state, runtime, phase)
        caller.loop = loop
        log.info("%s starts", phase)
        token = CURRENT.set(caller)
        try:
            update = step(state if sent else invocation.upgrade(state), caller)
        finally:
            CURRENT.reset(token)
        spent = caller.bill()
        if first:
            update["stop_reason"] = ""
        if afresh:
            update["usage"] = Overwrite(usage.add(usage.NOTHING, spent))
        elif spent:
            update["usage"] = spent
        settings = caller.settings
        if settings != state.get("settings"):
            update["settings"] = settings
        return update

    async def arun(state: Any, runtime: Runtime[Invocation]) -> Update:
        return await in_thread(run, state, runtime, asyncio.get_running_loop())

    return two_way_node(run, arun, phase)


async def in_thread(function: Callable[..., T], *arguments: Any) -> T:
    """Blocking work stays off the event loop's default pool: it has a handful of threads, and savers wait for them."""
    return await run_in_executor(_THREADS, partial(copy_context().run, function, *arguments))
