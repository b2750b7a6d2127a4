"""`Workflow`: a compiled graph that also checks its input, holds its run's lock and keeps the list of runs true."""

from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, aclosing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, cast
from uuid import uuid4

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import merge_configs
from langgraph.graph.state import CompiledStateGraph, StateGraph
from langgraph.runtime import RunControl
from langgraph.types import GraphOutput, StateSnapshot

from tercet import compat
from tercet.checkpoints import migrations
from tercet.checkpoints.store import Store
from tercet.models.settings import chosen
from tercet.runtime.budget import enclosing_account, own_account
from tercet.runtime.caller import CURRENT, Caller
from tercet.runtime.invocation import Invocation
from tercet.runtime.journal import Journal, Saver
from tercet.runtime.live import watched
from tercet.runtime.node import in_thread
from tercet.runtime.options import Arguments, BaseOptions, InputCheck, Model
from tercet.specs import FOLLOW_UP, ONCE, spec_of

__all__ = ["Builder", "Compiled", "Model", "Saver", "Workflow"]

Builder = StateGraph[Any, Any, Any, Any]
Compiled = CompiledStateGraph[Any, Any, Any, Any]


class Workflow(Compiled):
    name: str
    servers_store: ClassVar[Store | None] = None  # lists the runs of a server that brings its own saver

    def __init__(self, *, arguments: Arguments, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.arguments = arguments

    @classmethod
    def of(
        cls,
        compiled: Compiled,
        model: Model,
        settings: Mapping[str, Any],
        options: BaseOptions | None = None,
        *,
        check_input: InputCheck = lambda options, given: ("run", given),
        rebuild: Callable[..., "Workflow"] | None = None,
    ) -> "Workflow":
        """The `compiled` graph, set up to run `@journaled` nodes with this model, these settings and these options.

        `check_input` runs before anything is stored. `rebuild` makes the graph with a resumed run's own options.
        """
        arguments = Arguments(rebuild, check_input, options or BaseOptions(), model, settings)
        # Every loop has its own bound, and the ask workflow limits its own fan-out.
        config = {"recursion_limit": 1_000_000, "max_concurrency": 256}
        return compat.recast(compiled, cls, arguments=arguments, config=config)

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return self._finished(Compiled.invoke(self, input, config, **kwargs))

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return await in_thread(self._finished, await Compiled.ainvoke(self, input, config, **kwargs))

    def _finished(self, output: Any) -> Any:
        """Complete the result. Other stream modes give a list of events, which stays as it is."""
        if isinstance(output, GraphOutput):
            return replace(output, value=self._finished(output.value))
        return self.arguments.options.result(output) if isinstance(output, dict) else output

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
        return snapshot._replace(values=migrations.state(self.name, snapshot.values)) if snapshot.values else snapshot

    def _in_stored_shape(self, config: RunnableConfig) -> "Workflow":
        """A graph with the run's nodes, for which none of the run's tools or callables is imported."""
        stored = self._stored_options(config)
        return self._rebuilt({key: stored[key] for key in spec_of(self.name).shaping if key in stored})

    def _as_stored(self, config: RunnableConfig) -> "Workflow":
        """This graph, built with the options that the run was started with."""
        stored = self._stored_options(config)
        return self._rebuilt({key: stored[key] for key in stored if key not in spec_of(self.name).privileges})

    def _stored_options(self, config: RunnableConfig) -> dict[str, Any]:
        store = self._store(config)
        options = store.options(str(config["configurable"]["thread_id"])) if store else None
        return dict(options["graph"]) if options else {}

    def _rebuilt(self, changes: dict[str, Any]) -> "Workflow":
        own = self.arguments
        stored = own.stored | changes
        if stored == own.stored or not own.build_graph:
            return self
        graph: Workflow = own.build_graph(own.model, self.checkpointer, **stored | own.options.live(), **own.settings)
        return graph.copy({"config": self.config, "store": self.store})

    def _carried(self, given: dict[str, Any], config: RunnableConfig, saver: Saver) -> dict[str, Any]:
        lacking = [key for key in self.arguments.options.carried if key not in given]
        thread = config["configurable"]
        if not (lacking and saver and thread.get("thread_id")) or thread.get("checkpoint_ns"):
            return {}
        reader = self.copy({"checkpointer": saver})
        values = Compiled.get_state(reader, {"configurable": {"thread_id": thread["thread_id"]}}).values
        return {key: values[key] for key in lacking if values.get(key)}

    def _input_keys(self) -> Iterable[str]:
        return self.builder.schemas[self.builder.input_schema]

    def _store(self, config: RunnableConfig) -> Store | None:
        """The store that lists this run, if any."""
        saver = compat.saver_in(config, self.checkpointer)
        if saver is None or config["configurable"].get("checkpoint_ns"):  # a subgraph is part of its parent's run
            return None
        return saver if isinstance(saver, Store) else self.servers_store

    @contextmanager
    def _invocation(
        self, input: Any, config: RunnableConfig | None, kwargs: dict[str, Any]
    ) -> Iterator[tuple["Workflow", dict[str, Any]]]:
        """Check the input and take the run's lock. Gives the graph to run, and the arguments of its `stream`."""
        config = compat.merged_config(self.config, config)
        saver, store = compat.saver_in(config, self.checkpointer), self._store(config)
        if store:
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
            arguments = (self._as_stored(config) if follows else self).arguments
            title, input = arguments.check_input(arguments.options, own)
        with ExitStack() as stack:
            if store:
                stack.enter_context(store.own(run, self.name))
            if title and ONCE in tags and saver and saver.get_tuple(config):
                title = input = None  # the same submission again: carry on with it
            goes_on = follows or title is None
            graph = self._as_stored(config) if goes_on else self
            invocation = graph._context(config, kwargs.get("context"), saver, stack, goes_on)
            invocation.is_follow_up = follows
            if store and not invocation.parent:
                invocation.report = partial(store.report, run)
                kwargs = kwargs | {"control": kwargs.get("control") or RunControl()}
                watcher = stack.enter_context(watched(store, run, kwargs["control"]))
                handlers = merge_configs({"callbacks": config.get("callbacks")}, {"callbacks": [watcher]})
                config["callbacks"] = handlers["callbacks"]
            if store and title and not follows:
                stored = {**graph.arguments.stored, "allow": invocation.allow}
                store.describe(run, title, {"graph": stored, "folder": str(Path.cwd())})
            # A call is recorded on its node's checkpoint, which must therefore be saved before the node starts.
            durability = "sync" if saver and kwargs.get("durability") != "exit" else kwargs.get("durability")
            yield graph, kwargs | {"input": input, "config": config, "context": invocation, "durability": durability}

    def _context(self, config: RunnableConfig, given: Any, saver: Saver, stack: ExitStack, goes_on: bool) -> Invocation:
        arguments, parent, enclosing = self.arguments, CURRENT.get(), compat.enclosing_runtime(config)
        overrides, allow = {}, arguments.allowed()
        if isinstance(given, Caller):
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
        run = Invocation(
            workflow=self.name,
            options=arguments.options,
            built=arguments.plain_settings,
            overrides=overrides,
            objects=arguments.objects,
            allow=allow,
            journal=Journal(saver),
            account=account,
            closing=stack,
            user_context=given if given is not None or not enclosing else enclosing.context,
        )
        if parent:
            run.parent, run.inherited, run.report = parent.run, parent.settings, parent.run.report
            run.user_context, run.objects = parent.run.user_context, {**parent.run.objects, **arguments.objects}
        return run


def _budget_in(context: object) -> dict[str, Any]:
    """Of another graph's context, only `max_calls` is read: `model` or `max_tokens` may mean other things."""
    calls = context.get("max_calls") if isinstance(context, Mapping) else getattr(context, "max_calls", None)
    return chosen({"max_calls": calls})
