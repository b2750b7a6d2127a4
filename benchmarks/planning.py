"""What ask's choice of evidence, and a model's plan, add to one call with the same search. On HotpotQA.

python -m benchmarks.planning DATA MODEL RESULTS.jsonl QUESTIONS QUESTIONS_WITH_A_PLAN

It goes on from the results that are there, and reports on the questions that each pair of systems has finished.
"""

import json
import sys
from pathlib import Path
from statistics import fmean, stdev

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from benchmarks.declines import rows_of
from tercet.evaluation.baselines import one_call
from tercet.evaluation.cases import read_cases
from tercet.evaluation.scores import f1
from tercet.graphs.rewoo import build_graph
from tercet.models.usage import total_tokens
from tercet.retrieval.index import Index

SETTINGS = {"temperature": 0, "seed": 0, "max_output_tokens": 128}
PASSAGES = 10


def asked(graph, case, docs, planned):
    """A plan that is to be reviewed is always the model's own, whatever its profile."""
    config = {"configurable": {"thread_id": f"{case.id} {planned}"}}
    result = graph.invoke({"question": case.text, "docs": docs, "short": True, "review_plan": planned}, config)
    while "__interrupt__" in result:
        result = graph.invoke(Command(resume=True), config)
    return {"answer": result["answer"], "calls": result["usage"]["calls"], "tokens": total_tokens(result["usage"])}


def compare(rows, first, second):
    done = {(row["case"], row["system"]): row for row in rows}
    pairs = [(row, done[id, second]) for (id, system), row in done.items() if system == first and (id, second) in done]
    if len(pairs) < 2:
        return
    gains = [100 * (one["F1"] - other["F1"]) for one, other in pairs]
    margin = 1.96 * stdev(gains) / len(gains) ** 0.5
    print(f"{len(pairs)} questions: {first} gains {fmean(gains):.1f} ± {margin:.1f} points of F1 over {second}")
    for own in zip(*pairs, strict=True):
        score, calls, tokens = (fmean(row[key] for row in own) for key in ("F1", "calls", "tokens"))
        print(f"  {own[0]['system']}: F1 {100 * score:.1f}, {calls:.1f} calls and {tokens:.0f} tokens a question")


if __name__ == "__main__":
    data, model, results = Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3])
    count, planned_count = int(sys.argv[4]), int(sys.argv[5])
    docs = [str(data / "hotpotqa_dev_500_paragraphs.jsonl")]
    graph = build_graph(model, InMemorySaver(), allow=[data], **SETTINGS)
    index = Index(docs)
    index.refresh()
    systems = {
        "ask": lambda case: asked(graph, case, docs, False),
        "same retriever": lambda case: one_call(case, {"model": model, **SETTINGS}, index.search(case.text, PASSAGES)),
        "ask with a plan": lambda case: asked(graph, case, docs, True),
    }
    done = {(row["case"], row["system"]) for row in rows_of(results)}
    for number, case in enumerate(read_cases(data / "hotpotqa_dev_500_questions.jsonl")[:count]):
        for system, attempt in systems.items():
            if (case.id, system) in done or (system == "ask with a plan" and number >= planned_count):
                continue
            made = attempt(case)
            row = {"case": case.id, "system": system, "F1": f1(made["answer"], case.expected[0])}
            with results.open("a", encoding="utf-8") as file:
                print(json.dumps(row | {key: made[key] for key in ("answer", "calls", "tokens")}), file=file)
    compare(rows_of(results), "ask", "same retriever")
    compare(rows_of(results), "ask with a plan", "ask")
