"""Kills a workflow at every model call in turn, and resumes it in another process. Prints what each attempt gave.

The processes are forks of this one, which has imported everything and done nothing else.
"""

import json
import os
import signal
import sys
from pathlib import Path

from tercet.checkpoints import open_store
from tercet.graphs import chat, chatchain, rewoo
from tests.scripted import PROGRAM, Script, block, cut, plan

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
TEAM = {"agents": [{"name": name} for name in "ABC"], "max_round": 3, "summary_method": "reflection_with_llm"}
WORKFLOWS = {
    "build": (chatchain, {"task": "Double a number."}),
    "ask": (rewoo, {"question": "What?"}),
    "chat": (chat, {"team": TEAM, "message": "Go."}),
}


def attempt(module, inputs, run, fatal):
    script, log = Script(**REPLIES), Path(f"{run}.log")

    def reply(asked):
        with log.open("a") as file:
            file.write(json.dumps(asked.messages) + "\n")
        if fatal and len(log.read_text().splitlines()) >= fatal:
            os.kill(os.getpid(), signal.SIGKILL)
        return script(asked)

    if (child := os.fork()) == 0:
        model = script.model.model_copy(update={"script": reply})
        options = {"concurrency": 1} if module is rewoo else {}
        result = module.build_graph(model, open_store(), **options).invoke(inputs, {"configurable": {"thread_id": run}})
        result.pop("path", None)
        Path(f"{run}.json").write_text(json.dumps(result))
        os._exit(0)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def outcome(run):
    return {"result": json.loads(Path(f"{run}.json").read_text()), "calls": Path(f"{run}.log").read_text().splitlines()}


if __name__ == "__main__":
    module, inputs = WORKFLOWS[sys.argv[1]]
    attempt(module, inputs, "whole", None)
    outcomes = [outcome("whole")]
    for call in range(1, len(outcomes[0]["calls"]) + 1):
        assert attempt(module, inputs, f"run{call}", call) == -signal.SIGKILL
        assert attempt(module, None, f"run{call}", None) == 0
        outcomes.append(outcome(f"run{call}"))
    print(json.dumps(outcomes))
