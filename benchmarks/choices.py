"""Which tool a small model's one step gets, and whether ask still finds StackFAQ's answers. It calls no model.

python -m benchmarks.choices DATA
"""

import sys
from collections import Counter
from pathlib import Path

from benchmarks.resumable import rows_of
from tercet.graphs.rewoo import build_graph
from tercet.nodes.rewoo.small import kind_of_request
from tests.scripted import Script

QUESTIONS = ("stackfaq_questions", "hotpotqa_dev_500_questions", "xquad_questions")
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


if __name__ == "__main__":
    data = Path(sys.argv[1]).resolve()
    sets = {name: [row["question"] for row in rows_of(data / f"{name}.jsonl")] for name in QUESTIONS}
    for name, texts in (sets | {f"Requests for {tool}": texts for tool, texts in REQUESTS.items()}).items():
        print(f"{name}: {dict(Counter(kind_of_request(text, False)[0] for text in texts))}", flush=True)

    graph = build_graph(Script().model, allow=[data], profile="small", context_window=8192)
    rows, ranks = rows_of(data / "stackfaq_questions.jsonl"), []
    for row in rows:
        sources = graph.invoke({"question": row["question"], "docs": [str(data / "stackfaq_answers.jsonl")]})["sources"]
        ranks.append(next((each["id"] for each in sources if each["title"] in row["any_of_titles"]), 99))
    first, three = (sum(rank <= most for rank in ranks) / len(rows) for most in (1, 3))
    print(
        f"StackFAQ: the right answer is ask's first source for {first:.1%}, and among its first three for {three:.1%}"
    )
