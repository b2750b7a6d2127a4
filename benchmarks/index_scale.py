"""Indexing and search at 10,000 and 100,000 passages. Argument: the folder with the HotpotQA files.

The pool of paragraphs is repeated under new titles, in files of 100. Each passage gets a random vector, because
embedding costs the same for every passage and would hide the index's own growth. Queries are really embedded.
"""

import json
import os
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle, islice, repeat
from pathlib import Path
from statistics import mean

import numpy as np

from tercet.retrieval.search.embedders import DEFAULT, connect
from tercet.retrieval.search.index import Index

SMALL, LARGE = 10_000, 100_000
QUESTIONS = 100


class RandomPassages:
    def __init__(self):
        self.embed_query = connect(DEFAULT).embed_query
        self.chance = np.random.default_rng(0)

    def embed_documents(self, texts):
        return self.chance.standard_normal((len(texts), 384), np.float32)


def rows_of(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


def write_pool(folder, rows, count):
    folder.mkdir()
    for number, row in enumerate(islice(cycle(rows), count)):
        with (folder / f"{number // 100}.jsonl").open("a") as file:
            print(json.dumps(row | {"title": f"{row['title']} copy{number // len(rows)}"}), file=file)


def seconds(action):
    started = time.process_time()
    action()
    return time.process_time() - started


def measure(data, count):
    questions = [row["question"] for row in rows_of(data / "hotpotqa_dev_500_questions.jsonl")[:QUESTIONS]]
    with tempfile.TemporaryDirectory() as home:
        os.environ["TERCET_HOME"] = home
        write_pool(Path(home, "pool"), rows_of(data / "hotpotqa_dev_500_paragraphs.jsonl"), count)
        index, plain = Index([f"{home}/pool"], RandomPassages()), Index([f"{home}/pool"], "none")
        return {
            "indexing, CPU s": seconds(index.refresh),
            "opening again, CPU s": seconds(index.refresh),
            "a search, CPU ms": seconds(lambda: [index.search(each, 10) for each in questions]) * 1000 / QUESTIONS,
            "by keyword, CPU ms": seconds(lambda: [plain.search(each, 10) for each in questions]) * 1000 / QUESTIONS,
            "peak memory, MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
            "on disk, MB": sum(file.stat().st_size for file in index.file.parent.iterdir()) / 1e6,
        }


if __name__ == "__main__":
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        # The short runs stand on both sides of the long one, so that a machine's changing speed evens out.
        runs = list(pool.map(measure, repeat(Path(sys.argv[1])), [SMALL, SMALL, SMALL, LARGE, SMALL, SMALL, SMALL]))
    for name, large in runs.pop(3).items():
        small = mean(run[name] for run in runs)
        print(f"{name}: {small:.2f} and {large:.2f}, {large / small:.1f} times")
