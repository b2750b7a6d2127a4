"""A compiled graph that checks its input, holds its run's lock and keeps the list of runs true."""

import os
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, aclosing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Protocol, cast, runtime_checkable
from uuid import uuid4

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.constants import CONFIG_KEY_CHECKPOINTER
from langgraph.graph.state import CompiledStateGraph, StateGraph
from langgraph.types import StateSnapshot
from langgraph.utils.config import ensure_config

from tercet.errors import known_keys
from tercet.files import allowed_folders, load_env
from tercet.models.settings import OBJECT, Settings, chosen
from tercet.models.usage import Usage
from tercet.runtime.ledger import Invocation, Ledger
from tercet.runtime.node import in_thread

Model = str | BaseChatModel | None
Saver = BaseCheckpointSaver[Any] | None
Builder = StateGraph[Any, Any, Any, Any]
Compiled = CompiledStateGraph[Any, Any, Any, Any]

# Never taken over from a stored run: a request must not gain them by resuming a run that had them.
PRIVILEGES = ("sandbox", "install")
ONCE = "tercet:once"  # tags an input that must not start a second run on its thread


@runtime_checkable
class Registry(Protocol):
    """What `tercet.checkpoints` adds to a saver."""

    def options(self, run: str) -> dict[str, Any] | None: ...
    def own(self, run: str, workflow: str) -> AbstractContextManager[None]: ...
    def describe(self, run: str, task: str, options: dict[str, Any]) -> None: ...
    def report(self, run: str, phase: str, spent: Usage) -> None: ...


@dataclass
class Recipe:
    """How a graph was built, so that a resume can build it again."""

    name: str
    build: Callable[..., "Workflow"]
    prepare: Callable[[Any], tuple[str, dict[str, Any]]]  # checks an input; gives its title and its normal form
    model: Model
    settings: dict[str, Any]
    stored: dict[str, Any]  # arguments that are plain JSON
    live: dict[str, Any] = field(default_factory=dict)  # arguments that only this process has
    objects: dict[str, BaseChatModel] = field(default_factory=dict)

    def __post_init__(self) -> None:
        given = {**known_keys(self.settings, Settings.model_fields), "model": self._named(self.model, "default")}
        if given.get("models"):
            given["models"] = {name: self._named(model, name) for name, model in given["models"].items()}
        self.built = chosen(given)

    def _named(self, model: Model, role: str) -> str | None:
        if model is None or isinstance(model, str):
            return model
        self.objects[name := f"{OBJECT}{role}"] = model
        return name


class Workflow(Compiled):
    registry: ClassVar[Registry | None] = None  # set by a server that brings its own saver

    def __init__(self, *, recipe: Recipe, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.recipe = recipe

    @classmethod
    def compile(cls, builder: Builder, checkpointer: Saver, recipe: Recipe) -> "Workflow":
        # Every loop has its own bound, and the ask workflow limits its own fan-out.
        config = {"recursion_limit": 1_000_000, "max_concurrency": 256}
        compiled = builder.compile(checkpointer, name=recipe.name)
        return cls(recipe=recipe, **vars(compiled) | {"config": config})

    def stream(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Iterator[Any]:
        with self._invocation(input, config, kwargs) as (graph, arguments):
            yield from Compiled.stream(graph, **arguments)

    async def astream(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> AsyncIterator[Any]:
        stack = ExitStack()
        graph, arguments = await in_thread(stack.enter_context, self._invocation(input, config, kwargs))
        try:
            async with aclosing(cast(AsyncGenerator[Any, None], Compiled.astream(graph, **arguments))) as events:
                async for event in events:
                    yield event
        except BaseException as error:
            await in_thread(stack.__exit__, type(error), error, error.__traceback__)
            raise
        await in_thread(stack.close)

    async def aget_state(self, config: RunnableConfig, *, subgraphs: bool = False) -> StateSnapshot:
        """The state as the run's own graph reads it: another company has other nodes to run next."""
        config = ensure_config(self.config, config)
        graph = await in_thread(self.as_stored, config)
        return await Compiled.aget_state(graph, config, subgraphs=subgraphs)

    def as_stored(self, config: RunnableConfig) -> "Workflow":
        """This graph, built with the options that the run was started with."""
        registry, recipe = self._registry(config), self.recipe
        options = registry.options(str(config["configurable"]["thread_id"])) if registry else None
        stored = {**recipe.stored, **{k: v for k, v in (options or {}).get("graph", {}).items() if k not in PRIVILEGES}}
        if stored == recipe.stored:
            return self
        graph = recipe.build(recipe.model, self.checkpointer, **{**stored, **recipe.live}, **recipe.settings)
        return graph.copy({"config": self.config, "store": self.store})

    def _saver(self, config: RunnableConfig) -> Saver:
        saver = config["configurable"].get(CONFIG_KEY_CHECKPOINTER, self.checkpointer)
        saver = getattr(saver, "_inner", saver)  # `langgraph dev` wraps it in an adapter with async methods only
        return saver if isinstance(saver, BaseCheckpointSaver) else None

    def _registry(self, config: RunnableConfig) -> Registry | None:
        saver = self._saver(config)
        if saver is None or config["configurable"].get("checkpoint_ns"):  # a subgraph is part of its parent's run
            return None
        return saver if isinstance(saver, Registry) else self.registry

    @contextmanager
    def _invocation(
        self, input: Any, config: RunnableConfig | None, kwargs: dict[str, Any]
    ) -> Iterator[tuple["Workflow", dict[str, Any]]]:
        load_env()
        config = ensure_config(self.config, config)
        saver, registry = self._saver(config), self._registry(config)
        if registry:
            config["configurable"].setdefault("thread_id", str(uuid4()))
        run = str(config["configurable"].get("thread_id", ""))
        context = kwargs.get("context")
        parent = context if isinstance(context, Ledger) else None
        overrides = {} if parent else chosen(context)
        title = None
        if isinstance(input, Mapping) or hasattr(input, "model_dump"):
            title, input = self.recipe.prepare(dict(input))
        with ExitStack() as stack:
            if registry:
                stack.enter_context(registry.own(run, self.recipe.name))
            if title and ONCE in config.get("tags", []) and saver and saver.get_tuple(config):
                title = input = None  # the same submission again: carry on with it
            graph = self if title else self.as_stored(config)
            recipe = graph.recipe
            # The model folders and the warehouse that the operator named are theirs to use.
            named = [os.getenv("TERCET_MODEL"), recipe.built.get("model"), *recipe.built.get("models", {}).values()]
            own = [name[3:] for name in named if name and name[:3] == "hf:"]
            folders = allowed_folders([*own, os.getenv("TERCET_WAREHOUSE", "")])
            allow = list(dict.fromkeys(recipe.stored["allow"] + folders))
            invocation = Invocation(recipe.built, overrides, recipe.objects, allow, saver)
            if parent:
                invocation.parent, invocation.report = parent, parent.run.report
                invocation.objects, invocation.allow = parent.run.objects, parent.run.allow
            if registry:
                invocation.report = lambda phase, spent: registry.report(run, phase, spent)
            if registry and title:
                stored = {**recipe.stored, "allow": invocation.allow}
                registry.describe(run, title, {"graph": stored, "folder": str(Path.cwd())})
            # A call is recorded on its node's checkpoint, which must therefore be saved before the node starts.
            durability = "sync" if saver and kwargs.get("durability") != "exit" else kwargs.get("durability")
            arguments = {"input": input, "config": config, "context": cast(Any, invocation), "durability": durability}
            yield graph, kwargs | arguments
