"""Turning a reply into changes. It applies whole, or is refused with a reason that the model can act on."""

import re
from collections.abc import Collection, Iterator, Mapping

from tercet.errors import BadReply
from tercet.models.replies import without_reasoning
from tercet.project import symbols, syntax
from tercet.project.edits import delete_rename, fragments, markers, names, search_replace, unified, whole
from tercet.project.edits.draft import Draft
from tercet.project.edits.fences import Block, split_reply
from tercet.project.edits.operations import Edit
from tercet.project.snapshot import Changes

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
    """Return the changes that a reply makes to the project, which may be none. Raises BadReply with the reason.

    `seen` names the files that the model was shown whole. `functions`: it was asked for functions, not for files.
    A library's file may drop the demonstration at its end.
    """
    reply = without_reasoning(re.sub(r"\r\n?", "\n", reply.encode(errors="replace").decode()))
    blocks, closing = _blocks(markers.standardised(reply), project)
    draft = Draft(project, blocks, seen=seen, library=library, functions=functions)
    for name, definition in delete_rename.deleted_definitions(blocks, closing):
        if name in draft or names.is_file_name(name):  # or else it is SQL
            draft.to_delete.setdefault(draft.existing(name), set()).add(definition)
    # Each edit is read only when those before it are made, since it may build on them.
    for edit in _edits(draft, closing):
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


def _blocks(reply: str, project: Mapping[str, str]) -> tuple[list[Block], str]:
    """Like `split_reply`, but bare code is a block, and a fence that holds several files is one block for each."""
    blocks, closing = split_reply(reply)
    if not blocks and syntax.statements(reply) and (syntax.definitions(reply) or syntax.acts(reply)):
        return [Block("", "python", reply + "\n")], ""
    if len(blocks) == 1 and blocks[0].language in ("", "markdown", "text") and not blocks[0].stated_name():
        first_line = blocks[0].code.partition("\n")[0]
        if "```" in blocks[0].code and Block(first_line, "", "").stated_name():  # all of the reply in one more fence
            return split_reply(blocks[0].code)
    return [part for block in blocks for part in whole.separated(block, project)], closing


def _edits(draft: Draft, closing: str) -> Iterator[Edit]:
    quotations = whole.quotations(draft)
    for block in draft.blocks:
        yield from delete_rename.in_prose(block.prose, draft)
        if block not in quotations:
            form = next(form for form in FORMS if form.recognises(block))
            yield from form.read(block, draft)
    yield from delete_rename.in_prose(closing, draft)
