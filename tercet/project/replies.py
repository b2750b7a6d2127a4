"""Turning a reply into changed files. Whatever would lose or misplace code is refused, with the reason."""

import ast
import re
from pathlib import PurePosixPath

from tercet.errors import BadReply
from tercet.models.replies import without_reasoning
from tercet.project import syntax
from tercet.project.fences import LANGUAGES, Block, blocks, mentioned_names, stated_name
from tercet.project.snapshot import Files

_ELISION = re.compile(
    r"^\s*(?:#|//|/\*|<!--|--)\s*(?:[(\[]?(?:\.{3}|…)"
    r"|.*\b(?:rest|remainder) of (?:the |your )?(?:\w+ )?(?:code|file|class|function|method|implementation|program)"
    r"|.*\b(?:rest|remaining|existing|previous|other|original|same)\b.*\b(?:unchanged|as before|as above|omitted"
    r"|(?:stays?|remains?) the same|code here|goes here)).*$|^\s*(?:\.{3}|…)\s*\(?(?:the )?(?:rest|existing|other).*$",
    re.I | re.M,
)
_ILLUSTRATION = re.compile(
    r"\b(example|usage|us(e|ed|ing)|call(ing)?|run(ning)?|outputs?|prints?|results?|see|test(ing)?|try)\b", re.I
)
_OUTPUT = re.compile(r"\b(outputs?|prints?|see|run|running|shows?|install)\b", re.I)
_NOT_PROGRAMS = ("sh", "json", "yaml", "toml", "md", "csv", "sql")


def read_files(reply: str, before: Files, *, library: bool = False) -> Files:
    """The files that a reply gives, which may be none. A library's file may drop the demonstration at its end."""
    reply = without_reasoning(re.sub(r"\r\n?", "\n", reply))
    found = blocks(reply)
    if not found and (syntax.definitions(reply) or syntax.acts(reply)) and syntax.statements(reply):
        found = [Block("", "python", reply + "\n")]
    given: Files = {}
    for block in found:
        if block.language in ("diff", "patch"):
            raise BadReply("a diff is not a whole file. Send each changed file in full.")
        if name := _place(block, before, given, alone=len(found) == 1):
            given[name] = _whole(name, block.code, given.get(name, before.get(name)), library)
    for name, code in given.items():
        _check_nothing_lost(name, code, before, before | given)
    return given


def same_code(old: str | None, new: str | None) -> bool:
    """Whether two texts differ at most in trailing white space."""
    if old is None or new is None:
        return old is new
    return [line.rstrip() for line in old.rstrip().splitlines()] == [
        line.rstrip() for line in new.rstrip().splitlines()
    ]


def _place(block: Block, before: Files, given: Files, alone: bool) -> str | None:
    """The file that a block is, or None if it only illustrates something."""
    project = before | given
    if name := stated_name(block, project):
        return _project_path(name, block.code, project)
    defined = syntax.definitions(block.code)
    ending = LANGUAGES.get(block.language, ("",))[0]
    if not block.language and (defined or syntax.acts(block.code)):
        ending = "py" if syntax.statements(block.code) or "def " in block.code else "js"
    sentence = block.prose.rpartition("\n")[2]
    if block.code.lstrip().startswith((">>>", "$ ")) or not block.code.strip():
        return None
    mentioned = [_project_path(name, block.code, project) for name in mentioned_names(block, project)]
    mentioned = [name for name in mentioned if syntax.module_name(name) not in syntax.imports(block.code)]
    if not ending or ending in _NOT_PROGRAMS:
        saved = re.search(r"\b(save|create|put|update|here is|here's|contents?)\b", sentence, re.I)
        fits = [name for name in mentioned if ending or not name.endswith((".py", ".js"))]
        return fits[0] if len(fits) == 1 and (saved or not _OUTPUT.search(sentence)) else None
    candidates = [name for name in project if name.endswith(LANGUAGES.get(block.language, (ending,)))]
    owners = [name for name in candidates if defined & syntax.definitions(project[name])]
    if len(mentioned) > 1:
        mentioned = [name for name in mentioned if name in owners]
    if len(mentioned) == 1 and (mentioned[0] not in given or defined):
        return mentioned[0]
    if not defined and not alone and (given or before) and _ILLUSTRATION.search(block.prose):
        return None
    if len(owners) == 1:
        return owners[0]
    if not candidates:
        return {"html": "index.html", "css": "style.css", "java": "Main.java"}.get(ending, f"main.{ending}")
    sources = [name for name in candidates if not syntax.is_test(name)]
    if len(sources) == 1 and sources[0] not in given:
        return sources[0]
    raise BadReply("a code block has no file name. Put each file's name on the line before its block.")


