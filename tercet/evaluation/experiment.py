"""An evaluation as a batch, and its results as a summary."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

from tercet.errors import InputError, TercetError
from tercet.evaluation.baselines import plain_call
from tercet.evaluation.cases import Case
from tercet.evaluation.scores import interval, score
from tercet.files import digest, home
from tercet.models.settings import from_environment
from tercet.models.usage import total_tokens
from tercet.runs.batch import Work, run_id
from tercet.runs.jobs import make_job
from tercet.runs.runner import Result, Runner
from tercet.sandbox import Sandbox

ONE_CALL, RETRIEVE_ONCE = "one call", "retrieve once"


@dataclass
class Experiment:
    cases: Sequence[Case]
    fields: dict[str, Any]  # the workflow and its options, as in a line of a batch
    settings: dict[str, Any]
    runner: Runner

    def __post_init__(self) -> None:
        code = self.cases[0].kind == "code"
        self.workflow = self.fields["workflow"] = self.fields.get("workflow") or (
            "build" if code else "chat" if self.fields.get("team") else "ask"
        )
        if code != (self.workflow == "build"):
            raise InputError("Cases with hidden tests are for build, and the others for ask or chat.")
        self.sandbox = Sandbox(self.fields.get("sandbox") or "auto", seconds=10)
        if code and (missing := self.sandbox.missing()):
            raise InputError(f"Hidden tests cannot be run: {missing}.")
        self.settings = from_environment() | self.settings
        defining = {key: value for key, value in self.settings.items() if key not in ("max_calls", "max_tokens")}
        self.name = digest(self.fields, defining)

    def work(self, out: Path) -> Work:
        work = {}
        for case in self.cases:
            retrieves = self.workflow == "ask" and (case.docs or self.fields.get("docs"))
            for system in (ONE_CALL, *[RETRIEVE_ONCE] * bool(retrieves), self.workflow):
                key = digest(
                    self.name if system == self.workflow else [self.fields.get("docs"), self.settings], system, case
                )
                work[key] = partial(self._measure, case, system, run_id(out, key, self.settings))
        return work

    def _measure(self, case: Case, system: str, run: str) -> Result:
        docs = [str(Path(path).resolve()) for path in (*case.docs, *(self.fields.get("docs") or []))]
        started, row = time.monotonic(), {"case": case.id, "system": system}
        try:
            if system == self.workflow:
                result = self.runner.start(
                    make_job(self.fields | self._inputs(case, docs, run), self.settings), run, None
                )
                result.setdefault("answer", result.get("summary", ""))
            else:
                result = plain_call(case, docs * (system == RETRIEVE_ONCE), self.settings)
        except InputError:
            raise
        except TercetError as error:
            return row | {"status": "error", "error": str(error)}
        row |= {key: result[key] for key in ("run", "status", "error", "answer", "verdict") if key in result}
        if result["status"] != "done":
            return row
        spent = {
            "calls": result["usage"]["calls"],
            "tokens": total_tokens(result["usage"]),
            "seconds": time.monotonic() - started,
        }
        passages = {"passages": len(result["sources"])} if "sources" in result else {}
        return row | {"scores": score(case, result, self.sandbox), "spent": spent | passages}

    def _inputs(self, case: Case, docs: list[str], run: str) -> dict[str, Any]:
        if self.workflow == "build":
            return {"task": case.text, "out": str(home() / "evals" / run)}
        if self.workflow == "chat":
            return {"message": case.text}
        return {"question": case.text, "docs": docs, "short": case.kind != "summary"}


def summarize(rows: Sequence[Result], workflow: str) -> dict[str, Any]:
    """Each system over the cases that all systems finished, and the cases that the workflow won or lost."""
    names = [name for name in (ONE_CALL, RETRIEVE_ONCE, workflow) if any(row["system"] == name for row in rows)]
    done = {name: {row["case"]: row for row in rows if row["system"] == name and "scores" in row} for name in names}
    cases = sorted(set.intersection(*map(set, done.values()))) if workflow in done else []
    systems: dict[str, Any] = {}
    for name in names if cases else []:
        own = [done[name][case] for case in cases]
        measures = {}
        for measure in dict.fromkeys(key for row in own for key in row["scores"]):
            values = [float(row["scores"][measure]) for row in own if measure in row["scores"]]
            measures[measure] = {"mean": fmean(values), "interval": interval(values), "n": len(values)}
        spent = {key: fmean(row["spent"].get(key, 0) for row in own) for key in own[0]["spent"]}
        systems[name] = {"scores": measures, "spent": spent}
        if name != workflow:
            lead = next(key for key in ("F1", "pass", "ROUGE-1", "exact match") if key in measures)
            gains = {case: done[workflow][case]["scores"][lead] - done[name][case]["scores"][lead] for case in cases}
            systems[name] |= {
                "workflow_won": [c for c in cases if gains[c] > 0],
                "workflow_lost": [c for c in cases if gains[c] < 0],
            }
    unfinished = [row for row in rows if "scores" not in row]
    return {"workflow": workflow, "cases": len(cases), "unfinished": len(unfinished), "systems": systems}
