"""Telling a whole file from part of one, in any language, so that a fragment never replaces a file."""

import ast
import re

from tercet.errors import BadReply
from tercet.project import symbols, syntax
from tercet.project.edits.draft import Draft
from tercet.project.edits.splicing import outside, spliced, without
from tercet.project.lines import differences, filled, in_style_of, indent_of, lines_of, worded
from tercet.project.symbols import Definition, outer_definitions

SHRUNK = 0.6  # a file that falls below this share of its size has to account for the rest
KEPT_IF_UNSEEN = 0.9

_KEYED = (".css", ".scss", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".json", ".properties")
_ELISION = re.compile(
    r"\s*(?:#|//|/\*|<!--|--|\{/\*)\s*(?:[(\[]?(?:\.{3}|…)"
    r"|.*\b(?:rest|remainder) of (?:the |your )?(?:\w+ )?(?:code|file|class|function|method|implementation|program)"
    r"|.*\b(?:rest|remaining|existing|previous|other|original|same)\b.*\b(?:unchanged|as before|as above|omitted"
    r"|(?:stays?|remains?) the same|code here|goes here))|\s*[(\[]?(?:\.{3}|…)\s*\(?(?:the )?(?:rest|existing|other)",
    re.I,
)


class Unseen(BadReply):
    """A reply rewrites a file that its model was not shown whole."""

    def __init__(self, name: str) -> None:
        super().__init__(f"you had seen only part of {name}, so the rest would be lost. {_advice(unseen=True)}")
        self.names = [name]


def whole_file(draft: Draft, name: str, new: list[str], follows_prose: bool) -> list[str]:
    """Return the file's lines, given a reply's `new` ones: those, or the old file with them spliced in.

    Raises BadReply for a part of the file that has no certain place.
    """
    old = lines_of(draft.get(name, ""))
    if not filled(old):
        refuse_placeholders(name, new)
        return new
    old = without(name, old, draft.to_delete[name]) if name in draft.to_delete else old
    if not filled(old):
        return new
    comparison = _Comparison(draft, name, old, new, follows_prose)
    unseen = draft.is_unseen(name)
    drops_unseen = unseen and _kept(old, new) < KEPT_IF_UNSEEN and len(filled(old)) > len(filled(new))
    refuse_elisions(name, old, new)
    if not comparison.is_fragment() and not drops_unseen:
        return new
    merged = spliced(name, old, new, unseen=unseen)
    if merged is not None and (unseen or not comparison.may_be_whole(merged)):
        return merged
    if unseen:
        raise Unseen(name)
    lost = ", ".join(each.path for each in comparison.missing[:5])
    how = f"DELETE name FROM {name}` for each of {lost} that" if lost else f"DELETE {name}` above the block if the rest"
    advice = f"{_advice(unseen=False)} Write a line `{how} is meant to go."
    raise BadReply(f"that is not a whole file: part of {name} would be lost. {advice}")


def delete_definitions(draft: Draft) -> None:
    """Take out the definitions that the reply deletes by name, unless its edits have."""
    for name, to_delete in draft.to_delete.items():
        if name not in draft:
            continue
        had = [
            *outer_definitions(name, draft.before.get(name, "")),
            *outer_definitions(name, draft.before.original.get(name, "")),
        ]
        for each in to_delete:
            paths = {found.path for found in had if found.path == each} or {d.path for d in had if d.name == each}
            if len(paths) != 1:
                problem = f"could be {' or '.join(sorted(paths))}" if paths else "is not a function or class"
                raise BadReply(f"{each} {problem} in {name}. {_advice(unseen=False)}")
        text = draft[name]
        draft.whole.setdefault(name, text)
        draft.put(name, in_style_of(text, without(name, lines_of(text), to_delete)))


def refuse_lost_uses(draft: Draft) -> None:
    """Refuse a Python file, given whole, that drops a definition which the project still uses."""
    for name, old in draft.whole.items():
        code = draft.get(name, "")
        if not name.endswith(".py") or not syntax.statements(code):
            continue
        dropped = syntax.definitions(old) - syntax.definitions(code)
        dropped -= {node.asname or node.name for node in syntax.walk(code) if isinstance(node, ast.alias)}
        if not dropped:
            continue
        used = {missing for _, missing in syntax.undefined_names(code)}
        for other in syntax.python_sources(draft).values():
            mentioned = [each for each in dropped if each in other]
            used |= {each for each in mentioned if f"{syntax.module_name(name)}.{each}" in syntax.imports(other)}
        if dropped & used:
            lost = ", ".join(sorted(dropped & used))
            raise BadReply(f"that is not a whole file: {name} lacks {lost}, which is still used.")


