"""Removing the addresses and lists of references that a model made up."""

import re

from tercet.retrieval.support.citations import split_code

_START = r"(?:https?|ftp)://|\bwww\.|(?<![\w./@-])(?:[\w-]{1,63}\.){1,5}(?:com|org|gov|edu|io)/"
_ADDRESS = rf"(?:{_START})(?:[^\s<>()\[\]\"]|\([^\s<>()]{{0,200}}\))+"
_LINK = re.compile(
    r"!?\[(?P<label>[^\[\]\n]{0,300})\]\((?P<target>(?:[^\s()]|\([^\s()]{0,200}\)){1,2000})(?: \"[^\"\n]{0,200}\")?\)"
    rf"|[<(]?(?P<bare>{_ADDRESS})[>)]?",
    re.I,
)
_HEADING = re.compile(
    r"[#*_ ]{0,9}(?:references?|sources?|bibliography|citations?|works cited|further reading)"
    r"[*_ ]{0,4}(?::[*_ ]{0,4}(?P<inline>.*))?",
    re.I,
)
_ITEM = re.compile(r" {0,8}(?:[-*•] |\d{1,3}[.)] |\[\^?\d{1,3}\])")
_FOOTNOTE = re.compile(r"(\[\^?\d{1,3}\]):? \S")
_ONLY_CITATIONS = re.compile(r"[\W\d]*(?:and[\W\d]*)?")
REMOVED = "(link removed)"


def without_invented_links(answer: str, material: str) -> tuple[str, int]:
    """The answer with only the addresses that `material` has, and how many others it had. Code keeps its own."""
    known = {_comparable(address) for address in re.findall(_ADDRESS, material, re.I)}
    removed = 0

    def checked(link: re.Match[str]) -> str:
        nonlocal removed
        label, address = link["label"], link["target"] or link["bare"]
        is_address = link["bare"] or re.search(r"[./:]", address)  # handlers[name](event) is no link
        if not is_address or _comparable(address) in known or f"]({address})" in material:
            return link[0]
        removed += 1
        if label is not None:
            return f"[{label}]" if label.isdecimal() else _LINK.sub(checked, label)
        opener, closer = link.string[link.start() : link.start("bare")], link.string[link.end("bare") : link.end()]
        punctuation = address[len(address.rstrip(".,;:!?*'")) :]
        return REMOVED if opener and closer else f"{opener}{REMOVED}{punctuation}{closer}"

    parts = split_code(answer)
    parts[::2] = [_LINK.sub(checked, part) for part in parts[::2]]
    return "".join(parts), removed


def without_reference_list(answer: str, material: str) -> tuple[str, bool]:
    """The answer without a closing list of references, and whether it had one. Code prints the real sources.

    A list that is the whole answer, or whose entries stand in `material`, is what was asked for.
    """
    lines = answer.rstrip().split("\n")
    start = _heading_of_list(lines) or _first_footnote(lines)
    body = "\n".join(lines[:start]).rstrip()
    entries = [_ITEM.sub("", line, count=1).strip() for line in lines[start + 1 :] if line.strip()]
    is_quoted = bool(entries) and all(len(entry) > 30 and entry in material for entry in entries)
    if not body or body.endswith(":") or is_quoted or body.count("```") % 2:
        return answer, False
    return body, True


def _heading_of_list(lines: list[str]) -> int:
    """The line that heads the closing list, or 0. Its entries are items, or lines with no blank one between them."""
    has_gap, is_prose = False, False
    for number in range(len(lines) - 1, 0, -1):
        line = lines[number].strip()
        heading = _HEADING.fullmatch(line)
        if heading:
            listed = " ".join([heading["inline"] or "", *lines[number + 1 :]])
            return 0 if _ONLY_CITATIONS.fullmatch(listed) else number
        if not line:
            has_gap = is_prose
        elif not _ITEM.match(line):
            if has_gap:
                return 0
            is_prose = True
    return 0


def _first_footnote(lines: list[str]) -> int:
    """Where closing lines such as '[1] Smith (2020)' start, or 0."""
    start = len(lines)
    while start and (_FOOTNOTE.match(lines[start - 1]) or not lines[start - 1].strip()):
        start -= 1
    first = next(filter(None, map(_FOOTNOTE.match, lines[start:])), None)
    return start if first and first[1] in "\n".join(lines[:start]) else 0


def _comparable(address: str) -> str:
    address = address.partition("#")[0].rstrip(".,;:!?*'/")
    return re.sub(r"^(?:\w+://)?(?:www\.)?", "", address.casefold())
