"""Reading how a dialogue ends: a conclusion, an approval or a question."""

import re

_MARK = re.compile(
    r"(?:[<\[(【＜]|&lt;)\s*INFO\s*\\?(?:[>\])】＞]|&gt;)|^[\s*_`#>-]*(?-i:INFO)[*_`]*\s*[:：]", re.I | re.M
)
_CONDITIONAL = re.compile(r"\b(if|once|when|until|unless|not|cannot|before|after|will|would)\b|n't\b", re.I)
_APPROVAL = re.compile(r"(finish(ed)?|approved?|lgtm|looks good( to me)?|完成)", re.I)


def conclusion(reply: str) -> str | None:
    """What follows the last `<INFO>`, however it is dressed. A mark that is only talked about does not count."""
    prose = re.sub(r"```.*?```", lambda block: block[0] if block[0].count("\n") < 3 else "", reply, flags=re.S)
    for mark in reversed(list(_MARK.finditer(prose))):
        if _CONDITIONAL.search(re.split(r"[.!?]\s|\n", prose[: mark.start()])[-1]):
            continue
        for line in re.sub(r"</\s*INFO\s*>", "\n", prose[mark.end() :], flags=re.I).splitlines():
            if text := line.strip(" \t*_`\"'.:：。!"):
                return text
    return None


def approves(reply: str) -> bool:
    """With no `<INFO>`, the approval must be the whole first line, as in "LGTM" above some remarks."""
    said, first = conclusion(reply), reply.strip().partition("\n")[0]
    return bool(_APPROVAL.match(said) if said else _APPROVAL.fullmatch(first.strip(" \r*_`.!")))


def is_question(reply: str) -> bool:
    return "```" not in reply and bool(re.search(r"[?？]\W*$|^\W*question\b", reply.strip(), re.I))