def _project_path(name: str, code: str, project: Files) -> str:
    path = PurePosixPath(name.replace("\\", "/"))
    parts = [part.lower() for part in path.parts]
    if path.is_absolute() or re.match(r"~|\w:", name) or {"..", ".git", ".venv"} & set(parts):
        raise BadReply(f"{name} is a path outside the project. Use a relative path inside it.")
    if max(len(part.encode()) for part in parts) > 200 or len(name) > 500:
        raise BadReply("a file name is too long.")
    name = str(path)
    if any(f"{name}/".startswith(f"{other}/") != f"{other}/".startswith(f"{name}/") for other in project):
        raise BadReply(f"{name} would be both a file and a folder.")
    twins = [other for other in project if other.lower() == name.lower()] or [
        other
        for other in project
        if other.endswith(f"/{name}") and syntax.definitions(project[other]) & syntax.definitions(code)
    ]
    return twins[0] if len(twins) == 1 and name not in project else name


def _whole(name: str, code: str, old: str | None, library: bool) -> str:
    old = old or ""
    if not name.endswith((".md", ".txt")) and any(gap[0].strip() not in old for gap in _ELISION.finditer(code)):
        raise BadReply(f"code was left out of {name}. Send the whole file, including the parts that stay the same.")
    if (old.strip() and not code.strip()) or (
        name.endswith((".py", ".js", ".ts")) and _is_fragment(code, old, library)
    ):
        raise BadReply(f"that is not a whole file: part of {name} would be lost. Send all of {name}.")
    return code.replace("\n", "\r\n") if "\r\n" in old else code


def _is_fragment(code: str, old: str, library: bool) -> bool:
    first = next((line for line in code.splitlines() if line.strip() and not line.lstrip().startswith("#")), "")
    had, has = syntax.definitions(old), syntax.definitions(code)
    if first[:1].isspace():
        return True
    if has and has <= {method.partition(".")[2] for method in syntax.methods(old)} - had:
        return True  # methods without their class
    if not has <= had:
        return False  # it brings something new, so it is a rewrite
    parsed = bool(syntax.statements(code))
    if has and parsed and syntax.acts(old) and not syntax.acts(code) and not library:
        return True  # the part that starts the program is gone
    fewer = has < had or (parsed and syntax.methods(code) < syntax.methods(old))
    runs_alone = syntax.acts(code) and not syntax.undefined_names(code)
    return fewer and len(code) < len(old) * 0.6 and not runs_alone


def _check_nothing_lost(name: str, code: str, before: Files, after: Files) -> None:
    """Refuse a file that drops a definition which the project still uses and no longer has."""
    if not name.endswith(".py") or not syntax.statements(code):
        return
    dropped = syntax.definitions(before.get(name, "")) - syntax.definitions(code)
    dropped -= {node.asname or node.name for node in syntax.walk(code) if isinstance(node, ast.alias)}
    used = {missing for _, missing in syntax.undefined_names(code)}
    for other in syntax.python_sources(after).values():
        used |= {each for each in dropped if f"{syntax.module_name(name)}.{each}" in syntax.imports(other)}
    if lost := sorted(dropped & used):
        raise BadReply(f"that is not a whole file: {name} lacks {', '.join(lost)}, which is still used.")
