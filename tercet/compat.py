"""Every use of a library's internals: LangGraph's, LangChain's and PyTorch's. A test fails if one of them moves."""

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


def langchain_providers() -> list[str]:
    """The providers that `init_chat_model` knows. It has no public list, and trying one may load or contact it."""
    from langchain.chat_models import base

    return list(base._BUILTIN_PROVIDERS)


def openai_http_client(model: object) -> Any:
    """The HTTP client beneath a LangChain model that is built on OpenAI's client, or None."""
    return getattr(getattr(model, "root_client", None), "_client", None)


def packs_half_weights() -> bool:
    import torch

    return torch.backends.quantized.engine in ("x86", "fbgemm") and hasattr(torch.ops.quantized, "linear_prepack_fp16")


def packs_bfloat16_weights() -> bool:
    import torch

    capabilities = torch.cpu.get_capabilities()
    is_native = any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16"))
    return is_native and torch.backends.mkldnn.is_available() and hasattr(torch.ops.mkldnn, "_reorder_linear_weight")


def bfloat16_linear(weight: Any, bias: Any) -> Callable[[Any], Any]:
    """oneDNN's product with weights that are laid out for it once. `linear` lays them out again at every call."""
    import torch

    packed = torch.ops.mkldnn._reorder_linear_weight(weight.detach(), 16)  # the rows to expect; any number works
    multiply = torch.ops.mkldnn._linear_pointwise.default
    return lambda inputs: multiply(inputs, packed, bias, "none", [], "")


def half_linear(weight: Any, bias: Any) -> Callable[[Any], Any]:
    """FBGEMM's product with 16-bit weights. The public module around it is deprecated, and packs them twice."""
    import torch

    packed = torch.ops.quantized.linear_prepack_fp16(
        weight.detach().float(), None if bias is None else bias.detach().float()
    )
    multiply = torch.ops.quantized.linear_dynamic_fp16.default
    return lambda inputs: multiply(inputs, packed)
