"""A sentence as the terms that must be borne out: its words, numbers and names, and what it denies."""

import re
import unicodedata
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Literal, NamedTuple

from tercet.retrieval.passages import STOP_WORDS, words

# Words that frame a statement and add nothing to it.
_FRAMING = frozenset(
    """according additionally although answer being both currently document documents each further furthermore here
    him however including indicates itself just mentioned mentions moreover namely now often other our over
    passage provided said says since some source sources specifically stated states still such text then therefore
    those through thus too very well while yes your ll re ve d m t""".split()  # noqa: SIM905
)
_IGNORED = (STOP_WORDS | _FRAMING) - {"after"}
OWNER = "'s"
_ROLES = ("by", "from", "to")
_DENIALS = frozenset(
    """not no never neither nor none nobody nothing cannot without nicht kein keine keinen keiner nie niemals ohne pas
    jamais aucun aucune nunca ningun ninguna nao niet geen не нет""".split()  # noqa: SIM905
)
_UNSPACED_DENIAL = re.compile(r"[不没沒未无無]|ない|ません|않|없")
_UNITS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen""".split()  # noqa: SIM905
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_ORDINALS = ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth"]
_SPELLED = {word: value for value, word in enumerate(_UNITS)}
_SPELLED |= {word: value * 10 for value, word in enumerate(_TENS, 2)}
_SPELLED |= {word: value for value, word in enumerate(_ORDINALS, 1)}
_SCALES = {"hundred": 10**2, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_TOKEN = re.compile(
    r"(?P<number>(?:(?<![^\s(:=])[-−])?(?:\d{1,3}(?:,\d{3}){1,9}(?!\d)|\d{1,30})(?:\.\d{1,30})?)(?:st|nd|rd|th)?"
    r"|(?P<word>[^\W\d_]+)|(?P<pause>[,;:()—–，；、。!?|])"
)
_CURRENCIES = {"$": "dollars", "€": "euros", "£": "pounds", "¥": "yen"}
_NOT_A_COUNT = re.compile(r"\b(?:one(?= of\b| another\b)|(?<=\bthe )one|(?<=\bno )one|(?<=\bper )second)\b", re.I)
_NOT_A_DENIAL = re.compile(r"\bnot (?:only|just)\b|\bno\.(?= ?\d)|^\W*no(?=[,.!])", re.I)
_CONJUNCTIONS = frozenset(["and", "but", "while", "whereas", "although", "though", "because", "unless", "which"])
_ENDING = re.compile(r"(?<=...)(?:ies|ied|ing|ed|es|ly|(?<!s)s|e|y)$")
STEM_LETTERS = 6


class Term(NamedTuple):
    key: str  # what is compared: a stem, or a number's value
    kind: Literal["word", "name", "number"]
    written: str
    role: str = ""  # the by, from or to before it, or OWNER, which says who does what to whom
    currency: str = ""  # the name of the sign beside a number


@dataclass(frozen=True)
class Clause:
    terms: list[Term]
    denied: list[str] | None  # if it holds a denial, the keys that follow it

    @cached_property
    def keys(self) -> frozenset[str]:
        return frozenset(term.key for term in self.terms)


@dataclass(frozen=True)
class Statement:
    clauses: list[Clause]
    equates: bool = False  # its verb is "to be"

    @cached_property
    def terms(self) -> list[Term]:
        return [term for clause in self.clauses for term in clause.terms]

    @cached_property
    def keys(self) -> frozenset[str]:
        return frozenset(term.key for term in self.terms)


def parse(sentence: str) -> Statement:
    text = unicodedata.normalize("NFKC", sentence.replace("½", ".5")).replace("’", "'")
    text = re.sub(r"\b(?:can't|won't|shan't)|n't\b", " not", text, flags=re.I)
    text = re.sub(r"\b(\d{4})-(0[1-9]|1[0-2])-(\d\d)(?!\d)", _spelled_date, text)
    text = _NOT_A_DENIAL.sub(" ", _NOT_A_COUNT.sub("a", text)).replace("%", " percent ")
    clauses: list[Clause] = []
    terms: list[Term] = []
    denial_at: int | None = None
    role = ""
    for position, token in enumerate(_TOKEN.finditer(f"{text};")):
        written = token[0]
        plain = words(written) if token["word"] else []
        if token["pause"] or written.lower() in _CONJUNCTIONS:
            if terms:
                denied = None if denial_at is None else [term.key for term in terms[denial_at:]]
                clauses.append(Clause(terms, denied))
            terms, denial_at = [], None
        elif token["number"]:
            value = Decimal(token["number"].replace(",", "").replace("−", "-"))
            sides = text[max(token.start() - 1, 0) : token.end() + 2]
            currency = next((name for sign, name in _CURRENCIES.items() if sign in sides), "")
            terms.append(_number(value, written)._replace(role=role, currency=currency))
        elif written == "s" and terms and text[token.start() - 1] == "'":
            terms[-1] = terms[-1]._replace(role=terms[-1].role or OWNER)
        elif _DENIALS.intersection(plain):
            denial_at = len(terms)
        else:
            if _UNSPACED_DENIAL.search(written):
                denial_at = len(terms)
            for word in plain:
                is_name = written[0].isupper() and (position > 0 or written[1:].isupper())
                _add_word(terms, word, written, is_name, role)
        if written.lower() not in ("the", "a", "an"):
            role = written.lower() if written.lower() in _ROLES else ""
    return Statement(clauses, bool(re.search(r"\b(?:is|are|was|were)\b", text)))


def _add_word(terms: list[Term], word: str, written: str, is_name: bool, role: str) -> None:
    previous = terms[-1] if terms and terms[-1].kind == "number" else None
    if previous and word in _SCALES and len(previous.written) < 60:
        scaled = _number(Decimal(previous.key) * _SCALES[word], f"{previous.written} {written}")
        terms[-1] = scaled._replace(currency=previous.currency)
    elif previous and previous.written.lower() in _TENS and _SPELLED.get(word, 10) < 10:
        terms[-1] = _number(Decimal(previous.key) + _SPELLED[word], f"{previous.written}-{written}")
    elif word in _SPELLED:
        terms.append(_number(Decimal(_SPELLED[word]), written))
    elif word not in _IGNORED:
        terms.append(Term(stem(word), "name" if is_name else "word", written, role))
    elif is_name and written.isupper() and word not in ("i", "s"):  # such as Plan A, or the IT department
        terms.append(Term(word, "name", written))


def _number(value: Decimal, written: str) -> Term:
    return Term(f"{value.normalize():f}", "number", written)


def stem(word: str) -> str:
    month = next((month for month in _MONTHS if len(word) in (3, 4) and month.startswith(word)), word)
    return _ENDING.sub("", month)[:STEM_LETTERS]


def _spelled_date(date: re.Match[str]) -> str:
    return f"{date[3]} {_MONTHS[int(date[2]) - 1].title()} {date[1]} "
