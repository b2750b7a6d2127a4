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
from statistics import median

from tercet import Agent, Team
from tercet.checkpoints import open_store
from tercet.graphs.chat import build_graph
from tests.loopback import Loopback
from tests.scripted import Script


def text(length):
    """Random words, which compress worse than prose does."""
    return "".join(random.choices("abcdefghijklmnopqrstuvwxyz     ", k=length - 1)) + "."


def cpu(pythons, folder):
    """The median of three rounds, in which the libraries take turns. The window holds the whole chat."""
    with Loopback(lambda messages: server.requests.clear() or text(200), window=1_000_000) as server:
        environment = os.environ | {"OPENAI_BASE_URL": f"{server.url}/v1", "TERCET_HOME": folder}

        def milliseconds(python, library, turns, **more):
            command = [python, Path(__file__).with_name("chat_turns.py"), library, str(turns)]
            printed = subprocess.check_output(command, env=environment | more, stderr=subprocess.DEVNULL)
            return float(printed.split()[-1]) / turns * 1000

        for turns in 100, 1000:
            rounds = [
                {library: milliseconds(python, library, turns) for library, python in pythons.items()}
                | {
                    "tercet, window of 8,192": milliseconds(
                        sys.executable, "tercet", turns, TERCET_CONTEXT_WINDOW="8192"
                    )
                }
                for _ in range(3)
            ]
            for name in rounds[0]:
                line = f"{name}, {turns} turns: {median(each[name] for each in rounds):.1f} ms of CPU a turn"
                if "pyautogen" in pythons:
                    line += f", {median(each[name] / each['pyautogen'] for each in rounds):.2f} times pyautogen's"
                print(line, flush=True)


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
