"""Kills each case at every model call in turn, and resumes it in another process. Prints what each attempt gave.

The processes are forks of this one, which has imported everything and done nothing else.
"""

import gc
import json
import os
import signal
import sys
from functools import partial
from importlib import import_module
from pathlib import Path

from tercet import verify
from tercet.checkpoints import open_store
from tercet.graphs import chat, chatchain, rewoo
from tercet.sandbox import Sandbox
from tests.conftest import name_of_job
from tests.nodes.chat.teams import calls
from tests.scripted import PROGRAM, Script, ScriptedModel, block, cut, plan

WRONG = PROGRAM.replace("2 * n", "3 * n")
REPLIES = {
    "code": lambda asked: "No code." if len(asked.messages) == 2 else block(WRONG),
    "review": lambda asked: "<INFO> Finished" if "# note" in asked.text else "Add a note.",
    "modify": lambda asked: block(WRONG + "# note\n") if "answered" in asked.text else "Where?",
    "answer": "At the end.",
    "fix": lambda asked: block(PROGRAM)[30:] if "cut off" in asked.last else cut(block(PROGRAM)[:30]),
    "plan": lambda asked: (
        "Later." if len(asked.messages) == 2 else plan(("LLM", "a"), ("LLM", "b"), ("LLM", "Join #E1 #E2"))
    ),
    "other": lambda asked: " and so on" if "cut off" in asked.last else cut(f"about {asked.last}"),
    "select": lambda asked: "Hm." if len(asked.messages) == 2 else "ABC"[len(asked.text) % 3],
}
NOTE = "tests.killed:note"
BARE = str(Path(__file__).with_name("tools") / "bare_server.py")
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
    log("notes", text)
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


def team_case(team):
    window = 1000 if "chats" in team else 8000
    return partial(chat.build_graph, team=team, context_window=window), {"message": "Go."}, {"speak": speak}


TRIO = {"agents": [{"name": name} for name in "ABC"], "max_round": 3, "summary_method": "reflection_with_llm"}
CASES = {  # how to build the graph, its input, and the model's replies
    "build": (chatchain.build_graph, {"task": "Double a number."}, REPLIES),
    "ask": (partial(rewoo.build_graph, concurrency=1), {"question": "What?"}, REPLIES),
    "chat": (chat.build_graph, {"team": TRIO, "message": "Go."}, REPLIES),
    **{name: team_case(team) for name, team in TEAMS.items()},
}


def log(kind, line):
    with Path(f"{os.environ['RUN']}.{kind}").open("a") as file:
        file.write(f"{line}\n")


def logged(run, kind):
    path = Path(f"{run}.{kind}")
    return path.read_text().splitlines() if path.exists() else []


def shared_verify(job, setup, run_checks=verify.verify):
    """The attempts check the same few jobs, so the sandbox runs each once. Each request is logged all the same."""
    report = Path(name_of_job(job, setup))
    log("checks", report)
    if not report.exists():
        report.write_text(json.dumps(run_checks(job, setup)))
    return json.loads(report.read_text())


def attempt(case, run, fatal=None, resume=False):
    build_graph, inputs, replies = CASES[case]
    script = Script(**replies)

    def reply(asked):
        log("calls", json.dumps(asked.messages))
        if fatal and len(logged(run, "calls")) >= fatal:
            os.kill(os.getpid(), signal.SIGKILL)
        return script(asked)

    if (child := os.fork()) == 0:
        os.environ["RUN"] = run
        graph = build_graph(ScriptedModel(script=reply), open_store())
        result = graph.invoke(None if resume else inputs, {"configurable": {"thread_id": run}})
        result.pop("path", None)
        log("result", json.dumps(result))
        os._exit(0)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def outcomes(case):
    """That of a whole run, and then that of a run killed at each of its calls."""
    runs = [case]
    assert attempt(case, case) == 0
    for call in range(1, len(logged(case, "calls")) + 1):
        runs.append(run := f"{case}{call}")
        assert attempt(case, run, fatal=call) == -signal.SIGKILL
        assert attempt(case, run, resume=True) == 0
    return [{kind: logged(run, kind) for kind in ("result", "calls", "notes", "checks")} for run in runs]


if __name__ == "__main__":
    # What every fork would otherwise do again.
    for module in (
        "jsonschema",
        "tercet.tools.client",
        "tercet.tools.langchain",
        "tercet.checkpoints.sqlite",
        "tests.killed",
    ):
        import_module(module)
    Sandbox().missing()
    gc.freeze()
    verify.verify = shared_verify
    print(json.dumps({case: outcomes(case) for case in CASES}))
