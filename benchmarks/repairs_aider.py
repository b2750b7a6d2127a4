"""aider on the repair cases of `tercet eval`, with the same model, files, visible tests and hidden test.

python -m benchmarks.repairs_aider CASES.jsonl RESULTS.jsonl PATH_OF_AIDER MODEL

The model is at OPENAI_BASE_URL.
aider runs the tests after each edit and is shown their failures, up to its own limit of three times.
The same command goes on where it stopped.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from tercet.evaluation.cases import Case, read_cases
from tercet.evaluation.scores import passes
from tercet.project.snapshot import Snapshot
from tercet.sandbox import Sandbox, workspace

REPLY = 600  # tokens
JOBS = 16
QUIET = """--yes-always --no-git --no-stream --no-pretty --no-check-update --no-show-release-notes --no-analytics
--no-show-model-warnings --no-detect-urls --no-suggest-shell-commands --auto-test --timeout 3600"""


def files_in(folder: Path) -> dict[str, str]:
    return {name: text for name, text in Snapshot.read(folder).items() if not name.startswith(".aider")}


def run_tests() -> None:
    """aider's test command. It would run the model's code unconfined."""
    with workspace(files_in(Path.cwd())) as folder:
        outcome = Sandbox(seconds=10).run(["python", "-m", "pytest", "-q", "-x", "--tb=short"], folder)
    print(outcome.stdout[-3000:] if outcome.code in (0, 1) else f"The tests did not finish: {outcome.ending}")
    sys.exit(outcome.code != 0)


def repair(case: Case, aider: str, model: str) -> dict[str, object]:
    with tempfile.TemporaryDirectory() as scratch:
        home, project, log = Path(scratch, "home"), Path(scratch, "project"), Path(scratch, "events.jsonl")
        Snapshot.of(case.files).write_to(project)
        name = f"openai/{model}"
        limits = {name: {"max_input_tokens": 8192, "max_output_tokens": REPLY, "litellm_provider": "openai"}}
        settings = [{"name": name, "extra_params": {"max_tokens": REPLY}}]
        # With a list of models in its cache, aider does not fetch one.
        own = {".aider/caches/model_prices_and_context_window.json": limits, ".aider.model.settings.yml": settings}
        Snapshot.of({path: json.dumps(data) for path, data in own.items()}).write_to(home)
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "PYTHONPATH": str(Path(__file__).parent.parent),
            "OPENAI_API_BASE": os.environ["OPENAI_BASE_URL"],
            "OPENAI_API_KEY": "none",
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        }
        command = [aider, *QUIET.split(), "--model", name, "--analytics-log", str(log), "--message", case.text]
        command += ["--test-cmd", shlex.join([sys.executable, "-m", "benchmarks.repairs_aider"])]
        for path in case.files:
            command += ["--read" if path.startswith("test_") else "--file", path]
        done = subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True, check=True)
        events = map(json.loads, log.read_text().splitlines())
        spent = [event["properties"]["total_tokens"] for event in events if event["event"] == "message_send"]
        passed = passes(case, files_in(project), Sandbox(seconds=10))
    return {"case": case.id, "pass": passed, "calls": len(spent), "tokens": sum(spent), "output": done.stdout}


def main(cases: str, results: str, aider: str, model: str) -> None:
    out = Path(results)
    rows = [json.loads(line) for line in out.read_text().splitlines()] if out.exists() else []
    waiting = [case for case in read_cases(Path(cases)) if all(row["case"] != case.id for row in rows)]
    with ThreadPoolExecutor(JOBS) as pool:
        for future in as_completed([pool.submit(repair, case, aider, model) for case in waiting]):
            rows.append(future.result())
            out.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    calls, tokens = (sum(row[key] for row in rows) / len(rows) for key in ("calls", "tokens"))
    print(
        f"{sum(row['pass'] for row in rows)} of {len(rows)} repaired; {calls:.1f} calls and {tokens:,.0f} tokens a case"
    )


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else run_tests()
