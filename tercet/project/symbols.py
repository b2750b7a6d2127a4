"""The definitions in a source file, from tree-sitter. A language is one row of GRAMMARS and its wheel."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache, lru_cache
from importlib import import_module
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, NamedTuple

from tercet.project import syntax

if TYPE_CHECKING:
    from tree_sitter import Language, Node, Query

MAX_CHARACTERS = 1_000_000  # a longer file is generated, and is searched as plain text


class Grammar(NamedTuple):
    module: str
    functions: str  # the kinds of node that have a `name`
    types: str
    patterns: str = ""  # for the other definitions, in tree-sitter's query language
    entry: str = "language"


_SCRIPT_FUNCTIONS = "function_declaration generator_function_declaration method_definition"
_SCRIPT_VALUES = """
    (variable_declarator name: (identifier) @name value: [(arrow_function) (function_expression)]) @function
    (assignment_expression left: (member_expression property: (_) @name)
        right: [(arrow_function) (function_expression)]) @function
"""
_TYPESCRIPT = Grammar(
    "tree_sitter_typescript",
    _SCRIPT_FUNCTIONS,
    "class_declaration abstract_class_declaration interface_declaration type_alias_declaration enum_declaration",
    _SCRIPT_VALUES,
    "language_typescript",
)
_C_PATTERNS = """
    (function_definition declarator: [(function_declarator declarator: (_) @name)
        (pointer_declarator declarator: (function_declarator declarator: (_) @name))]) @function
    (struct_specifier name: (_) @name body: (_)) @type
"""
GRAMMARS = {
    "py pyi pyw": Grammar("tree_sitter_python", "function_definition", "class_definition"),
    "js mjs cjs jsx": Grammar("tree_sitter_javascript", _SCRIPT_FUNCTIONS, "class_declaration", _SCRIPT_VALUES),
    "ts mts cts": _TYPESCRIPT,
    "tsx": _TYPESCRIPT._replace(entry="language_tsx"),
    "go": Grammar("tree_sitter_go", "function_declaration method_declaration", "type_spec"),
    "rs": Grammar(
        "tree_sitter_rust", "function_item", "struct_item enum_item trait_item", "(impl_item type: (_) @name) @type"
    ),
    "java": Grammar(
        "tree_sitter_java",
        "method_declaration constructor_declaration",
        "class_declaration interface_declaration enum_declaration record_declaration",
    ),
    "c": Grammar("tree_sitter_c", "", "", _C_PATTERNS),
    "h cpp cc cxx hpp": Grammar(
        "tree_sitter_cpp", "", "", _C_PATTERNS + "(class_specifier name: (_) @name body: (_)) @type"
    ),
    "rb": Grammar("tree_sitter_ruby", "method singleton_method", "class module"),
}
_BY_ENDING = {f".{ending}": grammar for endings, grammar in GRAMMARS.items() for ending in endings.split()}
_NAMES = {".py": "Python", ".js": "JavaScript", ".ts": "TypeScript", ".java": "Java", ".go": "Go", ".rs": "Rust"}


class Definition(NamedTuple):
    name: str
    start: int  # its first line, counted from 0, with any decorators
    end: int  # the line after its last
    header: str  # its signature, on one line
    depth: int
    line: int  # where the signature starts
    path: str  # its name after those of the definitions around it: Bank.take
    local: bool  # inside a function

    @property
    def owner(self) -> str:
        return self.path.removesuffix(self.name).removesuffix(".")


def main_language(names: Iterable[str]) -> str:
    """Return the name of the language that most of these files are in, for a prompt."""
    languages = Counter(_NAMES[suffix] for name in names if (suffix := PurePosixPath(name).suffix) in _NAMES)
    return max(languages, key=languages.__getitem__, default="the project's language")


def is_code(name: str) -> bool:
    return _grammar(name) is not None


def definitions(name: str, text: str) -> tuple[Definition, ...]:
    """Return a file's functions and types, in order. Empty for a language that has no grammar here."""
    grammar = _grammar(name)
    return _analyse(grammar, text)[0] if grammar and len(text) <= MAX_CHARACTERS else ()


def outer_definitions(name: str, text: str) -> list[Definition]:
    """Return the definitions that are not inside a function."""
    return [each for each in definitions(name, text) if not each.local]


def parses(name: str, text: str) -> bool | None:
    """Whether the text is well formed, or None if there is no telling."""
    if name.endswith(".py"):
        return not isinstance(syntax.parse(text), SyntaxError)
    grammar = _grammar(name)
    return _analyse(grammar, text)[1] if grammar and len(text) <= MAX_CHARACTERS else None


def _grammar(name: str) -> Grammar | None:
    return _BY_ENDING.get(PurePosixPath(name).suffix.lower())


@cache
def _load(grammar: Grammar) -> "tuple[Language, Query]":
    from tree_sitter import Language, Query

    language = Language(getattr(import_module(grammar.module), grammar.entry)())
    patterns = [f"({kind} name: (_) @name) @function" for kind in grammar.functions.split()]
    patterns += [f"({kind} name: (_) @name) @type" for kind in grammar.types.split()]
    return language, Query(language, "\n".join([*patterns, grammar.patterns]))


@lru_cache(maxsize=512)
def _analyse(grammar: Grammar, text: str) -> tuple[tuple[Definition, ...], bool]:
    from tree_sitter import Parser, QueryCursor

    language, query = _load(grammar)
    source = text.encode(errors="replace")
    root = Parser(language).parse(source).root_node
    matches = []
    for _, captured in QueryCursor(query).matches(root):
        is_function = "function" in captured
        matches.append((captured["function" if is_function else "type"][0], captured["name"][0], is_function))
    found = []
    around: list[tuple[int, Definition, bool]] = []  # the last byte of each, and whether it is a function
    for node, name_node, is_function in sorted(matches, key=lambda match: match[0].start_byte):
        while around and around[-1][0] <= node.start_byte:
            around.pop()
        name = source[name_node.start_byte : name_node.end_byte].decode(errors="replace")
        path, local = name, False
        if around:
            _, owner, in_function = around[-1]
            path, local = f"{owner.path[-200:]}.{name}", in_function or owner.local
        end_row, end_column = node.end_point
        end = end_row + 1 if end_column else end_row
        line = node.start_point[0]
        found.append(Definition(name, _first_line(node), end, _header(node, source), len(around), line, path, local))
        around.append((node.end_byte, found[-1], is_function))
    return tuple(found), not root.has_error


def _first_line(node: "Node") -> int:
    if node.parent and node.parent.type in ("decorated_definition", "template_declaration"):
        return node.parent.start_point[0]
    return node.start_point[0]


def _header(node: "Node", source: bytes) -> str:
    function = node.child_by_field_name("value") or node.child_by_field_name("right") or node
    body = function.child_by_field_name("body")
    line_start = node.start_byte - node.start_point[1]
    start = line_start if node.start_byte - line_start < 60 else node.start_byte  # not in minified code
    end = min(body.start_byte if body else node.end_byte, start + 600)
    text = source[start:end].decode(errors="replace")
    if not body:
        text = text.partition("\n")[0]
    return " ".join(re.sub(r"(?m)(^|\s)(#|//) .*", "", text).split())[:300]
