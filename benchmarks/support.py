"""How well `supported` agrees with people's labels, on WiCE and Fool Me Twice.

python -m benchmarks.support DATA                                 code alone, on all claims
python -m benchmarks.support DATA --entailment REPO               an entailment model as the judge (needs PyTorch)
python -m benchmarks.support DATA --verifier MODEL --results FILE  a chat model as the Verifier, whatever its size

A judge gets a seeded sample of each set. The Verifier gets --batch claims in a call, as it does an answer's sentences,
and a run goes on from the results that are there.
"""

import argparse
import random
from functools import partial
from pathlib import Path

from langgraph.graph import START, StateGraph

from benchmarks.resumable import collect, rows_of
from tercet.nodes.rewoo.verifier import judge
from tercet.retrieval.support.claims import Evidence, verbatim
from tercet.retrieval.support.sentences import Claim, Piece
from tercet.runtime.node import journaled
from tercet.runtime.state import RunState
from tercet.runtime.workflow import Workflow

SETS = {"Fool Me Twice": "fool_me_twice_dev.jsonl", "WiCE": "wice_dev.jsonl"}
THRESHOLDS = (0.5, 0.9, 0.99)


class Judging(RunState):
    rows: list
    entries: list


def source_of(row, id=1):
    return Evidence(id, row["passage"], row.get("title", "a web page"))


def by_code(row):
    return bool(verbatim(Claim(row["sentence"], (1,)), [source_of(row)]))


def report(name, rows, called):
    pairs = [(row["label"] == "supported", call) for row, call in zip(rows, called, strict=True)]
    true = sum(label for label, _ in pairs)
    found, false = pairs.count((True, True)), pairs.count((False, True))
    balanced = (found / true + 1 - false / (len(rows) - true)) / 2
    print(
        f"{name}, {len(rows)} claims: balanced accuracy {balanced:.1%}. `supported` is right {found} times in "
        f"{found + false}, and {found} of the {true} true claims are found.",
        flush=True,
    )


def with_entailment(repository, samples):
    from transformers import pipeline

    model = pipeline("text-classification", repository, top_k=None, truncation=True, max_length=512)
    for name, rows in samples.items():
        pairs = [{"text": f"{row.get('title', '')}\n{row['passage']}", "text_pair": row["sentence"]} for row in rows]
        scores = [next(each["score"] for each in model(pair) if each["label"] == "entailment") for pair in pairs]
        for threshold in THRESHOLDS:
            report(f"{name}, entailment above {threshold}", rows, [score > threshold for score in scores])


@journaled("verify", first=True)
def verify(state, runtime):
    """Each claim cites its own passage, and the claims of a batch are the sentences of one answer."""
    claims = [Claim(row["sentence"], (id,)) for id, row in enumerate(state["rows"], 1)]
    sources = [source_of(row, id) for id, row in enumerate(state["rows"], 1)]
    pieces = [Piece(f"{claim.sentence} {list(claim.cited)}", claim) for claim in claims]
    found = judge(claims, pieces, sources, "Request: Tell me some facts.", runtime.context)
    return {"entries": [found[claim] for claim in claims]}


def with_verifier(given, samples):
    builder = StateGraph(Judging).add_node("verify", verify).add_edge(START, "verify")
    settings = {"temperature": 0, "seed": 0, "max_output_tokens": 200 * given.batch}
    graph = Workflow.of(builder.compile(), given.verifier, settings)

    def judged(rows):
        return {"entries": graph.invoke({"rows": rows})["entries"]}

    work = {
        f"{name} {at}": partial(judged, rows[at : at + given.batch])
        for name, rows in samples.items()
        for at in range(0, len(rows), given.batch)
    }
    done = collect(given.results, work)
    for name, rows in samples.items():
        entries = [entry for key in work if key.startswith(name) for entry in done[key]["entries"]]
        statuses = [entry["status"] if entry else "no claim" for entry in entries]
        report(name, rows, [status == "supported" or by_code(row) for status, row in zip(statuses, rows, strict=True)])
        print(
            f"  {statuses.count('unchecked')} are unchecked, and {statuses.count('no claim')} are taken for no claim."
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--entailment")
    parser.add_argument("--verifier")
    parser.add_argument("--results", type=Path, default=Path("verifier.jsonl"))
    parser.add_argument("--batch", type=int, default=1)
    parser.add_argument("--sample", type=int, nargs=2, default=[200, 100], help="Claims from each of the two sets.")
    given = parser.parse_args()
    sets = {name: rows_of(given.data / file) for name, file in SETS.items()}
    shuffled = {name: random.Random(0).sample(rows, len(rows)) for name, rows in sets.items()}
    samples = {name: rows[:count] for (name, rows), count in zip(shuffled.items(), given.sample, strict=True) if count}
    if given.entailment:
        with_entailment(given.entailment, samples)
    elif given.verifier:
        with_verifier(given, samples)
    else:
        for name, rows in sets.items():
            report(name, rows, list(map(by_code, rows)))
