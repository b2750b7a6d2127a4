"""`tercet mcp`, through the official client."""

import os
import threading
from pathlib import Path

import anyio
from mcp import Client, StdioServerParameters

from tercet.runs.local import Local
from tercet.server.mcp import server as mcp_server
from tests.conftest import TERCET, write
from tests.scripted import PROGRAM, Script, plan
from tests.services import wait_until


def test_the_three_workflows_over_standard_input_and_output(server, cli):
    write("notes/ghent.md", "The Scheldt runs through Ghent.")
    server.script = Script(plan=plan(("Search", "Ghent")), solve="The Scheldt runs through Ghent [1].")
    progress, printed = [], cli("--version").stdout

    async def note(done, total, message):
        progress.append(message)

    async def use():
        command = StdioServerParameters(command=TERCET[0], args=[*TERCET[1:], "mcp"], env=dict(os.environ))
        async with Client(command) as client:
            tools = {tool.name: tool.input_schema for tool in (await client.list_tools()).tools}
            assert list(tools) == ["build", "ask", "chat", "resume"] and tools["build"]["required"] == ["task"]
            hints = [tool.annotations.read_only_hint for tool in (await client.list_tools()).tools]
            assert hints == [False, True, False, False] and printed == f"tercet {client.server_info.version}\n"
            built = (await client.call_tool("build", {"task": "Double it."})).structured_content
            assert (built["verdict"], Path(built["path"], "main.py").read_text()) == ("verified", PROGRAM)
            asked = await client.call_tool("ask", {"question": "Which river?", "docs": ["notes"]})
            assert "Scheldt" in asked.structured_content["answer"] and "ghent.md" in asked.content[0].text
            stopped = await client.call_tool("chat", {"team": "email", "max_calls": 2}, progress_callback=note)
            run = stopped.structured_content["run"]
            assert stopped.structured_content["status"] == "stopped"
            assert progress[0] == f"Run {run}" and len(progress) == 3
            done = (await client.call_tool("resume", {"run": run, "max_calls": 9})).structured_content
            assert (done["status"], done["usage"]["calls"]) == ("done", 4)

    anyio.run(use)
    assert [run["status"] for run in cli("runs", "--json").json] == ["done"] * 3


def test_a_client_gets_nothing_that_the_operator_did_not_allow(server, store, tmp_path):
    executor = {"agents": [{"name": "A"}, {"name": "B", "code_execution_config": {"timeout": 5}}]}
    refusals = [
        ("ask", {"question": "What?", "docs": [str(write(tmp_path / "outside.txt", "x"))]}, "outside the allowed"),
        ("build", {"task": "x", "out": str(tmp_path / "out")}, "outside the allowed"),
        ("build", {"task": "x", "sandbox": "none"}, "unknown key"),
        ("chat", {"team": executor, "message": "Go."}, "TERCET_ALLOW_CODE"),
        ("chat", {"team": "joke", "max_calls": 6}, "at most 5"),
        ("resume", {"run": "none"}, "no run"),
    ]

    async def use():
        async with Client(mcp_server(Local(store, trusted=False), {"max_calls": 5})) as client:
            for name, arguments, cause in refusals:
                refused = await client.call_tool(name, arguments)
                assert refused.is_error and cause in refused.content[0].text

    anyio.run(use)
    assert not server.chats


def test_a_cancelled_call_stops_its_run(server, store):
    started = threading.Event()

    def speak(asked):
        started.set()
        wait_until(lambda: store.stop_requested(store.find("last")["run"]), 30)
        threading.Event().wait(1)  # for its owner to notice
        return "First."

    server.script = Script(speak=speak)

    async def use():
        async with Client(mcp_server(Local(store), {})) as client, anyio.create_task_group() as calls:
            calls.start_soon(client.call_tool, "chat", {"team": "email"})
            await anyio.to_thread.run_sync(started.wait, 30)
            calls.cancel_scope.cancel()

    anyio.run(use)
    wait_until(lambda: store.find("last")["status"] != "running", 30)
    assert (store.find("last")["status"], len(server.chats)) == ("interrupted", 1)
