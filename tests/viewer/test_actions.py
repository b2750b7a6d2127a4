"""Answering and carrying on from the page, and who may."""

import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect

from tercet.checkpoints import RunBusy
from tercet.graphs import chat, chatchain, rewoo
from tercet.runs.local import Local
from tercet.viewer.actions import Actions, command_for
from tercet.viewer.reports import run_report
from tests.conftest import thread, write
from tests.loopback import Ending, Status
from tests.scripted import PROGRAM, Script, block
from tests.services import running, wait_until
from tests.viewer.browsing import TOKEN, press, status, tab, viewing
from tests.viewer.stories import LONG_NUMBER

pytestmark = pytest.mark.xdist_group("viewer-actions")
CALCULATES = Ending("", tool_call={"name": "calculator", "arguments": {"expression": "6 * 7"}})


def chatting(store, *agents, max_calls=None, **team):
    team = {"agents": list(agents), "max_round": 2, **team}
    chat.build_graph("openai:m", store, team=team, max_calls=max_calls).invoke({"message": "Go."}, thread())


@pytest.fixture
def waiting(server, store):
    server.script = Script(speak=[CALCULATES, CALCULATES, "It is 42."])
    chatting(store, {"name": "A", "tools": ["calculator"], "approve_tools": True}, max_round=1)


def test_refusing_and_approving_a_tool_call(page, viewer, waiting):
    page.goto(viewer.at("run=t"))
    expect(page.get_by_label("expression")).to_have_value("6 * 7")
    page.get_by_label("a reason").fill("yes, but not now")
    expect(page.locator(".way .buttons button")).to_have_text(["Refuse"])  # nothing would drop the text
    press(page, "Refuse")
    expect(page.get_by_label("a reason")).to_have_value("")
    press(page, "Approve")
    expect(status(page)).to_have_text("done")
    expect(page.locator("[data-turn='2'] .tool pre")).to_contain_text(["yes, but not now", "42"])


def pay(account: int, note: str = "") -> str:
    """Pay into an account."""
    return f"Paid {account} {note}"


def test_each_call_is_approved_edited_or_refused_and_its_numbers_are_exact(page, viewer, server, store):
    calls = [{"name": "pay", "arguments": {"account": LONG_NUMBER, "note": note}} for note in "abcd"]
    server.script = Script(speak=[Ending("I will pay.", tool_call=calls), "Done."])
    chatting(store, {"name": "A", "tools": [f"{__name__}:pay"], "approve_tools": True}, max_round=1)
    page.goto(viewer.at("run=t"))
    kept, edited, rewritten, refused = (page.locator(".way .tool").nth(place) for place in range(4))
    expect(kept.get_by_label("account")).to_have_value(str(LONG_NUMBER))
    expect(page.locator(".said")).to_have_text("I will pay.")
    edited.get_by_label("note").fill('two\n"lines"')
    edited.get_by_label("account").fill("1, 2")
    expect(edited).to_contain_text("account must be a JSON value")
    expect(page.get_by_role("button", name="Run all, as edited")).to_be_disabled()
    edited.get_by_label("account").fill(str(LONG_NUMBER + 1))
    press(rewritten, "Edit as JSON")
    rewritten.get_by_label("arguments").fill(f'{{"account": {10**30}}}')
    refused.get_by_role("radio", name="Refuse").check()
    press(page, "Run 3 and refuse 1")
    expect(status(page)).to_have_text("done")
    results = [each["content"] for each in server.script.asked[-1].messages if each["role"] == "tool"]
    paid = [f"Paid {LONG_NUMBER} a", f'Paid {LONG_NUMBER + 1} two\n"lines"', f"Paid {10**30}", "refused"]
    assert [text in result for text, result in zip(paid, results, strict=True)] == [True] * 4
    shown = page.locator("[data-turn='2'] .tool").nth(1).locator("dd")
    expect(shown).to_have_text([str(LONG_NUMBER + 1), 'two "lines"', str(LONG_NUMBER), "b"])


