"""Tools and functions that come from outside Tercet: by import path, or by their name in langchain-community."""

import sys
import warnings
from collections.abc import Callable
from functools import reduce
from importlib import import_module
from typing import Any

from langchain_core.tools import BaseTool, StructuredTool

from tercet.errors import InputError, redact, suggest


def imported(path: str, folder: str = "") -> Any:
    """The object at `module:name`. `folder` is searched after the installed packages."""
    module, _, name = path.partition(":")
    if folder and folder not in sys.path:
        sys.path.append(folder)
    try:
        return reduce(getattr, name.split("."), import_module(module))
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise InputError(f"Cannot import {path}: {error}. Write it as module:function.") from None


def as_tool(tool: BaseTool | Callable[..., Any] | str, folder: str = "") -> BaseTool:
    if isinstance(tool, str):
        tool = imported(tool, folder) if ":" in tool else _community_tool(tool)
    if isinstance(tool, BaseTool):
        return tool
    if not callable(tool):
        raise InputError(f"{tool!r} is neither a LangChain tool nor a function.")
    return StructuredTool.from_function(tool, description=tool.__doc__ or tool.__name__)


def use(tool: BaseTool, arguments: Any) -> tuple[bool, str]:
    """Whether the tool worked, and its result or its error as text."""
    try:
        result = tool.invoke(arguments)
    except Exception as error:  # a tool may raise anything, and that is its answer
        return False, redact(f"{type(error).__name__}: {error}")
    return True, redact("" if result is None else str(result))


def _community_tool(name: str) -> BaseTool:
    with warnings.catch_warnings(action="ignore"):  # the package announces on import that it is being retired
        from langchain_community.agent_toolkits.load_tools import get_all_tool_names, load_tools

        if name not in (names := get_all_tool_names()):
            raise InputError(f"There is no tool {name!r} in langchain-community. {suggest(name, names)}")
        try:
            return load_tools([name])[0]
        except (ImportError, ValueError) as error:
            raise InputError(f"Cannot load the tool {name}: {' '.join(str(error).split())[:300]}") from None
