"""The form of a sentence that deletes or renames a file."""

import re
from collections.abc import Iterator

from tercet.project import names
from tercet.project.edits.draft import Draft
from tercet.project.edits.kinds import Delete, Edit, Rename
from tercet.project.fences import Block

_VERB = r"(?:delet|remov|renam|mov)ed?\b"
_CLAUSE = re.compile(rf"(?<=[.;!])\s+|,?\s+(?:and then|and|then)\s+(?={_VERB})|,\s+(?={_VERB})", re.I)
_LEAD = r"(?:(?:also|then|now|next|finally|first|please|and|so|i|we|i've|i'll|have|will|you should),?\s+){0,4}"
_FILE = r"(?:(?:the|old|unused|obsolete|empty|files?|module):?\s+){0,3}"
_REASON = r"(?:\s+files?)?(?:\s*[.;!:]?|,?\s+(?:as|since|because|which|it|and (?!\S+\.\w))\b.*|\s+[-–—(].*)"
_DELETE = re.compile(
    rf"{_LEAD}(?:deleted?|removed?|git rm):?\s+{_FILE}({names.PATH}(?:(?:,? and|,)? {names.PATH}){{0,20}}?){_REASON}",
    re.I,
)
_RENAME = re.compile(
    rf"{_LEAD}(?:renamed?|moved?|(?:git )?mv):?\s+{_FILE}({names.PATH})\s+"
    rf"(?:(?:to|as|->|→|=>)\s+)?({names.PATH}){_REASON}",
    re.I,
)
_TEMPLATE = re.compile(r"\.(example|sample|template)\b")  # renaming one is a step in setting a program up
# In a fence, a bare `rm` is advice on using the program as often as it is an order.
_COMMAND = re.compile(r"DELETE |RENAME |git rm |git mv |mv ")


def recognises(block: Block) -> bool:
    lines = [line for line in block.code.split("\n") if line.strip()]
    is_plain = block.language in ("", "text", "sh", "bash", "shell") and not block.stated_name()
    return is_plain and bool(lines) and all(_COMMAND.match(line) for line in lines)


def read(block: Block, draft: Draft) -> Iterator[Edit]:
    return in_prose(block.code, draft)


def in_prose(prose: str, draft: Draft) -> Iterator[Edit]:
    for line in prose.split("\n"):
        if len(line) > names.LONGEST_LABEL:
            continue
        line = re.sub(r"^[\s#>+-]*(\d+[.)]\s)?", "", re.sub(r"[*`\"]", "", line)).strip()
        for clause in _CLAUSE.split(line):
            renamed, deleted = _RENAME.fullmatch(clause), _DELETE.fullmatch(clause)
            if renamed and _is_file(renamed[1], draft) and ("." in renamed[2] or "." not in renamed[1]):
                if clause.startswith("RENAME") or not _TEMPLATE.search(renamed[1]):
                    yield Rename(renamed[1], renamed[2])
            elif deleted:
                listed = re.split(r"(?:,? and|,)? ", deleted[1])
                if all(_is_file(name, draft) for name in listed):
                    yield from map(Delete, listed)


def _is_file(name: str, draft: Draft) -> bool:
    """`Removed console.log` speaks of code, and `Delete todos.json.` below a program of a file that it will make."""
    if name in draft or draft.before.has(name):
        return True
    if not names.is_file_name(name):
        return False
    return not draft.blocks or any(f"/{other}".lower().endswith(f"/{name}".lower()) for other in draft)
