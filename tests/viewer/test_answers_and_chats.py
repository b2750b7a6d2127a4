"""The panels of ask and of chat."""

import pytest
from playwright.sync_api import expect

from tests.viewer.browsing import tab
from tests.viewer.stories import HOSTILE

pytestmark = pytest.mark.xdist_group("viewer")


def test_a_sentence_opens_its_passage(page, story):
    page.goto(story("answered").url)
    sentences = tab(page, "Answer").locator(".sentence")
    assert [each.get_attribute("data-kind") for each in sentences.all()] == ["supported", "unsupported"]
    sentences.first.press("Enter")
    expect(page.locator("dialog mark")).to_have_text("Parental leave lasts 16 weeks.")
    expect(page.locator("dialog")).to_contain_text(HOSTILE)
    page.keyboard.press("Escape")
    sentences.last.press("Enter")
    expect(page.locator("dialog")).to_contain_text("the source says 16, not 52")


def test_the_plan_as_it_stood(page, story):
    page.goto(story("answered").url)
    expect(page.locator("[data-turn='2'] .body")).to_contain_text("#E4 = LLM[Restate #E1]")
    plan = tab(page, "Plan")
    expect(plan.locator(".edge title")).to_have_text(["#E1 to #E4"])
    expect(plan.locator(".planned .badge")).to_have_text(["ok", "ok", "error", "ok", "ok"])
    expect(plan.locator(".rows").locator("th, td")).to_have_text(["team", "days", "North", "19", "South", "30"])
    page.get_by_label("Position").fill("3")
    expect(plan.locator(".planned .badge")).to_have_text(["ok", "pending", "pending", "pending"])
    expect(tab(page, "Answer")).to_have_text("There is no answer at this point.")


def test_tools_handoffs_teams_and_typed_replies(page, story):
    page.goto(story("chatted").url)
    turns = page.locator(".dialogue > li")
    expect(turns.nth(1).locator(".tool").locator(".name, dt, dd, pre")).to_have_text(
        ["calculator", "expression", "6 * 7", "42"]
    )
    expect(turns.nth(1)).to_contain_text("Hands off to Panel")
    expect(turns.nth(2).locator(".call")).to_contain_text(["Call by Reader", "Call by Editor"])
    turns.nth(2).locator(".inner > summary").click()
    expect(turns.nth(2).locator(".inner .body")).to_have_text(["Is it 42?", "Save it."])
    expect(turns.nth(5).locator("dt, dd")).to_have_text(["score", "5", "reason", "It is saved."])
    turns.nth(4).get_by_text("page.html", exact=True).click()
    expect(page.locator(".shown .line")).to_have_text(HOSTILE)
    expect(tab(page, "Speakers").locator("tr", has_text="#3")).to_contain_text("by a hand-off")


def test_time_and_tokens_follow_the_position(page, story):
    page.goto(story("chatted").url)
    expect(tab(page, "Time & tokens").locator(".timeline .bar")).to_have_count(6)
    expect(page.locator(".summary")).to_contain_text("6 calls · 90 tokens")
    page.get_by_label("Position").fill("2")
    expect(page.locator(".timeline .bar")).to_have_count(2)
    expect(page.locator(".summary")).to_contain_text("2 calls · 30 tokens")
