"""Watching a run whose model streams slowly."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tercet.checkpoints import open_store
from tercet.graphs import chat, chatchain, rewoo
from tests.conftest import thread
from tests.scripted import PROGRAM, Script, block, plan
from tests.services import Postgres, wait_until
from tests.viewer.browsing import Slow, press, status, tab, tour, viewing

pytestmark = pytest.mark.xdist_group("viewer")
LONG = "A line.\n\n" * 80
AT_BOTTOM = "innerHeight + scrollY >= document.documentElement.scrollHeight - 2"


@pytest.fixture
def start(server):
    """Starts a run named "t" that streams, as one from the command line does."""

    def started(module, store, inputs, **replies):
        server.script = Script(**replies)
        for reply in replies.values():
            slow.extend(each for each in (reply if isinstance(reply, list) else [reply]) if isinstance(each, Slow))
        pool.submit(list, module.build_graph("openai:m", store).stream(inputs, thread(), stream_mode="messages"))
        wait_until(lambda: store.options("t"))

    slow = []
    with ThreadPoolExecutor() as pool:
        yield started
        for reply in slow:
            reply.release.set()


@pytest.fixture(params=["sqlite", "postgres"])
def location(request):
    if request.param == "postgres" and not (shutil.which("initdb") or Path("/usr/lib/postgresql").exists()):
        pytest.skip("needs Postgres")
    with ExitStack() as stack:
        yield stack.enter_context(Postgres()).url if request.param == "postgres" else None


def test_the_running_phase_and_its_call(page, viewer, store, start):
    code, review = Slow(block(PROGRAM)[:30], block(PROGRAM)[30:]), Slow("<INFO> ", "Finished")
    start(chatchain, store, {"task": "Double a number."}, code=code, review=review)
    page.goto(viewer.at("run=t"))
    expect(page.locator(".streamed")).to_have_text(code.start)
    expect(page.locator(".flight header")).to_contain_text("ProgrammerCodingwriting")
    expect(page.locator(".node.active")).to_have_text("Coding")
    code.release.set()
    expect(page.locator(".streamed")).to_have_text("<INFO>")
    expect(page.locator(".node.active")).to_have_text("CodeReviewComment")
    panels, position = ["Patch", "Files", "Rounds", "Verdict"], page.locator("[data-turn]").count()
    live = tour(page, [position], panels)
    review.release.set()
    press(page, "Latest")
    expect(status(page)).to_have_text("done")
    assert tour(page, [position], panels) == live


def test_a_running_step_of_a_plan(page, viewer, store, start):
    slow, steps = Slow("Bl", "ue"), plan(("Calculator", "6 * 7"), ("LLM", "Name a colour."), ("LLM", "Is #E1 #E2?"))
    start(rewoo, store, {"question": "Which?"}, plan=steps, other=slow)
    page.goto(viewer.at("run=t&tab=Plan"))
    expect(page.locator(".planned .badge")).to_have_text(["ok", "running", "pending"])
    slow.release.set()
    expect(page.locator(".planned .badge")).to_have_text(["ok", "ok", "ok"])


def test_following_goes_on_and_a_reader_is_left_alone(page, viewer, store, start):
    replies = [Slow("First. ", LONG), Slow("Second. ", LONG), Slow("Third. ", LONG), Slow("Fourth.")]
    start(chat, store, {"team": "email"}, speak=replies)
    page.goto(viewer.at("run=t"))
    expect(page.locator(".streamed")).to_have_text("First.")
    replies[0].release.set()
    expect(page.locator(".streamed")).to_have_text("Second.")
    page.wait_for_function(f"() => scrollY > 500 && {AT_BOTTOM}")

    page.locator(".call summary").click()
    expect(page.locator(".call[open]")).to_contain_text("You are Grammar Checker")
    page.evaluate("scrollTo(0, 300)")
    replies[1].release.set()
    expect(page.locator(".streamed")).to_have_text("Third.")
    assert page.evaluate("scrollY") == 300 and page.locator(".call[open]").count() == 1

    press(page, "Latest")
    for reply in replies:
        reply.release.set()
    expect(status(page)).to_have_text("done")
    page.wait_for_function(f"() => {AT_BOTTOM}")


def test_stop_resume_and_fork(location, page, server, start):
    slow = Slow("Fir", "st.")
    with open_store(location) as owner, open_store(location) as watcher, viewing(watcher) as viewer:
        start(chat, owner, {"team": "email"}, speak=[slow, "Second.", "Third.", "Fourth.", "Other.", "Way.", "On."])
        page.goto(viewer.at())
        page.locator("tr", has_text="running").get_by_role("link").click()
        expect(page.locator(".streamed")).to_have_text("Fir")
        press(page, "Stop")
        expect(page.locator(".working")).to_contain_text("Stopping at the next checkpoint")
        page.wait_for_timeout(700)  # the run's owner looks for a request three times a second
        slow.release.set()
        expect(status(page)).to_have_text("interrupted")
        press(page, "Resume")
        expect(status(page)).to_have_text("done")
        assert len(server.chats) == 4

        page.get_by_label("Turn 2").click()
        press(page, "Fork from here…")
        press(page, "Fork and run")
        expect(page.locator(".summary .badge")).to_have_text(["done", "fork"])
        parent, fork = tab(page, "Parent").locator(".pair > section").all()
        expect(page.locator(".lead")).to_have_text("Both have the same first 2 turns.")
        expect(parent.locator(".body").first).to_have_text("Second.")
        expect(fork.locator(".body").first).to_have_text("Other.")
        assert len(server.chats) == 7
