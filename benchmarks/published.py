"""`build --path` on published projects, with a scripted model: python -m benchmarks.published [NAME...]

Each project is fetched, and gets one change that is right and one that breaks it.
"""

import json
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import NamedTuple

from tests.loopback import Loopback
from tests.scripted import Script


class Case(NamedTuple):
    release: str  # NAME==VERSION for pip, NAME@VERSION for npm
    file: str
    function: str
    old: str
    right: str
    breaking: str


CASES = {
    "more-itertools": Case(
        "more-itertools==11.2.1",
        "more_itertools/more.py",
        "ilen",
        "    return sum(compress(repeat(1), zip(iterable)))",
        "    return sum(1 for _ in iterable)",
        "    return sum(1 for item in iterable if item)",
    ),
    "humanize": Case(
        "humanize==4.17.0",
        "src/humanize/number.py",
        "ordinal",
        "    digit = 0 if value % 100 in (11, 12, 13) else value % 10",
        "    digit = 0 if 11 <= value % 100 <= 13 else value % 10",
        "    digit = 0 if 11 <= value % 100 < 13 else value % 10",
    ),
    "tabulate": Case(
        "tabulate==0.10.0",
        "tabulate/__init__.py",
        "_padleft",
        '    fmt = "{0:>%ds}" % width',
        '    fmt = f"{{0:>{width}s}}"',
        '    fmt = f"{{0:^{width}s}}"',
    ),
    "click": Case(
        "click==8.5.1",
        "src/click/_compat.py",
        "term_len",
        "    return len(strip_ansi(x))",
        "    return len(strip_ansi(x)) if x else 0",
        "    return len(strip_ansi(x)) + 1",
    ),
    "cachetools": Case(
        "cachetools==8.0.5",
        "src/cachetools/__init__.py",
        "LFUCache.popitem",
        "        key = next(iter(curr.keys))  # least recently used key with the lowest use count",
        "        key = list(curr.keys)[0]",
        "        key = list(root.prev.keys)[0]",
    ),
    "minimist": Case(
        "minimist@1.2.8",
        "index.js",
        "isNumber",
        "\tif ((/^0x[0-9a-f]+$/i).test(x)) { return true; }",
        "\tif ((/^0x[\\da-f]+$/i).test(x)) { return true; }",
        "\tif ((/^0x\\d+$/i).test(x)) { return true; }",
    ),
}


def fetch(release: str, folder: Path) -> Path:
    name = release.partition("==")[0]
    pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--no-binary", name, release]
    subprocess.run(
        pip if "==" in release else ["npm", "pack", "-s", release], cwd=folder, check=True, capture_output=True
    )
    with tarfile.open(next(folder.glob("*gz"))) as archive:
        archive.extractall(folder / "source", filter="data")
    return next((folder / "source").iterdir())


def build(case: Case, line: str, source: Path, out: Path) -> dict:
    edit = f"{case.file}\n```\n<<<<<<< SEARCH\n{case.old}\n=======\n{line}\n>>>>>>> REPLACE\n```"
    with Loopback(Script(code=edit, tests="I have no tests.")) as server:
        environment = {**os.environ, "OPENAI_BASE_URL": f"{server.url}/v1", "TERCET_HOME": str(out.with_name("home"))}
        command = [sys.executable, "-m", "tercet", "build", f"Simplify {case.function} in {case.file}.", "--json"]
        command += ["--path", str(source), "--out", str(out), "--install", "--model", "openai:scripted"]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if not done.stdout:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def main() -> None:
    print("| Project | Its tests | Failed before | Right change | Breaking change | Why |\n|---|---|---|---|---|---|")
    mistakes = 0
    for name in sys.argv[1:] or CASES:
        case = CASES[name]
        with tempfile.TemporaryDirectory() as folder:
            source = fetch(case.release, Path(folder))
            right = build(case, case.right, source, Path(folder, "right"))["report"]
            broken = build(case, case.breaking, source, Path(folder, "broken"))["report"]
        mistakes += (right["verdict"] != "verified") + (broken["verdict"] != "failed")
        own = [each["detail"] for each in right["checks"] if each["origin"] == "project" and each["status"] == "passed"]
        old = sum(each["status"] == "preexisting" for each in right["checks"])
        doubt = "" if right["verdict"] == "verified" else f" ({right['reason']})"
        cells = [case.release, ", ".join(own), old, right["verdict"] + doubt, broken["verdict"], broken["reason"][:120]]
        print("|", " | ".join(map(str, cells)), "|", flush=True)
    print(f"\nWrong verdicts: {mistakes}")
    sys.exit(bool(mistakes))


if __name__ == "__main__":
    main()