def test_choosing_a_speaker_and_replying(page, viewer, server, store):
    person = {"name": "Me", "llm_config": False, "human_input_mode": "ALWAYS"}
    chatting(store, {"name": "A"}, {"name": "B"}, person, speaker_selection_method="manual", max_round=1)
    page.goto(viewer.at("run=t"))
    press(page, "Me")
    page.get_by_label("Your reply").fill("My own words.")
    page.keyboard.press("Control+Enter")
    expect(page.locator("[data-turn='2']")).to_contain_text("My own words.")
    expect(status(page)).to_have_text("done")


def test_an_answer_is_taken_the_moment_that_it_is_asked_for_and_only_once(server, store):
    person = {"name": "Me", "llm_config": False, "human_input_mode": "ALWAYS"}
    chatting(store, person, {"name": "A"}, speaker_selection_method="manual", max_round=1)
    actions, first = Actions(Local(store)), store.find("t")
    with ThreadPoolExecutor() as pool:
        clicks = [pool.submit(actions.resume, first, "Me", {}) for _ in range(2)]
        while (run := store.find("t"))["status"] != "waiting" or run == first:
            time.sleep(0.002)
        actions.resume(run, "Mine.", {})
    assert {type(click.exception()) for click in clicks} == {type(None), RunBusy}
    wait_until(lambda: not actions.running())
    assert Local(store).state(store.find("t"))["messages"][-1]["content"] == "Mine."


def test_raising_a_budget_and_following_up(page, viewer, server, store):
    chatting(store, {"name": "A"}, {"name": "B"}, max_calls=1)
    page.goto(viewer.at("run=t"))
    expect(page.locator(".way h2")).to_have_text("The budget of 1 call is spent")
    press(page, "Raise the budget and resume")
    page.get_by_label("The next message").fill("Once more.")
    press(page, "Send")
    expect(page.locator(".summary")).to_contain_text("4 calls")
    expect(status(page)).to_have_text("done")
    assert len(server.chats) == 4 and "Once more." in server.script.asked[-1].text


def test_editing_a_plan_and_asking_on(page, viewer, server, store):
    rewoo.build_graph("openai:m", store).invoke({"question": "Which?", "review_plan": True}, thread())
    page.goto(viewer.at("run=t"))
    plan = page.get_by_role("textbox", name="The plan")
    plan.fill("#E1 = Oracle[Tell me.]")
    press(page, "Run the edited plan")
    expect(page.locator(".question")).to_contain_text("That plan cannot be run")
    expect(plan).to_have_value("#E1 = Oracle[Tell me.]")
    plan.fill("#E1 = Calculator[8 * 8]")
    press(page, "Run the edited plan")
    expect(page.locator("[data-turn='3'] .body")).to_have_text("64")
    page.get_by_label("The next question").fill("And then?")
    press(page, "Send")
    press(page, "Refuse")
    expect(tab(page, "Answer")).to_contain_text("The plan was refused")
    expect(page.locator(".view .lead")).to_have_text(["Which?", "And then?"])


def test_reviewing_a_build(page, viewer, server, store, nothing_runs):
    server.script = Script(modify=block(PROGRAM + "# as asked\n"))
    chain = '{"chain": [{"phase": "Coding", "phaseType": "SimplePhase"}, '
    write("company/ChatChainConfig.json", chain + '{"phase": "CodeReviewHuman", "phaseType": "SimplePhase"}]}')
    chatchain.build_graph("openai:m", store, company="company").invoke({"task": "Double it.", "out": "out"}, thread())
    page.goto(viewer.at("run=t&tab=Rounds"))
    page.get_by_label("Your reply").fill("Add a remark.")
    press(page, "Send")
    expect(status(page)).to_have_text("done")
    expect(page.locator(".round", has_text="# as asked").locator(".cause")).to_contain_text("Add a remark.")
    assert "# as asked" in Path("out/main.py").read_text()


def test_a_failed_run_says_why_and_resumes(page, viewer, server, store):
    server.script = Script(speak=[Status(401, "The key is wrong."), "Fine."])
    with pytest.raises(Exception, match="The key is wrong"):
        chatting(store, {"name": "A"}, max_round=1)
    page.goto(viewer.at("run=t"))
    expect(page.locator(".way")).to_contain_text("The key is wrong")
    page.get_by_label("Another model").fill("nobody:m")
    press(page, "Resume")
    expect(page.locator(".way [role=alert]")).to_contain_text("nobody")
    page.get_by_label("Another model").fill("")
    press(page, "Resume")
    expect(status(page)).to_have_text("done")


