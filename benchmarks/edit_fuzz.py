"""Makes seeded changes to a real project's files, writes each in the ways that models do, and reads it back.

python -m benchmarks.edit_fuzz ROUNDS FOLDER...

A reply must give the intended file or be sent back. Any other file is counted as wrong, and printed.
"""

import random
import re
import sys
from collections import Counter
from pathlib import Path
from textwrap import dedent

from tercet.errors import BadReply
from tercet.project import symbols
from tercet.project.edits.replies import read_changes
from tercet.project.lines import fence_for, in_style_of, indent_of, lines_of
from tercet.project.patches import patch
from tercet.project.snapshot import Snapshot
from tercet.project.views.excerpts import fenced


def changed(lines: list[str], at: int, dice: random.Random) -> list[str]:
    """What takes the place of one line: it is altered, or gains a copy."""
    altered = re.sub(r"[a-z]{3,}(?=\W*$)", r"\g<0>_x", lines[at], count=1)
    return [altered] if altered != lines[at] and dice.random() < 0.7 else [lines[at], indent_of(lines[at]) + "marker"]


def search_replace(name: str, old: list[str], new: list[str]) -> str:
    return "\n".join([name, "```", "<<<<<<< SEARCH", *old, "=======", *new, ">>>>>>> REPLACE", "```"])


def replies(name: str, text: str, at: int, put: list[str], dice: random.Random) -> dict[str, str]:
    lines = lines_of(text)
    start, end = max(at - dice.randint(1, 3), 0), at + 1 + dice.randint(1, 3)
    old, new = lines[start:end], [*lines[start:at], *put, *lines[at + 1 : end]]
    after = [*lines[:at], *put, *lines[at + 1 :]]
    diff = patch(Snapshot.of({name: text}).apply({name: in_style_of(text, after)}))
    shifted = dedent("\n".join([*old, *new])).split("\n")
    forms = {
        "search and replace": search_replace(name, old, new),
        "the same, shifted left": search_replace(name, shifted[: len(old)], shifted[len(old) :]),
        "the same, with CRLF": search_replace(name, old, new).replace("\n", "\r\n"),
        "diff": f"```diff\n{diff}```",
        "diff with wrong numbers": "```diff\n" + re.sub(r"(?m)^@@ .*", "@@ -1,9 +1,2 @@", diff) + "```",
        "diff without a fence": f"Here it is.\n\n{diff}\nThat should do.",
        "whole file": fenced(name, "\n".join(after)),
        "whole file in three backticks": f"{name}\n```\n" + "\n".join(after) + "\n```",
        "a few lines as the file": fenced(name, "\n".join(new)),
    }
    around = [each for each in symbols.definitions(name, text) if not each.local and each.line < at < each.end - 1]
    if around:
        function = dedent("\n".join(after[around[-1].start : around[-1].end + len(put) - 1]))
        forms["one function as the file"] = f"{name}\n{fence_for(function)}\n{function}\n{fence_for(function)}"
    return forms


def visible(text: str | None) -> list[str]:
    return [line.rstrip() for line in (text or "").rstrip().split("\n")]


def main() -> None:
    dice, counts = random.Random(0), Counter[tuple[str, str]]()
    projects = [Snapshot.read(Path(folder)) for folder in sys.argv[2:]]
    files = [(project, name) for project in projects for name in project if 30 < project[name].count("\n") < 1500]
    for _ in range(int(sys.argv[1])):
        project, name = dice.choice(files)
        lines = lines_of(project[name])
        at = dice.choice([at for at, line in enumerate(lines) if line.strip()])
        put = changed(lines, at, dice)
        wanted = in_style_of(project[name], [*lines[:at], *put, *lines[at + 1 :]])
        if symbols.parses(name, wanted) is False:
            continue
        for form, reply in replies(name, project[name], at, put, dice).items():
            try:
                changes = read_changes(reply, project, seen=[] if "function" in form else None)
                outcome = "right" if set(changes) == {name} and visible(changes[name]) == visible(wanted) else "wrong"
            except BadReply:
                outcome = "sent back"
            counts[form, outcome] += 1
            if outcome == "wrong":
                print(f"wrong: {form}: {name}:{at + 1}")
    for form in dict.fromkeys(form for form, _ in counts):
        print(f"{form:32}", *(f"{counts[form, each]:5} {each}" for each in ("right", "sent back", "wrong")))


if __name__ == "__main__":
    main()
