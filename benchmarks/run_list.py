"""`tercet runs` with one run in the store, and with 10,000."""

import os
import subprocess
import tempfile
import time

from tercet.checkpoints import open_store
from tercet.graphs.chat import build_graph
from tests.conftest import TERCET
from tests.scripted import Script


def seconds():
    started = time.monotonic()
    subprocess.run([*TERCET, "runs"], check=True, capture_output=True)
    return time.monotonic() - started


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["TERCET_HOME"], open_store() as store:
        build_graph(Script().model, store).invoke({"team": "joke"}, {"configurable": {"thread_id": "first"}})
        few = seconds()
        for _ in range(9999):
            store.fork("first", "z")
        many = seconds()
        print(f"{few:.2f} s and {many:.2f} s: {many / few:.2f} times")
