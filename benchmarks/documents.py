"""The share of each file's words that is read, and the memory that a large CSV takes.

Arguments: the folder with documents_words.json, and the folder with the documents.
"""

import json
import os
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from tercet.retrieval.documents import Document

CSV_BYTES = 19_000_000
INDEX_AND_QUERY = """
import sys
from tercet.retrieval.search.index import Index
index = Index([sys.argv[1]], "none")
index.refresh()
index.query("SELECT status, sum(amount) FROM orders GROUP BY status")
"""


def words_found(data, folder):
    expected = json.loads((data / "documents_words.json").read_text(encoding="utf-8"))
    files, shares = sorted(folder.iterdir()), {}
    for path in files:
        document = Document(path, named=False)
        text = "\n".join(chunk.shown for chunk in document.chunks())
        for problem in document.problems:
            print("read in part:" if text else "refused:", problem)
        if path.name in expected:
            wanted = set(expected[path.name])
            shares[path.name] = len(wanted & set(re.findall(r"[^\W_]+", text.lower()))) / len(wanted)
    print(f"{len(files)} files; of the {len(shares)} with a list of words, the worst has {min(shares.values()):.1%}")


def write_orders(path, size):
    chance = random.Random(0)
    with path.open("w") as file:
        file.write("id,supplier,status,amount,ordered,remark\n")
        while file.tell() < size:
            for _ in range(10):
                id, status = chance.randrange(10**8), chance.choice(["open", "closed", "late"])
                day = f"2024-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}"
                file.write(f"{id},Supplier {id % 997},{status},{id % 9999 / 10},{day},Deliver to gate {id % 53}\n")


def cost(arguments, home):
    """A process's peak megabytes and CPU seconds."""
    environment = os.environ | {"TERCET_HOME": home}
    child = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL, env=environment)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    return usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime


def large_csv():
    commands = {"read": ["-m", "tercet", "read", "--json"], "index and query": ["-c", INDEX_AND_QUERY]}
    for name, command in commands.items():
        costs = []
        for size in (1000, CSV_BYTES):
            with tempfile.TemporaryDirectory() as folder:
                write_orders(Path(folder, "orders.csv"), size)
                costs.append(cost([*command, f"{folder}/orders.csv"], folder))
        (small, _), (large, seconds) = costs
        print(f"{name} a CSV of 19 MB: {large:.0f} MB against {small:.0f} MB for a tiny one, {seconds:.0f} CPU s")


if __name__ == "__main__":
    large_csv()  # first, because a child's peak is never below its parent's
    words_found(*map(Path, sys.argv[1:3]))
