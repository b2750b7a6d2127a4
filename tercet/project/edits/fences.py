"""Finding the blocks of a reply. Models nest fences, leave them open, and leave them out around an edit."""

import re
from bisect import bisect_right
from collections.abc import Collection
from dataclasses import dataclass
from itertools import takewhile

from tercet.errors import BadReply
from tercet.project import symbols
from tercet.project.edits import names
from tercet.project.edits.markers import REPLACE, SEARCH
from tercet.project.edits.names import LANGUAGES

MAX_FENCES = 1000
DIFF_LANGUAGES = ("diff", "patch", "udiff")

_OPENING = re.compile(
    r"(?P<before>\s*|(?:(?!```).){0,200}:[\s*]{0,9})(?P<fence>`{3,}+|~{3,}+(?=\w*+\s*$))(?P<info>[^`]*)"
)
_DIFF_START = re.compile(r"diff --git |--- \S.*\n\+\+\+ \S|\*\*\* Begin Patch|@@ -\d+(,\d+)? \+\d")
_DIFF_LINE = re.compile(r"$|[-+ @\\]|\*\*\* |diff |index |(new|deleted|old) (file )?mode|similarity |rename (from|to) ")
_PYTHON_QUOTE = re.compile(r"""\"\"\"|'''|#.*|"(?:\\.|[^"\\])*+"?|'(?:\\.|[^'\\])*+'?""")


@dataclass(eq=False)
class Block:
    prose: str  # what stands between the block before and this one
    info: str
    code: str

    @property
    def language(self) -> str:
        return re.split(r"[\s:{]", self.info.lower() or " ")[0]

    def stated_name(self, known: Collection[str] = ()) -> str | None:
        """A name given as such: in the fence line, on a line of its own above, or in a comment at the top."""
        return (
            names.in_fence_line(self.info, known)
            or names.above(self.prose, self.language, known)
            or names.in_comment(self.code, self.language, known)
        )


def blocks(reply: str) -> list[Block]:
    """Return a reply's blocks. Raises BadReply if one is cut off."""
    return split_reply(reply)[0]


def split_reply(reply: str) -> tuple[list[Block], str]:
    """Return a reply's blocks, and the prose after the last. Raises BadReply if one is cut off."""
    return _Scanner(reply).scan()


