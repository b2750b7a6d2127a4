"""The panels of ask and of chat."""

import pytest
from playwright.sync_api import expect

from tests.viewer.browsing import go_to, tab
from tests.viewer.stories import HOSTILE, LONG_NUMBER

pytestmark = pytest.mark.xdist_group("viewer-stories")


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


def test_a_long_answer_has_its_sections_and_tables_and_a_citation_opens_its_evidence(page, story):
    page.goto(story("reported").url)
    answer = tab(page, "Answer").locator(".document").first
    expect(answer.get_by_role("heading")).to_have_text(["Leave", "By kind", "What to do"])
    expect(answer.locator("th, td")).to_have_text(["Kind", "Weeks", "Parental", "16 1", "Study", "3 1"])
    expect(answer.locator("ol > li")).to_have_text(["Ask your manager first 1.", "Then fill in <form>:"])
    expect(answer.locator("pre")).to_have_text("<b>Ask your manager first</b>")
    expect(answer.locator("[data-kind=unsupported]")).to_have_text(["It is paid for 52 weeks 1.", "unsupported"])
    answer.locator("tr", has_text="Study").get_by_label("Source 1").click()
    expect(page.locator("dialog mark")).to_have_text("Study leave is 3 weeks.")


def test_a_follow_up_leaves_the_whole_conversation_in_view(page, story):
    page.goto(story("reported").url)
    expect(tab(page, "Answer").locator(".lead")).to_have_text(["Write up our leave.", "Whom do I ask?"])
    expect(page.locator(".answer")).to_contain_text(["By kind", "Ask your manager first"])
    expect(page.locator(".answer").last).to_be_in_viewport()
    expect(tab(page, "Sources").locator(".exchange")).to_have_count(2)
    go_to(page, 4)
    expect(tab(page, "Answer").locator(".lead")).to_have_text("Write up our leave.")


def test_replies_side_by_side_shared_values_a_compaction_and_the_cache(page, story):
    page.goto(story("abreast").url)
    cards = page.locator(".abreast").first.locator(".card")
    expect(cards.locator("> header strong")).to_have_text(["Buyer", "Seller", "Carrier"])
    assert len({each.bounding_box()["y"] for each in cards.all()}) == 1
    page.locator(".compaction summary").first.click()
    expect(page.locator(".compaction pre")).to_have_text(f"They settled on Monday. {HOSTILE}")
    expect(page.locator(".summary")).to_contain_text("80% of input cached")
    expect(page.locator(".call summary").first).to_contain_text("10 in (8 cached)")
    values = tab(page, "Shared values").locator(".shared").locator("dt, dd")
    assert dict(zip(*[iter(values.all_inner_texts())] * 2, strict=True)) == {"order": str(LONG_NUMBER), "shop": "North"}
    expect(page.locator("tr").last).to_contain_text("Buyer, with book")
    go_to(page, 1)
    expect(page.locator(".shared")).to_contain_text("ordernull")
    expect(page.locator(".shared")).to_contain_text("shopNorth")


def test_the_plan_as_it_stood(page, story):
    page.goto(story("answered").url)
    expect(page.locator("[data-turn='2'] .body")).to_contain_text("#E4 = LLM[Restate #E1]")
    plan = tab(page, "Plan")
    expect(plan.locator(".edge title")).to_have_text(["#E1 to #E4"])
    expect(plan.locator(".planned .badge")).to_have_text(["ok", "ok", "error", "ok", "ok"])
    expect(plan.locator(".rows").locator("th, td")).to_have_text(["team", "days", "North", "19", "South", "30"])
    page.get_by_label("Position").fill("3")
    expect(plan.locator(".planned .badge")).to_have_text(["ok", "pending", "pending", "pending"])
    expect(tab(page, "Answer")).to_contain_text("There is no answer at this point.")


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
