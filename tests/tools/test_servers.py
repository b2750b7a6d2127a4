import json
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tercet import InputError, TercetError
from tercet.tools import supervisor
from tercet.tools.servers import read_servers, stored_servers
from tercet.tools.toolset import Toolset
from tests.conftest import free_port, write

SERVER = str(Path(__file__).with_name("notes_server.py"))
BARE = str(Path(__file__).with_name("bare_server.py"))


def notes(**more):
    return {"command": sys.executable, "args": [SERVER], "env": {"STARTS": str(Path("starts").resolve())}} | more


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def all_ended():
    """Whether every server that started, and its child, is gone or waits only to be reaped."""
    command = ["ps", "-o", "stat=", "-p", ",".join(Path("starts").read_text().split())]
    return all(
        state.startswith("Z") for state in subprocess.run(command, capture_output=True, text=True).stdout.split()
    )


def test_a_server_starts_once_fails_as_a_tool_and_leaves_nothing_behind(caller, run, monkeypatch):
    monkeypatch.setenv("GIVEN", "a-long-secret")
    monkeypatch.setenv("OPENAI_API_KEY", "not-for-servers")
    servers = read_servers({"notes": notes(env=notes()["env"] | {"NOTES_TOKEN": "${GIVEN}"})})
    Toolset().with_servers(servers, caller)
    toolset = Toolset().with_servers(servers, caller)
    assert run(toolset, "add", {"a": 2, "b": 3}) == {"ok": True, "text": "5", "artifact": {"result": 5}}
    assert not run(toolset, "add", {"a": "x"})["ok"]
    assert run(toolset, "env_read", "NOTES_TOKEN")["text"] == "<secret>"
    assert run(toolset, "env_read", "OPENAI_API_KEY")["text"] == "unset"
    assert len(Path("starts").read_text().splitlines()) == 1

    died = run(toolset, "die", {})
    assert not died["ok"] and "the MCP server notes failed" in died["text"]
    assert run(toolset, "add", {"a": 1, "b": 1})["text"] == "2"
    (connection,) = caller.run.shared.values()
    connection._server.timeout = 0.2
    assert "no answer in 0.2 s" in run(toolset, "hang", {})["text"]
    caller.run.closing.close()
    assert eventually(all_ended)


def test_a_server_that_ignores_its_input_ends_with_a_killed_tercet():
    stubborn = ["sh", "-c", "sleep 600 & echo $$ $! > starts; wait"]
    starter = "import os, subprocess, sys\n"
    starter += "subprocess.run([*sys.argv[1:3], str(os.getpid()), *sys.argv[3:]], process_group=0)"
    with subprocess.Popen([sys.executable, "-c", starter, sys.executable, supervisor.__file__, *stubborn]) as tercet:
        assert eventually(lambda: Path("starts").exists() and Path("starts").read_text())
        assert not all_ended()
        tercet.kill()
    assert eventually(all_ended)


def test_streamable_http_with_a_header_from_the_environment(caller, run, monkeypatch):
    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    monkeypatch.setenv("WORD", "open-sesame")
    port = free_port()
    given = {"type": "http", "url": f"http://127.0.0.1:{port}/mcp", "headers": {"Authorization": "Bearer ${WORD}"}}
    with subprocess.Popen([sys.executable, SERVER, str(port)], stderr=subprocess.DEVNULL) as process:
        try:
            assert eventually(listening)
            toolset = Toolset().with_servers(read_servers({"web": given}), caller)
            assert run(toolset, "header", {})["text"] == "signed: True"
        finally:
            process.kill()
    assert not run(toolset, "add", {"a": 1, "b": 1})["ok"]


@pytest.mark.parametrize(
    ("server", "problem"),
    [
        ({"command": sys.executable, "args": ["-c", "exit('no database')"]}, "did not start.*no database"),
        ({"command": "sleep", "args": [600], "timeout": 0.2}, "did not start: no answer in 0.2 s"),
        ({"command": "no-such-program"}, "needs the program no-such-program"),
        ({"command": "sleep", "env": {"A": "${NOT_SET}"}}, "needs the environment variable NOT_SET"),
    ],
)
def test_a_server_that_cannot_start_says_why(server, problem, caller):
    with pytest.raises(TercetError, match=problem):
        Toolset().with_servers(read_servers({"s": server}), caller)


def test_the_usual_file_is_read_and_its_secrets_are_not_stored():
    servers = {
        "a": {"type": "stdio", "command": "x", "env": {"API_KEY": "abc", "DB": "pg://u:pw@h/d", "PORT": 80}},
        "b": {"url": "https://h/mcp?key=${K}", "headers": {"Authorization": "Bearer abc", "X-Api-Key": "$K"}},
        "c": {"command": "x", "disabled": True},
    }
    stored = stored_servers(read_servers(write("mcp.json", "\ufeff" + json.dumps({"mcpServers": servers}))))
    assert stored == {
        "a": {"command": "x", "env": {"API_KEY": "${API_KEY}", "DB": "${DB}", "PORT": "80"}},
        "b": {"url": "https://h/mcp?key=${K}", "headers": {"Authorization": "${AUTHORIZATION}", "X-Api-Key": "${K}"}},
    }
    assert stored_servers(read_servers(stored)) == stored
    for server in {"command": "x", "args": ["--api-key", "abc"]}, {"url": "https://u:pw@h/mcp"}:
        with pytest.raises(InputError, match=r"as \$\{NAME\}"):
            read_servers({"s": server})
