"""The verdict on small products, each working and subtly broken: python -m benchmarks.products [NAME...]"""

import sys
from dataclasses import replace
from pathlib import Path

import yaml

from tercet.project.snapshot import Snapshot
from tercet.verify import Job, Setup, describe, requirements, verify

PRODUCTS = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text(encoding="utf-8"))


def job(name: str, broken: bool) -> Job:
    product = PRODUCTS[name]
    files = dict(product["files"])
    if broken:
        file, old, new = product["break"]
        assert old in files[file]
        files[file] = files[file].replace(old, new)
    code = Snapshot().apply(files)
    made = Job(product["task"], code.apply({"requirements.txt": requirements(code)}))
    if "tests" not in product:
        return made
    test_file = describe(made)["test_file"]
    return replace(made, project=made.project.apply({test_file: product["tests"]}), tests=test_file)


def main() -> None:
    print("| Product | Working | Broken | Why |\n|---|---|---|---|")
    mistakes = 0
    for name in sys.argv[1:] or PRODUCTS:
        working, broken = (verify(job(name, is_broken), Setup(install=True)) for is_broken in (False, True))
        mistakes += (working["verdict"] == "failed") + (broken["verdict"] == "verified")
        doubt = "" if working["verdict"] == "verified" else f" ({working['reason']})"
        print(f"| {name} | {working['verdict']}{doubt} | {broken['verdict']} | {broken['reason']} |", flush=True)
    print(f"\nWrong verdicts: {mistakes}")
    sys.exit(bool(mistakes))


if __name__ == "__main__":
    main()
