"""How often a search finds the right passages, by keyword and with the embedder.

Argument: the folder with the StackFAQ and HotpotQA files. The vectors are kept in TERCET_HOME for the next run.
"""

import json
import sys
from pathlib import Path
from statistics import mean

from tercet.retrieval.search.embedders import embedder_name
from tercet.retrieval.search.index import Index


def searched(documents, questions, embedder, count):
    """Each question, with the titles of the passages that it finds."""
    index = Index([str(documents)], embedder)
    index.refresh()
    rows = map(json.loads, questions.read_text(encoding="utf-8").splitlines())
    found = [(row, [passage["title"] for passage in index.search(row["question"], count)]) for row in rows]
    assert not index.notes, index.notes
    return found


def stackfaq(data, embedder):
    found = searched(data / "stackfaq_answers.jsonl", data / "stackfaq_questions.jsonl", embedder, 3)
    first, three = (mean(bool({*row["any_of_titles"]} & {*titles[:n]}) for row, titles in found) for n in (1, 3))
    print(f"StackFAQ, {embedder}: first {first:.1%}, in the top three {three:.1%}", flush=True)


def hotpotqa(data, embedder):
    files = data / "hotpotqa_dev_500_paragraphs.jsonl", data / "hotpotqa_dev_500_questions.jsonl"
    both = [{*row["gold_titles"]} <= {*titles} for row, titles in searched(*files, embedder, 10)]
    print(f"HotpotQA, {embedder}: both gold paragraphs in ten for {mean(both[:100]):.1%} of questions 1 to 100", end="")
    print(f", and {mean(both[100:]):.1%} of the rest", flush=True)


if __name__ == "__main__":
    for measure in (stackfaq, hotpotqa):
        for embedder in dict.fromkeys(["none", embedder_name(None)]):
            measure(Path(sys.argv[1]).resolve(), embedder)
