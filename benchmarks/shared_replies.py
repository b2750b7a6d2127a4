"""`tercet`, with replies and checks kept in a folder, so that variants of a build pay once for what they share.

    python -m benchmarks.shared_replies FOLDER ARGUMENTS...

Give it a --seed. A kept reply counts in usage as it did when it was made.
"""

import pickle
import sys
from dataclasses import asdict, replace
from pathlib import Path
from uuid import uuid4

from tercet import verify
from tercet.cli import main
from tercet.files import digest
from tercet.models.endpoint import Endpoint


def once(file, make):
    if not file.exists():
        unfinished = file.with_suffix(f".{uuid4().hex}")
        unfinished.write_bytes(pickle.dumps(make()))
        unfinished.replace(file)
    return pickle.loads(file.read_bytes())


def share_replies(folder):
    send, run_checks = Endpoint.send, verify.verify

    def send_once(endpoint, request, config, attempts=None):
        name = digest(endpoint.name, asdict(replace(request, phase="", agent="", message_id="")))
        return replace(once(folder / name, lambda: send(endpoint, request, config, attempts)), sent=request)

    def check_once(job, setup):
        name = digest(job.task, dict(job.project), dict(job.original), job.tests, job.sample, job.disputed, job.library)
        return once(folder / f"check-{name}", lambda: run_checks(job, setup))

    folder.mkdir(parents=True, exist_ok=True)
    Endpoint.send, verify.verify = send_once, check_once


if __name__ == "__main__":
    share_replies(Path(sys.argv.pop(1)))
    main()
