"""The four things that a reply can do to a file."""

from dataclasses import dataclass

from tercet.errors import BadReply
from tercet.project.edits import fragments, markers, matching
from tercet.project.edits.draft import Draft
from tercet.project.lines import filled, in_style_of, lines_of, with_final_newline


@dataclass(frozen=True)
class Write:
    """A whole file. Part of one is put in its place where that is certain, and refused otherwise."""

    name: str
    text: str
    follows_prose: bool = False  # it follows a sentence and not its name, so it is likelier to be a part

    def apply(self, draft: Draft) -> None:
        old = draft.get(self.name, "")
        markers.refuse_as_content(lines_of(old), lines_of(self.text))
        lines = fragments.whole_file(draft, self.name, lines_of(self.text), self.follows_prose)
        draft.whole.setdefault(self.name, old)
        style = old or draft.before.get(self.name, "")
        if self.name not in draft and lines == lines_of(style):
            style = ""  # it was deleted and written again for the sake of its line ends
        draft.put(self.name, in_style_of(style, lines))


@dataclass(frozen=True)
class Replace:
    """Lines that stand in one place of a file, and those that take their place."""

    name: str
    old: list[str]
    new: list[str]
    hint: int | None = None  # where a diff says that `old` starts
    ends_file: bool = False  # a diff says that it adds the missing final newline

    def apply(self, draft: Draft) -> None:
        text = draft[self.name]
        lines = lines_of(text)
        if self._is_already_made(draft, lines):
            draft.put(self.name, text)
            return
        fragments.refuse_elisions(self.name, self.old, self.new)
        if not filled(self.old):
            if text.strip():
                raise BadReply(f"an edit of {self.name} does not say where it goes. Give the lines around the place.")
            edited = self.new
        else:
            try:
                edited, exact = matching.replaced(self.name, lines, self.old, self.new, self.hint)
            except BadReply as error:
                raise BadReply(f"{error} Send all the edits again: none was made.") from None
            if not exact:
                draft.reindented.add(self.name)
        draft.put(self.name, in_style_of(with_final_newline(text) if self.ends_file else text, edited))

    def _is_already_made(self, draft: Draft, lines: list[str]) -> bool:
        """Whether this repeats a change that the run has made, or explains one that the reply made by other means."""
        first = lines_of(draft.before.original.get(self.name, draft.before.get(self.name, "")))
        if first == lines:
            return False
        places = matching.find(lines, self.old)
        was_there = matching.find(first, self.old) or matching.find(lines_of(draft.before.get(self.name, "")), self.old)
        if not was_there:
            return False
        if not filled(self.new):
            return not places
        made = matching.find(lines, self.new)
        if len(made) != 1 or (places and filled(self.old) == filled(self.new)):
            return False
        return all(made[0].start <= place.start and place.stop <= made[0].stop for place in places)


@dataclass(frozen=True)
class Delete:
    name: str

    def apply(self, draft: Draft) -> None:
        name = draft.spelled(self.name)
        if name in draft and draft[name] != draft.before.get(name):
            raise BadReply(f"it changes {name}, and then deletes it. If the file is to stay, leave out the DELETE.")
        if draft.before.has(name):
            draft.changes[name] = None
        elif name in draft or not draft.before.original.has(name):  # or else an earlier round deleted it
            draft.changes[draft.existing(name)] = None


@dataclass(frozen=True)
class Rename:
    name: str
    new_name: str

    def apply(self, draft: Draft) -> None:
        if self.name not in draft and self.new_name in draft:
            return  # made already
        name = draft.existing(self.name)
        text, draft.changes[name] = draft[name], None
        new_name = draft.path(self.new_name)
        if name != self.name and name.endswith(self.name):  # both names left the folder out
            new_name = draft.path(name.removesuffix(self.name) + self.new_name)
        if new_name in draft.whole:
            return  # the reply gave it under its new name first
        if new_name in draft:
            raise BadReply(f"{name} cannot be renamed to {new_name}, which exists. Delete that first.")
        draft.put(new_name, text)


Edit = Write | Replace | Delete | Rename
