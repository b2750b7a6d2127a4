"""How a small model fares through ask's first call, in which it chooses the tool.

python -m benchmarks.choices DATA MODEL RESULTS.jsonl QUESTIONS

It asks every few of StackFAQ's questions, which one search answers, and requests that need another tool. Each run stops
after its first step. It goes on from the results that are there.
"""

import sys
from collections import Counter
from functools import partial
from pathlib import Path

from benchmarks.resumable import collect, rows_of
from tercet.graphs.rewoo import build_graph
from tercet.retrieval.search.index import Index

REQUESTS = {  # model-written
    "Read": [
        "Summarize the book",
        "Give me a short summary of this story.",
        "What is this novella about?",
        "tl;dr please",
        "Write an overview of the plot.",
        "Sum up the text in three sentences.",
        "What are the main points?",
        "Fasse das Buch zusammen.",
        "Can you recap what happens?",
        "Summarise everything for a child",
    ],
    "Grep": [
        "List every place that mentions Poole.",
        "Where does the word cheque appear?",
        "Find all mentions of Soho",
        "How many times is Lanyon mentioned?",
        "Which lines mention the cane?",
    ],
}


def first_step(graph, question, docs):
    titles, tool = [], ""
    for update in graph.stream({"question": question, "docs": docs}, stream_mode="updates"):
        if "plan" in update:
            tool = update["plan"]["steps"][0]["tool"]
        if "worker" in update:
            titles = [each["title"] for passages in update["worker"]["evidence"].values() for each in passages[:3]]
            break
    return {"tool": tool, "titles": titles}


if __name__ == "__main__":
    data, model, results, count = Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]), int(sys.argv[4])
    graph = build_graph(model, allow=[data], temperature=0, seed=0, max_output_tokens=64)
    faq, book = [str(data / "stackfaq_answers.jsonl")], [str(data / "jekyll_and_hyde.txt")]
    rows = rows_of(data / "stackfaq_questions.jsonl")
    rows = rows[:: len(rows) // count][:count]
    index = Index(faq)
    index.refresh()
    work = {row["question"]: partial(first_step, graph, row["question"], faq) for row in rows}
    work |= {text: partial(first_step, graph, text, book) for texts in REQUESTS.values() for text in texts}
    done = collect(results, work)
    found = {
        "ask": [done[row["question"]]["titles"] for row in rows],
        "the search alone": [[each["title"] for each in index.search(row["question"], 3)] for row in rows],
    }
    for name, rankings in found.items():
        pairs = list(zip(rows, rankings, strict=True))
        first, three = (sum(bool({*row["any_of_titles"]} & {*titles[:n]}) for row, titles in pairs) for n in (1, 3))
        print(
            f"StackFAQ, {len(rows)} questions, {name}: the right answer is first for {first}, in the top three {three}"
        )
    for tool, texts in {"Search": [row["question"] for row in rows], **REQUESTS}.items():
        print(f"Requests for {tool}: {dict(Counter(done[text]['tool'] for text in texts))}")
