"""The one scorer, for `tercet eval` and the benchmarks."""

import ast
import math
import random
import re
import string
from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from tercet.evaluation.cases import Case
from tercet.nodes.rewoo.citations import cited
from tercet.project import syntax
from tercet.retrieval.passages import sentences, words
from tercet.sandbox import Sandbox, workspace
from tercet.tools.calculator import NUMBER

_FINISHED = "hidden tests finished"


def score(case: Case, result: dict[str, Any], sandbox: Sandbox) -> dict[str, float]:
    if case.kind == "code":
        passed = passes(case, result["files"], sandbox)
        # Counted among the verified alone, so that its mean is the share of those verdicts that were wrong.
        return {"pass": passed} | ({"wrong verified": not passed} if result.get("verdict") == "verified" else {})
    answer, sources = result["answer"], result.get("sources", [])
    bare = re.sub(r" ?\[\d+\]", "", answer)
    if case.kind == "number":
        values = [
            float(n.replace(",", "").replace("−", "-"))
            for text in (case.expected[0], bare)
            for n in re.findall(NUMBER, text)[-1:]
        ]
        return {"exact match": len(values) == 2 and math.isclose(*values)}
    if case.kind == "summary":
        said, valid = [each for each in sentences(answer) if words(each)], {source["id"] for source in sources}
        share = fmean([bool(cited(each) & valid) for each in said] or [0])
        return {"ROUGE-1": overlap(words(bare), words(case.expected[0])), "cited sentences": share}
    scores = {
        "exact match": max(_normal(bare) == _normal(right) for right in case.expected),
        "F1": max(f1(bare, right) for right in case.expected),
    }
    if case.gold_titles and "sources" in result:
        scores["gold evidence"] = set(case.gold_titles) <= {source["title"] for source in sources}
    return scores


def f1(answer: str, right: str) -> float:
    """HotpotQA's token F1, in which a yes or no earns nothing unless it is the whole answer."""
    given, wanted = _normal(answer), _normal(right)
    return (
        0.0
        if given != wanted and (given in (["yes"], ["no"]) or wanted in (["yes"], ["no"]))
        else overlap(given, wanted)
    )


def overlap(given: Sequence[str], wanted: Sequence[str]) -> float:
    return 2 * (Counter(given) & Counter(wanted)).total() / (len(given) + len(wanted) or 1)


def passes(case: Case, files: dict[str, str], sandbox: Sandbox) -> bool:
    script = case.expected[0]
    if case.entry_point:
        holders = [
            text for text in syntax.python_sources(files).values() if case.entry_point in syntax.definitions(text)
        ]
        if not holders:
            return False
        # Only definitions are graded. A demonstration below them, right or wrong, is not what was asked for.
        kept = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef, ast.Assign, ast.AnnAssign)
        solution = [ast.unparse(node) for node in syntax.statements(holders[0]) if isinstance(node, kept)]
        loading = "".join(f"with contextlib.suppress(Exception):\n    exec({part!r})\n" for part in solution)
        script = f"import contextlib\n{case.preamble}\n{loading}\n{script}"
    with workspace(files | {"hidden_tests.py": f"{script}\nprint({_FINISHED!r})\n"}) as folder:
        outcome = sandbox.run(["python", "hidden_tests.py"], folder)
    return outcome.code == 0 and _FINISHED in outcome.stdout


def interval(values: Sequence[float]) -> tuple[float, float]:
    """95%: Wilson's for a rate, and a seeded bootstrap otherwise."""
    n, mean, z = len(values), fmean(values), 1.96
    if set(values) <= {0, 1}:
        centre, spread = mean + z * z / (2 * n), z * math.sqrt(mean * (1 - mean) / n + z * z / (4 * n * n))
        return max((centre - spread) / (1 + z * z / n), 0), min((centre + spread) / (1 + z * z / n), 1)
    dice = random.Random(0)
    means = sorted(fmean(dice.choices(values, k=n)) for _ in range(1000))
    return means[25], means[974]


def _normal(text: str) -> list[str]:
    bare = text.lower().translate(str.maketrans("", "", string.punctuation))
    return [word for word in bare.split() if word not in ("a", "an", "the")]