def test_a_page_that_may_not_act_shows_a_command_that_can_be_pasted(page, store, waiting, monkeypatch):
    monkeypatch.setenv("PATH", os.defpath)
    with viewing(store, read_only=True) as viewer:
        page.goto(viewer.at("run=t"))
        commands = page.locator(".way .command code")
        expect(commands).to_have_text([re.compile(f"tercet resume t --reply {word}$") for word in ("yes", "no")])
        expect(page.get_by_role("button", name="Approve")).to_have_count(0)
        page.get_by_label("expression").fill("len('$HOME') + 8")
        expect(commands.first).to_contain_text("+ 8")
        elsewhere = {name: value for name, value in os.environ.items() if name != "TERCET_HOME"}
        subprocess.run(commands.first.inner_text(), shell=True, env=elsewhere, cwd="/", capture_output=True)
        expect(page.locator(".dialogue .tool dd").first).to_have_text("len('$HOME') + 8")
        press(page, "Fork…")
        expect(page.locator("dialog .command")).to_contain_text("tercet fork t --at")


def test_a_command_holds_no_password():
    assert "secret" not in command_for(SimpleNamespace(location="postgresql://me:secret@db/runs"))
    assert "TERCET_DB=postgresql://db/runs " in command_for(SimpleNamespace(location="postgresql://db/runs"))


def test_a_fork_of_the_last_step_keeps_its_model(page, viewer, server, store):
    chatting(store, {"name": "A"}, max_round=1)
    page.goto(viewer.at("run=t"))
    press(page, "Fork…")
    page.get_by_label("Another model").fill("openai:other")
    page.get_by_label("The last step to keep").select_option(str(Local(store).steps(store.find("t"))[-1]["step"]))
    press(page, "Fork and run")
    expect(page.locator(".summary .badge")).to_have_text(["done", "fork"])
    expect(page.locator(".summary")).to_contain_text("openai:other")
    page.get_by_label("The next message").fill("Once more.")
    press(page, "Send")
    expect(page.locator(".summary")).to_contain_text("2 calls")
    assert [request["body"]["model"] for request in server.chats] == ["m", "other"]


def test_a_model_that_is_named_just_before_a_pause_is_kept(server, store, waiting, cli):
    step = Local(store).steps(store.find("t"))[-1]["step"]
    fork = cli("fork", "t", "--at", step, "--model", "openai:other", "--json").json
    assert fork["status"] == "waiting"
    cli("resume", fork["run"], "--reply", "yes")
    assert [request["body"]["model"] for request in server.chats] == ["m", "other"]


def test_a_fork_shows_its_own_folder(page, viewer, server, store, nothing_runs):
    chatchain.build_graph("openai:m", store).invoke({"task": "Double it.", "out": "out"}, thread())
    local = Local(store)
    late, early = (local.fork(store.find("t"), local.steps(store.find("t"))[at]["step"]) for at in (-1, -2))
    local.resume(early, None, {}, None)
    page.goto(viewer.at(f"run={early['run']}"))
    expect(page.locator(".folder")).to_have_text(f"Folder: {Path('out').resolve()}-{early['run'][:8]}")
    assert Path(page.locator(".folder code").inner_text(), "main.py").exists()
    page.goto(viewer.at(f"run={late['run']}"))
    expect(page.locator(".folder")).to_contain_text("(the parent's")


@pytest.mark.parametrize("single", [False, True], ids=["a store", "one report"])
def test_a_link_holds_no_token_and_shows_nothing_to_another_browser(page, browser, store, waiting, single):
    with viewing(run_report(Local(store), store.find("t")) if single else store) as viewer:
        page.goto(viewer.at("run=t"))
        expect(status(page)).to_have_text("waiting")
        links = page.evaluate("[location.href, ...[...document.links].map((link) => link.href)]")
        assert TOKEN not in str(links)
        page.reload()
        expect(status(page)).to_have_text("waiting")
        with browser.new_page() as other:
            other.goto(links[0])
            expect(other.locator("#app")).to_contain_text("with its token")
            assert "6 * 7" not in other.content()


