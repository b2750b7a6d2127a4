"""An evaluation as two batches: the workflow beside plain calls, then the baselines that get what it used."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any

from tercet.errors import InputError, TercetError
from tercet.evaluation.baselines import Attempt, files_of, one_call, sampling
from tercet.evaluation.cases import Case
from tercet.evaluation.scores import score
from tercet.files import digest, home
from tercet.models.settings import from_environment
from tercet.models.usage import total_tokens
from tercet.project.outputs import require_writable
from tercet.project.snapshot import Snapshot
from tercet.retrieval.search.index import Index
from tercet.runs.batch import Work, run_id, work_key
from tercet.runs.fingerprints import Fingerprints
from tercet.runs.runner import Result, Runner, make_job
from tercet.sandbox import Sandbox
from tercet.verify import Setup

ONE_CALL, RETRIEVE_ONCE, SAME_RETRIEVER, SAMPLING = "one call", "retrieve once", "same retriever", "sampling"
BASELINES = (ONE_CALL, RETRIEVE_ONCE, SAME_RETRIEVER, SAMPLING)
PLAIN_PASSAGES = 3


class Experiment:
    def __init__(self, cases: Sequence[Case], fields: dict[str, Any], settings: dict[str, Any], runner: Runner) -> None:
        """`fields` holds the workflow's options, as in a line of a batch."""
        is_code = cases[0].kind == "code"
        if is_code:
            self.workflow = "build"
        else:
            self.workflow = "chat" if fields.get("team") else "ask"
        self.cases, self.runner = cases, runner
        self.fields = fields | {"workflow": self.workflow}
        self.settings = from_environment() | settings
        self.sandbox = Sandbox(fields.get("sandbox") or "auto", seconds=10)
        missing = is_code and self.sandbox.missing()
        if missing:
            raise InputError(f"Hidden tests cannot be run: {missing}.")
        self._defining = {key: value for key, value in self.settings.items() if key not in ("max_calls", "max_tokens")}
        self.name = digest(self.fields, self._defining)
        self._indexes: dict[tuple[str | None, ...], Index] = {}
        self._indexing = Lock()
        self._files = Fingerprints()

    def work(self, out: Path) -> Work:
        """Return the first batch: for each case, the workflow and the plain calls. `out` is the file of results."""
        require_writable(out)
        self._files = Fingerprints(out)
        work = {}
        for case in self.cases:
            plain = {ONE_CALL: (partial(one_call, case, self.settings), "")}
            if self._docs(case):
                plain[RETRIEVE_ONCE] = partial(self._retrieve_once, case), self._files.of({"docs": self._docs(case)})
            for system, (attempt, files) in plain.items():
                key = work_key(digest(self.fields.get("docs"), self._defining, system, case), files)
                work[key] = partial(self._measure, case, system, partial(self._baseline, case, attempt))
            files = self._files.of(self.fields | {"docs": self._docs(case)})
            key = work_key(digest(self.name, self.workflow, case), files)
            work[key] = partial(self._measure, case, self.workflow, partial(self._run, case, out, key))
        return work

    def matched_work(self, rows: Sequence[Result]) -> Work:
        """For each finished case, the baseline that has as many tokens, or passages, as the workflow used on it."""
        done = {(row["case"], row["system"]): row for row in rows if "scores" in row}
        work = {}
        for case in self.cases:
            own, first = done.get((case.id, self.workflow)), done.get((case.id, ONE_CALL))
            if own and first and self.workflow == "build":
                system, amount = SAMPLING, own["spent"]["tokens"]
                attempt = partial(self._sample, case, first, amount)
            elif own and self._docs(case):
                system, amount = SAME_RETRIEVER, max(own["spent"]["passages"], PLAIN_PASSAGES)
                attempt = partial(self._retrieve_alike, case, amount)
            else:
                continue
            key = digest(self.fields.get("docs"), self.fields.get("embedder"), self._defining, system, case)
            key = work_key(key, digest(amount, self._files.of({"docs": self._docs(case)})))
            work[key] = partial(self._measure, case, system, partial(self._baseline, case, attempt))
        return work

    def _measure(self, case: Case, system: str, attempt: Callable[[int], Result], repeats: int) -> Result:
        started = time.monotonic()
        row: Result = {"case": case.id, "system": system}
        try:
            result = attempt(repeats)
            row |= {key: result[key] for key in ("run", "status", "error", "answer", "verdict") if key in result}
            if result["status"] != "done":
                return row
            spent = result["spent"] | {"seconds": time.monotonic() - started}
            if "sources" in result:
                spent["passages"] = len(result["sources"])
            return row | {"scores": score(case, result, self.sandbox), "spent": spent}
        except InputError:
            raise
        except TercetError as error:
            return row | {"status": "error", "error": str(error)}

    def _run(self, case: Case, out: Path, key: str, repeats: int) -> Result:
        run = run_id(out, key, repeats, self.settings)
        job = make_job(self.fields | self._inputs(case, run), self.settings, unattended=True)
        result = self.runner.start(job, run, None)
        if result["status"] != "done":
            return result
        spent = {"calls": result["usage"]["calls"], "tokens": total_tokens(result["usage"])}
        return {"answer": result.get("summary", "") if self.workflow == "chat" else "", **result, "spent": spent}

    def _inputs(self, case: Case, run: str) -> dict[str, Any]:
        if self.workflow == "chat":
            return {"message": case.text}
        if self.workflow == "ask":
            return {"question": case.text, "docs": self._docs(case), "short": case.kind != "summary"}
        inputs = {"task": case.text, "out": str(home() / "evals" / run)}
        if case.files:
            source = home() / "evals" / f"{run}-source"
            Snapshot.of(case.files).write_to(source)
            inputs["source"] = str(source)
        return inputs

    def _baseline(self, case: Case, attempt: Callable[[], Attempt], _repeats: int) -> Result:
        made = attempt()
        result: Result = {"status": "done", "answer": made["answer"]}
        result["spent"] = {"calls": made["calls"], "tokens": made["tokens"]}
        if case.kind == "code":
            result["files"] = files_of(case, made["answer"])
        if "passages" in made:
            result["sources"] = [{"id": number, **passage} for number, passage in enumerate(made["passages"], 1)]
        return result

    def _sample(self, case: Case, first: Result, budget: int) -> Attempt:
        start = Attempt(answer=first["answer"], calls=first["spent"]["calls"], tokens=first["spent"]["tokens"])
        return sampling(case, self.settings, start, budget, Setup(Sandbox(self.fields.get("sandbox") or "auto")))

    def _retrieve_once(self, case: Case) -> Attempt:
        passages = self._index(case, "none").search(case.text, PLAIN_PASSAGES, follow_titles=False)
        return one_call(case, self.settings, passages)

    def _retrieve_alike(self, case: Case, count: int) -> Attempt:
        return one_call(case, self.settings, self._index(case, self.fields.get("embedder")).search(case.text, count))

    def _index(self, case: Case, embedder: str | None) -> Index:
        key = (embedder, *self._docs(case))
        with self._indexing:
            if key not in self._indexes:
                if len(self._indexes) >= 8:  # each case may bring documents of its own
                    self._indexes.clear()
                index = Index(self._docs(case), embedder)
                index.refresh()
                self._indexes[key] = index
            return self._indexes[key]

    def _docs(self, case: Case) -> list[str]:
        paths = [*case.docs, *self.fields.get("docs", [])] if self.workflow == "ask" else []
        return [str(Path(path).resolve()) for path in paths]
