"""Writes the parts of the manual that come from the code: the reference, the graphs' diagrams and the excerpts."""

import ast
import inspect
import re
from importlib import import_module

from typer.main import get_command

from tercet import Agent, InputError, Team, TercetError
from tercet.checkpoints import Run, RunBusy, Store, open_store
from tercet.cli import app
from tercet.models.settings import Settings
from tercet.specs import SPECS
from tests.conftest import ROOT

NOTICE = "<!-- Written by `python -m tests.generated`. Change the code, not this page. -->"


def pages():
    """What each page should hold, by its path."""
    texts = {ROOT / "docs/reference/cli.md": command_line(), ROOT / "docs/reference/python.md": python_api()}
    for page in (ROOT / "docs/how").glob("*.md"):
        text = re.sub(r"(```python from=(\S+):(\w+)\n).*?(?=```)", excerpt, page.read_text(), flags=re.S)
        drawing = graph_module(SPECS[page.stem]).graph.get_graph().draw_mermaid(with_styles=False)
        texts[page] = re.sub(r"(?<=```mermaid\n)[^`]*", drawing, text)
    return texts


def graph_module(spec):
    return import_module(f"tercet.graphs.{spec.graph}")


def excerpt(found):
    source = (ROOT / found[2]).read_text()
    [node] = [node for node in ast.parse(source).body if getattr(node, "name", "") == found[3]]
    start = min(each.lineno for each in [node, *node.decorator_list])
    return found[1] + "".join(source.splitlines(keepends=True)[start - 1 : node.end_lineno])


def table(header, rows):
    cells = [[" ".join(str(cell).split()).replace("|", "\\|") for cell in row] for row in rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *cells])


def command_line():
    group = get_command(app)
    shared = {"--verbose", *(each.opts[0] for each in group.commands["chat"].params if is_setting(each))}
    parts = ["# Command line", NOTICE, f"{group.help} `tercet --version` prints the version."]
    for name, command in group.commands.items():
        own = [each for each in command.params if each.opts[0] not in shared and not getattr(each, "hidden", False)]
        arguments = [usage(each) for each in own if each.param_type_name == "argument"]
        takes_settings = any(each.opts[0] == "--temperature" for each in command.params)
        parts += [f"## {name}", f"`{' '.join(['tercet', name, *arguments])}`", inspect.cleandoc(command.help)]
        parts += [table(["Argument", "Meaning"], map(row, own))] if own else []
        parts += ["It also takes the [settings](#settings)."] if takes_settings else []
    settings = [each for each in group.commands["chat"].params if each.opts[0] in shared]
    return "\n\n".join([*parts, "## Settings", table(["Option", "Meaning"], map(row, settings))]) + "\n"


def is_setting(parameter):
    return parameter.name in Settings.model_fields or parameter.opts[0] in ("--model-for", "--price")


def usage(parameter):
    value = (parameter.metavar or parameter.name).upper()
    if parameter.param_type_name == "argument":
        return value if parameter.required else f"[{value}]"
    return ", ".join(parameter.opts) + ("" if parameter.is_flag else f" {value}")


def row(parameter):
    assert parameter.help, f"{parameter.opts[0]} has no help"
    return f"`{usage(parameter)}`", parameter.help + (" Repeatable." if getattr(parameter, "multiple", False) else "")


def python_api():
    parts = ["# Python API", NOTICE, "These names are public. Everything else may change."]
    for spec in SPECS.values():
        module = graph_module(spec)
        results = [*spec.outputs, "stop_reason", "usage"]
        parts += [f"## {module.__name__}", f"{spec.description} See [{spec.command}](../{spec.command}.md)."]
        parts += [described(module.build_graph), "`graph` is `build_graph()` with its defaults."]
        parts += [fields("Input", module.graph.builder.input_schema), f"The result has `{'`, `'.join(results)}`."]
    parts += ["## Settings", "Give them to `build_graph`, or to one invocation as `context={...}`."]
    parts += [fields("Setting", Settings)]
    for model in Agent, Team:
        parts += [f"## tercet.{model.__name__}", inspect.getdoc(model), fields("Key", model)]
    parts += ["## tercet.checkpoints", described(open_store), "A `Store` is a LangGraph saver, and a context manager."]
    parts += [described(getattr(Store, name), "store.") for name in ("runs", "find", "delete", "close")]
    parts += [f"A `Run` is a dict with `{'`, `'.join(Run.__annotations__)}`."]
    errors = [(f"`{each.__name__}`", inspect.getdoc(each)) for each in (TercetError, InputError, RunBusy)]
    return "\n\n".join([*parts, "## Errors", table(["Class", "Meaning"], errors)]) + "\n"


def described(function, owner=""):
    signature = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for name, each in signature.parameters.items() if name != "self"]
    shown = signature.replace(parameters=bare, return_annotation=signature.empty)
    return f"`{owner}{function.__name__}{shown}`\n\n{inspect.getdoc(function)}"


def fields(kind, model):
    rows = []
    for name, field in model.model_fields.items():
        assert field.description, f"{model.__name__}.{name} has no description"
        default = "Required" if field.is_required() else f"`{field.default!r}`" if field.default else ""
        rows.append((f"`{name}`", default, field.description))
    return table([kind, "Default", "Meaning"], rows)


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
