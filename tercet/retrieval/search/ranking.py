"""Scoring the passages of an index by their words, their meaning and the titles that they mention."""

import json
import re
import sqlite3
from collections import Counter

from tercet.retrieval.passages import STOP_WORDS, keywords, words

Scores = dict[int, float]  # by the passage's id

MATCHES = 300
MAX_TERMS = 64
CANDIDATES = 2000  # about how many passages BM25 is computed for
# Tuned on HotpotQA's development questions 101 to 500, and on StackFAQ. The best plain match scores 1.
NAMED = 0.5  # for a passage whose title the query names
LINKED = 0.7  # the share of its score that a leading passage gives to those whose titles it mentions
LEADERS = 2
TITLE_WEIGHT = 2
BM25_WEIGHT = 0.016  # what a point of BM25 is worth in cosine
LEAST_WORDS = 0.15  # the least that the best match gets for its words: in a few passages no word is rare
EXACT_WORDS = 0.6  # the same, for a query that an embedder blurs
CONTEXT = 0.3  # the most by which the wider question raises a score
FAR = 0.15  # a passage with a lower cosine is found only by its words
_EXACT = re.compile(r"\d{3}|[^\W\d][-_]?\d|\w_\w|(?=\w)[^\x00-\u024f]")  # a code, an identifier, or another script


def by_words(db: sqlite3.Connection, query: str) -> Scores:
    """BM25 over all of the query's words, for the passages that have one of its rarer ones."""
    terms = [phrase(word) for word in (keywords(query) or words(query))[:MAX_TERMS]]
    counting = "SELECT count(*) FROM (SELECT 1 FROM terms WHERE terms MATCH ? LIMIT ?)"
    counts = {term: db.execute(counting, [term, CANDIDATES]).fetchone()[0] for term in terms}
    present = [term for term in terms if counts[term]]
    if not present:
        return {}
    rare = [term for term in present if counts[term] < CANDIDATES]
    ranking = f"SELECT rowid, -bm25(terms, {TITLE_WEIGHT}, 1) AS score FROM terms WHERE terms MATCH :all"
    if len(rare) < len(present) and sum(counts[term] for term in rare) >= MATCHES:
        ranking += " AND +rowid IN (SELECT rowid FROM terms WHERE terms MATCH :rare)"
    ranking += f" ORDER BY score DESC LIMIT {MATCHES}"
    return dict(db.execute(ranking, {"all": " OR ".join(present), "rare": " OR ".join(rare)}))


def mixed(query: str, matches: Scores, cosines: Scores) -> Scores:
    """Cosine plus BM25, relative to the best. So rare words that match count for much, and common ones for little."""
    if not cosines:
        return _relative(matches)
    # With some embedders, unrelated texts have a cosine of 0.7.
    floor = min(max(min(cosines.values()), 0), 0.9) if len(cosines) >= 50 else 0
    meanings = {row: max(cosine - floor, 0) / (1 - floor) for row, cosine in cosines.items()}
    nearest = max(meanings.values())
    least = EXACT_WORDS if _EXACT.search(query) else LEAST_WORDS
    weight = max(BM25_WEIGHT * max(matches.values(), default=0), least)
    scores = {row: meanings[row] for row, cosine in cosines.items() if cosine >= FAR}
    for row, match in _relative(matches).items():
        scores[row] = weight * match + meanings.get(row, match * nearest)
    return _relative(scores)


def with_titles(db: sqlite3.Connection, query: str, plain: Scores) -> Scores:
    """Raise the passages whose titles the query or its best matches mention. The answer is often one hop away."""
    scores = dict(plain)
    for row in _mentioned(db, query[:2000]):
        scores[row] = scores.get(row, 0) + NAMED
    leads: Scores = {}
    for leader in sorted(scores, key=scores.__getitem__, reverse=True)[:LEADERS]:
        for name, text in db.execute("SELECT name, text FROM passages WHERE id = ?", [leader]).fetchall():
            for row in _mentioned(db, text, but=name):
                leads[row] = max(leads.get(row, 0), scores[leader])
    for row, lead in leads.items():
        own = scores.get(row, 0)
        scores[row] = max(own, min(own + LINKED * lead, 0.99 * lead))  # a mention never passes its leader
    return scores


def name_of(title: str) -> str:
    """A title as a text would mention it: "Ed Wood (film)" is "ed wood"."""
    return " ".join(words(title.rpartition("(")[0] if title.endswith(")") else title))


def phrase(word: str) -> str:
    """Quoted, so that nothing in a query is FTS syntax. A lone character of an unspaced script starts a pair."""
    return f'"{word}"*' if len(word) == 1 and word > "\u0e00" else f'"{word}"'


def _relative(scores: Scores) -> Scores:
    best = max(scores.values(), default=0) or 1
    return {row: score / best for row, score in scores.items()}


def _mentioned(db: sqlite3.Connection, text: str, but: str = "") -> list[int]:
    """The passages whose title stands in `text`. A title that many share, such as a file's, points nowhere."""
    tokens = words(text)
    # One word counts only where it is written as a name.
    spans = set(tokens) - STOP_WORDS - set(re.findall(r"\w+", text))
    for length in range(2, 11):
        spans.update(" ".join(tokens[start : start + length]) for start in range(len(tokens) - length + 1))
    query = "SELECT name, id FROM passages WHERE name IN (SELECT value FROM json_each(?)) LIMIT 2000"
    rows = db.execute(query, [json.dumps(sorted(spans))]).fetchall()
    names = Counter(name for name, _ in rows)
    longest = {name for name in names if not any(f" {name} " in f" {other} " for other in names if other != name)}
    return [row for name, row in rows if name in longest and name != but and names[name] <= 4]
