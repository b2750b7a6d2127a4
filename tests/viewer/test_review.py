"""A programmer's work with tools, and its change as a person reviews and applies it."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.conftest import thread, write
from tests.nodes.chatchain.engineers import FIX, SHOP, TASK, TEST, Engineer, call, graph, shop
from tests.viewer.browsing import go_to, press, tab
from tests.viewer.stories import HOSTILE

pytestmark = pytest.mark.xdist_group("viewer-stories")


def rows(view):
    """The table of checks: for each, its cells by their columns."""
    found = view.locator("tbody tr").evaluate_all(
        "rows => rows.map((row) => [...row.cells].map((cell) => [cell.dataset.label, cell.firstChild.textContent]))"
    )
    return {cells[0][1].rpartition("::")[2]: dict(cells[1:]) for cells in found}


def test_each_command_has_its_output_and_each_edit_its_diff(page, story):
    run = story("engineered")
    page.goto(run.url)
    command = page.locator(".dialogue > li", has_text="$ python -c")
    expect(command.locator(".action pre")).to_contain_text(["; exit 3", f"2\n{HOSTILE}"])
    expect(command.locator(".badge")).to_have_text("failed")
    expect(page.locator(".action > summary .name").first).to_have_text("search total")
    expect(page.locator(".question")).to_have_text([f"Is the first price a deposit? {HOSTILE}", "No, it counts."])
    expect(page.locator(".change", has_text="shop.py").locator(".added")).to_have_text(
        ["return sum(prices[2:])", "return sum(prices)"]
    )
    expect(page.locator(".call")).to_have_count(len(run.script.asked))
    go_to(page, 2)
    expect(page.locator(".node.active")).to_have_text("Tools")


def test_the_summary_the_evidence_and_the_diff(page, story):
    page.goto(story("engineered").url)
    patch = tab(page, "Patch")
    expect(patch.locator(".outcome .badge")).to_have_text("verified")
    expect(patch.locator(".own-words")).to_contain_text(f"It now adds them all.Doubt: {HOSTILE}")
    assert rows(patch)["test_total_has_the_first_price"] == {
        "Written by": "the model",
        "Before the change": "failed",
        "After the change": "passed",
    }
    assert rows(patch)["test_alone (2 cases)"] == rows(patch)["test_total_has_the_first_price"]
    expect(patch.locator(".file .name")).to_have_text(["shop.py", "tests/test_alone.py", "tests/test_total.py"])
    patch.locator(".added .author").first.click()
    expect(page.locator(".current .added")).to_have_text("return sum(prices)")


def test_each_column_of_the_checks_is_what_it_says(page, story):
    run = story("engineered")
    failed = next(at for at, turn in enumerate(run.state["dialogue"], 1) if "report" in turn)
    page.goto(run.url)
    assert rows(tab(page, "Verdict"))["test_total_has_the_first_price"][f"Earlier version (#{failed})"] == "failed"
    expect(tab(page, "Rounds").locator(".cause")).to_contain_text(["Totals are too low.", "failed"])
    page.goto(story("patched").url)  # its one version was checked several times, with more tests
    expect(tab(page, "Verdict").locator("th")).to_have_text(
        ["Check", "Written by", "Before the change", "After the change"]
    )


def test_apply_shows_a_conflict_and_then_makes_the_change(page, story):
    page.goto(f"{story('engineered').url}&tab=Patch")
    write("shop/shop.py", mine := SHOP["shop.py"].replace("[1:]", "[:9]"))
    press(page, "Apply")
    expect(page.locator(".conflicts li")).to_contain_text("shop.py: the lines that the run changes, near line 2")
    expect(page.locator(".file", has_text="conflict").locator(".name")).to_have_text("shop.py")
    assert Path("shop/shop.py").read_text() == mine and not Path("shop/tests/test_total.py").exists()
    write("shop/shop.py", mine := SHOP["shop.py"].replace("len(prices)", "len(list(prices))"))
    press(page, "Apply")
    expect(page.locator(".apply .notice")).to_contain_text("Applied. It changed shop.py, tests/")
    assert Path("shop/shop.py").read_text() == mine.replace("[1:]", "")
    press(page, "Apply")
    expect(page.locator(".apply .notice")).to_have_text("The folder already has the change.")


def test_after_the_users_own_edits_the_page_has_the_patch_that_diff_prints(page, viewer, store, cli, nothing_runs):
    shop()
    graph(Engineer([FIX, TEST], "The first price counts."), store).invoke(TASK, thread())
    cli("apply", "t")
    write("shop/shop.py", Path("shop/shop.py").read_text().replace("len(prices)", "len(list(prices))"))
    note = call("edit", path="shop.py", old="def total", new="# Cents.\ndef total")
    graph(Engineer(note, "It says cents."), store).invoke({"task": "Say the unit.", "follow_up": True}, thread())
    page.goto(viewer.at("run=t&tab=Patch"))
    expect(page.get_by_role("button", name="Apply anyway")).to_be_visible()
    expect(page.locator(".file").locator(".name, .added, .removed")).to_have_text(["shop.py", "# Cents."])
    assert list(cli("diff", "t", "--json").json["changed"]) == ["shop.py"]


def test_a_compaction_of_the_programmers_history(page, viewer, store, nothing_runs):
    class Reader(Engineer):
        def __call__(self, asked):
            if "about to be cleared" in asked.last:
                self.moves = [FIX, "Done."]
                return "I have read a lot."
            return super().__call__(asked)

    shop(**{f"{number}.txt": f"line {number}\n" * 600 for number in range(9)})
    script = Reader(*(call("read", path=f"{number}.txt") for number in range(9)))
    graph(script, store, context_window=12_000).invoke(TASK, thread())
    page.goto(viewer.at("run=t"))
    page.locator(".compaction summary").click()
    expect(page.locator(".compaction pre")).to_contain_text("I have read a lot.")
