"""Tercet's MCP client against five servers that others wrote, each through a chat with a scripted agent.

It needs these programs on the PATH: mcp-server-time and mcp-server-git, from the Python packages of those names, and
those of the Node packages @modelcontextprotocol/server-filesystem, server-memory and server-everything.
"""

import os
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from tercet import Agent, Team
from tercet.graphs.chat import build_graph
from tests.conftest import free_port
from tests.nodes.chat.teams import ToolScript, calls


def check(name, server, *steps):
    """A step is a tool, its arguments, and words that its result must have. A function is run between two steps."""
    waiting, made = list(steps), [step for step in steps if not callable(step)]

    def speak(asked):
        while waiting and callable(waiting[0]):
            waiting.pop(0)()
        return calls(waiting.pop(0)[:2]) if waiting else "Done."

    team = Team([Agent("A", mcp_servers={name: server})], max_round=1)
    result = build_graph(ToolScript(speak=speak).model, team=team).invoke({"message": "Go."})
    for (tool, _, words), use in zip(made, result["messages"][-1]["tool_uses"], strict=True):
        shown = " ".join(use["result"].split())[:150]
        print(f"{'ok' if words in use['result'] else 'WRONG':6}{name} {tool}: {shown}", flush=True)


class OverHttp:
    def __init__(self):
        self.port, self.process = free_port(), None

    def restart(self):
        """A new process knows no earlier session."""
        self.stop()
        command, environment = (
            ["mcp-server-everything", "streamableHttp"],
            {"PATH": os.environ["PATH"], "PORT": str(self.port)},
        )
        self.process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while self.process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    return
            time.sleep(0.1)

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()


def main(folder):
    subprocess.run(["git", "init", "-q", folder], check=True)
    note = str(Path(folder, "note.txt"))
    zones = {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}
    check("time", {"command": "mcp-server-time"}, ("convert_time", zones, "21:00"), ("get_current_time", {}, "Error"))
    check(
        "filesystem",
        {"command": "mcp-server-filesystem", "args": [folder]},
        ("write_file", {"path": note, "content": "Grüße"}, "Successfully"),
        ("read_text_file", {"path": note}, "Grüße"),
    )
    check("git", {"command": "mcp-server-git"}, ("git_status", {"repo_path": folder}, "note.txt"))
    ghent = {"name": "Ghent", "entityType": "town", "observations": ["on the Scheldt"]}
    check(
        "memory",
        {"command": "mcp-server-memory", "env": {"MEMORY_FILE_PATH": str(Path(folder, "memory.jsonl"))}},
        ("create_entities", {"entities": [ghent]}, "Ghent"),
        ("search_nodes", {"query": "Scheldt"}, "Ghent"),
    )
    http = OverHttp()
    try:
        http.restart()
        check(
            "everything",
            {"url": f"http://127.0.0.1:{http.port}/mcp"},
            ("get-structured-content", {"location": "Chicago"}, "humidity"),
            ("get-tiny-image", {}, "left out: image"),
            http.restart,
            ("get-sum", {"a": 2, "b": 3}, "is 5"),
        )
    finally:
        http.stop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(scratch)
