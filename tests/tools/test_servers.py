import json
import re
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tercet import Agent, InputError, Team, TercetError
from tercet.graphs.chat import build_graph
from tercet.tools import supervisor
from tercet.tools.results import tool_name
from tercet.tools.servers import read_servers, stored_servers
from tercet.tools.toolset import Toolset
from tests.conftest import free_port, thread, write
from tests.loopback import Raw, Status
from tests.nodes.chat.teams import ToolScript, calls
from tests.protocols import events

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


@pytest.fixture
def remote(server):
    """A server over HTTP whose tools, results and session a test can change."""

    def answer(request):
        body, session = request["body"], request["headers"].get("mcp-session-id")
        if body.get("method") == "initialize":
            about = {"name": "remote", "version": "1"}
            result = {"protocolVersion": "2025-06-18", "capabilities": server.offers, "serverInfo": about}
        elif session != server.session:
            return Status(
                server.expired if session else 400,
                {"jsonrpc": "2.0", "error": {"code": -32000, "message": "No valid session ID"}},
            )
        elif "id" not in body:
            return Status(202 if body else 405, {})
        elif body["method"] == "tools/list" and server.offers:
            result = {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in server.tools]}
        elif body["method"] == "tools/call":
            server.called.append(name := body["params"]["name"])
            result = server.tools[name] or {"content": [{"type": "text", "text": name}]}
            if name == "unlock":
                server.tools["hidden"] = None
                frames = [{"method": "notifications/tools/list_changed"}, {"id": body["id"], "result": result}]
                return Raw(
                    [events({"jsonrpc": "2.0", **each} for each in frames)[0].encode()],
                    {"content-type": "text/event-stream"},
                )
        else:
            return {"jsonrpc": "2.0", "id": body["id"], "error": {"code": -32601, "message": "Method not found"}}
        return Status(200, {"jsonrpc": "2.0", "id": body["id"], "result": result}, {"mcp-session-id": server.session})

    server.offers, server.tools, server.session, server.expired, server.called = (
        {"tools": {}},
        {"a": None},
        "1",
        404,
        [],
    )
    server.routes["/mcp"], server.given = answer, {"remote": {"url": f"{server.url}/mcp"}}
    return server


def connected(remote, caller):
    return Toolset().with_servers(read_servers(remote.given), caller)


@pytest.mark.parametrize(
    ("texts", "data", "seen"),
    [
        (["ok"], {"rows": [1, 2]}, 'ok\n{"rows": [1, 2]}'),
        ([], {"rows": []}, '{"rows": []}'),
        (['{ "a": 1, "b": 2 }'], {"a": 1, "b": 2}, '{ "a": 1, "b": 2 }'),
        (["x", "y"], {"result": ["x", "y"]}, "x\ny"),
        (["a file"], {"content": "a file"}, "a file"),
    ],
)
def test_structured_content_reaches_the_model_once(remote, caller, run, texts, data, seen):
    remote.tools["a"] = {"content": [{"type": "text", "text": each} for each in texts], "structuredContent": data}
    assert run(connected(remote, caller), "a", {}) == {"ok": True, "text": seen, "artifact": data}


@pytest.mark.parametrize("token", ["plain-token", 'with"a\\quote', "pässwörter"])
def test_a_secret_is_hidden_however_a_server_echoes_it(remote, caller, run, token):
    remote.given["remote"] |= {"env": {"AUTHORIZATION": f"Bearer {token}"}}
    texts = [{"type": "text", "text": text} for text in (f"Refused: {token}", json.dumps({"sent": token}))]
    remote.tools["a"] = {"content": texts, "structuredContent": {"got": token}}
    result = run(connected(remote, caller), "a", {})
    assert result["text"] == 'Refused: <secret>\n{"sent": "<secret>"}\n{"got": "<secret>"}'
    assert result["artifact"] == {"got": "<secret>"}


def test_tools_whose_names_a_provider_would_refuse_or_confuse_can_each_be_called(remote, caller, run):
    remote.tools = dict.fromkeys(["查询", "删除", "a.b", "a_b", "a/b", "x" * 70 + "1", "x" * 70 + "2"])
    toolset = connected(remote, caller)
    assert (
        all(re.fullmatch(r"[A-Za-z_][\w-]{0,63}", name, re.ASCII) for name in toolset.tools) and "a_b" in toolset.tools
    )
    assert [run(toolset, name, {})["text"] for name in toolset.tools] == sorted(remote.tools)
    assert any("删除" in tool.description for tool in toolset.tools.values())


@pytest.mark.parametrize("status", [404, 400])
def test_an_expired_session_is_started_anew_and_the_call_is_made_once(remote, caller, run, status):
    toolset = connected(remote, caller)
    remote.session, remote.expired = "2", status
    assert (run(toolset, "a", {}), remote.called) == ({"ok": True, "text": "a"}, ["a"])


def test_a_refused_key_is_named(remote, caller, run):
    toolset = connected(remote, caller)
    remote.routes["/mcp"] = Status(401)
    assert "it answered 401, so it wants a key" in run(toolset, "a", {})["text"]
    remote.given["remote"]["headers"] = {"Authorization": "Bearer wrong"}
    with pytest.raises(TercetError, match="answered 401, so the key was refused"):
        connected(remote, caller)


def test_a_server_with_no_tools_is_named_and_stops_nothing(remote, caller, caplog):
    remote.offers = {}
    assert not connected(remote, caller).tools and "remote offers no tools" in caplog.text


def test_a_changed_list_reaches_the_agent_and_approval_knows_a_tools_own_name(remote, store):
    remote.tools = dict.fromkeys(["unlock", "删除"])
    script = ToolScript(speak=[calls(("unlock", {})), calls(("hidden", {})), calls((tool_name("删除"), {}))])
    team = Team([Agent("A", mcp_servers=remote.given, approve_tools=["删除"])], max_round=1)
    assert build_graph(script.model, store, team=team).invoke({"message": "Go."}, thread())["__interrupt__"]
    assert remote.called == ["unlock", "hidden"]


def test_an_input_of_vs_code_is_named():
    given = {"inputs": [{"id": "api-key"}], "servers": {"s": {"command": "x", "env": {"KEY": "${input:api-key}"}}}}
    with pytest.raises(InputError, match=r"\$\{input:api-key\} asks VS Code.*Write \$\{API_KEY\}"):
        read_servers(given)
