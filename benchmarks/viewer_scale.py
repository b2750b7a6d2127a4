"""Opening a chat of 5,000 turns against one of 100, and the list of 10,000 runs against one of 100, in Chromium.

    python -m benchmarks.viewer_scale [FOLDER]

FOLDER keeps the stores for the next time. A figure is the CPU time of the server and the browser together, from the
address being entered to the turn or the row being on the screen: the median of ROUNDS.
"""

import random
import shutil
import string
import sys
import tempfile
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import median

import psutil
from playwright.sync_api import sync_playwright

from tercet.checkpoints import open_store
from tercet.graphs.chat import build_graph
from tercet.runs.local import Local
from tercet.viewer.page import page as html_page
from tercet.viewer.reports import run_report
from tests.conftest import thread
from tests.scripted import Script
from tests.viewer.browsing import viewing

ROUNDS = 5
TURNS, RUNS = (100, 5000), (100, 10_000)


def store_chat(store, turns):
    chance = random.Random(0)
    words = ["".join(chance.choices(string.ascii_lowercase, k=chance.randint(2, 9))) for _ in range(2000)]
    script = Script(speak=lambda asked: " ".join(chance.choices(words, k=75)))
    team = {"agents": [{"name": name} for name in ("Ann", "Bob", "Cy")], "speaker_selection_method": "round_robin"}
    graph = build_graph(script.model, store, team=team | {"max_round": turns}, context_window=8192)
    graph.invoke({"message": "Talk."}, thread(f"t{turns}"))


def store_runs(store, count):
    build_graph(Script().model, store).invoke({"team": "joke"}, thread("first"))
    for _ in range(count - 1):
        store.fork("first", "z")


def cpu_seconds():
    """By process: this one, which is the server, and the browser's."""
    used = {0: time.process_time()}
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if "chrom" in child.name():
                used[child.pid] = sum(child.cpu_times()[:2])
    return used


def cost(page, url, selector):
    page.goto("about:blank")
    page.wait_for_timeout(300)
    before = cpu_seconds()
    page.goto(url)
    page.wait_for_selector(selector)
    page.evaluate("new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)))")
    return sum(seconds - before.get(pid, 0) for pid, seconds in cpu_seconds().items())


def compare(title, small, large):
    rounds = [(small(), large()) for _ in range(ROUNDS)]
    few, many = map(median, zip(*rounds, strict=True))
    print(f"| {title} | {few:.2f} s | {many:.2f} s | {many / few:.1f} |", flush=True)


def chats(page, folder):
    def served(turns, share, is_read):
        at = int(turns * share)
        with viewing(store) as viewer:
            cost(page, viewer.at("run=other"), ".turn")  # a server's first run also builds the workflow's graph
            if is_read:
                cost(page, viewer.at(f"run=t{turns}"), ".turn")
            return cost(page, viewer.at(f"run=t{turns}&at={at}"), f"[data-turn='{at}']")

    def exported(turns):
        at = turns * 7 // 10
        return cost(page, f"{(folder / f'{turns}.html').as_uri()}#at={at}", f"[data-turn='{at}']")

    with open_store(folder / "chats.sqlite") as store:
        if not store.options("other"):
            build_graph(Script().model, store).invoke({"team": "joke"}, thread("other"))
        for turns in TURNS:
            if not store.options(f"t{turns}"):
                store_chat(store, turns)
            (folder / f"{turns}.html").write_text(html_page(run_report(Local(store), store.find(f"t{turns}"))))
        for share, is_read in (0.7, False), (0.5, True), (1, True):
            title = f"At {share:.0%}, {'already' if is_read else 'not yet'} read by the server"
            compare(title, *(partial(served, turns, share, is_read) for turns in TURNS))
    compare("At 70%, an exported page", *(partial(exported, turns) for turns in TURNS))


def lists(page, folder):
    def listed(count, address):
        with open_store(folder / f"{count}.sqlite") as store, viewing(store) as viewer:
            return cost(page, viewer.at(address), "tbody tr")

    for count in RUNS:
        with open_store(folder / f"{count}.sqlite") as store:
            if not store.options("first"):
                store_runs(store, count)
    for title, address in ("The list's second page", "page=2"), ("A search and a filter", "q=joke&status=done"):
        compare(title, *(partial(listed, count, address) for count in RUNS))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary, sync_playwright() as playwright:
        place = Path(sys.argv[1] if sys.argv[1:] else temporary).resolve()
        place.mkdir(exist_ok=True)
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        chats(tab, place)
        lists(tab, place)
