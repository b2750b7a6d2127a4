"""Stores runs of one release, stopped in many places. Run it once, from a checkout of that release:

    PYTHONPATH=CHECKOUT python -P make.py formatN.tar.xz

An archive is never made again. A later format gets one of its own.
"""

import json
import os
import sys
import tarfile
import tempfile
from contextlib import suppress
from pathlib import Path

from langchain_core.messages import AIMessage

from tercet.checkpoints import open_store
from tercet.graphs import chat, chatchain, rewoo
from tercet.runs.export import export
from tercet.runs.local import Local
from tests.scripted import PROGRAM, Script, block, cut, plan

TASK = {"task": "Double a number."}
EXAMPLE = {"task": "A function: double(2) returns 4."}
WRONG = PROGRAM.replace("2 * n", "3 * n")
QUESTION = {"question": "Which river runs through Ghent?", "docs": ["notes"]}
WAVES = plan(("Search", "river Ghent"), ("LLM", "Name a colour."), ("LLM", "Is #E1 #E2?"))
CALCULATES = AIMessage("", tool_calls=[{"name": "calculator", "args": {"expression": "6 * 7"}, "id": "c"}])


class Crash(BaseException):
    pass


def crash(asked):
    raise Crash


def team(**first):
    agents = [{"name": "A", "tools": ["calculator"], **first}, {"name": "B"}]
    return {"team": {"agents": agents, "max_round": 3}}


def store_runs(store):
    def run(name, module, inputs, options=None, before=None, **replies):
        graph = module.build_graph(Script(**replies).model, store, **options or {})
        with suppress(Crash):
            graph.invoke(inputs, {"configurable": {"thread_id": name}}, interrupt_before=before)

    run("mid-review", chatchain, TASK, review="Add a note.", modify=["Where?", crash], answer="At the end.")
    run("mid-tests", chatchain, TASK, tests=["No tests.", crash])
    run("mid-fix", chatchain, TASK, code=block(WRONG), fix=[cut(block(PROGRAM)[:30]), crash])
    run("mid-candidates", chatchain, EXAMPLE, {"candidates": 2}, code=[block(WRONG), "No code.", crash])
    run("path", chatchain, TASK | {"source": "project"}, {"company": "incremental"}, code=["No code.", crash])
    run("person", chatchain, TASK, {"company": "human"})
    run("built", chatchain, TASK)
    run("changed", chatchain, TASK | {"source": "project"}, {"company": "incremental"})
    run("mid-plan", rewoo, QUESTION, plan=["Later.", crash])
    run("between-waves", rewoo, QUESTION, {"max_calls": 3}, plan=WAVES)
    run("mid-wave", rewoo, QUESTION, plan=WAVES, other=["Blue.", cut("It is"), crash])
    run("answered", rewoo, QUESTION, plan=WAVES)
    run("tool-call", chat, {"message": "Go."}, team(), ["tools"], speak=CALCULATES)
    run("approval", chat, {"message": "Go."}, team(approve_tools=True), speak=CALCULATES)
    run("mid-turn", chat, {"team": "email"}, speak=["First.", cut("Sec"), crash])
    run("chatted", chat, {"message": "Go."}, team(), speak=[CALCULATES, "It is 42.", "Thanks.", "Bye."])


def main(archive):
    with tempfile.TemporaryDirectory(prefix="tercet-", dir="/tmp") as root:
        os.chdir(root)
        os.environ["TERCET_HOME"] = f"{root}/home"
        files = {"notes/ghent.md": b"The Scheldt runs through Ghent.\n", "project/logo.bin": b"\0\1\2"}
        for name, data in (files | {"project/main.py": WRONG.encode(), "project/README.md": b"Doubles.\r\n"}).items():
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).write_bytes(data)
        with open_store() as store:
            store_runs(store)
            local = Local(store)
            for name in "built", "changed", "answered", "chatted":
                export(local, store.find(name), Path("exported", name))
            results = {run["run"]: local.result(run) for run in store.runs()}
        Path("manifest.json").write_text(json.dumps({"root": root, "results": results}, indent=1))
        with tarfile.open(archive, "w:xz") as packed:
            packed.add(".", filter=lambda member: None if member.name.endswith(".locks") else member)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
