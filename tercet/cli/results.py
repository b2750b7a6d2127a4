"""A run's result as a person reads it, and as an exit status."""

from typing import Any

from tercet.cli.terminal import note, one_line, say
from tercet.errors import counted

WAITING, INTERRUPTED = 3, 130  # exit statuses
_COLOURS = {"verified": "bold green", "failed": "bold red", "unverified": "bold yellow"}


def exit_status(result: dict[str, Any]) -> int:
    if result["status"] == "done":
        return int(result.get("verdict") == "failed")
    return {"waiting": WAITING, "interrupted": INTERRUPTED, "running": INTERRUPTED}.get(result["status"], 1)


def print_result(result: dict[str, Any], server_flag: str) -> None:
    """Print the result, its notes and its usage. `server_flag` ends the commands that it suggests."""
    if result["workflow"] == "chat":
        _print_chat(result, server_flag)
    elif result["workflow"] == "build" and result["status"] == "done":
        _print_build(result, server_flag)
    elif result["status"] == "done":
        print_answer(result)
    for text in result.get("notes", []):
        note(text)
    if result["usage"]["calls"]:
        note(f"Run {result['run'][:8]}: {spent(result['usage'])}; stop reason: {result['stop_reason']}.", "dim")


def spent(usage: dict[str, Any]) -> str:
    cost = f", cost {usage['cost']:.4f}" if "cost" in usage else ""
    cached = f" ({usage['cached_tokens']:,} cached)" if usage.get("cached_tokens") else ""
    calls = counted(usage["calls"], "call")
    return f"{calls}, {usage['input_tokens']:,} tokens in{cached}, {usage['output_tokens']:,} out{cost}"


def _print_build(result: dict[str, Any], server_flag: str) -> None:
    report = result["report"]
    say(f"{result['verdict']}: {report['reason']}", _COLOURS[result["verdict"]])
    for check in report["checks"]:
        why = check["detail"] if check["status"] == "skipped" and check["detail"] not in report["reason"] else ""
        say(f"  {check['status']:11} {one_line(check['name'], 100)}" + (f": {one_line(why, 160)}" if why else ""))
    if report.get("strength"):
        say(report["strength"])
    for requirement in report.get("unchecked", []):
        say(f"Not checked: {one_line(requirement, 100)}")
    if result["summary"]:
        say(f"\n{result['summary']}\n")
    say(f"Project: {result['path']}")
    if not result["diffstat"]:
        say(f"Files:   {one_line(', '.join(result['files']), 300)}")
    if report["command"]:
        say(f"Run it:  {report['command']}")
    if result["diffstat"]:
        run, folder = result["run"] + server_flag, " --to DIR" if server_flag else ""
        say(f"\n{result['diffstat']}\n\nSee it:   tercet diff {run}\nApply it: tercet apply {run}{folder}")


def print_answer(result: dict[str, Any]) -> None:
    from tercet.retrieval.passages import place_of
    from tercet.retrieval.support.claims import marked

    support = result["support"] if result["sources"] else []  # an answer with no source says so itself
    say(result["answer"] if result.get("short") else marked(result["answer"], support))
    cited = [source for source in result["sources"] if source["cited"] and f"[{source['id']}]" in result["answer"]]
    if cited:
        say("\nSources:", "bold")
    for source in cited:
        say(f"[{source['id']}] {one_line(source['title'], 300)} ({place_of(source)})")
    places = {source["id"]: place_of(source) for source in result["sources"]}
    unchecked: dict[str, list[str]] = {}  # by reason, the places to compare
    for entry in support:
        place = places.get(entry["source"], "")
        if entry["status"] == "unchecked":
            unchecked.setdefault(entry["reason"], []).append(place)
        elif entry["status"] == "unsupported":
            note(f'Unsupported: "{one_line(entry["sentence"], 80)}": {entry["reason"]}.{_see([place])}', "red")
    for reason, own in unchecked.items():
        count = f"{len(own)} sentences" if len(own) > 1 else "1 sentence"
        note(f"Unchecked: {count}, because {reason}.{_see(own)}", "yellow")


def _see(places: list[str]) -> str:
    return f" See {'; '.join(dict.fromkeys(filter(None, places)))}." if any(places) else ""


def _print_chat(result: dict[str, Any], server_flag: str) -> None:
    from tercet.teams.messages import text_of

    for message in result["messages"]:
        say(f"{message['name']}:", "bold")
        say(f"{text_of(message)}\n")
        for source in message.get("sources", []):
            say(f"Source: {source['title']} ({source['location']})", "dim")
    if result["summary"] and result["summary"] != result["messages"][-1]["content"]:
        say("Summary:", "bold")
        say(result["summary"])
    if result["files"]:
        note(
            f"It made {', '.join(result['files'])}. Save them with: tercet export {result['run'][:8]} DIR{server_flag}"
        )
