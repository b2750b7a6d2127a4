"""A result as a person reads it, and as an exit status."""

from typing import Any

from tercet.cli.terminal import note, one_line, say

_COLOURS = {"verified": "bold green", "failed": "bold red", "unverified": "bold yellow"}


def exit_status(result: dict[str, Any]) -> int:
    if result["status"] == "done":
        return int(result.get("verdict") == "failed")
    return {"waiting": 3, "interrupted": 130, "running": 130}.get(result["status"], 1)


def print_result(result: dict[str, Any]) -> None:
    if result["workflow"] == "chat":
        _chat(result)
    elif result["status"] == "done":
        (_build if result["workflow"] == "build" else _ask)(result)
    for text in result.get("notes", []):
        note(text)
    if result["usage"]["calls"]:
        note(f"Run {result['run'][:8]}: {spent(result['usage'])}; stop reason: {result['stop_reason']}.", "dim")


def spent(usage: dict[str, Any]) -> str:
    cost = f", cost {usage['cost']:.4f}" if "cost" in usage else ""
    return f"{usage['calls']} calls, {usage['input_tokens']:,} tokens in, {usage['output_tokens']:,} out{cost}"


def _build(result: dict[str, Any]) -> None:
    report = result["report"]
    say(f"{result['verdict']}: {report['reason']}", _COLOURS[result["verdict"]])
    for check in report["checks"]:
        say(f"  {check['status']:8} {one_line(check['name'], 100)}")
    say(f"Project: {result['path']}\nFiles:   {one_line(', '.join(result['files']), 300)}")
    if report["command"]:
        say(f"Run it:  {report['command']}")


def _ask(result: dict[str, Any]) -> None:
    say(result["answer"])
    if cited := [source for source in result["sources"] if f"[{source['id']}]" in result["answer"]]:
        say("\nSources:", "bold")
        for source in cited:
            say(f"[{source['id']}] {source['title']} ({source['location']})")


def _chat(result: dict[str, Any]) -> None:
    for message in result["messages"]:
        say(f"{message['name']}:", "bold")
        say(f"{message['content']}\n")
    if result["summary"] and result["summary"] != result["messages"][-1]["content"]:
        say("Summary:", "bold")
        say(result["summary"])
