"""An MCP server of the older protocol, with no package, so it starts at once. It notes its process id in STARTS."""

import json
import os
import sys
from pathlib import Path

TOOLS = {"add": lambda a, b: a + b, "env.read": lambda name: os.environ[name]}


def answer(method, given):
    if method == "initialize":
        about = {"name": "bare", "version": "1"}
        return {"result": {"protocolVersion": "2025-03-26", "capabilities": {"tools": {}}, "serverInfo": about}}
    if method == "tools/list":
        return {"result": {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in TOOLS]}}
    if method == "tools/call":
        return {"result": {"content": [{"type": "text", "text": str(TOOLS[given["name"]](**given["arguments"]))}]}}
    return {"error": {"code": -32601, "message": "Method not found"}}


if __name__ == "__main__":
    with Path(os.environ["STARTS"]).open("a") as file:
        file.write(f"{os.getpid()}\n")
    print("A banner, which is not JSON.", flush=True)
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            reply = answer(request["method"], request.get("params"))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
