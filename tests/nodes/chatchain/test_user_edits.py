"""A follow-up works on the project as the user has it now."""

from pathlib import Path

import pytest

from tercet.files import home
from tercet.runs.local import Local
from tests.conftest import thread, write
from tests.nodes.chatchain.engineers import FIX, SHOP, TASK, TEST, Engineer, call, graph, shop
from tests.scripted import PROGRAM

pytestmark = pytest.mark.usefixtures("nothing_runs")
NOTE = call("edit", path="shop.py", old="def total", new="# Cents.\ndef total")


def follow_up(store, *moves):
    script = Engineer(*moves, "More is done.")
    return graph(script, store).invoke({"task": "Say the unit.", "follow_up": True}, thread()), script


def edit(name, old, new):
    Path(name).write_text(Path(name).read_text().replace(old, new))


@pytest.fixture
def built(store):
    shop()
    return graph(Engineer([FIX, TEST], "The first price counts."), store).invoke(TASK, thread())


@pytest.mark.parametrize("applied", [False, True])
def test_edits_of_the_project_are_seen_and_are_no_part_of_the_patch(built, store, cli, applied):
    if applied:
        cli("apply", "t")
    edit("shop/shop.py", "len(prices)", "len(list(prices))")
    write("shop/tax.py", "RATE = 19\n")
    result, script = follow_up(store, [call("read", path="shop.py"), call("search", pattern="RATE"), NOTE])
    wanted = SHOP["shop.py"].replace("[1:]", "").replace("len(prices)", "len(list(prices))")
    assert wanted.strip() in script.results[0] and "tax.py:1" in script.results[1]
    assert "The first price counts." in script.own[0].text and len(script.own[0].messages) == 2
    assert set(result["changed"]) == {"shop.py"} | (set() if applied else {"tests/test_total.py"})
    assert Path("out/shop.py").read_text() == f"# Cents.\n{wanted}" and Path("out/tax.py").exists()
    assert "+    return len" not in cli("diff", "t").stdout and cli("apply", "t").returncode == 0
    assert Path("shop/shop.py").read_text() == f"# Cents.\n{wanted}" and Path("shop/tests/test_total.py").exists()
    assert cli("show", "t", "--html", "page.html").returncode == 0
    Local(store).delete(store.find("t"))
    assert not list((home() / "projects/bases").iterdir())


def test_with_only_the_runs_own_change_applied_the_patch_is_still_the_whole_change(built, store, cli):
    cli("apply", "t")
    result, _ = follow_up(store, NOTE)
    assert (result["base"], result["changed"]) == (built["base"], built["changed"])


def test_where_both_changed_a_line_the_users_version_holds(built, store):
    edit("shop/shop.py", "sum(prices[1:])", "sum(prices[2:])")
    result, _ = follow_up(store, NOTE)
    assert "prices[2:]" in result["files"]["shop.py"] and any("from yours" in note for note in result["notes"])


def test_edits_in_a_new_programs_folder_are_taken_up_unless_they_hold_a_secret(store):
    files = [call("write", path=name, content=PROGRAM) for name in ("main.py", "old.py", "keys.py")]
    graph(Engineer(files, "Done."), store).invoke({"task": "Double a number.", "out": "out"}, thread())
    edit("out/main.py", "21", "50")
    write("out/keys.py", 'PASSWORD = "hunter2-Xq81"\n')
    write("out/data.csv", "1,2\n")
    Path("out/old.py").unlink()
    result, script = follow_up(store, call("edit", path="main.py", old="2 * n", new="n * 2"))
    assert "double(50)" in script.own[0].text and "hunter2" not in str(result) + script.own[0].text
    assert Path("out/main.py").read_text() == PROGRAM.replace("21", "50").replace("2 * n", "n * 2")
    assert "data.csv" in result["files"] and "old.py" not in result["files"]
    assert "hunter2" in Path("out/keys.py").read_text()
    assert [path.name for path in Path("out").glob("*.tercet-new")] == ["keys.py.tercet-new"]
