"""How often --sources-only declines, on XQuAD questions with and without an answer in the documents.

python -m benchmarks.declines DATA MODEL RESULTS.jsonl

It goes on from the results that are there. The rules were tuned on the even lines, so the odd ones are asked.
"""

import sys
from functools import partial
from pathlib import Path

from benchmarks.resumable import collect, rows_of
from tercet.graphs.rewoo import build_graph


def asked(graph, case, docs):
    result = graph.invoke({"question": case["question"], "docs": docs, "sources_only": True})
    return {**case, "said": result["answer"], **{key: result[key] for key in ("basis", "support", "notes", "usage")}}


if __name__ == "__main__":
    data, model, results = Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3])
    graph = build_graph(model, allow=[data], temperature=0, seed=0, max_output_tokens=128)
    docs = [str(data / "xquad_paragraphs.jsonl")]
    cases = list(enumerate(rows_of(data / "xquad_questions.jsonl")))[1::2]
    done = collect(results, {line: partial(asked, graph, case, docs) for line, case in cases})
    for name, answerable in (("with no answer", False), ("with one", True)):
        rows = [row for row in done.values() if bool(row["answer"]) == answerable]
        declined = [row for row in rows if row["basis"] == "none"]
        unasked = sum(row["usage"]["calls"] == 0 for row in declined)
        print(f"Of {len(rows)} questions {name}, {len(declined)} were declined, {unasked} of them with no model call.")
    right = sum(row["answer"].casefold() in row["said"].casefold() for row in rows)
    print(f"{right} of the answers hold the expected words.")
