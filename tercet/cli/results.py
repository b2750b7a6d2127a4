"""A result as a person reads it, and as an exit status."""

from importlib import import_module
from typing import Any

from tercet.cli.terminal import note
from tercet.errors import counted


def exit_status(result: dict[str, Any]) -> int:
    if result["status"] == "done":
        return int(result.get("verdict") == "failed")
    return {"waiting": 3, "interrupted": 130, "running": 130}.get(result["status"], 1)


def print_result(result: dict[str, Any]) -> None:
    import_module(f"tercet.cli.{result['workflow']}").print_result(result)
    for text in result.get("notes", []):
        note(text)
    if result["usage"]["calls"]:
        note(f"Run {result['run'][:8]}: {spent(result['usage'])}; stop reason: {result['stop_reason']}.", "dim")


def spent(usage: dict[str, Any]) -> str:
    cost = f", cost {usage['cost']:.4f}" if "cost" in usage else ""
    cached = f" ({usage['cached_tokens']:,} cached)" if usage.get("cached_tokens") else ""
    calls = counted(usage["calls"], "call")
    return f"{calls}, {usage['input_tokens']:,} tokens in{cached}, {usage['output_tokens']:,} out{cost}"
