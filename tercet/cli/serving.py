"""The commands that run a server: view and mcp."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from tercet.cli.options import local_runner, with_settings


def view(
    folder: Annotated[Path | None, Argument(help="A built project to replay from its log.")] = None,
    config: Annotated[str | None, Option(help="Show a company's chain without running it.")] = None,
    port: Annotated[int, Option(min=0, max=65535, help="0 picks a free one.")] = 8737,
    browser: Annotated[bool, Option(help="Open the page.")] = True,
    read_only: Annotated[bool, Option("--read-only", help="Allow no answer, resume, stop, fork or apply.")] = False,
) -> None:
    """Watch, replay and steer runs in the browser, offline."""
    from tercet.viewer.app import serve
    from tercet.viewer.reports import company_report, folder_report

    single = folder_report(folder) if folder else company_report(config) if config else None
    serve(single or local_runner(), port, browser, lambda line: print(line, flush=True), read_only)


@with_settings
def mcp(*, settings: dict[str, Any]) -> None:
    """Serve build, ask and chat as MCP tools, over standard input and output."""
    import anyio

    from tercet.checkpoints import open_store
    from tercet.runs.local import Local
    from tercet.server.mcp import serve

    anyio.run(serve, Local(open_store(), trusted=False), settings)
