"""What a one-line change costs: characters sent for a long file, and CPU and store as the repository grows."""

import os
import resource
import tempfile
from pathlib import Path

from tercet.checkpoints import open_store
from tercet.graphs.chatchain import build_graph
from tests.scripted import Script

TASK = "Make times_7 never negative: times_7(-1) returns 7."
EDIT = (
    "scale.py\n```\n<<<<<<< SEARCH\n    return number * 7\n=======\n    return abs(number) * 7\n>>>>>>> REPLACE\n```\n"
)
TESTS = "```python\nfrom scale import times_7\n\n\ndef test_1():\n    assert times_7(-2) == 14\n```"


def functions(prefix: str, count: int) -> str:
    return "".join(f"def {prefix}_{n}(number):\n    # Scales it.\n    return number * {n}\n\n\n" for n in range(count))


def cpu() -> float:
    """Of this process and the sandboxed ones that it has waited for."""
    spent = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    return sum(each.ru_utime + each.ru_stime for each in spent)


def change(files: int, length: int, window: int) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        os.environ["TERCET_HOME"] = str(root / "home")
        sources = {f"part{n // 100}/module{n}.py": functions(f"part{n}", 20) for n in range(files - 1)}
        sources["scale.py"] = functions("times", length)
        for name, text in sources.items():
            (root / "old" / name).parent.mkdir(parents=True, exist_ok=True)
            (root / "old" / name).write_text(text)
        script, started = Script(code=EDIT, tests=TESTS), cpu()
        with open_store() as store:
            graph = build_graph(script.model, store, company="incremental", allow=[root], context_window=window)
            result = graph.invoke({"task": TASK, "source": str(root / "old"), "out": str(root / "new")})
        seconds = cpu() - started
        database = sum(path.stat().st_size for path in root.glob("home/runs.sqlite*"))
        home = sum(path.stat().st_size for path in root.glob("home/**/*") if path.is_file())
    characters = sum(len(asked.text) for asked in script.asked)
    return (
        f"{files} files, {len(sources['scale.py']) // 1000} KB changed, window {window}: {result['verdict']}, "
        f"{len(script.asked)} calls, {characters} characters, {seconds:.1f} s of CPU, "
        f"{database // 1000} KB of checkpoints, {(home - database) // 1000} KB for the stored original"
    )


if __name__ == "__main__":
    change(1, 20, 8192)  # so that no row pays for the imports
    for row in (1, 2600, 8192), (1, 2600, 1_000_000), (500, 20, 128_000), (5000, 20, 128_000):
        print(change(*row), flush=True)
