"""What ask's choice of evidence, and a model's plan, add to one call with the same search. On HotpotQA.

python -m benchmarks.planning DATA MODEL RESULTS.jsonl QUESTIONS QUESTIONS_WITH_A_PLAN

It goes on from the results that are there.
"""

import sys
from functools import partial
from pathlib import Path
from statistics import fmean, stdev

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from benchmarks.resumable import collect
from tercet.evaluation.baselines import one_call
from tercet.evaluation.cases import read_cases
from tercet.evaluation.scores import f1
from tercet.graphs.rewoo import build_graph
from tercet.models.usage import total_tokens
from tercet.retrieval.search.index import Index

SETTINGS = {"temperature": 0, "seed": 0, "max_output_tokens": 128}
PASSAGES = 10


def asked(graph, case, docs, planned):
    """A plan that is to be reviewed is always the model's own, whatever its profile."""
    config = {"configurable": {"thread_id": f"{case.id} {planned}"}}
    result = graph.invoke({"question": case.text, "docs": docs, "short": True, "review_plan": planned}, config)
    while "__interrupt__" in result:
        result = graph.invoke(Command(resume=True), config)
    return {"answer": result["answer"], "calls": result["usage"]["calls"], "tokens": total_tokens(result["usage"])}


def scored(attempt, case):
    made = attempt(case)
    return {"F1": f1(made["answer"], case.expected[0]), **{key: made[key] for key in ("answer", "calls", "tokens")}}


def compare(done, cases, first, second):
    pairs = [(done[f"{case.id} {first}"], done[f"{case.id} {second}"]) for case in cases]
    if len(pairs) < 2:
        return
    gains = [100 * (one["F1"] - other["F1"]) for one, other in pairs]
    margin = 1.96 * stdev(gains) / len(gains) ** 0.5
    print(f"{len(pairs)} questions: {first} gains {fmean(gains):.1f} ± {margin:.1f} points of F1 over {second}")
    for system, own in zip((first, second), zip(*pairs, strict=True), strict=True):
        score, calls, tokens = (fmean(row[key] for row in own) for key in ("F1", "calls", "tokens"))
        print(f"  {system}: F1 {100 * score:.1f}, {calls:.1f} calls and {tokens:.0f} tokens a question")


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
    cases = read_cases(data / "hotpotqa_dev_500_questions.jsonl")[:count]
    work = {
        f"{case.id} {system}": partial(scored, attempt, case)
        for number, case in enumerate(cases)
        for system, attempt in systems.items()
        if system != "ask with a plan" or number < planned_count
    }
    done = collect(results, work)
    compare(done, cases, "ask", "same retriever")
    compare(done, cases[:planned_count], "ask with a plan", "ask")
