"""A report as Markdown. What a program or a model wrote stays text."""

import re

from tercet.verify.checks import Report

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_MARKUP = re.compile(r"[\\`*_<>\[\]&|#~]")


def written(report: Report) -> str:
    lines = [f"# Verdict: {report['verdict']}", "", _text(report["reason"]), ""]
    if report["strength"]:
        lines += [report["strength"], ""]
    lists = {
        "Requirements that no check mentions": report["unchecked"],
        "The project's tests that were changed": report["changed_tests"],
    }
    for title, entries in lists.items():
        if entries:
            lines += [f"## {title}", "", *(f"- {_text(entry)}" for entry in entries), ""]
    lines += ["## Checks", ""]
    for each in report["checks"]:
        lines.append(f"- **{each['status']}** ({each['kind']}, {each['origin']}) {_code(each['name'])}")
        if "before" in each:
            lines[-1] += f", {each['before']} before the change"
        if each["detail"]:
            lines += ["", *(f"      {_CONTROL.sub('', line)}" for line in each["detail"].splitlines()), ""]
    return "\n".join(lines).rstrip() + "\n"


def _one_line(text: str) -> str:
    return _CONTROL.sub("", " ".join(text.split()))


def _text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", _one_line(text))


def _code(text: str) -> str:
    longest = max(map(len, re.findall(r"`+", text)), default=0)
    fence = "`" * (longest + 1)
    return f"{fence} {_one_line(text)} {fence}"
