"""Batches on a model that takes a second a call: locally, and with TERCET_TEST_AEGRA set, on one and two workers."""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from uuid import uuid4

import psutil

from tests.conftest import TERCET
from tests.loopback import Loopback
from tests.scripted import Script
from tests.services import TOKEN, Cluster

JOBS = 4  # for each worker


def batch(folder, chats, *flags):
    """The seconds and the peak MB of the whole command. A chat is four calls."""
    (file := folder / f"{uuid4()}.jsonl").write_text((json.dumps({"workflow": "chat", "team": "email"}) + "\n") * chats)
    started = time.monotonic()
    command = [*TERCET, "batch", file, "--out", f"{file}.out", "--jobs", str(chats), *flags]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).pid, 0)
    assert status == 0
    return time.monotonic() - started, usage.ru_maxrss / 1024


if __name__ == "__main__":
    script = Script()
    with tempfile.TemporaryDirectory() as name, Loopback(lambda asked: time.sleep(1) or script(asked)) as models:
        folder = Path(name)
        os.environ |= {
            "TERCET_HOME": name,
            "TERCET_MODEL": "openai:m",
            "OPENAI_BASE_URL": f"{models.url}/v1",
            "TERCET_TOKEN": TOKEN,
        }
        batch(folder, 1)  # a cold start would flatter the ratio
        (one, small), (hundred, large) = batch(folder, 1), batch(folder, 100)
        print(
            f"1 chat {one:.1f} s, {small:.0f} MB; 100 chats {hundred:.1f} s, {large:.0f} MB: {hundred / one:.2f} times",
            flush=True,
        )
        if os.environ.get("TERCET_TEST_AEGRA"):
            with Cluster(folder, models.url, JOBS) as cluster:
                workers, spans = [], []
                for count in 1, 2:
                    workers.append(cluster.add_worker())
                    batch(folder, JOBS * count, "--server", workers[0].url)  # warms each worker up
                    models.requests.clear()
                    batch(folder, 24, "--server", workers[0].url)
                    spans.append(models.chats[-1]["at"] + 1 - models.chats[0]["at"])
                    memory = [round(psutil.Process(worker.pid).memory_info().rss / 2**20) for worker in workers]
                    print(f"{count} workers: 24 chats in {spans[-1]:.1f} s from first call to last; MB each: {memory}")
                print(f"two workers give {spans[0] / spans[1]:.2f} times the throughput")
