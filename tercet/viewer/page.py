"""The page, with its style and scripts inside it."""

import json
from base64 import b64encode
from functools import cache
from hashlib import sha256
from pathlib import Path
from string import Template
from typing import Literal

from tercet.viewer.reports import Report

Access = Literal["acts", "read-only", "locked"]  # locked: the report comes only with the token

_ASSETS = Path(__file__).with_name("assets")
_SCRIPTS = (
    *("preact", "basics", "state", "graph", "code", "calls", "dialogue", "build", "review"),
    *("company", "ask", "chat", "timeline", "actions", "approval", "list", "app"),
)
_STYLES = ("style", "panels")


def page(report: Report | None, access: Access = "read-only") -> str:
    """With a report it is self-contained. Without one it reads the store through the server that sent it."""
    script, style = _joined(_SCRIPTS, "js"), _joined(_STYLES, "css")
    policy = ["default-src 'none'", f"script-src {_hash(script)}", f"style-src {_hash(style)}", "img-src data:"]
    policy += ["base-uri 'none'", "form-action 'none'"]
    if report is None:
        policy.append("connect-src 'self'")
    return Template(_joined(("page",), "html")).substitute(
        policy="; ".join(policy),
        style=style,
        script=script,
        access=access,
        report=json.dumps(report).replace("<", "\\u003c"),
    )


@cache
def _joined(names: tuple[str, ...], suffix: str) -> str:
    return "\n".join((_ASSETS / f"{name}.{suffix}").read_text(encoding="utf-8") for name in names)


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
