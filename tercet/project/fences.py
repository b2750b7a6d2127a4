"""Finding the fenced blocks of a reply, and the file name that each one carries."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import PurePosixPath

from tercet.errors import BadReply
from tercet.project import syntax

# A fence's language, with the endings that a file in it may have. The first is the usual one.
LANGUAGES = {
    **dict.fromkeys(("python", "py", "python3"), ("py", "pyw", "pyi")),
    **dict.fromkeys(("javascript", "js", "node", "jsx"), ("js", "mjs", "cjs", "jsx")),
    **dict.fromkeys(("typescript", "ts", "tsx"), ("ts", "tsx")),
    **dict.fromkeys(("bash", "sh", "shell", "zsh", "console"), ("sh", "bash")),
    **dict.fromkeys(("cpp", "c++"), ("cpp", "cc", "hpp", "h")),
    "c": ("c", "h"),
    "csharp": ("cs",),
    "rust": ("rs",),
    "ruby": ("rb",),
    "kotlin": ("kt",),
    "html": ("html", "htm"),
    "markdown": ("md",),
    "yaml": ("yaml", "yml"),
    "yml": ("yaml", "yml"),
    "css": ("css", "scss"),
    **{name: (name,) for name in ("java", "go", "php", "swift", "sql", "json", "toml", "md", "lua", "csv")},
}
ENDINGS = {ending for endings in LANGUAGES.values() for ending in endings} | {
    *("txt", "cfg", "ini", "conf", "xml", "svg", "rst", "tsv", "jsonl", "vue", "bat", "ps1", "mod", "gradle", "r"),
    *("properties", "example", "env", "j2", "kv", "ui", "qml", "proto", "pl", "dart", "scala", "tex", "in", "lock"),
}
_BARE_NAMES = re.compile(r"(Make|Docker|Proc|Gem|Rake|Just)file|LICENSE|\.(\w+ignore|env|\w+rc|editorconfig)", re.I)
_OPENING = re.compile(r"(?P<before>\s*|(?:(?!```).){0,200}:[\s*]*)(?P<fence>`{3,}|~{3,}(?=\w*\s*$))(?P<info>[^`]*)")
_PATH = r"(?:[A-Za-z]:(?=[\\/]))?[\w.~@+/\\-]*\w"
_LABEL = r"(?:(?:the|new|updated|fixed|corrected|modified|final|file ?name|file|path|文件名?)[\s:：]+)*"


@dataclass
class Block:
    prose: str  # what stands between the block before and this one
    info: str
    code: str

    @property
    def language(self) -> str:
        return re.split(r"[\s:{]", self.info.lower() or " ")[0]

    def suits(self, name: str) -> bool:
        ending = PurePosixPath(name).suffix[1:].lower()
        return self.language not in LANGUAGES or ending in LANGUAGES[self.language]


def blocks(reply: str) -> list[Block]:
    lines, found, start, at = reply.split("\n"), [], 0, 0
    while at < len(lines):
        if not (opening := _OPENING.fullmatch(lines[at])):
            at += 1
            continue
        indent = 0 if opening["before"].strip() else len(opening["before"])
        end = _closing(lines, at, opening["fence"], indent, opening["info"])
        last = lines[end].rstrip().rstrip(opening["fence"][0])
        body = [*lines[at + 1 : end], *([last] if last.strip() else [])]
        code = "".join(re.sub(rf"^[ \t]{{0,{indent}}}", "", line) + "\n" for line in body)
        found.append(Block("\n".join([*lines[start:at], opening["before"]]).strip(), opening["info"].strip(), code))
        start = at = end + 1
    return found


def _closing(lines: list[str], start: int, fence: str, indent: int, info: str) -> int:
    """The line that closes a block. Models nest fences of one length, in a README or a docstring."""
    depth = 0
    markdown = re.match(r"\s*(markdown|md)\b", info, re.I)
    for at in range(start + 1, len(lines)):
        line = lines[at].strip()
        if not line.endswith(fence) and not line.startswith(fence):
            continue
        if line.strip(fence[0]) and line.startswith(fence):
            depth += fence not in line.lstrip(fence[0])
        elif fence in line.rstrip(fence[0]):
            continue
        elif depth:
            depth -= 1
        else:
            later = sum(fence in rest for rest in lines[at + 1 :])
            so_far = "\n".join(lines[start + 1 : at]).rstrip()
            if markdown and later >= 2 and so_far.endswith(":") and lines[at + 1].strip():
                depth += 1
            elif len(lines[at]) - len(lines[at].lstrip()) > indent + 3 and later:
                continue
            elif not (later and "unterminated triple" in str(syntax.parse(so_far))):
                return at
    raise BadReply("the reply is cut off: a code block never closes.")


def stated_name(block: Block, known: Collection[str]) -> str | None:
    """A name given as such: in the fence line, on a line of its own above, or in a comment at the top."""
    titled = re.search(r"""["']([^"']+)["']""", block.info)
    for name in [titled[1]] if titled else re.findall(_PATH, re.sub(r"^\w+:", "", block.info)):
        if is_file_name(name, known) and (name != block.info or "." in name):
            return name
    above = [line for line in block.prose.splitlines() if line.strip()]
    for distance, line in enumerate(reversed(above[-3:])):
        label = re.sub(
            r"^\s*(?:step\s*)?\d+[.):]\s|[*`\"'\[\]<>]|\s\(.*\)|\s[-–—]\s.*", "", line.lstrip("#>-+* "), flags=re.I
        )
        label = re.sub(r"^\s*\d+[.)]\s", "", label.replace("\\_", "_")).strip(" =:：").removesuffix(" -")
        if named := re.fullmatch(rf"{_LABEL}({_PATH})(?: file)?[\s-]*", label, re.I):
            name = named[1]
            odd_ending = not distance and block.language not in LANGUAGES and re.search(r"\.\w{1,10}$", name)
            data = block.language in ("bash", "sh", "shell") and not name.endswith((".py", ".js"))
            if odd_ending or (is_file_name(name, known) and (block.suits(name) or (data and not distance))):
                return name if not distance or block.language in LANGUAGES else None
    top = re.sub(r"\A#!.*\n", "", block.code)
    comment = re.match(
        rf"\s*(?:#|//|--|/\*|<!--|'''|\"\"\")\s*{_LABEL}({_PATH})(?:\s*(?:\*/|-->|\n|$)|\s+-\s)", top, re.I
    )
    return comment[1] if comment and is_file_name(comment[1], known) and block.suits(comment[1]) else None


def mentioned_names(block: Block, known: Collection[str]) -> list[str]:
    """The files that the sentence before the block speaks of, and that the block could be."""
    last = block.prose.splitlines()[-1] if block.prose else ""
    names = re.findall(r"(?a)" + _PATH, last) + re.findall(rf"`({_PATH})`", last)
    return [name for name in dict.fromkeys(names) if is_file_name(name, known) and block.suits(name)]


def is_file_name(name: str, known: Collection[str]) -> bool:
    path = PurePosixPath(name.replace("\\", "/"))
    if re.fullmatch(r"(Node|Vue|React|Next|Express)\.js", name):
        return False
    return name in known or path.suffix[1:].lower() in ENDINGS or bool(_BARE_NAMES.fullmatch(path.name))
