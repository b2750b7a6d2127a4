"""The marks by which a dialogue ends: ChatDev's `<INFO>` before a conclusion, and `<INFO> Finished` to approve."""

import re

# It counts only at the start of a line or a sentence. Anywhere else it is being talked about.
_MARK = re.compile(
    r"(?:^|[.!?。！] ?)[ \t*_`#>\"'-]*+"
    r"(?:(?:[<\[(【＜]|&lt;)\s*INFO\s*\\?(?:[>\])】＞]|&gt;)|(?-i:INFO)[*_`]*\s*[:：])",
    re.I | re.M,
)
_APPROVAL = r"(?:finished|approved|lgtm|looks good(?: to me)?|完成)"
_DECORATION = " \t\r\n*_`\"'.:：。!#"


def conclusion(reply: str) -> str | None:
    """The line that follows the last `<INFO>`, without its decoration."""
    return next(filter(None, (line.strip(_DECORATION) for line in _concluded(reply).splitlines())), None)


def approves(reply: str) -> bool:
    """Whether the reply concludes with the word of approval, or is that word alone. All else is a comment."""
    if concluded := conclusion(reply):
        return bool(re.match(rf"{_APPROVAL}[*_`\"']*(?:$|[.!。！])", concluded, re.I))
    return bool(re.fullmatch(_APPROVAL, reply.strip(_DECORATION), re.I))


def is_question(reply: str) -> bool:
    return "```" not in reply and bool(re.search(r"[?？]\W*$", reply.strip()))


def _concluded(reply: str) -> str:
    """All that follows the last `<INFO>` that is no part of some code."""
    prose = re.sub(r"```.*?```", lambda block: block[0] if block[0].count("\n") < 3 else "", reply, flags=re.S)
    after = (re.sub(r"</\s*INFO\s*>", "\n", prose[mark.end() :], flags=re.I) for mark in _MARK.finditer(prose))
    return next((text for text in reversed(list(after)) if text.strip(_DECORATION)), "")
