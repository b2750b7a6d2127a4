"""A build's panels, at its end and on the way there."""

import re

import pytest
from playwright.sync_api import expect

from tercet.graphs import chatchain
from tercet.verify.products.pages import probe_browser
from tercet.viewer.reports import company_report, folder_report
from tests.conftest import thread
from tests.scripted import Script
from tests.viewer.browsing import status, tab, tour, viewing
from tests.viewer.stories import UNFENCED

pytestmark = pytest.mark.xdist_group("viewer-stories")


def history(dialogue):
    """Each entry, with the files as they stood after it."""
    files = {}
    for entry in dialogue:
        if "candidate" not in entry:
            files = {name: text for name, text in (files | entry.get("files", {})).items() if text is not None}
        yield entry, files


def test_files_and_verdict_follow_the_position(page, story):
    run = story("reviewed")
    page.goto(f"{run.url}&file=main.py")
    steps = list(history(run.state["dialogue"]))
    seen = tour(page, range(1, len(steps) + 1), ["Files", "Verdict"])
    for number, (turn, files) in enumerate(steps, 1):
        assert seen[f"Files {number}"].endswith(files.get("main.py", "No files at this point.").replace("\n", ""))
        if "report" in turn:
            assert seen[f"Verdict {number}"].startswith(f"{turn['report']['verdict']} {turn['report']['reason']}")
        if turn.get("undone"):
            assert seen[f"Verdict {number - 1}"].startswith("failed")
            assert seen[f"Verdict {number}"].startswith("verified")
    assert seen["Verdict 3"] == "Nothing has been checked at this point."
    expect(page.locator("h1")).to_have_text("Double a number.")


def test_each_change_stands_beside_its_cause(page, story):
    page.goto(story("reviewed").url)
    rounds = tab(page, "Rounds").locator(".round")
    for cause, change in {
        "Move it to": "about.py added",
        "Make it faster.": "1 / 0",
        "was undone": "# remark",
        "Say what it is.": "It is",
    }.items():
        beside = rounds.filter(has=page.locator(".cause", has_text=cause)).first
        expect(beside.locator(".pair > div").last).to_contain_text(change)
    assert rounds.nth(1).locator(".cause .body").inner_text().strip() == UNFENCED
    expect(rounds.filter(has_text="manual.md added").locator(".cause")).to_contain_text("It doubles a number.")


def test_a_loop_shows_each_of_its_outcomes_so_far(page, story):
    run = story("reviewed")
    page.goto(run.url)
    endings = tab(page, "Chain").locator(".loop", has_text="CodeReviewComment").locator(".ending")
    expect(endings).to_have_text([re.compile("Ran 3 rounds, ended by: approved"), re.compile("Ran 1 round,")])
    page.get_by_label("Position").fill("15")
    expect(endings).to_have_count(1)
    page.get_by_label("Position").fill("4")
    expect(endings).to_have_count(0)
    expect(page.locator(".node.active")).to_have_text("Coding")


def test_a_line_leads_to_the_call_that_wrote_it(page, story):
    run = story("reviewed")
    page.goto(run.url)
    tab(page, "Files").locator(".line", has_text="# remark").locator(".author").click()  # it was lost, and came back
    call = page.locator(".current .call[open]")
    expect(call).to_contain_text("NAME = 'doubler'")
    page.go_back()
    expect(page.locator(".shown")).to_contain_text("# remark")


def test_every_call_shows_its_exact_prompt(page, story):
    run = story("reviewed")
    page.goto(run.url)
    expect(page.locator(".call")).to_have_count(len(run.script.asked))
    page.locator(".call summary").evaluate_all("all => all.forEach((each) => each.click())")
    expect(page.locator(".call h4", has_text="reply")).to_have_count(len(run.script.asked))
    shown = page.locator(".call").evaluate_all(
        "all => all.map((call) => [...call.querySelectorAll('pre')].map((each) => each.textContent))"
    )
    assert [texts[:-1] for texts in shown] == [[each["content"] for each in one.messages] for one in run.script.asked]


def test_a_patch_with_its_checks_before_and_after(page, story):
    page.goto(story("patched").url)
    patch = tab(page, "Patch")
    added = patch.locator(".file", has_text="sums.py modified +1 −1").locator(".added")
    expect(added).to_have_text("return value / 2")
    expect(added.locator(".place").last).to_have_attribute("data-text", "26")
    old = tab(page, "Verdict").locator("tr", has_text="test_sums.py::test_old")
    expect(old.locator("[data-label='Written by']")).to_have_text("the project")
    expect(old.locator("[data-label='Before the change']")).to_have_text("failed")
    expect(page.locator("tr", has_text="test_odd").locator("[data-label='Written by']")).to_have_text("the model")


def test_candidates_side_by_side(page, story):
    page.goto(story("contested").url)
    candidates = tab(page, "Candidates").locator(".candidate")
    expect(candidates.locator("header .badge")).to_have_text(["failed", "failed", "verified", "chosen"])
    assert [sorted(each.locator(".name").all_inner_texts()) for each in candidates.all()] == [
        ["extra.py", "main.py"],
        ["main.py"],
        ["main.py"],
    ]
    writer = candidates.last.locator(".number").inner_text()
    expect(tab(page, "Files").locator(".author").first).to_have_attribute("data-text", writer)
    expect(page.locator(".files nav")).not_to_contain_text("extra.py")


def test_a_screenshot_of_the_product(page, story):
    if not probe_browser()[0]:
        pytest.skip("needs a browser in the sandbox")
    page.goto(story("pictured").url)
    expect(tab(page, "Verdict").locator("img")).not_to_have_js_property("naturalWidth", 0)
    expect(tab(page, "Files").locator(".shown")).to_contain_text("<h1>Doubler</h1>")
    expect(page.locator("#n")).to_have_count(0)


def test_a_folder_shows_what_the_store_does(page, story, shelf):
    page.goto(story("reviewed").url)
    stored = tour(page, [12, None])
    with viewing(folder_report(shelf.folder / "reviewed")) as viewer:
        page.goto(viewer.at())
        assert tour(page, [12, None]) == stored


def test_a_folder_shows_its_own_run_and_status(page, story, shelf, cli, tmp_path):
    story("reviewed")
    graph = chatchain.build_graph(Script().model, shelf.store, allow=[shelf.folder, tmp_path])
    inputs = {"task": "Change it again.", "source": "reviewed", "out": str(tmp_path / "again")}
    graph.invoke(inputs, thread("again"), interrupt_after=["Coding"])
    assert cli("export", "again", tmp_path / "exported").returncode == 0
    with viewing(folder_report(tmp_path / "exported")) as viewer:
        page.goto(viewer.at())
        expect(page.locator("h1")).to_have_text("Change it again.")
        expect(status(page)).to_have_text("interrupted")
        assert tour(page)["Verdict null"] == "Nothing has been checked at this point."


def test_a_company_that_has_not_run(page):
    with viewing(company_report("human")) as viewer:
        page.goto(viewer.at())
        expect(page.locator(".loop").nth(2)).to_contain_text("CodeReviewHuman Code Reviewer → Programmer")
        for text in "TestWriting", "up to 1 turn", "chooses from: Python", "You are Programmer", "git_management":
            expect(page.locator(".view")).to_contain_text(text)
