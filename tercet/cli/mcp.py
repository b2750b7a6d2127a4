"""tercet mcp."""

from typing import Any

from tercet.cli.settings import with_settings


@with_settings
def mcp(*, settings: dict[str, Any]) -> None:
    """Serve build, ask and chat as MCP tools, over standard input and output."""
    import anyio

    from tercet.checkpoints import open_store
    from tercet.runs.local import Local
    from tercet.server.mcp import serve

    anyio.run(serve, Local(open_store(), trusted=False), settings)