@pytest.mark.parametrize("where", ["viewer", "command line"])
def test_an_approved_tool_runs_in_the_runs_folder_with_its_keys(where, viewer, server, store, cli, monkeypatch):
    record = {"name": "record_refund", "arguments": {"order": "7", "amount": 25}}
    server.script = Script(speak=[Ending("", tool_call=record), "Done."])
    write(".env", "OPENAI_API_KEY=the-viewers")
    with chdir(write("shop/.env", "OPENAI_API_KEY=the-shops").parent):
        chatting(store, {"name": "A", "tools": ["tercet.tools.refunds:record_refund"], "approve_tools": True})
    if where == "viewer":
        httpx.post(f"{viewer.url}/api/resume/t?token={TOKEN}", json={"reply": "yes"}, timeout=60).raise_for_status()
        wait_until(lambda: store.find("t")["status"] == "done")
    else:
        cli("resume", "t", "--reply", "yes")
    assert Path("shop/refunds.csv").exists() and not Path("refunds.csv").exists()
    assert {request["headers"]["authorization"] for request in server.chats} == {"Bearer the-shops"}


def test_the_guards(viewer, store, waiting):
    own = {"X-Tercet-Token": TOKEN, "Origin": viewer.url}
    with httpx.Client(base_url=viewer.url) as client:

        def post(action, headers, **body):
            return client.post(f"/api/{action}/t", headers=headers, json={"reply": "yes", "step": 1} | body).status_code

        for action in "resume", "fork", "stop", "apply":
            assert post(action, {}) == post(action, own | {"X-Tercet-Token": "wrong"}) == 403
            assert post(action, own | {"Origin": "http://other.example"}) == 403
            assert post(action, own | {"Origin": "null"}) == 403
            assert post(action, own | {"Host": "other.example", "Origin": "http://other.example"}) == 400
        assert client.get("/api/runs", headers={"Host": "other.example"}).status_code == 400
        assert client.get(f"/api/resume/t?token={TOKEN}").status_code == 405
        assert TOKEN not in client.get("/").text
        for path in "runs", "runs/t", "calls/t", "steps/t", "export/t":
            assert client.get(f"/api/{path}").status_code == client.get(f"/api/{path}?token=x").status_code == 403
        assert [TOKEN in client.get("/?ticket=the-ticket").headers.get("location", "") for _ in "12"] == [True, False]
        assert post("resume", own, version="an earlier one") == post("apply", own, version="another") == 409
        assert post("resume", own, max_calls=-1) == post("resume", own, sandbox="none") == 400
        assert post("fork", own, step=999) == post("stop", own) == post("apply", own) == 400
        assert client.post("/api/resume/t", headers=own, content=b"\xff{").status_code == 400
        assert client.get("/api/runs/absent", headers=own).status_code == 404
        assert [run["status"] for run in store.runs()] == ["waiting"]
        assert post("resume", own) == 202


def test_the_command_prints_a_token_that_acts_and_imports_nothing_from_its_folder(store, waiting):
    write("random.py", "open('imported', 'w')")
    with running([Path(sys.executable).with_name("tercet"), "view", "--no-browser", "--port", "0"], log := Path("log")):
        url, query = wait_until(lambda: re.search(r"(http://\S+/)(\S*)", log.read_text())).groups()
        assert httpx.post(f"{url}api/resume/t{query}", json={"reply": "yes"}, timeout=120).status_code == 202
        wait_until(lambda: store.find("t")["calls"] == 2)
    assert not Path("imported").exists()


def test_read_only_refuses_every_action(store, waiting, cli, monkeypatch):
    def serve(source, port, browser, announce, read_only):
        with viewing(source.store, read_only) as viewer:
            for action in "resume", "fork", "stop", "apply":
                refusals.append(httpx.post(f"{viewer.url}/api/{action}/t?token={TOKEN}", json={"reply": "yes"}))

    refusals = []
    monkeypatch.setattr("tercet.viewer.app.serve", serve)
    cli("view", "--read-only")
    assert [(each.status_code, "--read-only" in each.text) for each in refusals] == [(403, True)] * 4
