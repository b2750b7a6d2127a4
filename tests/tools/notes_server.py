"""An MCP server on the official package. It notes its process ids in the file STARTS. With a port it serves HTTP."""

import os
import subprocess
import sys
import time
from pathlib import Path

from mcp.server.mcpserver import Context, MCPServer

server = MCPServer("notes")


@server.tool()
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@server.tool(name="env.read")
def read(name: str) -> str:
    """A variable of the server's environment."""
    return os.environ.get(name, "unset")


@server.tool()
def header(context: Context) -> str:
    """Whether the request was signed."""
    return f"signed: {context.request_context.request.headers.get('authorization') == 'Bearer open-sesame'}"


@server.tool()
async def hang() -> str:
    """Blocks the whole server."""
    time.sleep(600)
    return ""


@server.tool()
def die() -> str:
    """Ends the server."""
    os._exit(1)


if __name__ == "__main__":
    if sys.argv[1:]:
        server.run("streamable-http", port=int(sys.argv[1]))
    child = subprocess.Popen(["sleep", "600"], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    with Path(os.environ["STARTS"]).open("a") as file:
        file.write(f"{os.getpid()} {child.pid}\n")
    server.run()
