"""Telling a whole file from part of one, in any language, so that a fragment never replaces a file."""

import ast
import re
from pathlib import PurePosixPath

from tercet.errors import BadReply
from tercet.project import symbols, syntax
from tercet.project.edits.draft import Draft
from tercet.project.edits.gaps import refuse_gaps, refuse_placeholders
from tercet.project.edits.splicing import outside, spliced
from tercet.project.lines import bare, differences, filled, indent_of
from tercet.project.symbols import Definition

SHRUNK = 0.6  # a file that falls below this share of its size has to account for the rest
KEPT_IF_UNSEEN = 0.9

_ADDS = re.compile(r"(^|[.,:]\s)\W*((then|now|also|just|please|you can) )?(add|append|insert)\b", re.I)
_PART = re.compile(
    r"\b(replace|change|update|modify|edit) (the|this|that|these)\b.{0,60}\b(lines?|block|rule|section|part|entry)\b",
    re.I,
)
_WHOLE = re.compile(r"\b(whole|full|complete|entire|updated) (file|code|program|version)", re.I)
_REMOVES = r"\b(remov|delet|drop|renam|replac|inlin|merg|get rid)\w*"
_KEYED = (".css", ".scss", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".json", ".properties")


class Unseen(BadReply):
    """A reply rewrites a file that its model was not shown whole."""

    def __init__(self, name: str) -> None:
        super().__init__(f"you had seen only part of {name}, so the rest would be lost. {_advice(name, True)}")
        self.names = [name]


