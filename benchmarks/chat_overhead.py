"""CPU a turn beside both AutoGens, and the store's size.

Arguments: the Python of an environment with pyautogen 0.2.35, and of one with autogen-agentchat 0.7.5 and
autogen-ext[openai].
"""

import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from tercet import Agent, Team
from tercet.checkpoints import open_store
from tercet.graphs.chat import build_graph
from tests.loopback import Loopback
from tests.scripted import Script


def text(length):
    """Random words, which compress worse than prose does."""
    return "".join(random.choices("abcdefghijklmnopqrstuvwxyz     ", k=length - 1)) + "."


def cpu(pythons, folder):
    with Loopback(
        lambda messages: server.requests.clear() or text(200), window=1_000_000
    ) as server:  # nothing is left out
        environment = os.environ | {"OPENAI_BASE_URL": f"{server.url}/v1", "TERCET_HOME": folder}
        for turns in 100, 1000:
            for library, python in pythons.items():
                command = [python, Path(__file__).with_name("chat_turns.py"), library, str(turns)]
                seconds = float(
                    subprocess.check_output(command, env=environment, stderr=subprocess.DEVNULL).split()[-1]
                )
                print(f"{library}, {turns} turns: {seconds / turns * 1000:.1f} ms of CPU a turn", flush=True)


def disk(folder):
    for method in "round_robin", "auto":
        for turns in 100, 1000:
            script = Script(speak=lambda asked: text(500), select=lambda asked: random.choice("ABC"))
            team = Team([Agent(name) for name in "ABC"], speaker_selection_method=method, max_round=turns)
            with open_store(path := Path(folder, f"{method}{turns}.sqlite")) as store:
                build_graph(script.model, store, team=team).invoke({"message": "Talk."})
            longest = max((len(asked.text) for asked in script.of("select")), default=0)
            print(
                f"{method}, {turns} turns: {path.stat().st_size / 1e6:.2f} MB; longest selector prompt {longest}",
                flush=True,
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        cpu(dict(zip(["tercet", "pyautogen", "agentchat"], [sys.executable, *sys.argv[1:]], strict=False)), scratch)
        disk(scratch)
