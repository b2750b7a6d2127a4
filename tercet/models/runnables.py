"""Seeing through what wraps a chat model: `bind`, `with_config`, `with_retry` and `with_fallbacks`."""

from collections.abc import Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import Runnable, RunnableWithFallbacks
from langchain_core.runnables.base import RunnableBindingBase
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
    """The same wrappers around models that have the tools. A wrapper's own `bind_tools` would drop the wrapper."""
    if isinstance(chat, RunnableWithFallbacks):
        first, *rest = (with_tools(each, tools) for each in chat.runnables)
        return chat.model_copy(update={"runnable": first, "fallbacks": rest})
    if isinstance(chat, RunnableBindingBase):
        return chat.model_copy(update={"bound": with_tools(chat.bound, tools)})
    bound: ChatModel = chat.bind_tools(tools)  # type: ignore[attr-defined]
    return bound
