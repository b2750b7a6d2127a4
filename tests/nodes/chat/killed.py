"""Kills each kind of team at every model call in turn, and resumes it. Prints what each attempt gave.

Every attempt is a fork of this process, which has imported everything and done nothing else.
"""

import json
import os
import signal
import sys
from importlib import import_module
from pathlib import Path

from tercet.checkpoints import open_store
from tercet.graphs.chat import build_graph
from tercet.sandbox import Sandbox
from tests.nodes.chat.teams import calls
from tests.scripted import Script, ScriptedModel
from tests.tools.test_servers import BARE

NOTE = "tests.nodes.chat.killed:note"
JOKE = {"agents": [{"name": "Inner"}], "max_round": 2, "summary_method": "reflection_with_llm"}
NOTES = {"notes": {"command": sys.executable, "args": [BARE], "env": {"STARTS": "starts"}}}
TEAMS = {
    "handoffs": {
        "agents": [{"name": "Desk", "handoffs": ["Clerk"]}, {"name": "Clerk", "tools": [NOTE]}],
        "speaker_selection_method": "handoff",
    },
    "nested": {
        "agents": [{"name": "Typed", "output_schema": {"required": ["n"]}}, {"name": "Team", "team": JOKE}],
        "max_round": 2,
    },
    "sequence": {
        "chats": [
            {"team": {"agents": [{"name": "Coder"}, {"name": "X", "code_execution_config": True}], "max_round": 2}},
            {"team": {"agents": [{"name": "Talker"}], "max_round": 4, "running_summary": True}},
        ]
    },
    "parallel": {
        "agents": [{"name": "Clerk", "tools": [NOTE]}, {"name": "Echo", "function": "builtins:len"}],
        "speaker_selection_method": "parallel",
        "context_variables": {"n": 1},
        "max_round": 2,
    },
    "mcp": {"agents": [{"name": "Adder", "mcp_servers": NOTES}], "max_round": 1},
}


def note(text: str):
    with Path(os.environ["NOTES"]).open("a") as file:
        file.write(f"{text}\n")
    return text


def speak(asked):
    """Depends on the prompt alone, so that every process answers alike."""
    first = len(asked.messages) == 2
    opening = {
        "Desk": calls(("transfer_to_Clerk", {})),
        "Clerk": calls(("note", {"text": "a"}), ("note", {"text": "b"})),
        "Adder": calls(("add", {"a": 1, "b": 2})),
        "Coder": "```sh\necho 1 > made\n```",
    }
    if first and asked.agent in opening:
        return opening[asked.agent]
    return json.dumps({"n": len(asked.text), "more": "x" * 700}) if not first or asked.agent != "Typed" else "Later."


def attempt(team, inputs, run, fatal):
    script, log = Script(speak=speak), Path(f"{run}.log")

    def reply(asked):
        with log.open("a") as file:
            file.write(json.dumps(asked.messages) + "\n")
        if len(log.read_text().splitlines()) == fatal:
            os.kill(os.getpid(), signal.SIGKILL)
        return script(asked)

    child = os.fork()
    if child == 0:
        os.environ["NOTES"] = f"{run}.notes"
        Path(f"{run}.notes").touch()
        window = 1000 if "chats" in team else 8000
        graph = build_graph(ScriptedModel(script=reply), open_store(), team=team, context_window=window)
        Path(f"{run}.json").write_text(json.dumps(graph.invoke(inputs, {"configurable": {"thread_id": run}})))
        os._exit(0)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def outcome(run):
    return {
        "result": json.loads(Path(f"{run}.json").read_text()),
        "calls": Path(f"{run}.log").read_text().splitlines(),
        "notes": sorted(Path(f"{run}.notes").read_text().split()),
    }


def outcomes(kind):
    assert attempt(TEAMS[kind], {"message": "Go."}, kind, None) == 0
    found = [outcome(kind)]
    for call in range(1, len(found[0]["calls"]) + 1):
        assert attempt(TEAMS[kind], {"message": "Go."}, f"{kind}{call}", call) == -signal.SIGKILL
        assert attempt(TEAMS[kind], None, f"{kind}{call}", None) == 0
        found.append(outcome(f"{kind}{call}"))
    return found


if __name__ == "__main__":
    for module in "jsonschema", "tercet.tools.client", "tercet.tools.langchain":  # once, and not in every fork
        import_module(module)
    Sandbox().missing()  # and so is its probe
    print(json.dumps({kind: outcomes(kind) for kind in TEAMS}))
