"""Indexing and search at 5,000 and 50,000 paragraphs. Argument: the folder with the HotpotQA files."""

import json
import os
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle, islice
from pathlib import Path

from tercet.retrieval.index import Index


def measure(data, count):
    rows = [json.loads(line) for line in (data / "hotpotqa_dev_500_paragraphs.jsonl").open()]
    questions = [
        json.loads(line)["question"] for line in islice((data / "hotpotqa_dev_500_questions.jsonl").open(), 100)
    ]
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TERCET_HOME"] = folder
        with Path(folder, "pool.jsonl").open("w") as file:
            for n, row in enumerate(islice(cycle(rows), count)):  # the pool is repeated, under new titles
                print(json.dumps(row | {"title": row["title"] + " II" * (n // len(rows))}), file=file)
        index, started = Index([file.name]), time.process_time()
        index.refresh()
        indexed = time.process_time()
        for question in questions:
            index.search(question, 10)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        return indexed - started, (time.process_time() - indexed) * 10, peak, index.file.stat().st_size / 1e6


if __name__ == "__main__":
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        small, large = pool.map(measure, [Path(sys.argv[1])] * 2, [5000, 50_000])
    for name, a, b in zip(
        ["indexing, CPU s", "a search, CPU ms", "peak memory, MB", "index, MB"], small, large, strict=True
    ):
        print(f"{name}: {a:.1f} and {b:.1f}, {b / a:.1f} times for 10 times the text")
