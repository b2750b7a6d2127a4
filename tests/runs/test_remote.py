"""What the commands make of a server's threads. tests/server has the real servers."""

from uuid import uuid4

import pytest

RUN = str(uuid4())


def serve_chat(server, values, interrupts=()):
    times = dict.fromkeys(("created_at", "updated_at"), "2026-01-01T00:00:00+00:00")
    thread = {"thread_id": RUN, "status": "idle", "metadata": {"graph_id": "chat"}, **times}
    state = {"values": values, "next": [], "interrupts": [{"id": "i", "value": value} for value in interrupts]}
    server.routes |= {f"/threads/{RUN}": thread, f"/threads/{RUN}/state": state, f"/threads/{RUN}/runs": []}


@pytest.mark.parametrize("value", ["Go on?", ["a", "b"], {"amount": 5}])
def test_a_tool_on_a_server_may_pause_with_any_value(cli, server, value):
    serve_chat(server, {"messages": []}, [value])
    waiting = cli("resume", RUN, "--server", server.url, "--json")
    assert (waiting.returncode, waiting.json["interrupt"]["value"]) == (3, value)


def test_a_suggested_command_names_the_server(cli, server):
    serve_chat(server, {"stop_reason": "round_limit", "files": {"a.txt": "A"}})
    assert f"tercet export {RUN[:8]} DIR --server {server.url}" in cli("resume", RUN, "--server", server.url).stderr
