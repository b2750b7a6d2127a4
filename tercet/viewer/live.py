"""The store as a watching page needs it: a run is read once for each of its versions, and sent in parts."""

import threading
from collections import OrderedDict, defaultdict
from contextlib import suppress
from typing import Any

from tercet import compat
from tercet.checkpoints import Run
from tercet.errors import TercetError
from tercet.files import digest
from tercet.runs.local import Local
from tercet.viewer.cards import rendered
from tercet.viewer.changes import texts_for
from tercet.viewer.reports import Report, read_run

KEPT = 24  # runs


class Reports:
    def __init__(self, local: Local) -> None:
        self._local = local
        self._kept: OrderedDict[str, tuple[str, Report]] = OrderedDict()
        self._guard = threading.Lock()
        self._reading: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)

    def version(self, run: Run) -> str:
        """Return a text that changes whenever the report would. A finished parallel step is a pending write."""
        thread: Any = {"configurable": {"thread_id": run["run"]}}
        latest = list(filter(None, [self._local.store.get_tuple(thread)]))
        if latest and "subteam" in compat.next_nodes(latest[0].checkpoint):  # a team has checkpoints of its own
            latest += self._local.store.list(thread, limit=20)
        return digest(run, [(each.checkpoint["id"], len(each.pending_writes or [])) for each in latest])

    def report(self, run: Run, version: str) -> Report:
        name = run["run"]
        with self._reading[name]:
            kept_version, report = self._kept.get(name, ("", None))
            if report is None or kept_version != version:
                report = read_run(self._local, run)
            with self._guard:
                self._kept[name] = (version, report)
                self._kept.move_to_end(name)
                if len(self._kept) > KEPT:
                    self._kept.popitem(last=False)
        return report

    def read_ahead(self) -> None:
        """Have the newest runs ready, since reading a long one takes longer than drawing it."""
        with suppress(TercetError):
            for run in self._local.store.page(limit=KEPT // 2)[0]:
                self.report(run, self.version(run))


def part(report: Report, start: int, end: int | None, after: float = 0) -> dict[str, Any]:
    """Return the report with the turns from `start` (counted from `end` if negative) up to `end`, and no prompts.

    Only a chat is cut: the other workflows have few turns, and their panels are drawn from all of them. A build
    leaves out the versions of files that its turns up to the time `after` have already brought.
    """
    turns = report["turns"]
    if report["run"]["workflow"] == "chat":
        turns = turns[:end][start:]
    compared = report["parent"]["ours"] if "parent" in report else []
    named = [call for card in (*turns, *compared, *report["pending"]) for call in card["calls"]]
    calls = {call: {**report["calls"][call], "prompt": None} for call in named}
    texts = texts_for(turns, report["texts"], after) if "texts" in report else {}
    return {**report, "turns": [rendered(card) for card in turns], "calls": calls, "owners": None, "texts": texts}
