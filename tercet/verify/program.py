"""How a project is started, and what a run of it shows."""

import re
import shlex
from dataclasses import dataclass
from pathlib import PurePosixPath

from tercet.project import syntax
from tercet.project.snapshot import Files
from tercet.sandbox import Outcome
from tercet.verify.checks import Check, Kind, check

WATCH_SECONDS = 6  # how long a program that is meant to keep running must stay up
_ENTRIES = ("main", "__main__", "app", "cli", "index", "run", "server", "game")
_NEEDS = {
    "display": r"^\s*(import|from) (tkinter|turtle|customtkinter)\b",
    "window": r"^\s*(import|from) (pygame|PyQt\d|PySide\d)\b",
    "port": r"serve_forever\(|\.listen\(|start_server\(|run_app\(|uvicorn\.run\(|\bFlask\(|^\s*from bottle\b",
    "terminal": r"^\s*(import|from) (curses|termios|tty|msvcrt|textual)\b",
    "arguments": r"\bargv\b|^\s*(import|from) (argparse|click|typer|optparse|fire)\b",
    "input": r"\binput\(|\bstdin\b|\bgetpass\(|\bfileinput\b|readFileSync\(0|\bcmdloop\(",
}
_ENDLESS = re.compile(
    r"\b(forever|daemon|continuously|keeps? running|until (it is )?(stopped|interrupted|killed|ctrl))\b"
    r"|\bevery (\d+ )?(second|minute|hour)s?\b",
    re.I,
)
_OFFLINE = re.compile(
    r"Network is unreachable|name resolution|Name or service not known|EAI_AGAIN|ENOTFOUND|ENETUNREACH"
)
_DEFECT = re.compile(
    r"^(Name|Type|Attribute|Import|ModuleNotFound|UnboundLocal|Recursion|Reference|Syntax)Error\b", re.M
)


@dataclass(frozen=True)
class Program:
    command: tuple[str, ...]
    entry: str
    needs: frozenset[str]
    endless: bool

    @property
    def takes_input(self) -> bool:
        return bool(self.needs & {"arguments", "input"}) and not self.needs & {"display", "window"}

    def assess(self, outcome: Outcome, command: list[str], sample: bool) -> Check:
        """What one run shows. A `sample` run had the tester's arguments and input; any other had only guesses."""
        kind: Kind = "test" if sample else "run"
        name, output = f"run {shlex.join(command)}", outcome.output[-1500:]
        crash = re.search(r"^Traceback \(most recent|^\s+at .+:\d+", outcome.stderr, re.M)
        last = outcome.stderr.strip().rpartition("\n")[2]

        def unknown(why: str) -> Check:
            return check(name, kind, "skipped", why)

        def passed(how: str) -> Check:
            return check(name, kind, True, how, shows_it_runs=True)

        if outcome.code and _OFFLINE.search(outcome.output):
            return unknown("the program needs the network, which the sandbox does not give")
        if outcome.limit == "time" and self.endless and not crash:
            if "port" in self.needs and not outcome.listening:
                return check(name, kind, False, f"{output}\nthe server never listened on a port")
            if (status := max(outcome.listening.values(), default=0)) >= 500:
                return check(name, kind, False, f"{output}\nGET / gave status {status}")
            return passed(f"it is meant to keep running, and did so for {WATCH_SECONDS} seconds without an error")
        if sample and last.startswith("EOFError"):
            return passed("it took all of the sample input, and asked for more")
        if not sample and self.takes_input and not _DEFECT.search(outcome.stderr):
            usage = re.search(r"\busage\b", outcome.output, re.I)
            if "arguments" in self.needs and (usage or (outcome.code and (not crash or "argv" in outcome.stderr))):
                return unknown("the program needs arguments, and no valid ones are known. Add an example or --check")
            if "input" in self.needs and outcome.code != 0 and (outcome.limit or _blames_input(last) or not crash):
                return unknown("the program needs input, and no valid input is known. Add an example or --check")
        if outcome.code == 0 and not crash:
            return passed("exit status 0")
        if outcome.limit:
            return check(name, kind, False, f"{output[-500:]}\nthe program was {outcome.ending}".strip())
        return check(name, kind, False, f"{outcome.ending}\n{output}".strip())


def _blames_input(error: str) -> bool:
    return bool(
        re.match(r"(EOF|Value|Index|Key|FileNotFound|ZeroDivision|[\w.]*(JSONDecode|Statistics))Error|StopIter", error)
    )


def find_program(files: Files, task: str) -> Program | None:
    sources = syntax.python_sources(files)
    entries = [name for name, text in sources.items() if syntax.acts(text) and PurePosixPath(name).stem != "setup"]
    imported = {module for text in sources.values() for module in syntax.imports(text)}
    entries = [name for name in entries if syntax.module_name(name) not in imported or "__main__" in sources[name]]
    if not sources and not any(name.endswith(".html") and "/" not in name for name in files):
        sources = {name: text for name, text in files.items() if name.endswith((".js", ".mjs", ".cjs"))}
        entries = [name for name in sources if not syntax.is_test(name)]
    if not entries:
        return None

    def likelihood(name: str) -> tuple[int, bool, int]:
        stem = PurePosixPath(name).stem
        return _ENTRIES.index(stem) if stem in _ENTRIES else 99, "__main__" not in files[name], name.count("/")

    entry = min(entries, key=likelihood)
    command: tuple[str, ...] = (
        "python" if entry.endswith(".py") else "node",
        f"./{entry}" if entry.startswith("-") else entry,
    )
    if str(PurePosixPath(entry).with_name("__init__.py")) in files and "/" in entry and not entry.startswith("src/"):
        command = ("python", "-m", syntax.module_name(entry).removesuffix(".__main__"))
    text = "\n".join(sources.values())
    needs = frozenset(need for need, sign in _NEEDS.items() if re.search(sign, text, re.M))
    return Program(command, entry, needs, bool(needs & {"display", "window", "port"} or _ENDLESS.search(task)))
