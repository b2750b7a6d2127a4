"""Tools and functions that come from outside Tercet: by import path, or by their name in langchain-community."""

import inspect
import sys
import warnings
from collections.abc import Callable
from functools import reduce
from importlib import import_module
from typing import Any

from langchain_core.retrievers import BaseRetriever
from langchain_core.tools import BaseTool, StructuredTool, create_retriever_tool

from tercet.environment import exported
from tercet.errors import InputError, suggest
from tercet.prompts import prompt
from tercet.tools.results import tool_name

Loadable = BaseTool | BaseRetriever | Callable[..., Any] | str


def imported(path: str, folder: str = "") -> Any:
    """The object at `module:name`. `folder` is searched after the installed packages."""
    module, _, name = path.partition(":")
    if folder and folder not in sys.path:
        sys.path.append(folder)
    try:
        return reduce(getattr, name.split("."), import_module(module))
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise InputError(f"Cannot import {path}: {error}. Write it as module:function.") from None


def as_tool(tool: Loadable, folder: str = "") -> BaseTool:
    if isinstance(tool, str):
        tool = imported(tool, folder) if ":" in tool else _community_tool(tool)
    if isinstance(tool, BaseTool):
        return tool
    if isinstance(tool, BaseRetriever):
        return create_retriever_tool(tool, tool_name(tool.get_name()), prompt("tools.retriever"))
    if not callable(tool):
        raise InputError(f"{tool!r} is neither a LangChain tool nor a function.")
    if not hasattr(tool, "__name__"):
        raise InputError(f"The tool {tool!r} has no name. Wrap it in a function, or in a LangChain tool.")
    name = tool_name(tool.__name__)
    description = inspect.getdoc(tool) or tool.__name__
    if inspect.iscoroutinefunction(tool):
        return StructuredTool.from_function(coroutine=tool, name=name, description=description)
    return StructuredTool.from_function(tool, name=name, description=description)


def _community_tool(name: str) -> BaseTool:
    with warnings.catch_warnings(action="ignore"):  # the package announces on import that it is being retired
        from langchain_community.agent_toolkits.load_tools import get_all_tool_names, load_tools

        names = get_all_tool_names()
        if name not in names:
            raise InputError(f"There is no tool {name!r} in langchain-community. {suggest(name, names)}")
        try:
            with exported():
                return load_tools([name])[0]
        except (ImportError, ValueError) as error:
            raise InputError(f"Cannot load the tool {name}: {' '.join(str(error).split())[:300]}") from None
