"""What a task's own words ask for. No model is asked, so each rule is a narrow one."""

import re

_ENDLESS = re.compile(
    r"\b(forever|daemon|continuously|keeps? running|until (it is )?(stopped|interrupted|killed|ctrl))\b"
    r"|\bevery (\d+|few|two|five|ten) (second|minute|hour)s\b"
    r"|\b(every|once a) (\d+ )?(second|minute|hour)(?=\s*([^\w\s]|$)| (and|until|to|while|with|in|on|for|it|the)\b)",
    re.I | re.M,
)
_FAILING_TESTS = re.compile(
    r"\b(fix|repair|mend)\w* (the |these |those |its |my |our |all |any |a )*((failing|broken|red|unit) )*tests?\b"
    r"|\b(failing|broken) (unit )?tests?\b|\btest\S*( suite)? (is |are |now |still |currently )*(fail|broken|red\b)"
    r"|\b(make|get|so|until)\b[^.\n]{0,60}\btest\S*( suite)? (to |all )?(pass|green)",
    re.I,
)
_EDIT_TESTS = re.compile(
    r"\b(updat|chang|adjust|adapt|rewrit|edit|modif|remov|delet|drop|renam|correct|replac|skip|refactor|port|convert)\w*"
    r"( (?!(so|that|which|until|to|by|because|if|when|while|without|but|behind|under|against|tested|covered"
    r"|add|keep\w*|run|make|pass|write)\b)"
    r"[\w`'./()-]+,?){0,5}? `?tests?(\b|_)"
    r"|\btests?\S* (is|are) (wrong|outdated|out of date|obsolete)"
    r"|\btests? (may|can|should|must|need to|needs to) (be )?(updat|chang|adjust|edit)",
    re.I,
)
_MORE_TESTS = re.compile(r"\b(add|write|create|extend)( [\w-]+){0,3} (tests?|coverage)\b", re.I)
_REFUSAL = re.compile(r"\b(not|n't|never|without|no|ignore|unrelated|leave|already)\b|n't\b", re.I)
_FILLER = frozenset(
    """a an the and or but if then so that this these those it its is are be was were been to of in on at by for from
    with without as into when while which who what where how not no any all each every also should must can may will
    would do does has have had i we you my our your me us they them their there please write make create build add
    implement use using given give gives return returns returned program function app application simple small new
    user users python code file test tests def self assert true false none example examples one only""".split()  # noqa: SIM905
)


def keeps_running(task: str) -> bool:
    return bool(_ENDLESS.search(task))


def asks_to_fix_tests(task: str) -> bool:
    return _asks(_FAILING_TESTS, task)


def asks_to_edit_tests(task: str) -> bool:
    return _asks(_EDIT_TESTS, task)


def asks_to_repair(task: str) -> bool:
    return bool(re.search(r"\b(fix|repair|mend|bug)\b", task, re.I))


def asks_for_tests(task: str) -> bool:
    return _asks(_MORE_TESTS, task) or asks_to_edit_tests(task)


def _asks(request: re.Pattern[str], task: str) -> bool:
    for clause in re.split(r"[.;!?]\s|\n|, but ", task):
        found = request.search(clause)
        if found and not _REFUSAL.search(clause[max(0, found.start() - 30) : found.end()]):
            return True
    return False


def terms(text: str) -> set[str]:
    """The words that carry meaning, cut to a stem. Names in code are split into their words."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)
    words = set(re.findall(r"[^\W\d_]{2,}", spaced.lower())) - _FILLER
    return {re.sub(r"(?<=\w{3})(ing|ed|es|e|s)$", "", word)[:6] for word in words}


def is_filler(word: str) -> bool:
    return word.lower() in _FILLER


def unchecked(task: str, evidence: str) -> list[str]:
    """The task's sentences and list items of which no check has a distinctive word. `evidence` is the checks' text."""
    prose = re.sub(r"^[ \t]*(>>>|\$ ).*(\n.*\S.*)*|^[ \t]*(def|import|from|```).*|\"\"\"|'''", "", task, flags=re.M)
    parts = re.split(r"(?<=[.!?;。])\s+|\n\s*\n|\n\s*(?:[-*•]|\d+[.)])\s+", prose)
    wanted = {" ".join(part.split()): terms(part) for part in parts[:200] if len(part.split()) > 2}
    known = terms(evidence)
    missed = []
    for sentence, words in list(wanted.items())[1 if evidence else 0 :]:  # the first names the whole product
        elsewhere = set().union(*(others for other, others in wanted.items() if other != sentence))
        distinctive = words - elsewhere or words
        if distinctive and not distinctive & known:
            missed.append(sentence[:200])
    return missed[:20]
