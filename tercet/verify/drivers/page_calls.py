"""Runs the task's call examples in a page, where its scripts have their document."""

from pathlib import Path

from . import settings, tell
from .browsing import Tab, launched

_FIND = """async ([files, names]) => {
    const found = {};
    for (const name of names) {
        found[name] = (0, eval)(`typeof ${name} === "undefined" ? undefined : ${name}`);
        for (const file of files) found[name] ??= (await import(`/${file}`))[name];
    }
    return found;
}"""


def main() -> None:
    compare = Path(__file__).with_name("compare.js").read_text()
    with launched() as browser:
        tab = Tab(browser)
        tab.open(settings()["page"])
        names = tab.page.evaluate_handle(_FIND, [settings()["files"], settings()["names"]])
        arguments = [names, settings()["examples"], settings().get("calls", [])]
        for event in tab.page.evaluate(f"given => ({compare})(...given)", arguments):
            tell(**event)
