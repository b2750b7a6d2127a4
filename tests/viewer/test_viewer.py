"""The viewer in headless Chromium."""

import os
import shutil
import threading
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from tercet import Agent, Team
from tercet.graphs import chat, chatchain, rewoo
from tests.conftest import TERCET, free_port, thread, write
from tests.scripted import PROGRAM, Script, block, plan
from tests.services import running, serving

CHROMIUM = os.environ.get("TERCET_TEST_CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
HOSTILE = "</script><script>window.hit=1</script><img src=x onerror='window.hit=1'>"
HOSTILE += " ![i](http://127.0.0.1:9/i) [l](javascript:hit=1)"
pytestmark = [pytest.mark.skipif(not CHROMIUM, reason="needs Chromium"), pytest.mark.xdist_group("viewer")]
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser):
    page, problems, requests = browser.new_page(), [], []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: problems.append(message.text) if "Content Security" in message.text else None)
    page.on("request", lambda request: requests.append(request.url))
    yield page
    assert not problems and page.evaluate("window.hit") is None
    assert all(url.startswith(page.url.partition("#")[0]) for url in requests)
    page.close()


@contextmanager
def viewing(*arguments):
    url, log = f"http://127.0.0.1:{(port := free_port())}/", Path("view.log")
    with running([*TERCET, "view", "--no-browser", "--port", str(port), *arguments], log) as process:
        serving(process, url, log)
        yield url


def shared(cli, page):
    assert cli("show", "last", "--html", "run.html").returncode == 0
    page.goto(Path("run.html").resolve().as_uri())


def tab(page, name):
    page.get_by_role("tab", name=name).click()


def test_the_list_and_a_live_run(page, store):
    release = threading.Event()
    script = Script(speak=["**First**.", lambda asked: release.wait(60) and "Second.", "Third.", "Fourth."])
    chat.build_graph(Script().model, store).invoke({"team": "joke"})
    live = threading.Thread(target=chat.build_graph(script.model, store).invoke, args=[{"team": "email"}])
    live.start()
    with viewing() as url:
        page.goto(url)
        expect(page.locator("tbody tr")).to_have_count(2)
        page.get_by_label("Search runs").fill("E-MAIL running")
        expect(page.locator("tbody tr")).to_have_count(1)
        page.locator("tbody a").press("Enter")
        expect(page.locator(".turn .body strong")).to_have_text("First")
        page.locator(".call summary").click()
        release.set()
        expect(page.locator(".summary")).to_contain_text("stop reason: round limit")
        expect(page.locator(".call[open]")).to_contain_text("You are Grammar Checker")
        tab(page, "Speakers")
        page.reload()
        expect(page.locator(".view")).to_contain_text("the only one allowed to speak")
        assert httpx.get(f"{url}api/runs", headers={"Host": "other.example"}).status_code == 400
        assert httpx.delete(f"{url}api/runs/last").status_code == 405
    live.join()


def test_replaying_a_build_from_its_folder(page, store):
    script = Script(review=["Add a remark.", "<INFO> Finished"], modify=block(PROGRAM + "# remark\n"))
    chatchain.build_graph(script.model, store).invoke({"task": "Double it.", "out": "out"})
    with viewing("out") as url:
        page.goto(url)
        expect(page.locator(".turn pre .k").first).to_have_text("def")
        expect(page.locator(".call")).to_have_count(len(script.asked))
        (again := page.locator(".call").nth(5)).locator("summary").click()  # it shares paragraphs with the first review
        expect(again.locator("pre")).to_have_count(3)
        assert again.locator("pre").nth(1).text_content() == script.of("review")[1].last
        for name, text in {
            "Rounds": "Add a remark.",
            "Verdict": "test_double",
            "Chain": "ended by: approved",
            "Tokens": "Programmer",
        }.items():
            tab(page, name)
            expect(page.locator(".view")).to_contain_text(text)
        tab(page, "Files")
        expect(page.locator(".shown")).to_contain_text("# remark")
        page.get_by_label("Position").fill("4")
        expect(page.locator(".node.active")).to_have_text("Coding")
        expect(page.locator(".shown")).not_to_contain_text("# remark")
        page.locator("h1").click()
        page.keyboard.press("ArrowRight")
        expect(page.locator(".node.active")).to_have_text("CodeReviewComment")
        page.get_by_role("button", name="Play").click()
        expect(page.locator(".shown")).to_contain_text("# remark")
        page.get_by_role("button", name="Pause").click()


def test_a_company_that_has_not_run(page):
    with viewing("--config", "human") as url:
        page.goto(url)
        expect(page.locator(".loop").nth(2)).to_contain_text("CodeReviewHuman Code Reviewer → Programmer")


def test_an_answer_with_hostile_text_on_a_narrow_dark_screen(page, store, cli):
    write("notes.txt", f"Ghent {HOSTILE}")
    script = Script(
        plan=plan(("Search", f"Ghent {HOSTILE}"), ("LLM", "#E1")), search=HOSTILE, solve=f"Yes [1]. {HOSTILE}"
    )
    rewoo.build_graph(script.model, store).invoke({"question": HOSTILE, "docs": ["notes.txt"]}, thread())
    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme="dark")
    shared(cli, page)
    expect(page.locator(".turn").last).to_contain_text(HOSTILE)
    page.get_by_role("button", name="Source 1").first.click()
    expect(page.locator("dialog")).to_contain_text(f"Ghent {HOSTILE}")
    page.keyboard.press("Escape")
    assert page.locator("img, a").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(19, 20, 25)"
    tab(page, "Plan")
    expect(page.locator(".step")).to_have_count(2)
    expect(page.locator(".timeline .bar")).to_have_count(2)


def test_a_thousand_turns(page, store, cli):
    team = Team([Agent(name, function=lambda messages: f"Number {len(messages)}") for name in "AB"], max_round=1000)
    chat.build_graph(checkpointer=store, team=team).invoke({"message": "Count."})
    shared(cli, page)
    page.get_by_label("Position").fill("500")
    expect(page.locator(".dialogue > li:not([hidden])").last).to_contain_text("Number 499")