class _Comparison:
    """Compares a file with the text that a reply gave in its place, to tell whether that is only a fragment."""

    def __init__(self, draft: Draft, name: str, old: list[str], new: list[str], follows_prose: bool) -> None:
        self.draft, self.name, self.old, self.new, self.follows_prose = draft, name, old, new, follows_prose
        self.old_text, self.text = "\n".join(old) + "\n", "\n".join(new) + "\n"
        self.is_users = name in draft.before.original  # less is asked of a file that the run wrote itself
        self.shrunk = len(self.text) < len(self.old_text) * SHRUNK
        self.kept = _kept(old, new)
        self.may_add = follows_prose or draft.functions
        self.is_python = name.endswith(".py") and bool(syntax.statements(self.text))
        self.had, self.has = outer_definitions(name, self.old_text), outer_definitions(name, self.text)
        paths = {each.path for each in self.has}
        self.missing = [each for each in self.had if each.path not in paths]

    def may_be_whole(self, merged: list[str]) -> bool:
        """Whether the text may be meant as the whole file, less some definitions. Splicing would keep those."""
        if self.may_add or not self.missing or {each.path for each in self.has} - {each.path for each in self.had}:
            return False
        old_rest = outside(self.old, self.had)
        return merged == self.old or (bool(old_rest) and set(filled(old_rest)) <= set(filled(self.new)))

    def is_fragment(self) -> bool:
        if not filled(self.new):
            return True
        if self.kept == 1:
            return False
        if len(indent_of(_first_code(self.new))) > len(indent_of(_first_code(self.old))):
            return True
        if self.is_users and self.shrunk and symbols.parses(self.name, self.text) is False:
            return True
        return self._loses_code() if self.had else self._loses_lines()

    def _loses_code(self) -> bool:
        """For a file with definitions: whether taking the new text as the file would lose some by accident."""
        had, has, missing = self.had, self.has, self.missing
        paths, old_paths = {each.path for each in has}, {each.path for each in had}
        rest, old_rest = outside(self.new, has), outside(self.old, had)
        if not missing:
            return self._loses_rest(old_rest, rest)
        if paths and paths.isdisjoint(old_paths) and paths <= {each.name for each in had}:
            return True  # methods without their class
        gone = self._unexplained(missing, [each for each in has if each.path not in old_paths])
        if not gone:
            return self._loses_rest(old_rest, rest)
        only_removes = set(filled(self.new)) <= set(filled(self.old))
        if not self.shrunk and only_removes and _kept(old_rest, rest) >= 0.5:
            return False
        if not self.is_users:
            is_rewrite = not self.shrunk and (bool(rest) or (len(had) == 1 and not self.may_add))
            return not (is_rewrite or self._runs_alone()) or self._loses_rest(old_rest, rest)
        return self.shrunk or not self._runs_alone() or not (paths - old_paths or not paths)

    def _unexplained(self, missing: list[Definition], added: list[Definition]) -> list[Definition]:
        """The missing definitions that were not renamed, moved to another file or left without a use."""
        elsewhere = [block.code for block in self.draft.blocks if block.stated_name() not in (None, self.name)]
        moved = {
            each.name
            for code in elsewhere
            if code != self.text
            for each in outer_definitions(self.name, code)
            if not each.depth
        }
        added_lines = {line for each in added for line in filled(self.new[each.line + 1 : each.end])}
        still_used = set(_words(self.text))
        is_alone = self.may_add and len(added) == len(self.has) and not outside(self.new, self.has)
        gone = []
        explained = set()
        for each in missing:
            body = filled(self.old[each.line + 1 : each.end])
            is_renamed = bool(body) and sum(line in added_lines for line in body) * 2 > len(body)
            was_helper = len(missing) < 20 and self._is_used_by_survivors(each, missing) and each.name not in still_used
            if (is_renamed and not is_alone) or was_helper or each.name in moved or each.owner in explained:
                explained.add(each.path)
            else:
                gone.append(each)
        return gone

    def _is_used_by_survivors(self, helper: Definition, missing: list[Definition]) -> bool:
        is_private = helper.name.startswith("_") and not helper.name.endswith("__")
        return is_private and helper.name in _words("\n".join(outside(self.old, missing)))

    def _loses_rest(self, old_rest: list[str], rest: list[str]) -> bool:
        """Whether the imports, constants or start of a program are gone, though its functions are there."""
        if self.is_python and not syntax.undefined_names(self.text):
            if syntax.acts(self.old_text) and not syntax.acts(self.text):
                return self.is_users or not self.draft.library
            if not self.is_users:
                return False
            old_rest, rest = ([line for line in each if not _is_import(line)] for each in (old_rest, rest))
        if not rest:
            return bool(old_rest)
        if self.is_users and self.may_add and set(filled(self.new)) - set(filled(self.old)):
            # It was not given as the file, so a line goes only with the code that used it.
            dropped = set(map(_first_word, old_rest)) - set(map(_first_word, rest))
            if len(rest) < len(old_rest) and dropped - set(_words("\n".join(set(self.old) - set(old_rest)))):
                return True
        is_mostly_gone = len(rest) < len(old_rest) * SHRUNK and _kept(old_rest, self.new) < SHRUNK
        return self.is_users and len(old_rest) > 5 and is_mostly_gone

    def _loses_lines(self) -> bool:
        """For a file without definitions: a style sheet, settings, a document or a plain script."""
        old, new = filled(self.old), filled(self.new)
        is_keyed = self.name.endswith(_KEYED)
        if self.follows_prose and not self._runs_alone() and _kept([*map(_key, old)], [*map(_key, new)]) < 0.5:
            return True
        if len(old) == 1:  # minified, or too short to have parts
            return (self.shrunk and len(old[0]) > 120) or (is_keyed and _key(old[0]) not in map(_key, new))
        if self.is_python and syntax.undefined_names(self.text) and self.kept < 0.5 and len(new) < len(old):
            return True
        if not self.is_users and self._runs_alone():
            return False
        old_keys, keys = [_key(line) for line in old], [_key(line) for line in new]
        kept = _kept(old_keys, keys)
        if len(new) < len(old) * SHRUNK and kept < SHRUNK:
            return True
        if self.name.endswith(".md") and old[0].startswith("# ") and not new[0].startswith("# ") and kept < SHRUNK:
            return True
        is_too_short = len(new) < len(old) or (is_keyed and (len(new) < 2 * len(old) or not kept))
        if self.is_users and kept < SHRUNK and is_too_short and not self._runs_alone():
            return True
        if set(new) <= set(old) or not (self.is_users or is_keyed):
            return False
        edges = [each for each in differences(old_keys, keys) if not each.start or each.end == len(old)]
        dropped = sum(max(each.end - each.start - (each.new_end - each.new_start), 0) for each in edges)
        return dropped >= min(3, len(old) / 4) and len(new) < len(old)

    def _runs_alone(self) -> bool:
        return self.is_python and syntax.acts(self.text) and not syntax.undefined_names(self.text)


