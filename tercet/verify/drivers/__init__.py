"""Programs that run inside the sandbox, beside the product. Tercet never imports them.

They are imported there as `tercet_drivers`. Those that the project's own interpreter runs (calls, tests, tracing and
the windows) use the standard library alone, and no syntax newer than Python 3.8.
"""

from __future__ import annotations

import json
import os
from functools import lru_cache
from pathlib import Path
from typing import Any

_EVENTS, _SETTINGS = os.environ.get("TERCET_EVENTS", ""), os.environ.get("TERCET_SETTINGS", "")
# Kept from now, because a test may replace them with mocks.
_open, _write, _close, _dumps = os.open, os.write, os.close, json.dumps


@lru_cache(maxsize=1)
def settings() -> dict[str, Any]:
    return dict(json.loads(Path(_SETTINGS).read_bytes()))


def tell(**event: object) -> None:
    """Report to Tercet, in one write, since several processes share the file."""
    log = _open(_EVENTS, os.O_WRONLY | os.O_APPEND)
    _write(log, (_dumps(event) + "\n").encode())
    _close(log)
