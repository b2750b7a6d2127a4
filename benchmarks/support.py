"""How often a sentence that is called supported really is, on WiCE.

python -m benchmarks.support DATA                     code alone
python -m benchmarks.support DATA --entailment REPO   with an entailment model as the judge (needs the `local` extra)
python -m benchmarks.support DATA --verifier MODEL    with a chat model as the judge

The rules were tuned on the file's even lines, counting from 0, so the odd ones are reported.
"""

import argparse
import time
from functools import partial
from pathlib import Path

from langgraph.graph import START, StateGraph

from benchmarks.resumable import collect, rows_of
from tercet.nodes.rewoo.verifier import ask_verifier
from tercet.retrieval.support.claims import Claim, Opinion, check
from tercet.retrieval.support.findings import examine
from tercet.retrieval.support.quotes import Evidence
from tercet.retrieval.support.terms import parse
from tercet.runtime.node import journaled
from tercet.runtime.state import RunState
from tercet.runtime.workflow import Workflow

THRESHOLDS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.5)


class Judged(RunState):
    row: dict
    supported: bool


def is_supported(row, judge=None):
    return check([Claim(row["sentence"], [1])], [Evidence(1, row["passage"])], judge)[0]["status"] == "supported"


def report(name, rows, called):
    labelled = [row["label"] == "supported" for row in rows]
    right = sum(label and call for label, call in zip(labelled, called, strict=True))
    print(
        f"{name}: of {len(rows)} sentences, {sum(called)} are called supported. {right / max(sum(called), 1):.0%} of "
        f"those are labelled so, and they are {right / sum(labelled):.0%} of the {sum(labelled)} that are.",
        flush=True,
    )


def with_entailment(repository, halves):
    from transformers import pipeline

    model = pipeline("text-classification", repository, top_k=None)
    for half, rows in halves.items():
        started, scores = time.process_time(), []
        for row in rows:
            finding = examine(parse(row["sentence"]), [Evidence(1, row["passage"])], frozenset(), frozenset())
            quote = "\n".join(each["quote"] for each in finding.quotes)
            entailed = 0.0
            if is_supported(row, lambda questions, quote=quote: {1: Opinion(True, quote)}):
                labels = model({"text": quote, "text_pair": row["sentence"]}, truncation=True, max_length=512)
                entailed = next(label["score"] for label in labels if label["label"].lower() == "entailment")
            scores.append(entailed)
        print(f"{time.process_time() - started:.0f} s of CPU")
        for threshold in THRESHOLDS:
            called = [score > threshold for score in scores]
            report(f"{half}, entailment above {threshold}", rows, called)
            both = [call and is_supported(row) for call, row in zip(called, rows, strict=True)]
            report(f"{half}, that and code's own finding", rows, both)


def with_verifier(model, rows, results):
    @journaled(first=True)
    def judge(state, runtime):
        sources = [{"id": 1, "title": "Page", "text": state["row"]["passage"]}]
        return {"supported": is_supported(state["row"], partial(ask_verifier, sources, runtime.context))}

    builder = StateGraph(Judged).add_node("verify", judge).add_edge(START, "verify")
    graph = Workflow.of(builder.compile(), model, {"temperature": 0, "seed": 0, "max_output_tokens": 256})
    done = collect(results, {at: partial(judged, graph, row) for at, row in enumerate(rows)})
    report(f"with {model}", rows, [row["supported"] for row in done.values()])
    report("code alone", rows, [is_supported(row) for row in rows])


def judged(graph, row):
    result = graph.invoke({"row": row})
    return {"supported": result["supported"], "usage": result["usage"]}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--entailment")
    parser.add_argument("--verifier")
    parser.add_argument("--results", type=Path, default=Path("verifier.jsonl"), help="It goes on from these.")
    parser.add_argument("--limit", type=int)
    given = parser.parse_args()
    lines = rows_of(given.data / "wice_dev.jsonl")
    halves = {"tuning half": lines[0::2][: given.limit], "reported half": lines[1::2][: given.limit]}
    if given.entailment:
        with_entailment(given.entailment, halves)
    elif given.verifier:
        with_verifier(given.verifier, halves["reported half"], given.results)
    else:
        for half, rows in halves.items():
            report(half, rows, [is_supported(row) for row in rows])
