"""`tercet`, with each reply kept in a folder, so that variants of a workflow pay once for the calls that they share.

    python -m benchmarks.shared_replies FOLDER ARGUMENTS...

Give it a --seed. A kept reply counts in usage as it did when it was made.
"""

import pickle
import sys
from dataclasses import asdict, replace
from pathlib import Path

from tercet.cli import main
from tercet.files import digest
from tercet.models.endpoint import Endpoint


def share_replies(folder):
    send = Endpoint.send

    def send_once(endpoint, request, config, attempts=None):
        kept = folder / digest(endpoint.name, asdict(replace(request, phase="", agent="", message_id="")))
        if kept.exists():
            return replace(pickle.loads(kept.read_bytes()), sent=request)
        answer = send(endpoint, request, config, attempts)
        unfinished = folder / f"{kept.name}-{id(answer)}"
        unfinished.write_bytes(pickle.dumps(replace(answer, sent=None)))
        unfinished.replace(kept)
        return answer

    folder.mkdir(parents=True, exist_ok=True)
    Endpoint.send = send_once


if __name__ == "__main__":
    share_replies(Path(sys.argv.pop(1)))
    main()
