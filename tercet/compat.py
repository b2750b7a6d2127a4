"""Every use of LangGraph's internals. tests/runtime/test_compat.py fails when one of them moves."""

from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, TypeVar

from langchain_core.runnables import Runnable, RunnableConfig
from langgraph._internal._config import ensure_config
from langgraph._internal._constants import (
    CONFIG_KEY_CHECKPOINTER,
    CONFIG_KEY_READ,
    CONFIG_KEY_RESUME_MAP,
    CONFIG_KEY_RESUMING,
    CONFIG_KEY_RUNTIME,
)
from langgraph._internal._runnable import RunnableCallable
from langgraph.checkpoint.base import BaseCheckpointSaver, Checkpoint
from langgraph.config import get_config
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime

INTERRUPT = "__interrupt__"  # the channel of a pause, among a checkpoint's pending writes
Graph = TypeVar("Graph", bound=CompiledStateGraph[Any, Any, Any, Any])


def merged_config(*configs: RunnableConfig | None) -> RunnableConfig:
    """The config that LangGraph will run with, including what it inherits from an enclosing graph."""
    return ensure_config(*configs)


def saver_in(config: RunnableConfig, default: object) -> BaseCheckpointSaver[Any] | None:
    """The saver that an enclosing graph or a server hands down."""
    saver = config["configurable"].get(CONFIG_KEY_CHECKPOINTER, default)
    saver = getattr(saver, "_inner", saver)  # `langgraph dev` wraps it in an adapter with async methods only
    return saver if isinstance(saver, BaseCheckpointSaver) else None


def enclosing_runtime(config: RunnableConfig) -> Runtime[Any] | None:
    """The runtime of the node that invokes a graph as its subgraph."""
    runtime = config["configurable"].get(CONFIG_KEY_RUNTIME)
    return runtime if isinstance(runtime, Runtime) and config["configurable"].get("checkpoint_ns") else None


def parent_is_resuming(config: RunnableConfig) -> bool:
    return bool(config["configurable"].get(CONFIG_KEY_RESUMING))


def answer_to(interrupt_id: str) -> Any:
    """What `Command(resume={id: answer})` gave this invocation, whichever node asked."""
    return (get_config()["configurable"].get(CONFIG_KEY_RESUME_MAP) or {}).get(interrupt_id)


def read_state(keys: Iterable[str]) -> dict[str, Any]:
    """The graph's state as this superstep began, for a node that a Send gave something else."""
    return dict(get_config()["configurable"][CONFIG_KEY_READ](list(keys), False))


def two_way_node(run: Callable[..., Any], arun: Callable[..., Awaitable[Any]], name: str) -> Runnable[Any, Any]:
    """A node for both `invoke` and `ainvoke` that, unlike a RunnableLambda, is given the runtime and is not traced."""
    return RunnableCallable(run, arun, name=name, trace=False)


def recast(compiled: CompiledStateGraph[Any, Any, Any, Any], kind: type[Graph], **changes: Any) -> Graph:
    """The same graph as an instance of a subclass, since `compile` takes none."""
    return kind(**vars(compiled) | changes)


def guard_postgres(saver: Any, guard: Callable[[], AbstractContextManager[None]]) -> None:
    """Run all of a PostgresSaver's statements within `guard`. Unlike the SQLite saver, it has no public cursor."""
    cursor = saver._cursor

    @contextmanager
    def guarded(*, pipeline: bool = False) -> Iterator[Any]:
        with guard(), cursor(pipeline=pipeline) as opened:
            yield opened

    saver._cursor = guarded


def next_nodes(checkpoint: Checkpoint) -> list[str]:
    """The nodes that run from a checkpoint. `get_state_history` knows too, but rebuilds the whole state for each."""
    values = checkpoint["channel_values"]
    nodes = [key.removeprefix("branch:to:") for key in values if key.startswith("branch:to:")]
    return nodes + [send.node for send in values.get("__pregel_tasks") or []]
