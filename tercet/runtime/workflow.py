"""A compiled graph that checks its input, holds its run's lock and keeps the list of runs true."""

from collections.abc import AsyncGenerator, AsyncIterator, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, aclosing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Protocol, cast, runtime_checkable
from uuid import uuid4

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import merge_configs
from langgraph.graph.state import CompiledStateGraph, StateGraph
from langgraph.runtime import RunControl
from langgraph.types import GraphOutput, StateSnapshot

from tercet.models.settings import chosen
from tercet.models.usage import Usage
from tercet.runtime import compat
from tercet.runtime.flights import Board, watched
from tercet.runtime.invocation import Invocation, Saver, enclosing_account, own_account
from tercet.runtime.ledger import CURRENT, Ledger
from tercet.runtime.node import in_thread
from tercet.runtime.recipe import Model, Recipe
from tercet.runtime.specs import FOLLOW_UP, ONCE, spec_of

__all__ = ["Builder", "Compiled", "Model", "Recipe", "Saver", "Workflow"]

Builder = StateGraph[Any, Any, Any, Any]
Compiled = CompiledStateGraph[Any, Any, Any, Any]


@runtime_checkable
class Registry(Board, Protocol):
    """What `tercet.checkpoints` adds to a saver."""

    def options(self, run: str) -> dict[str, Any] | None: ...
    def own(self, run: str, workflow: str) -> AbstractContextManager[None]: ...
    def describe(self, run: str, task: str, options: dict[str, Any]) -> None: ...
    def report(self, run: str, phase: str, spent: Usage) -> None: ...


