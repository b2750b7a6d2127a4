"""How long a plan's steps take, against the slowest of them and against the critical path."""

import re
import tempfile
import time

from tercet.checkpoints import open_store
from tercet.graphs.rewoo import build_graph
from tests.scripted import Script

PLANS = {  # each input starts with the seconds that it takes
    "eight independent steps": (["1"] * 7 + ["2"], 2),
    "a chain of three": (["1", "1 #E1", "1 #E2"], 3),
    "uneven: a slow step beside a quick chain": (["2", "0.5", "0.5 #E2", "0.5 #E3"], 2),
    "uneven: two chains, slow in turn": (["2", "0.2", "0.2 #E1", "2 #E2"], 2.2),
    "uneven: two chains that join": (["2", "0.2", "0.2 #E1", "2 #E2", "0.5 #E3 #E4"], 2.7),
    "uneven: a slow step beside a fork": (["2", "0.5", "1 #E2", "1 #E2"], 2),
}

if __name__ == "__main__":
    script = Script(other=lambda asked: time.sleep(float(re.match(r"[\d.]+", asked.last)[0])) or "done")
    with tempfile.TemporaryDirectory() as folder, open_store(f"{folder}/runs.sqlite") as store:
        graph = build_graph(script.model, store)
        for name, (inputs, critical) in PLANS.items():
            started = time.monotonic()
            graph.invoke(
                {"question": "?", "plan": "\n".join(f"#E{n} = LLM[{text}]" for n, text in enumerate(inputs, 1))}
            )
            print(f"{name}: the whole run took {(time.monotonic() - started) / critical:.2f} times the critical path")
