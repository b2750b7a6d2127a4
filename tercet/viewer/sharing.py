"""Taking secrets and this machine's folders out of a page that will be shared."""

import re
import sys
import tempfile
from base64 import b64decode
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from tercet.files import home
from tercet.privacy.masks import mask_for
from tercet.project import bases
from tercet.project.private import mask_of
from tercet.project.snapshot import Snapshot


def scrubber(state: Mapping[str, Any], log: object, options: Mapping[str, Any]) -> Callable[[Any], Any]:
    """Return a function that copies plain JSON without this machine's folders and the secrets in the run or `log`."""
    base = state.get("base", "")
    of_project = mask_of(Snapshot(base if bases.is_stored(base) else ""))
    made = [b64decode(data).decode(errors="replace") for data in state.get("workspace", {}).values()]
    of_run = mask_for(
        of_project.hide([log, state.get("evidence"), state.get("sources"), state.get("context_variables"), made])
    )
    shorten = _shortener(state, options)
    return lambda value: shorten(of_run.hide(of_project.hide(value)))


def _shortener(state: Mapping[str, Any], options: Mapping[str, Any]) -> Callable[[Any], Any]:
    """Return a function that copies plain JSON, with the paths in it relative to the run's folder or cut to their name.

    Only known folders are touched, so that `#!/usr/bin/env python` in a program stays as it was written.
    """
    graph = options.get("graph", {})
    models = [state.get("settings", {}).get("model"), *state.get("settings", {}).get("models", {}).values()]
    named = [state.get(key) for key in ("source", "path", "out")] + state.get("docs", []) + graph.get("allow", [])
    named += [graph.get(key) for key in ("python", "modules", "mcp")]
    named += [model.removeprefix("hf:") for model in models if model]
    own = [home(), sys.prefix, Path(__file__).parents[2], Path(sys.base_prefix, "lib")]
    short = {str(path): path.name for path in _absolute([*own, *named])}
    short |= {tempfile.gettempdir(): "$TMPDIR", str(Path.home()): "~"}
    for folder in _absolute([options.get("folder")]):
        short = {path: name for path, name in short.items() if not Path(path).is_relative_to(folder)}
        short |= {f"{folder}/": "", str(folder): "."}
    longest_first = sorted(short, key=len, reverse=True)
    choices = (re.escape(path) + ("" if path.endswith("/") else r"(?![\w-])") for path in longest_first)
    pattern = re.compile(rf"(?:file://|(?<![\w/+.~-]))({'|'.join(choices)})")

    def shortened(value: Any) -> Any:
        if isinstance(value, str):
            return pattern.sub(lambda found: short[found[1]], value) if "/" in value else value
        if isinstance(value, Mapping):
            return {shortened(key): shortened(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [shortened(each) for each in value]
        return value

    return shortened


def _absolute(names: Iterable[object]) -> list[Path]:
    paths = [Path(name) for name in names if isinstance(name, str | Path)]
    return [path for path in paths if path.is_absolute() and path.name]
