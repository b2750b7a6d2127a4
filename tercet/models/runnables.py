"""Seeing through what wraps a chat model: `bind`, `with_config`, `with_retry` and `with_fallbacks`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import Runnable, RunnableConfig, RunnableWithFallbacks
from langchain_core.runnables.base import RunnableBindingBase
from langchain_core.runnables.config import ensure_config, get_callback_manager_for_config
from langchain_core.runnables.configurable import DynamicRunnable

ChatModel = Runnable[Any, Any]
"""A LangChain chat model, or any runnable that turns messages into a message."""


def models_in(chat: ChatModel) -> list[ChatModel]:
    """The models that may answer."""
    if isinstance(chat, RunnableWithFallbacks):
        return [model for each in chat.runnables for model in models_in(each)]
    if isinstance(chat, RunnableBindingBase):
        return models_in(chat.bound)
    if isinstance(chat, DynamicRunnable):
        return models_in(chat.default)
    return [chat]


def binds_tools(model: ChatModel) -> bool:
    return getattr(type(model), "bind_tools", BaseChatModel.bind_tools) is not BaseChatModel.bind_tools


def with_tools(chat: ChatModel, tools: Sequence[dict[str, Any]]) -> ChatModel:
    """Bind the tools beneath the wrappers. A wrapper's own `bind_tools` would drop the wrapper."""
    return _rewrapped(chat, lambda model: model.bind_tools(tools))


def with_temperature(chat: ChatModel, temperature: float) -> ChatModel:
    """Set the temperature, as a field where there is one: not every integration takes it as a call's argument."""

    def changed(model: Any) -> Any:
        if not isinstance(model, BaseChatModel):
            return model
        if "temperature" in type(model).model_fields:
            return model.model_copy(update={"temperature": temperature})
        return model.bind(temperature=temperature)

    return _rewrapped(chat, changed)


def unstreamed(chat: ChatModel) -> ChatModel:
    def whole(model: Any) -> Any:
        return model.model_copy(update={"disable_streaming": True}) if isinstance(model, BaseChatModel) else model

    return _rewrapped(chat, whole)


def with_first_handler(chat: ChatModel, handler: BaseCallbackHandler) -> ChatModel:
    """Give the handler each chunk before any other gets it. It goes in beneath the wrappers, which shuffle handlers."""
    return _rewrapped(chat, lambda model: _WithFirstHandler(model, handler))


@dataclass
class _WithFirstHandler(Runnable[Any, Any]):
    model: ChatModel
    handler: BaseCallbackHandler

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        config = ensure_config(config)
        callbacks = get_callback_manager_for_config(config)
        callbacks.handlers.insert(0, self.handler)
        callbacks.inheritable_handlers.insert(0, self.handler)
        return self.model.invoke(input, {**config, "callbacks": callbacks}, **kwargs)


def _rewrapped(chat: ChatModel, change: Callable[[Any], ChatModel]) -> ChatModel:
    """The same wrappers around the changed models."""
    if isinstance(chat, RunnableWithFallbacks):
        first, *rest = (_rewrapped(each, change) for each in chat.runnables)
        return chat.model_copy(update={"runnable": first, "fallbacks": rest})
    if isinstance(chat, RunnableBindingBase):
        return chat.model_copy(update={"bound": _rewrapped(chat.bound, change)})
    return change(chat)
