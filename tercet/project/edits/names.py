"""The file that a block of a reply is meant for, in the many ways that models name it."""

import re
from collections.abc import Collection
from pathlib import PurePosixPath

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
_PROGRAM_ENDINGS = (".py", ".js", ".ts", ".go", ".rs", ".java", ".c", ".cpp", ".rb")
ENDINGS = {ending for endings in LANGUAGES.values() for ending in endings} | {
    *("txt", "cfg", "ini", "conf", "xml", "svg", "rst", "tsv", "jsonl", "vue", "bat", "ps1", "mod", "gradle", "r"),
    *("properties", "example", "env", "j2", "kv", "ui", "qml", "proto", "pl", "dart", "scala", "tex", "in", "lock"),
    *("svelte", "astro", "mdx", "less", "patch", "diff"),
}
LONGEST_LABEL = 600  # a longer line names nothing, which also keeps the patterns below quick

# Web frameworks put routes in file names: pages/[id].js, app/(shop)/page.js, routes/$id.tsx.
PATH = r"(?:[A-Za-z]:(?=[\\/]))?(?:[\w.~@+$/\\-]|\[{1,2}[\w.=-]+\]{1,2}|\([\w.-]+\)(?=[\w/\\(]))*\w"
_BARE_NAMES = re.compile(r"(Make|Docker|Proc|Gem|Rake|Just)file|LICENSE|\.(\w+ignore|env|\w+rc|editorconfig)", re.I)
_LABEL = r"(?:(?:the|new|updated|fixed|corrected|modified|final|file ?name|file|path|文件名?)[\s:：]+){0,4}"
_COMMENT = re.compile(rf"\s*(?:#|//|--|/\*|<!--|'''|\"\"\")\s*{_LABEL}({PATH})(?:\s*(?:\*/|-->|\n|$)|\s+-\s)", re.I)


def is_file_name(name: str, known: Collection[str] = ()) -> bool:
    path = PurePosixPath(name.replace("\\", "/"))
    if re.fullmatch(r"(Node|Vue|React|Next|Express)\.js", name):
        return False
    return name in known or path.suffix[1:].lower() in ENDINGS or bool(_BARE_NAMES.fullmatch(path.name))


def suits(language: str, name: str) -> bool:
    """Whether a block in this language could be that file."""
    ending = PurePosixPath(name).suffix[1:].lower()
    return language not in LANGUAGES or ending in LANGUAGES[language]


def label(line: str, known: Collection[str] = ()) -> str | None:
    """The path that a line consists of, apart from decoration: `### 2. File: **a.py** (updated)`."""
    if len(line) > LONGEST_LABEL:
        return None
    text = re.sub(r"^[#>*\s]*(?:[-+]+\s)?", "", line)
    if text.strip("*`: ") in known:
        return text.strip("*`: ")
    text = re.sub(r"^\s*(?:step\s*)?\d+[.):]\s|[*`\"'<>]|\s\(.*\):?\s*$|\s[-–—]\s.*", "", text, flags=re.I)
    text = re.sub(r"^\s*\d+[.)]\s", "", text.replace("\\_", "_")).strip().strip(" =:：").removesuffix(" -")
    text = re.sub(r"^\[([^\[\]]+)\](?:\([^()]*\))?$", r"\1", text)
    named = re.fullmatch(rf"{_LABEL}({PATH})(?: file)?[\s-]*", text, re.I)
    return named[1] if named else None


def in_fence_line(info: str, known: Collection[str]) -> str | None:
    info = info[:LONGEST_LABEL]
    titled = re.search(r"""["']([^"']+)["']""", info)
    for name in [titled[1]] if titled else re.findall(PATH, re.sub(r"^\w+:", "", info)):
        if is_file_name(name, known) and (name != info or "." in name):
            return name
    return None


def above(prose: str, language: str, known: Collection[str]) -> str | None:
    """A name on a line of its own, directly above the block or as the heading of a sentence or two."""
    lines = [line for line in prose.split("\n") if line.strip()]
    for distance, line in enumerate(reversed(lines[-3:])):
        name = label(line, known)
        if not name:
            continue
        if distance:
            if is_file_name(name, known) and suits(language, name):
                return name if language in LANGUAGES else None
        elif language not in LANGUAGES:
            if re.search(r"\.\w{1,10}$", name) or is_file_name(name, known):
                return name
        elif suits(language, name):
            return name
        elif language in ("bash", "sh", "shell") and name.endswith(_PROGRAM_ENDINGS):
            continue  # the command that runs it
        elif name in known or "/" in name or is_file_name(name):
            return name
    return None


def in_comment(code: str, language: str, known: Collection[str]) -> str | None:
    comment = _COMMENT.match(re.sub(r"\A#!.*\n", "", code[:LONGEST_LABEL]))
    return comment[1] if comment and is_file_name(comment[1], known) and suits(language, comment[1]) else None


def mentioned(prose: str, language: str, known: Collection[str]) -> list[str]:
    """The files that the sentence before a block speaks of, and that the block could be."""
    last = prose.rpartition("\n")[2][-LONGEST_LABEL:]
    names = re.findall(r"(?a)" + PATH, last) + re.findall(rf"`({PATH})`", last)
    return [name for name in dict.fromkeys(names) if is_file_name(name, known) and suits(language, name)]
