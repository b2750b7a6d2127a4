"""Formatting that changes what a text means: 10³ is not 103, and what is struck out no longer holds."""

import re

_ORDINAL = re.compile(r"st|nd|rd|th|e|er|re|ème|[oa]|TM|[^\w+−-]*")
# Control characters, which XML cannot hold, mark the runs until neighbours have been joined.
RAISED = ("\x01", "\x02")
STRUCK = ("\x03", "\x04")


def styled(text: str, raised: bool = False, struck: bool = False) -> str:
    if text and raised:
        text = text.join(RAISED)
    if text and struck:
        text = text.join(STRUCK)
    return text


def settled(text: str) -> str:
    """The marks as plain text: 10^3 and ~~struck~~."""
    text = text.replace("\x04\x03", "").replace("\x02\x01", "")
    text = re.sub("\x01([^\x01\x02]*)\x02", _raised, text)
    text = re.sub("\x03([^\x03\x04]*)\x04", _struck, text)
    return re.sub("[\x01-\x04\xad]", "", text)


def _raised(found: re.Match[str]) -> str:
    text = found[1]
    if _ORDINAL.fullmatch(text) or text.startswith(("[", " ")):
        return text
    return f"^{text}" if re.fullmatch(r"[-−+]?[\w.,]+\s*", text) else f"^({text})"


def _struck(found: re.Match[str]) -> str:
    words = found[1].strip()
    return found[1].replace(words, f"~~{words}~~") if words else found[1]
