"""Formatting that changes what a text means: powers, struck-out words, fonts of symbols and the numbers of lists."""

import re

_ORDINAL = re.compile(r"st|nd|rd|th|e|er|re|ème|[oa]|TM|[^\w+−-]*")
# Control characters, which XML cannot hold, mark the runs until neighbours have been joined.
RAISED = ("\x01", "\x02")
STRUCK = ("\x03", "\x04")
_SYMBOL_FONT = re.compile(r"(symbol ?(mt)?|wingdings(-regular)?)$", re.I)
_SYMBOL = dict(
    enumerate("!∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλµνοπθρστυϖωξψζ{|}∼", 0x21)
)
_SYMBOL |= dict(
    enumerate("€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊〈®©™∑⎛⎜⎝⎡⎢⎣⎧⎨⎩⎪ 〉∫⌠⎮⌡⎞⎟⎠⎤⎥⎦⎫⎬⎭", 0xA0)
)
_WINGDINGS = dict(zip(b"JKLopqrx\xa8\xdf\xe0\xe1\xe2\xe7\xe8\xfb\xfc\xfd\xfe", "☺😐☹☐☐☐☐☒☐←→↑↓←→✗✓☒☑", strict=True))
_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40, "x": 10, "ix": 9, "v": 5}
_ROMAN |= {"iv": 4, "i": 1}


def with_marks(text: str, raised: bool = False, struck: bool = False) -> str:
    """Return a run's text between marks, which `resolve_marks` turns into text once the paragraph is whole."""
    if text and raised:
        text = text.join(RAISED)
    if text and struck:
        text = text.join(STRUCK)
    return text


def resolve_marks(text: str) -> str:
    """Return the text with its marks written out, as in 10^3 and ~~struck~~."""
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


def is_symbol_font(font: str) -> bool:
    return bool(_SYMBOL_FONT.match(font))


def in_font(text: str, font: str) -> str:
    """The characters that a font of symbols draws for a text: an m in Symbol is µ."""
    if not is_symbol_font(font):
        return text
    codes = (ord(character) - 0xF000 * ("\uf020" <= character <= "\uf0ff") for character in text)
    if font[:1] in "Ss":
        return "".join(_SYMBOL.get(code, chr(code)) for code in codes)
    return "".join(_WINGDINGS.get(code, "•") if 32 < code < 256 else chr(code) for code in codes)


def symbol_field(instruction: str) -> str:
    """The sign that Word's SYMBOL field draws, or nothing for any other field."""
    found = re.match(r'\s*SYMBOL\s+(\d{1,5})\s+\\+f\s*"([^"]+)"', instruction)
    return in_font(chr(int(found[1])), found[2]) if found else ""


def with_symbols(text: str, font: str = "") -> str:
    """Replace only the private-use characters, in which Office stores the signs of a font of symbols."""
    return re.sub("[\uf020-\uf0ff]+", lambda found: in_font(found[0], font if is_symbol_font(font) else "Symbol"), text)


def list_number(number: int, form: str) -> str:
    """A list's number in the form 1, a, A, i or I."""
    text = str(number)
    if form in ("a", "A") and number > 0:
        text = chr(ord("a") + (number - 1) % 26) * min((number + 25) // 26, 10)
    elif form in ("i", "I") and 0 < number < 4000:
        text = ""
        for letters, value in _ROMAN.items():
            while number >= value:
                text, number = text + letters, number - value
    return text.upper() if form.isupper() else text
