"""The process in which the viewer resumes a run, so that each run has its own folder, keys and modules.

It reads one order as a line of JSON, and stops at the next checkpoint once its input ends. It answers in lines of JSON:
"ready", then "started", and last {"failure": TEXT} if something went wrong that the store has not recorded.
"""

import json
import os
import sys
import threading
from contextlib import suppress
from functools import cache
from typing import IO

from tercet import environment
from tercet.checkpoints import open_store
from tercet.errors import TercetError, redact
from tercet.runs.export import deliver
from tercet.runs.folder import in_folder_of
from tercet.runs.local import Local
from tercet.runs.runner import Result


def main() -> None:
    # A tool may print, or start a program that reads.
    orders, answers = os.fdopen(os.dup(0), "rb", buffering=0), os.dup(1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(sys.stderr.fileno(), 1)

    @cache
    def tell(line: str) -> None:
        with suppress(OSError):  # the viewer is gone
            os.write(answers, f"{line}\n".encode())

    try:
        order = json.loads(orders.readline())
        with environment.exported(), open_store(order["store"]) as store:
            local = Local(store)
            threading.Thread(target=_stop_at_end, args=(orders, local), daemon=True).start()
            local.reader(order["run"])  # loads the workflow
            tell('"ready"')
            with in_folder_of(store, order["run"]["run"]):
                result = local.resume(order["run"], order["reply"], order["settings"], lambda _: tell('"started"'))
                failure = _finish(local, result)
    except Exception as error:  # nobody else would hear of it
        failure = str(error) if isinstance(error, TercetError) else redact(repr(error))
    if failure:
        tell(json.dumps({"failure": failure}))


def _finish(local: Local, result: Result) -> str:
    if result["status"] == "done":
        deliver(local, result)
    is_recorded = local.find(result["run"])["status"] == "error"
    return "" if is_recorded else result.get("error") or ""


def _stop_at_end(orders: IO[bytes], local: Local) -> None:
    orders.read()
    local.stop()


if __name__ == "__main__":
    main()
