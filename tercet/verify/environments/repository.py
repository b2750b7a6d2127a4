"""A stand-in for the project's git repository, for code that asks git for its version.

The real one stays outside the sandbox, since its history and settings may hold secrets.
"""

import os
import subprocess
from pathlib import Path

from tercet.privacy.ignored import ask_git

_ALONE = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
_AUTHOR = ("-c", "user.name=Tercet", "-c", "user.email=", "-c", "core.compression=0", "-c", "gc.auto=0")


def latest_tag(source: Path | None) -> str | None:
    """The tag that `git describe` starts from: "" if there is none, and None outside a repository."""
    if not source or not ask_git(source, "rev-parse", "HEAD"):
        return None
    return "".join(ask_git(source, "describe", "--tags", "--abbrev=0") or ()).strip()


def imitate(source: Path | None, copy: Path) -> None:
    """Commit a new copy's files, under the source's latest tag."""
    tag = latest_tag(source)
    if tag is None:
        return
    steps = [("init", "--template=", "-b", "main"), ("add", "--all"), ("commit", "--allow-empty", "-m", "The copy")]
    environment = {"PATH": os.environ.get("PATH", os.defpath), **_ALONE}
    for step in [*steps, ("tag", "-m", tag, "--", tag)] if tag else steps:
        subprocess.run(["git", *_AUTHOR, *step], cwd=copy, env=environment, capture_output=True)