def _advice(unseen: bool) -> str:
    edit = "an edit: <<<<<<< SEARCH, the old lines, =======, the new lines, >>>>>>> REPLACE"
    return f"Send {'only the whole functions that change' if unseen else 'its name and all of it'}, or {edit}."


def _kept(old: list[str], new: list[str]) -> float:
    """The share of the old lines with words that the new ones still have."""
    lines, present = worded(filled(old)), set(filled(new))
    return sum(line in present for line in lines) / len(lines) if lines else 1


def _key(line: str) -> str:
    """A setting's name without its value, so that a changed line counts as kept."""
    return re.split(r"[:={]", line, maxsplit=1)[0].strip() or line


def _first_code(lines: list[str]) -> str:
    return next((line for line in lines if line.strip() and not line.lstrip().startswith(("#", "//"))), "")


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text)


def _is_import(line: str) -> bool:
    return line.startswith(("import ", "from "))


def refuse_elisions(name: str, old: list[str], new: list[str]) -> None:
    """Refuse a comment such as `# ... the rest stays the same` that stands where lines were."""
    known = set(filled(old))
    elisions = {
        line for line in filled(new) if line not in known and (_ELISION.match(line[:200]) or line in ("...", "…"))
    }
    if not elisions:
        return
    before, after = filled(old), filled(new)
    for change in differences(before, after):
        gone, put = before[change.start : change.end], after[change.new_start : change.new_end]
        code = [line for line in put if line not in elisions]
        starts = {_first_word(line) for line in code}
        if len(code) < len(put) and (len(gone) > len(code) or any(_first_word(line) not in starts for line in gone)):
            raise BadReply(f"code was left out of {name}. Write every line, including those that stay the same.")


def refuse_placeholders(name: str, lines: list[str]) -> None:
    """Refuse a new file with a comment that stands for code, unless that code follows it."""
    if name.endswith((".md", ".txt", ".rst")):
        return
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        if _ELISION.match(line[:200]):
            is_stub = following.strip() in ("", "pass", "...", "}") or indent_of(following) != indent_of(line)
            if is_stub:
                raise BadReply(f"code was left out of {name}. Send the whole file.")


def _first_word(line: str) -> str:
    return re.split(r"\W", line, maxsplit=1)[0]
