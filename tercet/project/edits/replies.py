"""Turning a reply into changes. It applies whole, or is refused with a reason that the model can act on."""

import re
from collections.abc import Collection, Iterator, Mapping

from tercet.errors import BadReply
from tercet.models.replies import without_reasoning
from tercet.project import symbols, syntax
from tercet.project.edits import delete_rename, fragments, markers, names, search_replace, unified, whole
from tercet.project.edits.draft import Draft
from tercet.project.edits.fences import Block, split_reply
from tercet.project.edits.fragments import Unseen
from tercet.project.edits.operations import Edit
from tercet.project.snapshot import Changes

__all__ = ["Unseen", "has_explicit_edits", "prose_of", "read_changes", "same_code", "trimmed_lines"]

# A form is a module with `recognises(block)` and `read(block, draft)`. The first that recognises a block reads it.
FORMS = (search_replace, unified, delete_rename, whole)


def read_changes(
    reply: str,
    project: Mapping[str, str],
    *,
    library: bool = False,
    seen: Collection[str] | None = None,
    functions: bool = False,
) -> Changes:
    """What a reply does to the project, which may be nothing.

    `seen` names the files that the model was shown whole. `functions`: it was asked for functions, not for files.
    A library's file may drop the demonstration at its end.
    """
    reply = without_reasoning(re.sub(r"\r\n?", "\n", reply.encode(errors="replace").decode()))
    blocks, closing = _blocks(markers.standardised(reply), project)
    draft = Draft(project, blocks, seen=seen, library=library, functions=functions)
    for name, definition in delete_rename.deleted_definitions(blocks, closing):
        if name in draft or names.is_file_name(name):  # or else it is SQL
            draft.doomed.setdefault(draft.existing(name), set()).add(definition)
    # Each edit is read only when those before it are made, since it may build on them.
    for edit in _edits(whole.without_quotations(blocks, draft), closing, draft):
        edit.apply(draft)
    fragments.delete_definitions(draft)
    fragments.refuse_lost_uses(draft)
    for name in sorted(draft.reindented):
        if name in draft and symbols.parses(name, draft.before.get(name, "")) and not symbols.parses(name, draft[name]):
            raise BadReply(f"the edits leave {name} with a syntax error. Copy its lines with their exact indentation.")
    return {name: text for name, text in draft.changes.items() if text is not None or draft.before.has(name)}


def has_explicit_edits(reply: str, project: Mapping[str, str]) -> bool:
    """Whether a reply has markers, a diff, a block under a file's name, or an order in capitals."""
    return bool(re.search(r"^(DELETE|RENAME) ", reply, re.M)) or any(
        search_replace.recognises(block)
        or unified.recognises(block)
        or names.label(block.prose.rpartition("\n")[2], project) == (block.stated_name(project) or "")
        for block in split_reply(markers.standardised(reply))[0]
    )


def prose_of(reply: str) -> str:
    """Return a reply without its blocks and the names above them. Empty if the blocks cannot be told apart."""
    try:
        blocks, closing = split_reply(markers.standardised(reply))
    except BadReply:
        return ""
    parts = [block.prose.rpartition("\n")[0] if block.stated_name() else block.prose for block in blocks]
    return "\n\n".join(filter(None, map(str.strip, [*parts, closing])))


def same_code(old: str | None, new: str | None) -> bool:
    """Whether two texts differ at most in trailing white space."""
    return trimmed_lines(old) == trimmed_lines(new)


def trimmed_lines(text: str | None) -> list[str] | None:
    """A file's lines without trailing white space, or None if there is no file."""
    return None if text is None else list(map(str.rstrip, text.rstrip().splitlines()))


def _blocks(reply: str, project: Mapping[str, str]) -> tuple[list[Block], str]:
    blocks, closing = split_reply(reply)
    if not blocks and syntax.statements(reply) and (syntax.definitions(reply) or syntax.acts(reply)):
        return [Block("", "python", reply + "\n")], ""
    if len(blocks) == 1 and blocks[0].language in ("", "markdown", "text") and not blocks[0].stated_name():
        first_line = blocks[0].code.partition("\n")[0]
        if "```" in blocks[0].code and Block(first_line, "", "").stated_name():  # all of the reply in one more fence
            return split_reply(blocks[0].code)
    return [part for block in blocks for part in whole.separated(block, project)], closing


def _edits(blocks: list[Block], closing: str, draft: Draft) -> Iterator[Edit]:
    for block in blocks:
        yield from delete_rename.in_prose(block.prose, draft)
        if block.info != whole.QUOTATION:
            form = next(form for form in FORMS if form.recognises(block))
            yield from form.read(block, draft)
    yield from delete_rename.in_prose(closing, draft)
