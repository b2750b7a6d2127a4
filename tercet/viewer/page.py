"""The page, with its style and scripts inside it."""

import json
from base64 import b64encode
from hashlib import sha256
from pathlib import Path
from string import Template

from tercet.viewer.reports import Report

_ASSETS = Path(__file__).with_name("assets")
_SCRIPTS = ("dom.js", "drawings.js", "dialogue.js", "tabs.js", "app.js")
_SIGNATURE = b'<meta name="generator" content="Tercet">'


def page(report: Report | None) -> str:
    """With a report it is self-contained. Without one it reads the store through the server that sent it."""
    script = "\n".join(_asset(name) for name in _SCRIPTS)
    style = _asset("style.css")
    policy = f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; img-src data:; base-uri 'none'"
    return Template(_asset("page.html")).substitute(
        policy=policy + "; connect-src 'self'" * (report is None),
        style=style,
        script=script,
        report=json.dumps(report).replace("<", "\\u003c"),
    )


def is_page(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _SIGNATURE in file.read(500)


def _asset(name: str) -> str:
    return (_ASSETS / name).read_text(encoding="utf-8")


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
