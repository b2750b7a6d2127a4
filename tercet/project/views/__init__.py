"""Showing a project to a model. What it costs follows the task and the change, not the model's window."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence

from tercet.files import is_test
from tercet.models.messages import clip, tokens
from tercet.project import symbols
from tercet.project.lines import fence_for
from tercet.project.patches import hunks
from tercet.project.snapshot import Snapshot
from tercet.project.views.excerpts import View, ViewBuilder, fenced
from tercet.project.views.lookups import mentions
from tercet.project.views.relevance import WINDOW, Focus, Part, changed_definitions, ranked_files, ranked_parts
from tercet.project.views.tester import interface, test_files, test_sample

__all__ = ["View", "change_view", "fenced", "interface", "overview", "test_files", "test_sample", "view"]

# In tokens. Only files that the run wrote, or that a model asked for, may take more of a large window.
SMALL_PROJECT = 6000
CODE = 4200
MAP = 800
SMALL_FILE = 1200
WANTED_FILE = 8000
SEARCHED_FILES = 12
RELEVANT = 0.3  # of the best part's score


def view(
    project: Mapping[str, str], focus: str, room: int, wanted: Collection[str] = (), hidden: Collection[str] = ()
) -> View:
    """The project within `room` tokens: whole if it is small, or else what bears on `focus`, and a map of the rest."""
    names = [name for name in project if name not in hidden]
    if not names:
        return View("(no files yet)", complete=True)
    original = project.original if isinstance(project, Snapshot) else {}
    builder, allowance = ViewBuilder(project, room), SMALL_PROJECT
    for name in names:
        used = builder.used
        if not builder.add_file(name, allowance if name in original else room):
            break
        if name in original:
            allowance -= builder.used - used
    else:
        return builder.view(complete=True)

    about = Focus(focus)
    ranked = ranked_files(project, about, names)
    map_room = min(MAP, room // 6)
    builder = ViewBuilder(project, room - map_room, about.terms)
    touched = project.changes if isinstance(project, Snapshot) else project
    first = [name for name in ranked if name in wanted] + [name for name in ranked if name in touched]
    parts = ranked_parts(project, about, dict.fromkeys([*first[:SEARCHED_FILES], *ranked[:SEARCHED_FILES]]))
    for name in first:
        if name in wanted:
            builder.add_file(name, WANTED_FILE if name in original else room)
    if parts and parts[0].name not in original and not builder.add_file(parts[0].name, room):
        _add_part(builder, parts[0], about, CODE)
    for name in first:
        if name not in original:
            builder.add_file(name, builder.left - min(CODE, room // 3) if original else room)
    _add_relevant(builder, parts, about, min(builder.used + CODE, builder.room) if original else builder.room)
    builder.room = room
    _add_map(builder, ranked, parts, map_room)
    return builder.view()


def overview(project: Mapping[str, str], focus: str, room: int) -> View:
    """For a reader with tools: the project if it fits, or else the small files that `focus` names, and a map.

    Excerpts that are chosen by the words of a bug report seldom hold its cause.
    """
    builder = ViewBuilder(project, room)
    if all(builder.add_file(name, room) for name in project):
        return builder.view(complete=True)
    about, builder = Focus(focus), ViewBuilder(project, room)
    ranked, words = ranked_files(project, about, list(project)), set(re.findall(r"[\w.-]*\w", focus))
    for name in ranked:
        if name.rpartition("/")[2] in words:
            builder.add_file(name, min(SMALL_FILE, builder.left - MAP))
    _add_map(builder, ranked, ranked_parts(project, about, ranked[:SEARCHED_FILES]), min(MAP, builder.left))
    return builder.view()


def change_view(project: Snapshot, focus: str, room: int, hidden: Collection[str] = ()) -> View:
    """For a reviewer: the diff with its surroundings, the new files, and where the changed definitions are used."""
    changed = {name: kind for name, kind in project.changed.items() if name not in hidden}
    if not project.original or not changed:
        return view(project, focus, room, hidden=hidden)
    builder = ViewBuilder(project, room)
    builder.add_note(["The change:", *(f"{name}: {kind}" for name, kind in changed.items())], room // 6)
    summary = builder.view().text
    # Short diffs first, so that what they leave of their share goes to the long ones.
    listed = [name for name in changed if changed[name] != "deleted"]
    sizes = {name: len(_diff(project, name, 0)) for name in listed}
    diffs, whole, left = {}, set(), builder.left
    for position, name in enumerate(sorted(listed, key=sizes.__getitem__)):
        share = left // (len(listed) - position) - 1
        if changed[name] == "added":
            forms = [fenced(name, project[name], "new")]
        else:
            is_source = symbols.is_code(name) and not is_test(name)
            forms = [_diff(project, name, context) for context in ((8, 3) if is_source else (3,))]
        text = next((form for form in forms if tokens(form) <= min(share, CODE)), forms[-1])
        if changed[name] == "added" and tokens(text) <= share:
            whole.add(name)
        if share > 30:
            diffs[name] = clip(text, share)
            left -= tokens(diffs[name]) + 1
    uses = ViewBuilder(project, min(left - 1, MAP))
    found = list(_uses(project, listed, hidden))
    uses.add_note(["Other uses of what changed:", *found] if found else [], MAP)
    text = "\n\n".join(filter(None, [summary, *(diffs.get(name) for name in listed), uses.view().text]))
    return View(text, frozenset(whole), frozenset(diffs.keys() - whole))


def _add_relevant(builder: ViewBuilder, parts: list[Part], about: Focus, end: int) -> None:
    """Add the best parts until `end` tokens are used. A small file is shown whole."""
    relevant = [part for part in parts[:40] if part.score >= parts[0].score * RELEVANT]
    for position, part in enumerate(relevant):
        left = end - builder.used
        if position and not builder.shows(part.name) and left < 100:
            return
        is_first_of_file = not builder.shows(part.name)
        whole_limit = min(SMALL_FILE, left // 2) if position else left * 3 // 4
        if is_first_of_file and builder.add_file(part.name, whole_limit):
            continue
        if _add_part(builder, part, about, left, may_cut=not position) and not position:
            first = symbols.definitions(part.name, builder.project[part.name])[:1]
            builder.add_lines(part.name, range(min([40, *(each.start for each in first)])), left // 8)  # its imports


def _add_part(builder: ViewBuilder, part: Part, about: Focus, limit: int, may_cut: bool = True) -> bool:
    is_definition = part.definition and (part.start, part.end) == (part.definition.start, part.definition.end)
    margin = 0 if is_definition else 3
    rows = range(part.start - margin, part.end + margin)
    header = [part.definition.line] if part.definition else []
    if builder.add_lines(part.name, [*header, *rows], limit):
        return True
    if not may_cut:
        return False
    lines = builder.project[part.name].split("\n")[part.start : part.end]
    scores = about.scores(lines)
    centre = part.start + scores.index(max(scores))
    reaches = (WINDOW, WINDOW // 2, 5, 1, 0)
    return any(builder.add_lines(part.name, range(centre - n, centre + n + 1), limit) for n in reaches)


def _add_map(builder: ViewBuilder, ranked: Sequence[str], parts: list[Part], room: int) -> None:
    """The likeliest definitions that are not shown, then names of files."""
    rest = [name for name in ranked if name not in builder.whole]
    end = builder.used + room
    builder.add_note([f"{len(rest)} files are left out, or shown only in part. Some of their definitions:"], room)
    headers: dict[str, dict[int, str]] = {}
    cost = 0
    for part in parts:
        each = part.definition
        if each and not builder.shows_line(part.name, each.line):
            owner = f"{each.owner}: " if each.owner else ""
            entry = f"  {each.line + 1} {owner}{each.header[:120]}"
            cost += tokens(entry) + 1 + (0 if part.name in headers else tokens(part.name) + 1)
            if cost > room // 2:
                break
            headers.setdefault(part.name, {})[each.line] = entry
    lines = [line for name, own in headers.items() for line in [name, *(own[at] for at in sorted(own))]]
    others = [name for name in rest if name not in headers and not builder.shows(name)]
    builder.add_note([*lines, *others[:200]], end - builder.used)


def _diff(project: Snapshot, name: str, context: int) -> str:
    before, after = (each.get(name, "").replace("\r\n", "\n") for each in (project.original, project))
    pieces = []
    for span, text in hunks(before, after, context):
        around = [each for each in symbols.definitions(name, after) if each.line < span.new_start < each.end]
        header, *body = text.removesuffix("\n").split("\n")
        pieces += [f"{header} {around[-1].header}" if around else header, *(line[:1000] for line in body)]
    text = "\n".join([f"--- a/{name}", f"+++ b/{name}", *pieces])
    return f"{fence_for(text)}diff\n{text}\n{fence_for(text)}"


def _uses(project: Snapshot, names: Sequence[str], hidden: Collection[str]) -> Iterator[str]:
    for word in changed_definitions(project, names)[:5]:
        call = re.compile(rf"(?<!\w)(?<!def )(?<!function ){re.escape(word)}\(")
        found = [line for name, line in mentions(project, f"{word}(", 60) if name not in hidden]
        yield from [line for line in found if call.search(line) and ">>>" not in line][:6]
