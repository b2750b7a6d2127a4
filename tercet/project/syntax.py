"""Facts about Python source, from its syntax tree. Code that does not parse has no statements."""

import ast
import re
import warnings
from collections.abc import Iterator, Mapping
from functools import lru_cache

from pyflakes import checker, messages

from tercet.files import is_test
from tercet.project.snapshot import Files

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_SCRIPT_DEFINITION = re.compile(r"^(?:export\s+)?(?:default\s+)?(?:async\s+)?(?:function\*?|class|def)\s+(\w+)", re.M)


@lru_cache(maxsize=256)
def parse(text: str) -> ast.Module | SyntaxError:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(text.encode(), "", "exec", dont_inherit=True)  # finds what parsing alone lets through
            return ast.parse(text.encode())
    except SyntaxError as error:
        return error
    except (ValueError, RecursionError, MemoryError) as error:
        return SyntaxError(str(error))


def statements(text: str) -> list[ast.stmt]:
    module = parse(text)
    return module.body if isinstance(module, ast.Module) else []


def walk(text: str) -> Iterator[ast.AST]:
    for statement in statements(text):
        yield from ast.walk(statement)


def python_sources(files: Mapping[str, str]) -> Files:
    return {name: files[name] for name in files if name.endswith(".py") and not is_test(name)}


def module_name(name: str) -> str:
    return name.removesuffix(".py").removesuffix("/__init__").removeprefix("src/").replace("/", ".")


def definitions(text: str) -> set[str]:
    """The top-level functions and classes."""
    found = {node.name for node in statements(text) if isinstance(node, _DEFINITIONS)}
    return found or set(_SCRIPT_DEFINITION.findall(text))


def acts(text: str) -> bool:
    """Whether running the file does more than define things."""
    passive = (*_DEFINITIONS, ast.Import, ast.ImportFrom, ast.Assign, ast.AnnAssign, ast.Pass)
    active = (node for node in statements(text) if not isinstance(node, passive))
    return any(isinstance(inner, ast.Call | ast.Raise | ast.While) for node in active for inner in ast.walk(node))


def unimplemented(text: str) -> list[str]:
    """Functions whose body is only a stand-in. Abstract methods, and hooks that a class overrides, are meant to be."""
    classes = [node for node in walk(text) if isinstance(node, ast.ClassDef)]
    bases = {ast.unparse(base) for owner in classes for base in owner.bases}
    excused = {
        node
        for owner in classes
        for node in owner.body
        if owner.bases or owner.name in bases or getattr(node, "name", "") == "__init__"
    }
    return [
        node.name
        for node in walk(text)
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        and not re.search(r"abstract|overload|\.group", " ".join(map(ast.unparse, node.decorator_list)))
        and (node not in excused or "TODO" in _source(text, node))
        and all(map(_is_stand_in, node.body))
    ]


def is_marked_unfinished(text: str, function: str) -> bool:
    """Whether a top-level function says that it is still to be written."""
    for node in statements(text):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name == function:
            return bool(re.search(r"\b(TODO|FIXME|NotImplementedError)\b", _source(text, node)))
    return False


def _source(text: str, node: ast.stmt) -> str:
    """A statement's text, and its last line again for the sake of a comment there."""
    return (ast.get_source_segment(text, node) or "") + text.split("\n")[(node.end_lineno or 1) - 1]


def _is_stand_in(node: ast.stmt) -> bool:
    if isinstance(node, ast.Raise):
        return any(isinstance(inner, ast.Name) and "NotImplemented" in inner.id for inner in ast.walk(node))
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


def imports(text: str) -> set[str]:
    """The absolute imports that the file cannot do without, with each name imported from them."""
    optional = {inner for node in walk(text) if _is_optional(node) for inner in ast.walk(node)}
    found = set()
    for node in walk(text):
        if isinstance(node, ast.Import) and node not in optional:
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level and node not in optional:
            found |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
    return found


def _is_optional(node: ast.AST) -> bool:
    if isinstance(node, ast.If):
        return bool(re.search(r"TYPE_CHECKING|sys\.(platform|version_info)|os\.name", ast.unparse(node.test)))
    caught = [handler.type for handler in node.handlers if handler.type] if isinstance(node, ast.Try) else []
    return any(re.search("Import|ModuleNot", ast.unparse(each)) for each in caught)


def docstrings(text: str) -> dict[str, ast.Constant]:
    """By the dotted name of what they describe, which is "" for the module."""
    found = {}
    waiting = [("", statements(text))]
    for path, body in waiting:
        match body:
            case [ast.Expr(value=ast.Constant(value=str()) as docstring), *_]:
                found[path] = docstring
        waiting += [(f"{path}.{node.name}".lstrip("."), node.body) for node in body if isinstance(node, _DEFINITIONS)]
    return found


def _flattened(text: str) -> ast.Module:
    """A tree in which each chain of operators is one tuple of its terms. Pyflakes would recurse once for each."""
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(text.encode())
    for node in ast.walk(tree):
        if isinstance(node, ast.BinOp) and isinstance(node.left, ast.BinOp):
            terms: list[ast.expr] = []
            left: ast.expr = node.left
            while isinstance(left, ast.BinOp):
                terms.append(left.right)
                left = left.left
            node.left = ast.copy_location(ast.Tuple([left, *reversed(terms)], ast.Load()), node)
    return tree


def undefined_names(text: str) -> list[tuple[int, str]]:
    try:
        found = checker.Checker(_flattened(text)).messages if statements(text) else []
    except RecursionError:  # nested too deeply to tell, as in a chain of hundreds of `elif`s
        return []
    kinds = (messages.UndefinedName, messages.UndefinedLocal)
    return sorted((problem.lineno, problem.message_args[0]) for problem in found if isinstance(problem, kinds))