class Workflow(Compiled):
    registry: ClassVar[Registry | None] = None  # set by a server that brings its own saver

    def __init__(self, *, recipe: Recipe, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.recipe = recipe

    @classmethod
    def compile(cls, builder: Builder, checkpointer: Saver, recipe: Recipe) -> "Workflow":
        # Every loop has its own bound, and the ask workflow limits its own fan-out.
        config = {"recursion_limit": 1_000_000, "max_concurrency": 256}
        return compat.recast(builder.compile(checkpointer, name=recipe.name), cls, recipe=recipe, config=config)

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return self._finished(Compiled.invoke(self, input, config, **kwargs))

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return await in_thread(self._finished, await Compiled.ainvoke(self, input, config, **kwargs))

    def _finished(self, output: Any) -> Any:
        """Other stream modes give a list of events, which stays as it is."""
        if isinstance(output, GraphOutput):
            return replace(output, value=self._finished(output.value))
        return self.recipe.finish(output) if isinstance(output, dict) else output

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

    def get_state(self, config: RunnableConfig, *, subgraphs: bool = False) -> StateSnapshot:
        """The state as the run's own graph reads it: another company has other nodes to run next."""
        config = compat.merged_config(self.config, config)
        return self.upgraded(Compiled.get_state(self._in_stored_shape(config), config, subgraphs=subgraphs))

    async def aget_state(self, config: RunnableConfig, *, subgraphs: bool = False) -> StateSnapshot:
        config = compat.merged_config(self.config, config)
        graph = await in_thread(self._in_stored_shape, config)
        return self.upgraded(await Compiled.aget_state(graph, config, subgraphs=subgraphs))

    def upgraded(self, snapshot: StateSnapshot) -> StateSnapshot:
        return snapshot._replace(values=self.recipe.upgrade(snapshot.values)) if snapshot.values else snapshot

    def _in_stored_shape(self, config: RunnableConfig) -> "Workflow":
        """A graph with the run's nodes, for which none of the run's tools or callables is imported."""
        stored = self._stored_options(config)
        return self._rebuilt({key: stored[key] for key in spec_of(self.recipe.name).shaping if key in stored})

    def _as_stored(self, config: RunnableConfig) -> "Workflow":
        """This graph, built with the options that the run was started with."""
        stored = self._stored_options(config)
        return self._rebuilt({key: stored[key] for key in stored if key not in spec_of(self.recipe.name).privileges})

    def _stored_options(self, config: RunnableConfig) -> dict[str, Any]:
        registry = self._registry(config)
        options = registry.options(str(config["configurable"]["thread_id"])) if registry else None
        return dict(options["graph"]) if options else {}

    def _rebuilt(self, changes: dict[str, Any]) -> "Workflow":
        recipe = self.recipe
        stored = recipe.stored | changes
        if stored == recipe.stored:
            return self
        graph: Workflow = recipe.build(recipe.model, self.checkpointer, **stored | recipe.live, **recipe.settings)
        return graph.copy({"config": self.config, "store": self.store})

    def _carried(self, given: dict[str, Any], config: RunnableConfig, saver: Saver) -> dict[str, Any]:
        lacking = [key for key in self.recipe.carried if key not in given]
        thread = config["configurable"]
        if not (lacking and saver and thread.get("thread_id")) or thread.get("checkpoint_ns"):
            return {}
        reader = self.copy({"checkpointer": saver})
        values = Compiled.get_state(reader, {"configurable": {"thread_id": thread["thread_id"]}}).values
        return {key: values[key] for key in lacking if values.get(key)}

    def _input_keys(self) -> Iterable[str]:
        return self.builder.schemas[self.builder.input_schema]

    def _registry(self, config: RunnableConfig) -> Registry | None:
        saver = compat.saver_in(config, self.checkpointer)
        if saver is None or config["configurable"].get("checkpoint_ns"):  # a subgraph is part of its parent's run
            return None
        return saver if isinstance(saver, Registry) else self.registry

    @contextmanager
    def _invocation(
        self, input: Any, config: RunnableConfig | None, kwargs: dict[str, Any]
    ) -> Iterator[tuple["Workflow", dict[str, Any]]]:
        config = compat.merged_config(self.config, config)
        saver, registry = compat.saver_in(config, self.checkpointer), self._registry(config)
        if registry:
            config["configurable"].setdefault("thread_id", str(uuid4()))
        run = str(config["configurable"].get("thread_id", ""))
        nested = bool(config["configurable"].get("checkpoint_ns"))
        tags = [] if nested else config.get("tags", [])
        follows = FOLLOW_UP in tags
        title = None
        if isinstance(input, Mapping) or hasattr(input, "model_dump"):
            # As a subgraph it is handed all of its parent's state.
            own = {key: value for key, value in dict(input).items() if not nested or key in self._input_keys()}
            own = self._carried(own, config, saver) | own
            title, input = (self._as_stored(config) if follows else self).recipe.prepare(own)
        with ExitStack() as stack:
            if registry:
                stack.enter_context(registry.own(run, self.recipe.name))
            if title and ONCE in tags and saver and saver.get_tuple(config):
                title = input = None  # the same submission again: carry on with it
            goes_on = follows or title is None
            graph = self._as_stored(config) if goes_on else self
            invocation = graph._context(config, kwargs.get("context"), saver, stack, goes_on)
            invocation.follows = follows
            if registry and not invocation.parent:
                invocation.report = lambda phase, spent: registry.report(run, phase, spent)
                kwargs = kwargs | {"control": kwargs.get("control") or RunControl()}
                flights = stack.enter_context(watched(registry, run, kwargs["control"]))
                config["callbacks"] = merge_configs({"callbacks": config.get("callbacks")}, {"callbacks": [flights]})[
                    "callbacks"
                ]
            if registry and title and not follows:
                stored = {**graph.recipe.stored, "allow": invocation.allow}
                registry.describe(run, title, {"graph": stored, "folder": str(Path.cwd())})
            # A call is recorded on its node's checkpoint, which must therefore be saved before the node starts.
            durability = "sync" if saver and kwargs.get("durability") != "exit" else kwargs.get("durability")
            yield graph, kwargs | {"input": input, "config": config, "context": invocation, "durability": durability}

    def _context(self, config: RunnableConfig, given: Any, saver: Saver, stack: ExitStack, goes_on: bool) -> Invocation:
        recipe, parent, enclosing = self.recipe, CURRENT.get(), compat.enclosing_runtime(config)
        overrides, allow = {}, recipe.allowed()
        if isinstance(given, Ledger):
            parent, allow = given, list(given.run.allow)
        else:
            overrides = chosen(given)
        if parent:
            account = parent.run.account
        elif enclosing:
            account = enclosing_account(saver, config, enclosing.control)
            overrides = _budget_in(enclosing.context) | overrides
        else:
            account = own_account(saver, config, goes_on)
        invocation = Invocation(recipe.built, overrides, recipe.objects, allow, saver, account, recipe.upgrade, stack)
        invocation.context = given if given is not None or not enclosing else enclosing.context
        if parent:
            invocation.parent, invocation.report, invocation.context = parent, parent.run.report, parent.context
            invocation.objects = {**parent.run.objects, **recipe.objects}
        return invocation


def _budget_in(context: object) -> dict[str, Any]:
    """Of another graph's context, only `max_calls` is read: `model` or `max_tokens` may mean other things."""
    calls = context.get("max_calls") if isinstance(context, Mapping) else getattr(context, "max_calls", None)
    return chosen({"max_calls": calls})
