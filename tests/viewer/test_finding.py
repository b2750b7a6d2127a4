"""Finding a run among many, and a turn in a long one."""

import pytest
from playwright.sync_api import expect

from tercet.graphs import chat, rewoo
from tests.conftest import thread
from tests.scripted import Script
from tests.viewer.browsing import go_to, press, tab

pytestmark = pytest.mark.xdist_group("viewer-stories")


def test_the_list_filters_searches_and_pages(page, viewer, store):
    rewoo.build_graph(Script().model, store).invoke({"question": "Où est le café?"}, thread("question"))
    chat.build_graph(Script().model, store).invoke({"team": "joke"}, thread("joke"))
    forks = [store.fork("joke", "z") for _ in range(60)]
    page.goto(viewer.at())
    rows = page.locator("tbody tr")
    expect(rows).to_have_count(50)
    expect(rows.first).to_contain_text("fork of joke")
    press(page, "Older")
    expect(page.locator(".pages")).to_contain_text("51–62 of 62")
    page.get_by_label("Status").select_option("done")
    expect(rows).to_have_count(2)
    page.get_by_label("Workflow").select_option("chat")
    expect(rows).to_have_count(1)
    page.go_back()
    page.reload()
    expect(rows).to_have_count(2)
    page.get_by_label("Status").select_option("")
    for query, found in {"OU CAFE": "Où est", forks[7][:8]: forks[7][:8]}.items():
        page.get_by_label("Search runs").fill(query)
        expect(rows).to_have_count(1)
        expect(rows).to_contain_text(found)


def test_a_search_finds_a_word_far_into_a_task_and_the_runs_that_failed(page, viewer, store):
    chat.build_graph(Script().model, store).invoke({"team": "joke", "message": "Well. " * 900 + "Otters!"}, thread())
    with pytest.raises(Exception, match="division"):
        chat.build_graph(Script(speak=lambda _: 1 / 0).model, store).invoke({"team": "joke"}, thread("broken"))
    page.goto(viewer.at())
    rows = page.locator("tbody .facts")
    for query, found in {"otters": ["t"], "failed": ["broken"], "none": [], "division": ["broken"]}.items():
        page.get_by_label("Search runs").fill(query)
        expect(rows).to_have_text(found)
    assert len(store.find("t")["task"]) == 500


@pytest.mark.parametrize("name", ["Dialogue", "Speakers"])
def test_the_page_follows_a_replay_and_goes_to_a_typed_turn(page, story, name):
    page.goto(f"{story('counted').url}&tab={name}")
    for turn in 170, 60:
        go_to(page, turn)
        expect(page.locator(f"[data-turn='{turn}']")).to_be_in_viewport()
    for turn in range(61, 67):
        press(page, "Step forward" if turn < 66 else "Play")
        expect(page.locator(f"[data-turn='{turn}']")).to_be_in_viewport()
        expect(page.get_by_label("Go to turn")).to_be_in_viewport()
    press(page, "Pause")
    go_to(page, 9999)
    expect(page.get_by_label("Go to turn")).to_have_value("202")


def test_a_link_to_a_turn_of_a_long_chat(page, story):
    page.goto(f"{story('counted').url}&at=150")
    current = page.locator(".current .body")
    expect(current).to_have_text("Number 150")
    expect(current).to_be_in_viewport()
    expect(page.locator(".turn")).to_have_count(40)
    page.keyboard.press("ArrowRight")
    expect(current).to_have_text("Number 151")
    page.get_by_role("button", name="Show earlier turns").click()
    expect(page.locator(".turn .body").first).to_have_text("Number 71")
    expect(tab(page, "Speakers").locator("tr").last).to_contain_text("#151")
    page.keyboard.press("ArrowLeft")
    expect(current).to_have_text("Number 151")
    page.get_by_label("Position").fill("5")
    expect(current).to_have_text("Number 5")
    page.go_back()
    expect(current).to_have_text("Number 151")
    page.go_back()
    expect(page.get_by_role("tab", selected=True)).to_have_text("Speakers")
