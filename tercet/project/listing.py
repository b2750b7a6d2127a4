"""Showing a project to a model: the most relevant files whole, and an outline of the rest."""

import re
from pathlib import PurePosixPath

from tercet.models.messages import clip, tokens
from tercet.project import syntax
from tercet.project.snapshot import Files

_LANGUAGES = {".py": "python", ".js": "javascript", ".md": "markdown", ".txt": "text"}


def fenced(name: str, text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`{3,}", text))])
    suffix = PurePosixPath(name).suffix
    return f"{name}\n{fence}{_LANGUAGES.get(suffix, suffix[1:])}\n{text.rstrip()}\n{fence}"


def outlined(name: str, text: str) -> str:
    return (
        f"{name} (outline only; its {len(text.splitlines())} lines are left out)\n{syntax.outline(name, text)}".strip()
    )


def listing(files: Files, room: int, focus: str, wanted: set[str]) -> tuple[str, set[str]]:
    """The project within `room` tokens, and the files shown whole: the `wanted`, then those nearest `focus`."""
    whole = {name: fenced(name, text) for name, text in files.items()}
    if sum(map(tokens, whole.values())) + len(files) <= room:
        return "\n\n".join(whole.values()) or "(no files yet)", set(files)
    words = _words(focus)

    def relevance(name: str) -> tuple[bool, bool, float]:
        names = _words(" ".join([name, *syntax.definitions(files[name]), *syntax.methods(files[name])]))
        score = 3 * len(words & names) + len(words & _words(files[name]))
        return name in wanted, PurePosixPath(name).name in focus, score

    ranked = sorted(files, key=relevance, reverse=True)
    shown, left = [], room * 4 // 5
    for name in ranked:
        if tokens(whole[name]) <= left:
            shown.append(name)
            left -= tokens(whole[name]) + 1
    rest = [name for name in ranked if name not in shown]
    left += room // 5
    outlines = [outlined(name, files[name]) for name in rest]
    while outlines and sum(map(tokens, outlines)) > left * 2 // 3:
        del outlines[len(outlines) * 3 // 4 :]
    if unlisted := rest[len(outlines) :]:
        outlines.append(clip(f"{len(unlisted)} more files are left out: {', '.join(unlisted)}", left // 3))
    return "\n\n".join([*(whole[name] for name in shown), *outlines]), set(shown)


def _words(text: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]{3,}|[^\W\x00-\x7f]{2}", text)}
