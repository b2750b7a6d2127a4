"""RTF, through striprtf. That drops notes, headers and text boxes and keeps deleted text, so they are moved first."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from striprtf.striprtf import rtf_to_text

from tercet.retrieval.blocks import PICTURES, Block, Source, Unreadable, link_notes, paragraphs
from tercet.retrieval.readers.formatting import (
    in_font,
    is_symbol_font,
    resolve_marks,
    symbol_field,
    with_marks,
    with_symbols,
)
from tercet.retrieval.tables.grids import table_blocks

_TOKEN = re.compile(r"\\([a-z]+)(-?\d+)? ?|\\'..|\\.|[{}]|[^\\{}]+", re.S | re.I)
_FONT = re.compile(r"\\f(\d+)\s*\\f(?:bidi|charset|nil|roman|tech|decor)(?:[\d\s]|\\[a-z]+|\{[^{}]*\})*([^;{}\\]*)")
_SYMBOL_FIELD = re.compile(r"\{\\\*\\fldinst[\s{]*(SYMBOL[^{}]*)\}+\s*\{\\fldrslt[^{}]*\}")
_ASIDES = {"footnote": "footnotes", "annotation": "comments", "shptxt": "text boxes", "dptxbxtext": "text boxes"}
_ASIDES |= {f"{kind}{side}": f"page {kind}" for kind in ("header", "footer") for side in ("", "l", "r", "f")}
_DROPPED = ("pict", "fldinst", "objdata", "shprslt")
_SWITCHES = {"deleted": "deleted", "v": "hidden", "super": "raised", "strike": "struck", "striked": "struck"}
# Control characters that pass through striprtf, to mark a cell's end, an aside's start and a heading.
_CELL, _ASIDE, _HEADING = "\x05", "\x06", "\x07"
_REPLACED = {"cell": _CELL, "nestcell": " / ", "object": "", "result": ""}


@dataclass
class _Group:
    output: list[str]
    deleted: bool = False
    hidden: bool = False
    font: str = ""
    raised: bool = False
    struck: bool = False
    aside: bool = False  # this group opened one


def read(source: Source) -> Iterator[Block]:
    markup = source.path.read_bytes().decode("latin-1")  # each byte as itself: the markup names its own code page
    if "{\\rtf" not in markup[:20]:
        raise Unreadable("is damaged, or is not RTF.")
    if "\\objdata" in markup:
        source.lost("an embedded object in it was not read. Save the object as a file of its own.")
    if re.search(r"\\pict\b", markup):
        source.lost(PICTURES.format("inside the file"))
    markup = _SYMBOL_FIELD.sub(
        lambda field: "".join(f"{{\\uc0\\u{ord(sign)} }}" for sign in symbol_field(field[1])), markup
    )
    text = rtf_to_text(_rearranged(markup), errors="replace")  # type: ignore[no-untyped-call]
    # A character beyond the first 65,536 is written as two halves.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    body, *asides = text.split(_ASIDE)
    for number, block in enumerate(_blocks(body), 1):
        yield block._replace(unit="paragraph", number=number)
    links = re.findall(r'HYPERLINK\s+"([^"]+)"[^"]*?\\fldrslt\b((?:[^{}]|\{[^{}]*\})*)', markup)
    labelled = ((rtf_to_text(f"{{{label}}}", errors="replace"), to) for to, label in links)  # type: ignore[no-untyped-call]
    yield from paragraphs(link_notes(labelled), "links")
    for part, aside in sorted(dict.fromkeys(zip(asides[::2], asides[1::2], strict=False)), key=lambda pair: pair[0]):
        yield from (Block(block.text, part=part) for block in _blocks(aside))


def _blocks(text: str) -> Iterator[Block]:
    for is_table, group in groupby(resolve_marks(text).split("\n"), lambda line: _CELL in line):
        if is_table:
            yield from table_blocks(line.replace(_HEADING, "").removesuffix(_CELL).split(_CELL) for line in group)
        else:
            yield from (Block(line.replace(_HEADING, ""), heading=_HEADING in line) for line in group)


def _rearranged(markup: str) -> str:
    """The same document with its asides at its end."""
    body: list[str] = []
    asides: list[list[str]] = []
    stack = [_Group(body)]
    in_table = False
    declared = list(_FONT.finditer(markup))
    fonts = {font[1]: font[2].strip() for font in declared}
    fonts_end = max((font.end() for font in declared), default=0)
    token = _TOKEN.match(markup, markup.index("{"))
    while token:
        text, word, value, position = token[0], token[1], token[2], token.end()
        group = stack[-1]
        if text == "{":
            group.output.append(text)
            stack.append(replace(group, aside=False))
        elif text == "}":
            stack.pop()
            if len(stack) == 1:
                break
            stack[-1].output.append(text)
            if group.aside:
                group.output.append(text)
        elif word in _DROPPED:
            group.output = []
        elif word in _ASIDES and not group.aside:
            group = stack[-1] = _Group([f"{{{_ASIDE}{_ASIDES[word]}{_ASIDE}"], aside=True)
            asides.append(group.output)
        elif word == "bin":
            position += max(int(value or 0), 0)
        elif word in _SWITCHES:
            setattr(group, _SWITCHES[word], value != "0")
        elif word == "f" and token.start() > fonts_end:
            group.font = fonts.get(value, "")
            group.output.append("" if is_symbol_font(group.font) else f"{text.rstrip()} ")
        elif word == "outlinelevel" and value != "9":
            group.output.append(_HEADING)
        elif word == "plain":
            group.deleted = group.hidden = group.raised = group.struck = False
            group.font = ""
        elif word in ("nosupersub", "sub"):
            group.raised = False
        elif word in ("intbl", "pard"):
            in_table = word == "intbl"
        elif word in ("par", "line") and in_table:
            group.output.append("{ }")
        elif word:
            if word == "u" and 0xF020 <= int(value or 0) % 0x10000 <= 0xF0FF and not (group.deleted or group.hidden):
                group.output += [with_symbols(chr(int(value) % 0x10000), group.font), "\\u173 "]  # a soft hyphen goes
            elif not ((group.deleted or group.hidden) and word in ("u", "par", "tab")):
                group.output.append(_REPLACED.get(word, f"{text.rstrip()} "))
        elif text == "\\*" or not (group.deleted or group.hidden):
            group.output.append(_visible(text, group))
        token = _TOKEN.match(markup, position)
    return "".join([*body, *(piece for aside in asides for piece in aside), "}"])


def _visible(text: str, group: _Group) -> str:
    # After \uN comes a stand-in for that character, which striprtf skips by counting.
    follows_unicode = bool(group.output) and re.match(r"\\u-?\d", group.output[-1])
    is_byte = text.startswith("\\'")
    if is_symbol_font(group.font) and not follows_unicode and (is_byte or not text.startswith("\\")):
        signs = in_font(chr(int(text[2:], 16)) if is_byte else re.sub(r"[\r\n]", "", text), group.font)
        return with_marks(signs, group.raised, group.struck)
    if text.startswith("\\"):
        return text
    escaped = re.sub(r"[\x80-\xff]", lambda byte: f"\\'{ord(byte[0]):02x}", re.sub(r"[\r\n\x01-\x07]", "", text))
    return escaped if follows_unicode else with_marks(escaped, group.raised, group.struck)
