"""Turning a step, a plain function of its state and a Caller, into a graph node."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from typing import Any, TypeVar

from langchain_core.runnables.config import run_in_executor
from langgraph.runtime import Runtime
from langgraph.types import Overwrite
from langgraph.utils.runnable import RunnableCallable

from tercet.models import usage
from tercet.models.settings import from_environment
from tercet.runtime.caller import Caller
from tercet.runtime.ledger import Invocation

T = TypeVar("T")
Update = dict[str, Any]
Step = Callable[[Any, Caller], Update]

_THREADS = ThreadPoolExecutor(1024, thread_name_prefix="tercet")


def node(step: Step, phase: str, *, first: bool = False) -> RunnableCallable:
    """A graph node that gives `step` a Caller, and books what it spent.

    The first node also copies the settings into state, because LangGraph does not restore a run's context.
    """

    def run(state: Any, runtime: Runtime[Invocation]) -> Update:
        caller = Caller({"settings": from_environment()} if first else state, runtime, phase)
        update = step(state, caller)
        if first:
            update |= {"stop_reason": "", "usage": Overwrite(usage.add(usage.NOTHING, caller.spent))}
        elif caller.spent:
            update["usage"] = caller.spent
        if (settings := caller.settings) != state.get("settings"):
            update["settings"] = settings
        return update

    async def arun(state: Any, runtime: Runtime[Invocation]) -> Update:
        return await in_thread(run, state, runtime)

    return RunnableCallable(run, arun, name=phase, trace=False)


async def in_thread(function: Callable[..., T], *arguments: Any) -> T:
    """Blocking work stays off the event loop's default pool: it has a handful of threads, and savers wait for them."""
    return await run_in_executor(_THREADS, partial(copy_context().run, function, *arguments))
