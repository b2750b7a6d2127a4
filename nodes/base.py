"""What the three workflows' states and nodes have in common."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from typing import Annotated, Any, TypedDict, TypeVar

from langchain_core.runnables.config import run_in_executor
from langgraph.channels.delta import DeltaChannel
from langgraph.runtime import Runtime
from langgraph.types import Overwrite
from langgraph.utils.runnable import RunnableCallable
from pydantic import AfterValidator

from tercet.files import MAX_TEXT
from tercet.models import usage
from tercet.models.caller import Caller
from tercet.models.ledger import Invocation
from tercet.models.settings import from_environment

T = TypeVar("T")
Update = dict[str, Any]
Step = Callable[[Any, Caller], Update]

_THREADS = ThreadPoolExecutor(1024, thread_name_prefix="tercet")


def _append(items: list[Any], writes: Sequence[list[Any]]) -> list[Any]:
    return items + [item for write in writes for item in write]


def _merge(entries: dict[str, Any], writes: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Later entries replace earlier ones, and None removes one."""
    merged = dict(entries)
    for key, value in (entry for write in writes for entry in write.items()):
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = value
    return merged


def _replace(value: Any, writes: Sequence[Any]) -> Any:
    return writes[-1] if writes else value


def by_changes(fold: Callable[[Any, Sequence[Any]], Any]) -> DeltaChannel[Any]:
    """A field that stores only its changes. An ordinary one is written again in every checkpoint.

    DeltaChannel is in beta, and this is its only use. Its history cannot be pruned, so runs are deleted whole.
    """
    return DeltaChannel(fold, snapshot_frequency=1000)


APPEND, MERGE, REPLACE = by_changes(_append), by_changes(_merge), by_changes(_replace)


class RunOutput(TypedDict):
    stop_reason: str  # empty until the work is over
    usage: Annotated[dict[str, Any], usage.add]


class RunState(RunOutput):
    settings: Annotated[dict[str, Any], lambda old, new: new]  # parallel nodes may each write the same override


def checked_text(text: str) -> str:
    text = text.replace("\r\n", "\n").replace("\0", "").lstrip("\ufeff").strip()
    if not text:
        raise ValueError("it is empty. Write what you want in a sentence or more.")
    if len(text) > MAX_TEXT:
        raise ValueError(f"it has {len(text):,} characters, and the limit is {MAX_TEXT:,}.")
    return text.encode(errors="replace").decode()


Text = Annotated[str, AfterValidator(checked_text)]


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