class _Scanner:
    def __init__(self, reply: str) -> None:
        self.lines = reply.split("\n")
        self.fences = [at for at, line in enumerate(self.lines) if "```" in line or "~~~" in line]
        if len(self.fences) > MAX_FENCES:
            raise BadReply(f"it has more than {MAX_FENCES // 2} code blocks. Send fewer.")

    def scan(self) -> tuple[list[Block], str]:
        found: list[Block] = []
        start = at = 0
        while at < len(self.lines):
            line = self.lines[at]
            opening = _OPENING.fullmatch(line)
            if not (opening or SEARCH.fullmatch(line) or _DIFF_START.match("\n".join(self.lines[at : at + 2]))):
                at += 1
                continue
            prose = "\n".join([*self.lines[start:at], opening["before"] if opening else ""]).strip()
            block = Block(prose, opening["info"].strip() if opening else "", "")
            end = self._fill(block, at, opening) if opening else self._fill_unfenced(block, at)
            if end is None:  # a stray fence
                at += 1
                continue
            found.append(block)
            start = at = end
        return found, "\n".join(self.lines[start:]).strip()

    def _fill_unfenced(self, block: Block, at: int) -> int:
        rest = range(at + 1, len(self.lines))
        if SEARCH.fullmatch(self.lines[at]):
            end = next((n + 1 for n in rest if REPLACE.fullmatch(self.lines[n])), len(self.lines))
        else:
            block.info = "diff"
            end = next((n for n in rest if not self._is_in_diff(n)), len(self.lines))
        block.code = "\n".join(self.lines[at:end]) + "\n"
        return end

    def _is_in_diff(self, at: int) -> bool:
        """Context may lack its leading space, so an unmarked line belongs if a change follows it closely."""
        if _DIFF_LINE.match(self.lines[at]):
            return True
        paragraph = takewhile(lambda line: line and "```" not in line, self.lines[at - 1 : at + 8])
        return any(line.startswith(("+", "-")) for line in list(paragraph)[2:])

    def _fill(self, block: Block, at: int, opening: re.Match[str]) -> int | None:
        """Give the block its code, and say where the reply goes on."""
        fence = opening["fence"]
        indent = 0 if opening["before"].strip() else len(opening["before"])
        name = block.stated_name() or "".join(names.mentioned(block.prose, block.language, ())[-1:])
        end, closed = self._closing(at, fence, indent, block.language, name)
        body = self.lines[at + 1 : end]
        if closed and self.lines[end].strip().strip(fence[0]):
            body.append(self.lines[end].rstrip().rstrip(fence[0]))
        margin = re.compile(rf"^[ \t]{{0,{indent}}}")
        block.code = "".join(margin.sub("", line) + "\n" for line in body)
        if closed:
            return end + 1
        is_last = end == len(self.lines)
        if is_last and not block.info and not block.stated_name() and self.fences[0] < at:
            return None
        block.code = block.code.rstrip() + "\n"
        if not _is_finished(block, name, is_last):
            raise BadReply("the reply is cut off: a code block never closes.")
        return end

    def _closing(self, start: int, fence: str, indent: int, language: str, name: str) -> tuple[int, bool]:
        """The line where a block ends, and whether that is its closing fence and not the next file's name."""
        is_document = language in ("markdown", "md", "mdx") or name.lower().endswith((".md", ".mdx", ".markdown"))
        is_python = LANGUAGES.get(language, ("",))[0] == "py" or name.endswith(".py")
        is_diff = language in DIFF_LANGUAGES or bool(_DIFF_START.match("\n".join(self.lines[start + 1 : start + 3])))
        depth, quote, in_edit = 0, "", False
        next_file = first_closing = None
        for at in range(start + 1, len(self.lines)):
            raw = self.lines[at]
            line = raw.strip()
            if SEARCH.fullmatch(raw) or REPLACE.fullmatch(raw):
                in_edit, is_python, quote = line.startswith("<"), False, ""
            if is_python:
                quote = _open_quote(raw, quote)
            if fence not in line:
                continue
            later = len(self.fences) - bisect_right(self.fences, at)
            is_bare = not line.strip(fence[0])
            if is_bare and first_closing is None:
                first_closing = at
            deeper = len(raw) - len(raw.lstrip()) - indent
            if later and (quote or in_edit or deeper > (0 if is_diff else 3)):
                continue
            if not line.startswith(fence):
                if not is_diff and not is_document and _ends_code(line, fence):
                    return at, True
                continue
            label = self._label_above(at, start)
            if not is_bare:
                if fence in line.lstrip(fence[0]):
                    continue
                if label and not depth and not is_document:
                    return label, False
                next_file = next_file or label
                depth += 1
            elif depth:
                depth -= 1
            elif is_document and len(fence) == 3 and later >= 2 and self._opens_example(at):
                depth += 1
            elif label and later % 2 and symbols.is_code(name) and self.lines[at + 1].strip():
                return label, False
            else:
                return at, True
        if next_file:
            return next_file, False
        if first_closing is not None and not is_document:  # a string or an edit that never ends hid it
            return first_closing, True
        return len(self.lines), False

    def _label_above(self, at: int, start: int) -> int | None:
        """The line before a fence, if it is a file's name."""
        for before in range(at - 1, max(start + 1, at - 3), -1):
            if self.lines[before].strip():
                name = names.label(self.lines[before])
                return before if name and names.is_file_name(name) else None
        return None

    def _opens_example(self, at: int) -> bool:
        """Whether a bare fence in a document opens a block of the document's own, and does not end the document."""
        following = self.fences[bisect_right(self.fences, at)]
        between = [line.strip() for line in self.lines[at + 1 : following]]
        if self.lines[following].strip().strip("`~") or not between or not between[0]:
            return False
        before = self.lines[at - 1].strip()
        names_file = self._label_above(following, at - 1) is not None
        if before.endswith(":"):
            return True
        if not before or before.startswith("#"):
            return not (names_file and len(between) == 1)
        return bool(between[-1]) and not between[-1].endswith(":") and not names_file


def _ends_code(line: str, fence: str) -> bool:
    """Whether a line is code with the closing fence stuck to it. A comment may hold a fence of its own."""
    code = line.rstrip(fence[0])
    return line.endswith(fence) and fence not in code and not code.startswith(("#", "//", "*", "--"))


def _open_quote(line: str, quote: str) -> str:
    """The triple quote that is open after a line of Python, given the one that was open before it."""
    at = 0
    while True:
        if quote:
            end = line.find(quote, at)
            if end < 0:
                return quote
            quote, at = "", end + 3
        token = _PYTHON_QUOTE.search(line, at)
        if not token:
            return ""
        quote, at = token[0] if token[0] in ('"""', "'''") else "", token.end()


def _is_finished(block: Block, name: str, is_last: bool) -> bool:
    """Whether a block that was left open holds all that the model meant to write."""
    last_line = block.code.rstrip().rpartition("\n")[2]
    if not last_line:
        return False
    if REPLACE.fullmatch(last_line) or last_line.strip() == "```":
        return True
    if block.language in DIFF_LANGUAGES:
        return not is_last
    parses = symbols.parses(name or f"file.{LANGUAGES.get(block.language, ('',))[0]}", block.code)
    return not is_last if parses is None else parses
