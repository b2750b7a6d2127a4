"""Many pieces of work, one result a line. The results file is the only record of what is finished."""

import json
import logging
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from functools import partial
from pathlib import Path
from threading import Event
from typing import Any
from uuid import NAMESPACE_URL, uuid5

from filelock import FileLock, Timeout

from tercet.errors import InputError, TercetError, redact
from tercet.files import digest, home, numbered_lines, write_atomically
from tercet.runs.export import deliver, remember_destination
from tercet.runs.jobs import make_job
from tercet.runs.runner import Result, Runner

log = logging.getLogger(__name__)
MAX_BATCH_BYTES = 200_000_000
Work = Mapping[str, Callable[[], Result]]


def run_id(out: Path, key: str, settings: dict[str, Any]) -> str:
    """The same for the same work, so that a restart resumes it. A budget may be raised in between."""
    defining = {name: value for name, value in settings.items() if name not in ("max_calls", "max_tokens")}
    return str(uuid5(NAMESPACE_URL, digest(out.resolve(), key, defining)))


def batch_work(file: Path, out: Path, runner: Runner, settings: dict[str, Any]) -> Work:
    def attempt(number: int, line: str, key: str) -> Result:
        try:
            fields = json.loads(line)
            job = make_job(fields, settings)
            run = run_id(out, key, job.settings)
            if runner.flag and job.inputs.get("out"):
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

    if out.exists() and file.exists() and out.samefile(file):
        raise InputError("--out must not be the batch file itself.")
    seen: Counter[str] = Counter()
    work = {}
    for number, line in numbered_lines(file, MAX_BATCH_BYTES):
        seen[line] += 1  # named by its text, so that mending one line does not disturb the others
        key = digest(line, seen[line])
        work[key] = partial(attempt, number, line, key)
    if not work:
        raise InputError(f"{file} has no lines.")
    return work


def run_all(work: Work, out: Path, jobs: int, stopping: Event) -> Iterator[Result]:
    """Every result: first those that `out` already has, then the others as they finish."""
    try:
        with FileLock(home() / f"batch-{digest(out.resolve())}.lock", timeout=0):
            finished = _finished(out)
            write_atomically(out, "".join(map(_line, finished.values())))
            yield from (finished[key] for key in work if key in finished)
            with ThreadPoolExecutor(jobs) as pool, out.open("a", encoding="utf-8") as file:
                waiting = {
                    pool.submit(lambda do: None if stopping.is_set() else do(), do): key
                    for key, do in work.items()
                    if key not in finished
                }
                try:
                    for future in as_completed(waiting):
                        if result := future.result():
                            file.write(_line(result := result | {"key": waiting[future]}))
                            file.flush()
                            yield result
                finally:
                    pool.shutdown(cancel_futures=True)
    except Timeout:
        raise TercetError(f"Another batch is writing to {out}.") from None
    except OSError as error:
        raise TercetError(f"Cannot write to {out}: {error.strerror}.") from None


def _finished(out: Path) -> dict[str, Result]:
    data = out.read_bytes() if out.exists() else b""
    results = {}
    for line in filter(bytes.strip, data.split(b"\n")):
        result = None
        with suppress(ValueError):
            result = json.loads(line)
        if isinstance(result, dict) and "key" in result:
            results[result["key"]] = result
        elif not (line.startswith(b"{") and result is None and data.endswith(line)):  # a line that a crash tore
            raise InputError(f"{out} exists, and is not a file of results. Choose another --out.")
    return {key: result for key, result in results.items() if result.get("status") == "done"}


def _line(result: Result) -> str:
    return json.dumps(result) + "\n"
