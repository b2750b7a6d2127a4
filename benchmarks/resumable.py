"""Results of many model calls, kept in a file so that a stopped benchmark goes on where it was."""

import json
from concurrent.futures import ThreadPoolExecutor, as_completed

AT_ONCE = 16  # the embedded model batches them


def rows_of(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()] if path.exists() else []


def collect(path, work):
    """`work` maps a key to a function that gives a row. Gives the row of each key, and runs only the missing ones."""
    done = {row["key"]: row for row in rows_of(path)}
    with ThreadPoolExecutor(AT_ONCE) as pool:
        running = {pool.submit(make): key for key, make in work.items() if key not in done}
        for future in as_completed(running):
            key = running[future]
            done[key] = {"key": key, **future.result()}
            with path.open("a", encoding="utf-8") as file:
                print(json.dumps(done[key]), file=file)
    return {key: done[key] for key in work}
