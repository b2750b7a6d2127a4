"""The CPU that a command takes to start, beside another checkout's: python -m benchmarks.start_up OTHER_CHECKOUT"""

import os
import signal
import subprocess
import sys
import tempfile
from statistics import median

from tests.conftest import ROOT, TERCET
from tests.loopback import Loopback

ROUNDS = 5
COMMANDS = {
    "--help": ["--help"],
    "runs": ["runs"],
    "build's first call": ["build", "Double a number."],
    "ask's first call": ["ask", "What is six times seven?"],
    "chat's first call": ["chat", "joke"],
}


def seconds(checkout: str, arguments: list[str], home: str) -> float:
    """A workflow is killed when its first call arrives."""
    with Loopback(lambda asked: os.kill(process.pid, signal.SIGKILL) or "") as server:
        settings = {"TERCET_HOME": home, "TERCET_MODEL": "openai:m", "OPENAI_BASE_URL": f"{server.url}/v1"}
        environment = os.environ | settings | {"PYTHONPATH": checkout, "PYTHONDONTWRITEBYTECODE": ""}
        quiet = subprocess.DEVNULL
        process = subprocess.Popen([*TERCET, *arguments], cwd=home, env=environment, stdout=quiet, stderr=quiet)
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0 or server.chats, arguments
    return usage.ru_utime + usage.ru_stime


def libraries() -> float:
    """What any program on LangGraph pays before its first call to this provider."""
    process = subprocess.Popen([sys.executable, "-c", "import langgraph.graph, langchain_openai, os; os._exit(0)"])
    usage = os.wait4(process.pid, 0)[2]
    return usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as ours, tempfile.TemporaryDirectory() as theirs:
        for name, arguments in COMMANDS.items():
            rounds = [
                (seconds(str(ROOT), arguments, ours), seconds(sys.argv[1], arguments, theirs)) for _ in range(ROUNDS)
            ]
            here, there = map(median, zip(*rounds, strict=True))
            print(f"{name}: {here:.2f} s against {there:.2f} s, {here / there:.2f} times", flush=True)
    print(f"importing LangGraph and langchain-openai alone: {median(libraries() for _ in range(ROUNDS)):.2f} s")
