"""Comments that a model writes in place of code, such as `# ... the rest stays the same`."""

import re

from tercet.errors import BadReply
from tercet.project.lines import differences, filled, indent_of

_ELISION = re.compile(
    r"\s*(?:#|//|/\*|<!--|--|\{/\*)\s*(?:[(\[]?(?:\.{3}|…)"
    r"|.*\b(?:rest|remainder) of (?:the |your )?(?:\w+ )?(?:code|file|class|function|method|implementation|program)"
    r"|.*\b(?:rest|remaining|existing|previous|other|original|same)\b.*\b(?:unchanged|as before|as above|omitted"
    r"|(?:stays?|remains?) the same|code here|goes here))|\s*[(\[]?(?:\.{3}|…)\s*\(?(?:the )?(?:rest|existing|other)",
    re.I,
)


def refuse_gaps(name: str, old: list[str], new: list[str]) -> None:
    """Refuse such a comment if it stands where lines were."""
    known = set(filled(old))
    gaps = {line for line in filled(new) if line not in known and (_ELISION.match(line[:200]) or line in ("...", "…"))}
    if not gaps:
        return
    before, after = filled(old), filled(new)
    for change in differences(before, after):
        gone, put = before[change.start : change.end], after[change.new_start : change.new_end]
        code = [line for line in put if line not in gaps]
        starts = {_first_word(line) for line in code}
        if len(code) < len(put) and (len(gone) > len(code) or any(_first_word(line) not in starts for line in gone)):
            raise BadReply(f"code was left out of {name}. Write every line, including those that stay the same.")


def refuse_placeholders(name: str, lines: list[str]) -> None:
    """In a new file, such a comment is a real one only if the code that it speaks of follows it."""
    if name.endswith((".md", ".txt", ".rst")):
        return
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        if _ELISION.match(line[:200]):
            is_stub = following.strip() in ("", "pass", "...", "}") or indent_of(following) != indent_of(line)
            if is_stub:
                raise BadReply(f"code was left out of {name}. Send the whole file.")


def _first_word(line: str) -> str:
    return re.split(r"\W", line, maxsplit=1)[0]
