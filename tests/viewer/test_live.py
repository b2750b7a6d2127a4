"""Watching a run whose model streams slowly."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tercet.checkpoints import open_store
from tercet.graphs import chat, chatchain, rewoo
from tests.conftest import TERCET, thread
from tests.loopback import Ending
from tests.nodes.chatchain.engineers import FIX, TASK, TEST, call, shop
from tests.scripted import PROGRAM, Script, block, plan
from tests.services import Postgres, running, wait_until
from tests.viewer.browsing import Slow, press, status, tab, tour, viewing

pytestmark = pytest.mark.xdist_group("viewer-actions")
LONG = "A line.\n\n" * 80
AT_BOTTOM = "innerHeight + scrollY >= document.documentElement.scrollHeight - 2"


@pytest.fixture
def start(server):
    """Starts a run named "t". Nothing but the viewer asks for its stream."""

    def started(module, store, inputs, options=(), **replies):
        server.script = Script(**replies)
        for reply in replies.values():
            slow.extend(each for each in (reply if isinstance(reply, list) else [reply]) if isinstance(each, Slow))
        pool.submit(module.build_graph("openai:m", store, **dict(options)).invoke, inputs, thread())
        wait_until(lambda: store.options("t"))

    slow = []
    with ThreadPoolExecutor() as pool:
        yield started
        Path("go").touch()
        for reply in slow:
            reply.release.set()


@pytest.fixture(params=["sqlite", "postgres"])
def location(request):
    if request.param == "postgres" and not (shutil.which("initdb") or Path("/usr/lib/postgresql").exists()):
        pytest.skip("needs Postgres")
    with ExitStack() as stack:
        yield stack.enter_context(Postgres()).url if request.param == "postgres" else None


def test_the_running_phase_and_its_call(page, viewer, store, start, nothing_runs):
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


def test_a_programmers_work_as_it_happens_and_its_question(page, viewer, store, start):
    def calling(*moves):
        return Ending("", "tool_calls", [{"name": move["name"], "arguments": move["args"]} for move in moves])

    shop()
    waits = call("run", command=f"until [ -e {Path('go').resolve()} ]; do sleep 0.1; done; echo went")
    moves = [calling(FIX, waits), calling(call("ask_user", question="In cents?")), calling(TEST)]
    start(chatchain, store, TASK, {"sandbox": "none", "context_window": 128_000, "max_calls": 3}, code=moves)
    page.goto(viewer.at("run=t"))
    expect(page.locator(".action")).to_contain_text("echo went running")
    expect(page.locator(".added")).to_have_text("return sum(prices)")
    Path("go").touch()
    expect(page.locator(".action pre")).to_contain_text("went")
    expect(page.locator(".way").locator("h2, .question")).to_have_text(["The Programmer has a question", "In cents?"])
    page.get_by_label("Your reply").fill("In euros.")
    press(page, "Send")
    expect(page.locator(".dialogue .question")).to_have_text(["In cents?", "In euros."])
    expect(page.locator(".change").last).to_contain_text("def test_total_has_the_first_price")


def wait() -> str:
    """Wait."""
    wait_until(Path("go").exists)
    return "Waited."


@pytest.mark.parametrize("nested", [False, True], ids=["an agent", "a team as an agent"])
def test_a_tools_result_is_shown_at_once(page, viewer, store, start, nested):
    calls = [{"name": "calculator", "arguments": {"expression": "6 * 7"}}, {"name": "wait", "arguments": {}}]
    team, last = {"agents": [{"name": "A", "tools": ["calculator", wait]}], "max_round": 1}, Slow("It is", " 42.")
    team = {"agents": [{"name": "Panel", "team": team}], "max_round": 1} if nested else team
    start(chat, store, {"message": "Go."}, {"team": team}, speak=[Ending("Let me see.", tool_call=calls), last])
    page.goto(viewer.at("run=t"))
    expect(page.locator(".tool").locator(".name, .badge, pre")).to_have_text(["calculator", "42", "wait", "running"])
    expect(page.locator(".said")).to_have_text("Let me see.")
    Path("go").touch()
    expect(page.locator(".streamed")).to_have_text("It is")
    expect(page.locator(".tool pre")).to_have_text(["42", "Waited."])


def test_agents_write_side_by_side(page, viewer, store, start):
    slow = {name: Slow(f"{name} says", " so.") for name in "AB"}
    team = {"agents": [{"name": name} for name in slow], "speaker_selection_method": "parallel", "max_round": 2}
    start(
        chat,
        store,
        {"message": "Go."},
        {"team": team},
        speak=lambda asked: slow[asked.agent](asked),
        other=[*slow.values()],
    )
    page.goto(viewer.at("run=t"))
    expect(page.locator(".abreast .streamed")).to_have_text(["A says", "B says"])
    slow["B"].release.set()
    expect(page.locator(".abreast").locator(".streamed, .body")).to_have_text(["A says", "B says so."])


def test_a_quiet_run_streams_and_a_lost_server_is_plain_to_see(page, store, server):
    slow = Slow("Almost", " there.")
    server.script = Script(speak=[LONG, slow])
    with running([*TERCET, "chat", "email", "--quiet"], Path("log")):
        with viewing(store) as viewer:
            page.goto(viewer.at(f"run={wait_until(store.runs)[0]['run']}"))
            expect(page.locator(".streamed")).to_have_text("Almost")
            press(page, "Latest")
            expect(status(page)).not_to_be_in_viewport()
        expect(page.locator("#problem p")).to_contain_text("not answering")
        expect(page.locator("#problem p")).to_be_in_viewport()
        expect(status(page)).to_have_text("disconnected")
        expect(page.locator(".streamed, .working")).to_have_count(0)
    slow.release.set()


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

        page.get_by_label("Turn 2", exact=True).click()
        press(page, "Fork from here…")
        press(page, "Fork and run")
        expect(page.locator(".summary .badge")).to_have_text(["done", "fork"])
        parent, fork = tab(page, "Parent").locator(".pair > section").all()
        expect(page.locator(".lead")).to_have_text("Both have the same first 2 turns.")
        expect(parent.locator(".body").first).to_have_text("Second.")
        expect(fork.locator(".body").first).to_have_text("Other.")
        assert len(server.chats) == 7
