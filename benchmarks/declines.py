"""How often --sources-only declines, on XQuAD questions with and without an answer in the documents.

python -m benchmarks.declines DATA MODEL RESULTS.jsonl

It goes on from the results that are there. The rules were tuned on the even lines, so the odd ones are asked.
"""

import json
import sys
from pathlib import Path

from tercet.graphs.rewoo import build_graph


def rows_of(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()] if path.exists() else []


if __name__ == "__main__":
    data, model, results = Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3])
    graph = build_graph(model, allow=[data], temperature=0, seed=0, max_output_tokens=128)
    for case in rows_of(data / "xquad_questions.jsonl")[1::2][len(rows_of(results)) :]:
        inputs = {"question": case["question"], "docs": [str(data / "xquad_paragraphs.jsonl")], "sources_only": True}
        result = graph.invoke(inputs)
        row = {**case, "said": result["answer"], **{key: result[key] for key in ("basis", "support", "usage")}}
        with results.open("a", encoding="utf-8") as file:
            print(json.dumps(row), file=file)
    for name, answerable in (("with no answer", False), ("with one", True)):
        rows = [row for row in rows_of(results) if bool(row["answer"]) == answerable]
        declined = [row for row in rows if row["basis"] == "none"]
        unasked = sum(row["usage"]["calls"] == 0 for row in declined)
        print(f"Of {len(rows)} questions {name}, {len(declined)} were declined, {unasked} of them with no model call.")
    right = sum(row["answer"].casefold() in row["said"].casefold() for row in rows)
    print(f"{right} of the answers hold the expected words.")
