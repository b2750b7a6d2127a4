"""What a question asks for, where that decides how much of the documents it needs."""

import re

from tercet.retrieval.passages import keywords

_OPENING = (
    r"(?:^|[.!?:;,\n] ?|\b(?:and|then|please|briefly|now|also|(?:can|could|would|will) you|(?:like|want|need) you to) )"
)
_VERB = (
    r"(?:summari[sz]e|sum (?:\w+ ){0,2}up|recap(?!: wh)|résume[zr]?|resum[ae] (?:el|la|los|las|est[eao]s?|o)|riassum\w+"
    r"|fassen? .{0,80} zusammen)\b"
)
_ASKING = (
    r"(?:give|write|provide|make|create|produce|prepare|draft|generate|list|tell|i need|i want|i(?:'d| would) like"
    r"|(?:can|could|may) i (?:get|have)|what(?:'s| is| are| were)|fais|faites|donne|donnez|haz|dame|gib|schreibe?)"
    r"(?:[ -](?:me|us|moi|mir))? "
)
_NOUN = (
    r"(?:summar(?:y|ies)|overview|synopsis|recap|tl;?dr|gist|(?:main|key) (?:points(?! of (?:contact|sale|entry))"
    r"|ideas|themes|takeaways)|résumé|resumen|zusammenfassung|riassunto)"
)
_BETWEEN = r"(?:(?!(?:in|on|of|under|at|from|inside|about|where|who|how|when)\b)[\w-]+ ){0,4}"
_OF_WHAT = r"(?:[.!?,]|:(?! wh)| ?$| (?:of|for|on|in|from|about|please|with|that|de|du|des|del|der|von|di)\b)"
_SUMMARY = re.compile(
    rf"{_OPENING}(?:{_VERB}|{_ASKING}{_BETWEEN}{_NOUN}{_OF_WHAT})"
    rf"|^(?:an? )?(?:(?:short|brief|quick) )?{_NOUN}{_OF_WHAT}|^tl;?dr\b"
    r"|^what(?:'s| is| are) (?:this|the|these)(?: \w+)? about"
    r"|(?:^|请|請|帮我|幫我)(?:总结|總結|概括|概述)(?![表栏页在是])|(?:总结|總結|概括)一下|(?:写|寫|给|給).{0,12}摘要"
    r"|要約(?:して|を)|요약(?:해|하)",
    re.I,
)
_TOPIC = re.compile(
    rf"(?:summari[sz]e|sum up|recap|{_NOUN} (?:of|on|about)) (.{{1,80}}?)(?:[.!?:;,]|$| (?:in|for|as|with|and|from)\b)",
    re.I,
)
_WHOLE = frozenset(
    """all attached book content data doc document drive entire everything file folder material my note our paper pdf
    please report story text those whole""".split()  # noqa: SIM905
)
_EVERY_ROW = re.compile(
    r"\b(?:how many|how much|count|number of|total|sum|average|mean|median|list|all|every|each|most|least|fewest"
    r"|highest|lowest|largest|smallest|biggest|cheapest|maximum|minimum|top \d+|more than|less than|per)\b",
    re.I,
)


def wants_summary(question: str) -> bool:
    """Whether it asks for one. A question that only mentions a summary, such as a table by that name, does not."""
    return bool(_SUMMARY.search(question))


def summary_topic(question: str) -> list[str]:
    """The words for what is to be summarised, unless that is only "the documents" or the like."""
    found = _TOPIC.search(question)
    return [word for word in keywords(found[1]) if word.removesuffix("s") not in _WHOLE] if found else []


def needs_every_row(question: str) -> bool:
    """Whether it counts, lists or compares, which a few rows of a table cannot settle."""
    return bool(_EVERY_ROW.search(question))
