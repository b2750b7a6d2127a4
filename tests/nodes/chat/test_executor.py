from pathlib import Path

import pytest
from langgraph.types import Command

from tercet import Agent, InputError
from tercet.graphs.chat import build_graph
from tercet.teams import work_dir
from tests.conftest import thread, write
from tests.nodes.chat.teams import contents, speakers, talk, team
from tests.scripted import Script

MARK = "```sh\necho ran > mark\n```"


def coders(rounds=2, approve_tools=False, **config):
    return team(["A", Agent("X", code_execution_config=config, approve_tools=approve_tools)], max_round=rounds)


@pytest.mark.parametrize("swap", ["ln -s {} sub", "cd .. && mv project old && ln -s {} project"])
def test_a_link_that_code_leaves_is_never_followed(swap, tmp_path):
    outside = write(tmp_path / "outside/private.txt", "private").parent
    blocks = f"```sh\n{swap.format(outside)}\n```\n```sh\n# filename: sub/a.sh\necho one\n```\n```sh\necho two\n```"
    result = talk(Script(speak=[blocks, "```sh\n# filename: sub/b.sh\necho three\n```"]), coders(4))
    assert [path.name for path in outside.iterdir()] == ["private.txt"]
    assert "private" not in str(result["files"]) and "three" in result["summary"]


def test_the_code_of_all_who_replied_side_by_side_is_run():
    members = team(["A", "B", Agent("X", code_execution_config={})], speaker_selection_method="parallel", max_round=3)
    result = talk(Script(speak=lambda asked: f"```sh\necho from {asked.agent}\n```"), members)
    assert contents(result)[-1].endswith("from A\nfrom B")


def test_a_name_that_is_not_text_and_a_link_loop_are_skipped_and_named(store):
    code = "```python\nimport os\nos.symlink('loop', 'loop')\nopen(b'bad\\xff', 'w')\nopen('good', 'w')\n```"
    graph = build_graph(Script(speak=[code, "```sh\nls\n```"]).model, store, team=coders(4))
    _, _, first, _, second = contents(graph.invoke({"message": "Go."}, thread()))
    assert "bad\ufffd" in first and "loop" in first and second.endswith("Code output: good")


def test_code_reads_the_work_dir_and_what_it_makes_comes_back(cli, server):
    write("data/sales.csv", "\ufeffmonth,sum\r\n\r\nMay,3\r\n")
    write("data/notes.txt", "mine")
    write("data/.env", "KEY=1")
    write("data/link.txt", "").unlink()
    Path("data/link.txt").symlink_to(write("private.txt", "private").resolve())
    write("team.yaml", "agents: [name: A, {name: X, code_execution_config: {work_dir: data}}]\nmax_round: 2")
    code = "ls; tail -1 sales.csv | tr -d '\\r' > last.csv; printf '\\211PNG' > chart.png"
    code += "; echo new > notes.txt; rm sales.csv"
    server.script = Script(speak=f"```sh\n{code}\n```")
    result = cli("chat", "team.yaml", "Chart it.", "--json").json
    assert result["files"] == {
        "chart.png": "data:image/png;base64,iVBORw==",
        "last.csv": "May,3\n",
        "notes.txt": "new\n",
    }
    assert "Code output: notes.txt\nsales.csv\n" in result["summary"]
    assert "- sales.csv\n    month,sum\n    May,3" in server.script.asked[0].text
    assert Path("data/notes.txt").read_text() == "mine" and len(list(Path("data").iterdir())) == 4
    assert cli("export", "last", "data").returncode == 2
    assert cli("export", "last", "out").returncode == 0 and Path("out/chart.png").read_bytes() == b"\x89PNG"


def test_a_work_dir_that_is_too_large_or_not_allowed_is_refused_before_any_call(monkeypatch):
    write("data/big.csv", "x" * 11)
    monkeypatch.setattr(work_dir, "MAX_BYTES", 10)
    with pytest.raises(InputError, match="holds more than"):
        talk(script := Script(), coders(work_dir="data"))
    monkeypatch.setenv("TERCET_ALLOW_CODE", "executor")
    members = {"agents": [{"name": "X", "code_execution_config": {"work_dir": ".."}}]}
    with pytest.raises(InputError, match="outside the allowed folders"):
        build_graph(script.model).invoke({"team": members, "message": "Go."})
    assert not script.asked


def test_code_before_terminate_runs_first_and_keeps_its_fence():
    result = talk(Script(speak=f"{MARK}\nTERMINATE"), coders(9))
    assert (speakers(result), result["stop_reason"], result["files"]) == (
        "AX",
        "termination_message",
        {"mark": "ran\n"},
    )
    assert talk(Script(speak=f"{MARK}\n\n**TERMINATE**"), team("AB"))["summary"] == MARK


@pytest.mark.parametrize(
    ("answer", "files", "said"),
    [
        ("yes", {"mark": "ran\n"}, "exitcode: 0"),
        (False, {}, "Nothing was run."),
        ("Not here.", {}, "Not here."),
        ({"args": {"code": "touch other"}}, {"other": ""}, "changed the code to:\n    touch other"),
    ],
)
def test_an_executor_asks_before_it_runs(answer, files, said, store):
    graph = build_graph(Script(speak=MARK).model, store, team=coders(approve_tools=True))
    (pause,) = graph.invoke({"message": "Go."}, thread())["__interrupt__"]
    assert pause.value["kind"] == "approval" and "echo ran" in pause.value["question"]
    result = graph.invoke(Command(resume=answer), thread())
    assert result["files"] == files and said in result["summary"]


def test_the_analyst_may_look_fail_and_draw_and_then_ends_with_its_findings():
    write("sales.csv", "month,sum\n")
    write("costs.csv", "month,cost\n")
    steps = "print(open('costs.csv').read())", "1 / 0", "open('chart.svg', 'w').write(open('sales.csv').read())"
    script = Script(speak=[*(f"```python\n{code}\n```" for code in steps), "# Findings\nFrom May on, sales rose."])
    result = build_graph(script.model, team="analyst").invoke({})
    assert (result["files"], len(script.asked)) == ({"chart.svg": "month,sum\n"}, 4)
    assert (result["summary"], result["stop_reason"]) == ("# Findings\nFrom May on, sales rose.", "termination_message")


def test_an_unfenced_program_runs_and_the_figures_that_it_shows_are_saved():
    pytest.importorskip("matplotlib")
    code = "import matplotlib.pyplot as plt\nplt.plot([1])\nplt.savefig('a.svg')\nplt.figure()\nplt.show()"
    result = talk(Script(speak=["import duties", code]), coders(4))
    assert contents(result)[2].startswith("There is no code to run")
    assert list(result["files"]) == ["a.svg", "figure-1.png"]
    assert result["files"]["figure-1.png"].startswith("data:image/png;base64,iVBOR")
