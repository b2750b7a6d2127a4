"""`@journaled`, the one wrapper around a node. It is what makes a crash cost only the calls in flight."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextvars import copy_context
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar, cast

from langchain_core.runnables import Runnable
from langchain_core.runnables.config import ContextThreadPoolExecutor, run_in_executor
from langgraph.config import get_config
from langgraph.errors import GraphInterrupt
from langgraph.runtime import Runtime
from langgraph.types import Overwrite

from tercet.checkpoints import migrations
from tercet.compat import two_way_node
from tercet.models import usage
from tercet.models.settings import from_environment
from tercet.runtime.caller import CURRENT, Caller
from tercet.runtime.invocation import Invocation
from tercet.runtime.journal import NodeJournal

T = TypeVar("T")
Item = TypeVar("Item")
Update = dict[str, Any]
Node = Runnable[Any, Any]
Step = Callable[[Any, Runtime[Any]], Update]

log = logging.getLogger(__name__)
_THREADS = ThreadPoolExecutor(1024, thread_name_prefix="tercet")


def journaled(phase: str = "", *, first: bool = False) -> Callable[[Step], Node]:
    """Give a node a `Caller` as `runtime.context`, and add what it spends to the state's `usage`.

    Its calls are logged under `phase`, or else under the node's name. The `first` node of a graph also copies the
    settings into state, because LangGraph does not restore a run's context when it resumes.
    """

    def wrap(step: Step) -> Node:
        def run(state: Any, runtime: Runtime[Invocation], loop: asyncio.AbstractEventLoop | None = None) -> Update:
            invocation, task, outer = runtime.context, runtime.execution_info, CURRENT.get()
            assert task
            name = get_config()["metadata"]["langgraph_node"]
            is_new_run = first and not invocation.is_follow_up
            caller = Caller(
                options=invocation.options,
                run=invocation,
                run_id=str(task.thread_id or ""),
                journal=NodeJournal(invocation.journal, task, outer.journal if outer else None),
                emit=runtime.stream_writer,
                stored_settings=from_environment() if is_new_run else state.get("settings") or {},
                phase=phase or name,
                about=outer.about if outer else "",
                loop=loop,
            )
            log.info("%s starts", caller.phase)
            token = CURRENT.set(caller)
            try:
                own_runtime = cast(Runtime[Any], runtime).override(context=caller)
                update = step(migrations.state(invocation.workflow, state, name), own_runtime)
            finally:
                CURRENT.reset(token)
            spent = usage.add(caller.journal.spent(), invocation.account.spent_beneath(task.checkpoint_ns))
            if first:
                update["stop_reason"] = ""
            if is_new_run:
                update["usage"] = Overwrite(usage.add(usage.NOTHING, spent))
            elif spent:
                update["usage"] = spent
            if caller.settings != state.get("settings"):
                update["settings"] = caller.settings
            return update

        async def arun(state: Any, runtime: Runtime[Invocation]) -> Update:
            return await in_thread(run, state, runtime, asyncio.get_running_loop())

        return two_way_node(run, arun, step.__name__)

    return wrap


def side_by_side(
    caller: Caller[Any], work: Callable[[Caller[Any], Item], T], items: Sequence[Item], at_once: int
) -> list[T]:
    """`work` on each item, in threads of one node. Each thread's calls are journaled like any other."""
    with ContextThreadPoolExecutor(at_once) as pool:
        running = [pool.submit(work, replace(caller), item) for item in items]
        wait(running, return_when=FIRST_EXCEPTION)
        pool.shutdown(cancel_futures=True)
    for each in running:  # of the threads that meet a spent budget, only one raises the question
        if not each.cancelled() and isinstance(pause := each.exception(), GraphInterrupt) and pause.args[0]:
            raise pause
    return [each.result() for each in running]


async def in_thread(function: Callable[..., T], *arguments: Any) -> T:
    """Run blocking work off the event loop's default pool, which has a handful of threads that savers wait for."""
    return await run_in_executor(_THREADS, partial(copy_context().run, function, *arguments))
