"""Which file a block is for, when the reply does not say so plainly."""

from textwrap import dedent

from tercet.errors import BadReply
from tercet.files import is_test
from tercet.project import symbols, syntax
from tercet.project.edits import matching, names
from tercet.project.edits.draft import Draft
from tercet.project.edits.fences import Block
from tercet.project.edits.names import LANGUAGES
from tercet.project.lines import lines_of

_NOT_PROGRAMS = ("sh", "json", "yaml", "toml", "md", "csv", "sql")
_FIRST_FILES = {"html": "index.html", "css": "style.css", "java": "Main.java"}


def stated(block: Block, draft: Draft) -> str | None:
    """The name that is given for an edit, whose fence may have any language."""
    return names.in_fence_line(block.info, draft) or names.above(block.prose.rpartition("\n")[2], "", draft)


def holding(old: list[str], block: Block, draft: Draft) -> str:
    """The file for an edit that names none: the only one that has its old lines, among the likeliest that do."""
    longest = max(map(str.strip, old), key=len, default="")
    spoken_of = [name for line in block.prose.split("\n")[-3:] for name in names.mentioned(line, "", draft)]
    likely = [name for name in dict.fromkeys(spoken_of) if name in draft] or list(filter(None, [draft.latest]))
    for group in likely, draft:
        holders = [
            name for name in group if longest in draft.get(name, "") and matching.find(lines_of(draft[name]), old)
        ]
        if len(holders) == 1:
            return holders[0]
        if holders:
            break
    else:
        sources = likely or [name for name in draft if not is_test(name)]
        if len(sources) == 1 and sources[0] in draft:
            return sources[0]  # so that the refusal can quote its nearest lines
    raise BadReply("an edit has no file name. Put the file's name on the line before its block.")


def of_code(block: Block, draft: Draft) -> str | None:
    """The file that a block of plain code is, or None if it only illustrates something."""
    name = block.stated_name(draft)
    if name:
        return _path(name, block.code, draft)
    if block.code.lstrip().startswith((">>>", "$ ")) or not block.code.strip():
        return None
    ending = LANGUAGES.get(block.language, ("",))[0]
    if not block.language and (syntax.definitions(block.code) or syntax.acts(block.code)):
        ending = "py" if syntax.statements(block.code) or "def " in block.code else "js"
    imported = syntax.imports(block.code)
    mentioned = [_path(name, block.code, draft) for name in names.mentioned(block.prose, block.language, draft)]
    mentioned = [name for name in mentioned if syntax.module_name(name) not in imported]
    if not ending or ending in _NOT_PROGRAMS:
        # Output is shown in the same way, so the sentence above must end with the file's name.
        lead = block.prose.rstrip(" :：`*.")
        fits = [name for name in mentioned if ending or (lead.endswith(name) and not symbols.is_code(name))]
        return fits[0] if len(fits) == 1 else None
    return _of_program(block, draft, ending, mentioned)


def _of_program(block: Block, draft: Draft, ending: str, mentioned: list[str]) -> str | None:
    endings = tuple(f".{each}" for each in LANGUAGES.get(block.language, (ending,)))
    candidates = [name for name in draft if name.endswith(endings)]
    defined = _defined(f"file.{ending}", block.code)
    owners = [name for name in candidates if _defines_any(name, draft[name], defined)]
    if len(mentioned) > 1:
        mentioned = [name for name in mentioned if name in owners]
    if len(mentioned) == 1 and (mentioned[0] not in draft.changes or defined):
        return mentioned[0]
    others = [other for other in draft.blocks if other is not block]
    if not defined and draft and (draft.changes or any(_defined(f"file.{ending}", other.code) for other in others)):
        return None  # beside a block that is a file, an unnamed one that defines nothing shows how to use it
    if len(owners) == 1:
        return owners[0]
    if not candidates:
        return draft.path(_FIRST_FILES.get(ending, f"main.{ending}"))
    sources = [name for name in candidates if not is_test(name)]
    if len(sources) == 1 and sources[0] not in draft.changes:
        return sources[0]
    raise BadReply("a code block has no file name. Put each file's name on the line before its block.")


def _path(name: str, code: str, draft: Draft) -> str:
    """A file whose folder the model left out is known by what it defines."""
    name = draft.path(name)
    if name in draft:
        return name
    defined = _defined(name, code)
    twins = [other for other in draft if other.endswith(f"/{name}") and _defines_any(other, draft[other], defined)]
    return twins[0] if len(twins) == 1 else name


def _defined(name: str, code: str) -> set[str]:
    return {each.name for each in symbols.definitions(name, dedent(code)) if not each.depth}


def _defines_any(name: str, text: str, wanted: set[str]) -> bool:
    if not any(each in text for each in wanted):  # far quicker than parsing
        return False
    return any(each.name in wanted for each in symbols.outer_definitions(name, text))
