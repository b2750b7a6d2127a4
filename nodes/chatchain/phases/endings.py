"""Reading how a dialogue ends: a conclusion, an approval or a question."""

import re

_MARK = re.compile(
    r"(?:[<\[(【＜]|&lt;)\s*INFO\s*\\?(?:[>\])】＞]|&gt;)|^[\s*_`#>-]*(?-i:INFO)[*_`]*\s*[:：]", re.I | re.M
)
_CONDITIONAL = re.compile(r"\b(if|once|when|until|unless|not|cannot|before|after|will|would)\b|n't\b", re.I)
_APPROVAL = re.compile(
    r"(?:finish(?:ed)?|approved?|lgtm|looks good(?: to me)?|完成)[*_`\"']*\s*(?:$|[.!,;:。！—–(-])", re.I
)
_CONTRAST = re.compile(r"\b(but|however|except|though|although|yet|apart from|other than|still|please)\b|但", re.I)
_HARMLESS = re.compile(
    r"\b(no (\w+ )?(issues?|defects?|bugs?|problems?|changes?|errors?)|correct(ly)?|good|great|nice|fine|clean|clear"
    r"|well|meets?|satisfies|works|pass(es)?|thanks?|could|nit|optional(ly)?)\b",
    re.I,
)
_FAULT = re.compile(
    r"\b(not|never|must|should|needs?|fix|add|missing|wrong|incorrect|los(e|es|t)|fails?|crash(es)?|breaks?|bug)\b|n't\b",
    re.I,
)


def conclusion(reply: str) -> str | None:
    """The line that follows the last `<INFO>`, however it is dressed."""
    lines = (line.strip(" \t*_`\"'.:：。!") for line in _concluded(reply).splitlines())
    return next(filter(None, lines), None)


def approves(reply: str) -> bool:
    """Whether a review is an approval and nothing more. In doubt it is a comment, which costs only a call."""
    marked = _concluded(reply)
    said = (marked or reply).lstrip(" \t\r\n*_`\"':：#")
    first, _, rest = said.partition("\n")
    approval = _APPROVAL.match(first.strip())
    if not approval:
        return False
    remarks = f"{first.strip()[approval.end() :]}\n{rest}"
    sentences = [each for each in re.split(r"[.!?]\s|\n", remarks) if re.search(r"\w", each)]
    if _CONTRAST.search(remarks):
        return False
    if marked:
        return not any(_FAULT.search(each) and not _HARMLESS.search(each) for each in sentences)
    return all(_HARMLESS.search(each) and not _FAULT.search(each) for each in sentences)


def is_question(reply: str) -> bool:
    return "```" not in reply and bool(re.search(r"[?？]\W*$|^\W*question\b", reply.strip(), re.I))


def _concluded(reply: str) -> str:
    """All that follows the last `<INFO>`. A mark that is only talked about, or is part of some code, does not count."""
    prose = re.sub(r"```.*?```", lambda block: block[0] if block[0].count("\n") < 3 else "", reply, flags=re.S)
    for mark in reversed(list(_MARK.finditer(prose))):
        sentence = re.split(r"[.!?]\s|\n", prose[: mark.start()])[-1]
        after = re.sub(r"</\s*INFO\s*>", "\n", prose[mark.end() :], flags=re.I)
        if not _CONDITIONAL.search(sentence) and after.strip(" \t\r\n*_`\"'.:：。!"):
            return after
    return ""