def completed(draft: Draft, name: str, new: list[str], lead: str) -> list[str]:
    """The lines of a file for which a reply gave `new`, after the sentence `lead`."""
    old = bare(draft.get(name, ""))
    if not filled(old):
        refuse_placeholders(name, new)
        return new
    is_doubtful = _Comparison(draft, name, old, new, lead).is_fragment()
    unseen = draft.is_unseen(name)
    drops_unseen = unseen and _kept(old, new) < KEPT_IF_UNSEEN and len(filled(old)) - len(filled(new)) > 0
    refuse_gaps(name, old, new)
    if not is_doubtful and not drops_unseen:
        return new
    merged = spliced(name, old, new, adds=bool(_ADDS.search(lead)), unseen=unseen)
    if merged is not None:
        return merged
    if unseen:
        raise Unseen(name)
    raise BadReply(f"that is not a whole file: part of {name} would be lost. {_advice(name, False)}")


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
    """A file, and what a reply gave in its place."""

    def __init__(self, draft: Draft, name: str, old: list[str], new: list[str], lead: str) -> None:
        self.draft, self.name, self.old, self.new, self.lead = draft, name, old, new, lead
        self.old_text, self.text = "\n".join(old) + "\n", "\n".join(new) + "\n"
        self.is_users = name in draft.before.original  # less is asked of a file that the run wrote itself
        self.shrunk = len(self.text) < len(self.old_text) * SHRUNK
        self.kept = _kept(old, new)
        self.is_python = name.endswith(".py") and bool(syntax.statements(self.text))

    def is_fragment(self) -> bool:
        if not filled(self.new):
            return True
        if self.kept == 1:
            return False
        if len(indent_of(_first_code(self.new))) > len(indent_of(_first_code(self.old))):
            return True
        is_called_part = (_ADDS.search(self.lead) or _PART.search(self.lead)) and not _WHOLE.search(self.lead)
        starts_elsewhere = _first_code(self.old) not in self.new and len(self.new) <= len(self.old)
        if is_called_part and (self.kept < 0.5 or starts_elsewhere):
            return True
        base = re.escape(PurePosixPath(self.name).name)
        if re.search(rf"\b(rewrite|shorten|empty|overwrite) (the |all of )?\S*{base}", self.draft.intent, re.I):
            return False
        if self.is_users and self.shrunk and symbols.parses(self.name, self.text) is False:
            return True
        had = _outer(self.name, self.old_text)
        return self._loses_code(had) if had else self._loses_lines()

    def _loses_code(self, had: list[Definition]) -> bool:
        has = _outer(self.name, self.text)
        paths, old_paths = {each.path for each in has}, {each.path for each in had}
        rest, old_rest = outside(self.new, has), outside(self.old, had)
        missing = [each for each in had if each.path not in paths]
        if not missing:
            return self._loses_rest(old_rest, rest)
        if paths and paths.isdisjoint(old_paths) and paths <= {each.name for each in had}:
            return True  # methods without their class
        gone = self._unexplained(missing, [each for each in has if each.path not in old_paths])
        if not gone:
            return self._loses_rest(old_rest, rest)
        only_removes = set(filled(self.new)) <= set(filled(self.old))
        if not self.shrunk and (only_removes or self._removal_is_asked()) and _kept(old_rest, rest) >= 0.5:
            return not (only_removes or rest)
        if not self.is_users:
            is_rewrite = not self.shrunk and (bool(rest) or len(had) == 1)
            return not (is_rewrite or self._runs_alone()) or self._loses_rest(old_rest, rest)
        return self.shrunk or not self._runs_alone() or not (paths - old_paths or not paths)

    def _unexplained(self, missing: list[Definition], added: list[Definition]) -> list[Definition]:
        """Those that were not renamed, moved to another file, left without a use, or named as things to remove."""
        intent = self.draft.intent[:20_000]
        named = {
            word for said in re.finditer(rf"{_REMOVES}([^\n.]|\.\w){{0,120}}", intent, re.I) for word in _words(said[0])
        }
        elsewhere = [block.code for block in self.draft.blocks if block.stated_name() not in (None, self.name)]
        moved = {
            each.name for code in elsewhere if code != self.text for each in _outer(self.name, code) if not each.depth
        }
        added_lines = {line for each in added for line in filled(self.new[each.line + 1 : each.end])}
        still_used = set(_words(self.text))
        gone = []
        explained = set()
        for each in missing:
            body = filled(self.old[each.line + 1 : each.end])
            is_renamed = bool(body) and sum(line in added_lines for line in body) * 2 > len(body)
            was_helper = len(missing) < 20 and self._is_used_by_survivors(each, missing) and each.name not in still_used
            if is_renamed or was_helper or each.name in named or each.name in moved or each.owner in explained:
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
        least = SHRUNK / 2 if self._removal_is_asked() else SHRUNK
        is_mostly_gone = len(rest) < len(old_rest) * least and _kept(old_rest, self.new) < least
        return self.is_users and len(old_rest) > 5 and is_mostly_gone

    def _loses_lines(self) -> bool:
        """For a file without definitions: a style sheet, settings, a document or a plain script."""
        old, new = filled(self.old), filled(self.new)
        is_keyed = self.name.endswith(_KEYED)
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
        if self._removal_is_asked() or set(new) <= set(old) or not (self.is_users or is_keyed):
            return False
        edges = [each for each in differences(old_keys, keys) if not each.start or each.end == len(old)]
        dropped = sum(max(each.end - each.start - (each.new_end - each.new_start), 0) for each in edges)
        return dropped >= min(3, len(old) / 4) and len(new) < len(old)

    def _removal_is_asked(self) -> bool:
        return bool(re.search(_REMOVES, self.draft.intent, re.I))

    def _runs_alone(self) -> bool:
        return self.is_python and syntax.acts(self.text) and not syntax.undefined_names(self.text)


def _advice(name: str, unseen: bool) -> str:
    edit = "an edit: <<<<<<< SEARCH, the old lines, =======, the new lines, >>>>>>> REPLACE"
    return f"Send only the whole functions that change, or {edit}." if unseen else f"Send all of {name}, or {edit}."


def _outer(name: str, text: str) -> list[Definition]:
    return [each for each in symbols.definitions(name, text) if not each.local]


def _kept(old: list[str], new: list[str]) -> float:
    """The share of the old lines that the new ones still have. A lone bracket is in any text, and does not count."""
    worded, present = [line for line in filled(old) if re.search(r"\w", line)], set(filled(new))
    return sum(line in present for line in worded) / len(worded) if worded else 1


def _key(line: str) -> str:
    """A setting's name without its value, so that a changed line counts as kept."""
    return re.split(r"[:={]", line, maxsplit=1)[0].strip() or line


def _first_code(lines: list[str]) -> str:
    return next((line for line in lines if line.strip() and not line.lstrip().startswith(("#", "//"))), "")


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text)


def _is_import(line: str) -> bool:
    return line.startswith(("import ", "from "))
