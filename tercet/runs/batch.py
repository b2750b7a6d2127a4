"""Many pieces of work, one result a line. The results file is the only record of what is finished."""

import json
import logging
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial
from pathlib import Path
from threading import Event
from typing import Any
from uuid import NAMESPACE_URL, uuid5

from filelock import FileLock, Timeout

from tercet.errors import InputError, TercetError, redact
from tercet.files import digest, home, numbered_lines, write_atomically
from tercet.project.outputs import require_writable
from tercet.runs.export import deliver, remember_destination
from tercet.runs.fingerprints import Fingerprints
from tercet.runs.runner import Result, Runner, make_job

log = logging.getLogger(__name__)
MAX_BATCH_BYTES = 200_000_000
# Each piece by its key. It is told how many results it has had before, which were then deleted or outdated.
Work = Mapping[str, Callable[[int], Result]]
_KEY = re.compile(r"[0-9a-f]{20}(-[0-9a-f]{20})?")
_STARTS = (b'{"line": ', b'{"case": ')  # of a batch's result, and of an evaluation's


def work_key(name: str, fingerprint: str) -> str:
    """Return the key of a piece of work. A result with the same `name` and another `fingerprint` is outdated."""
    return f"{name}-{fingerprint}" if fingerprint else name


def run_id(out: Path, key: str, repeats: int, settings: dict[str, Any]) -> str:
    """Return the same id for the same work, so that a restart resumes it. A budget may be raised in between."""
    defining = {name: value for name, value in settings.items() if name not in ("max_calls", "max_tokens")}
    return str(uuid5(NAMESPACE_URL, digest(out.resolve(), f"{key} {repeats}" if repeats else key, defining)))


def batch_work(file: Path, out: Path, runner: Runner, settings: dict[str, Any]) -> Work:
    def attempt(number: int, line: str, key: str, repeats: int) -> Result:
        try:
            fields = json.loads(line)
            job = make_job(fields, settings, unattended=True)
            run = run_id(out, key, repeats, job.settings)
            if runner.server_flag and job.inputs.get("out"):
                remember_destination(run, Path(job.inputs.pop("out")))
            if (result := runner.start(job, run, None))["status"] == "done":
                deliver(runner, result)
            return {"line": number, **({"id": fields["id"]} if "id" in fields else {}), **result}
        except (json.JSONDecodeError, RecursionError) as error:
            problem = f"not valid JSON: {getattr(error, 'msg', 'it is nested too deeply')}."
        except TercetError as error:
            problem = str(error)[:1000]
        except Exception as error:  # whatever one line holds, the others go on
            log.info("Line %d failed", number, exc_info=error)
            problem = redact(f"{type(error).__name__}: {error}")[:300]
        return {"line": number, "status": "error", "error": f"line {number}: {problem}"}

    def fingerprint(line: str) -> str:
        try:
            job = make_job(json.loads(line), settings)
            return files.of(job.inputs | job.options)
        except Exception:  # its attempt reports it
            return ""

    require_writable(out)
    files = Fingerprints(file, out)
    if out.exists() and file.exists() and out.samefile(file):
        raise InputError("--out must not be the batch file itself.")
    seen: Counter[str] = Counter()
    work = {}
    for number, line in numbered_lines(file, MAX_BATCH_BYTES):
        seen[line] += 1  # named by its text, so that mending one line does not disturb the others
        key = work_key(digest(line, seen[line]), fingerprint(line))
        work[key] = partial(attempt, number, line, key)
    if not work:
        raise InputError(f"{file} has no lines.")
    return work


def run_all(work: Work, out: Path, jobs: int, stopping: Event) -> Iterator[Result]:
    """Yield every result: first those that `out` already has, then the others as they finish."""
    log_path = home() / "batches" / digest(out.resolve())  # the key of each result that was ever written to `out`
    try:
        with FileLock(log_path.with_suffix(".lock"), timeout=0):
            names = {key.partition("-")[0] for key in work}
            finished = {
                key: row for key, row in _finished(out).items() if key in work or key.partition("-")[0] not in names
            }
            repeats = Counter(log_path.read_text().split() if log_path.exists() else [])
            write_atomically(out.resolve(), "".join(map(_line, finished.values())))
            yield from (finished[key] | {"reused": True} for key in work if key in finished)
            with ThreadPoolExecutor(jobs) as pool, out.open("a", encoding="utf-8") as file, log_path.open("a") as keys:
                print(*(key for key in finished if key not in repeats), file=keys, flush=True)
                waiting = {
                    pool.submit(lambda do: None if stopping.is_set() else do(), partial(do, repeats[key])): key
                    for key, do in work.items()
                    if key not in finished
                }
                try:
                    for future in as_completed(waiting):
                        if result := future.result():
                            file.write(_line(result := result | {"key": waiting[future]}))
                            file.flush()
                            if result["status"] == "done":
                                print(result["key"], file=keys, flush=True)
                            yield result
                finally:
                    pool.shutdown(cancel_futures=True)
    except Timeout:
        raise TercetError(f"Another batch is writing to {out}.") from None
    except OSError as error:
        raise TercetError(f"Cannot write to {out}: {error.strerror}.") from None


def _finished(out: Path) -> dict[str, Result]:
    """Return the finished results in `out`. Anything but results makes it the user's file, which is refused."""
    refusal = InputError(f"{out} exists, and is not a file of results. Choose another --out.")
    if not os.path.lexists(out):
        return {}
    if not out.is_file():
        raise refusal
    results: dict[str, Result] = {}
    with out.open("rb") as file:
        for line in filter(bytes.strip, file):
            try:
                row = json.loads(line)
            except (ValueError, RecursionError):
                is_torn = not line.endswith(b"\n") and line.startswith(b"{" if results else _STARTS)  # by a crash
                if not is_torn:
                    raise refusal from None
                continue
            if not (isinstance(row, dict) and "status" in row and row.keys() & {"line", "case"}):
                raise refusal
            if not (isinstance(row.get("key"), str) and _KEY.fullmatch(row["key"])):
                raise refusal
            results[row["key"]] = row
    return {key: row for key, row in results.items() if row["status"] == "done"}


def _line(result: Result) -> str:
    return json.dumps(result) + "\n"
