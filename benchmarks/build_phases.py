"""What each phase earns, and how to divide a budget between fixes and fresh solutions, on HumanEval's even problems.

    python -m benchmarks.build_phases DATA/HumanEval.jsonl RESULTS [--only VARIANT]... [options of tercet eval]

Each variant is one `tercet eval`, whose rows are kept in RESULTS, so the same command continues after a stop. The
variants share the replies to equal requests, so they differ only by what was left out.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from tercet.nodes.chatchain.company import FILES, load_company

LEFT_OUT = ("DemandAnalysis", "LanguageChoose", "CodeCompleteAll", "CodeReview", "Test", "Manual")
DIVISIONS = ((1, 0), (1, 8), (5, 0), (9, 0), (13, 8))  # solutions, and rounds of fixes


def variants() -> dict[str, tuple[dict[str, Any], list[str]]]:
    """Each one's chain, and its options."""
    default = load_company("default").configs[FILES[0]]
    steps = default["chain"]
    found: dict[str, tuple[dict[str, Any], list[str]]] = {"default": (default, [])}
    found["every-call"] = default | {"chain": [step | {"if_needed": False} for step in steps]}, []
    for phase in LEFT_OUT:
        found[f"without-{phase}"] = default | {"chain": [step for step in steps if step["phase"] != phase]}, []
    for solutions, fixes in DIVISIONS:
        chain = [step | {"cycleNum": fixes} if step["phase"] == "Test" else step for step in steps]
        found[f"{solutions}-solutions-{fixes}-fixes"] = default | {"chain": chain}, ["--candidates", str(solutions)]
    return found


def even_problems(data: Path, results: Path) -> Path:
    """The odd ones are held out, so they never reach the evaluation, whatever its options."""
    rows = [line for line in data.read_text().splitlines() if line.strip()]
    even = [line for line in rows if int(json.loads(line)["task_id"].rpartition("/")[2]) % 2 == 0]
    (results / "even.jsonl").write_text("\n".join(even) + "\n")
    return results / "even.jsonl"


if __name__ == "__main__":
    chains = variants()
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("data", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--only", action="append", choices=chains)
    given, passed_on = parser.parse_known_args()
    given.results.mkdir(parents=True, exist_ok=True)
    problems = even_problems(given.data, given.results)
    for name in given.only or chains:
        chain, options = chains[name]
        company = given.results / name
        company.mkdir(exist_ok=True)
        (company / FILES[0]).write_text(json.dumps(chain, indent=2))
        command = ["eval", str(problems), "--config", str(company), "--out", f"{company}.jsonl", *options, *passed_on]
        print(f"\n{name}", flush=True)
        tercet = [sys.executable, "-m", "benchmarks.shared_replies", str(given.results / "replies")]
        subprocess.run([*tercet, *command], check=True)
