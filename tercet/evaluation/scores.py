"""The one scorer, for `tercet eval` and the benchmarks."""

import ast
import math
import re
import string
from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from tercet.evaluation.cases import Case
from tercet.project import syntax
from tercet.retrieval.passages import sentences, words
from tercet.retrieval.support.citations import cited
from tercet.runs.runner import Result
from tercet.sandbox import Sandbox, workspace
from tercet.tools.calculator import NUMBER

_HIDDEN = "hidden_tests.py"
_FINISHED = "hidden tests finished"


def score(case: Case, result: Result, sandbox: Sandbox) -> dict[str, float]:
    if case.kind == "code":
        passed = passes(case, result["files"], sandbox)
        if result.get("verdict") != "verified":
            return {"pass": passed}
        # Counted among the verified alone, so that its mean is the share of those verdicts that were wrong.
        return {"pass": passed, "wrong verified": not passed}
    answer, sources = result["answer"], result.get("sources", [])
    bare = re.sub(r" ?\[\d+\]", "", answer)
    if case.kind == "number":
        given, right = _last_number(bare), _last_number(case.expected[0])
        return {"exact match": given is not None and right is not None and math.isclose(given, right)}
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
    if given != wanted and (given in (["yes"], ["no"]) or wanted in (["yes"], ["no"])):
        return 0.0
    return overlap(given, wanted)


def overlap(given: Sequence[str], wanted: Sequence[str]) -> float:
    return 2 * (Counter(given) & Counter(wanted)).total() / (len(given) + len(wanted) or 1)


def passes(case: Case, files: dict[str, str], sandbox: Sandbox) -> bool:
    """Whether the files pass the case's hidden test."""
    script = case.expected[0]
    if case.entry_point:
        sources = syntax.python_sources(files).values()
        holders = [text for text in sources if case.entry_point in syntax.definitions(text)]
        if not holders:
            return False
        solution = graded_statements(holders[0])
        loading = "".join(f"with contextlib.suppress(Exception):\n    exec({part!r})\n" for part in solution)
        script = f"import contextlib\n{case.preamble}\n{loading}\n{script}"
    elif re.search(r"^ *def test", script, re.M) and (not syntax.acts(script) or "unittest.main(" in script):
        # Run as a script, it would test nothing, or exit before its end.
        with workspace(files | {_HIDDEN: script}) as folder:
            outcome = sandbox.run(["python", "-m", "pytest", "--noconftest", _HIDDEN], folder)
        return outcome.code == 0 and " passed" in outcome.stdout
    with workspace(files | {_HIDDEN: f"{script}\nprint({_FINISHED!r})\n"}) as folder:
        outcome = sandbox.run(["python", _HIDDEN], folder)
    return outcome.code == 0 and _FINISHED in outcome.stdout


def graded_statements(code: str) -> list[str]:
    """Return a solution's imports and definitions. A demonstration below them, right or wrong, is not graded."""
    kept = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef, ast.Assign, ast.AnnAssign)
    return [ast.unparse(node) for node in syntax.statements(code) if isinstance(node, kept)]


def _last_number(text: str) -> float | None:
    numbers = re.findall(NUMBER, text)
    return float(numbers[-1].replace(",", "").replace("−", "-")) if numbers else None


def _normal(text: str) -> list[str]:
    bare = text.lower().translate(str.maketrans("", "", string.punctuation))
    return [word for word in bare.split() if word not in ("a", "an", "the")]
