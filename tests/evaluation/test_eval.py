import json

import pytest

from tercet.evaluation.cases import read_cases
from tercet.evaluation.summary import sign_test
from tests.conftest import write
from tests.loopback import Loopback
from tests.scripted import PROGRAM, Script, block, plan


def test_eval_of_questions_beside_both_baselines(cli, server):
    write("pool.jsonl", '{"title": "Ghent", "text": "It lies on the Scheldt river."}')
    write("set.jsonl", '{"_id": "a", "question": "River of Ghent?", "answer": "Scheldt", "gold_titles": ["Ghent"]}')

    def answer(asked):
        return "The Scheldt river" if "Scheldt" in asked.last else "Seine"

    server.script = Script(plan=plan(("Search", "Ghent")), solve=answer, other=answer)
    systems = cli("eval", "set.jsonl", "--docs", "pool.jsonl", "--json").json["systems"]
    assert {name: round(system["scores"]["F1"]["mean"], 2) for name, system in systems.items()} == {
        "one call": 0,
        "retrieve once": 0.67,
        "same retriever": 0.67,
        "ask": 0.67,
    }
    assert systems["ask"]["scores"]["gold evidence"]["mean"] == 1 and systems["one call"]["workflow_won"] == ["a"]
    assert "exact match" in cli("eval", "set.jsonl", "--docs", "pool.jsonl").stdout
    assert len(server.chats) == sum(system["spent"]["calls"] for system in systems.values())
    assert [systems[name]["spent"]["calls"] for name in ("one call", "retrieve once", "same retriever")] == [1, 1, 1]


def test_the_same_retriever_shows_as_many_passages_as_ask(cli, server):
    write("pool.jsonl", "\n".join(json.dumps({"title": f"T{n}", "text": f"Ghent fact {n}."}) for n in range(40)))
    write("set.jsonl", '{"question": "A fact of Ghent?", "answer": "x", "docs": "pool.jsonl"}')
    server.script = Script(plan=plan(("Search", "Ghent")))
    systems = cli("eval", "set.jsonl", "--json").json["systems"]
    shown = [asked.text.count("Ghent fact") for asked in server.script.of("other")]
    assert sorted(shown) == [0, 3, systems["ask"]["spent"]["passages"]] and max(shown) > 3


def test_eval_counts_wrong_verified_verdicts(cli, server):
    problem = {"prompt": 'def double(n):\n    """Twice n."""\n', "entry_point": "double"}
    tests = [f"def check(candidate):\n    assert candidate(3) == {value}\n" for value in (6, 7)]
    write(
        "set.jsonl", "\n".join(json.dumps(problem | {"task_id": n + 1, "test": test}) for n, test in enumerate(tests))
    )
    server.script = Script(other=block(PROGRAM))
    systems = cli("eval", "set.jsonl", "--json").json["systems"]
    assert [
        systems[name]["scores"][key]["mean"]
        for name, key in [("one call", "pass"), ("build", "pass"), ("build", "wrong verified")]
    ] == [0.5] * 3
    assert not any("candidate" in asked.text for asked in server.script.asked)


@pytest.mark.parametrize(
    ("row", "scores"),
    [
        ({"question": "Sum?", "answer": "1 + 1\n#### 1,200"}, {"exact match": 1}),
        (
            {"question": "Summarize it", "reference": "It makes 1200 in all.", "docs": "d.txt"},
            {"ROUGE-1": 0.6, "cited sentences": 0.5},
        ),
    ],
)
def test_eval_of_numbers_and_summaries(cli, server, row, scores):
    write("d.txt", "Some text.")
    server.script = Script(
        plan="#E1 = Read[*]" if "docs" in row else "#E1 = LLM[Add.]", solve="Hello there. It makes 1200 [1]."
    )
    measured = cli("eval", write("set.jsonl", json.dumps(row)), "--json").json["systems"]["ask"]["scores"]
    assert {name: score["mean"] for name, score in measured.items()} == pytest.approx(scores)


def test_eval_uploads_only_when_asked(cli, server, monkeypatch):
    write("set.jsonl", '{"question": "Q?", "answer": "42"}')
    known = {"id": "00000000-0000-4000-8000-000000000001", "name": "n", "created_at": "2026-01-01T00:00:00"}
    project = known | {"tenant_id": known["id"], "reference_dataset_id": known["id"], "start_time": known["created_at"]}
    with Loopback() as langsmith:
        langsmith.routes = {
            "/info": {},
            "/datasets": known,
            "/examples/bulk": [],
            "/sessions": project,
            "/runs": {},
            "/feedback": {},
        }
        for name, value in {"ENDPOINT": langsmith.url, "API_KEY": "k", "TRACING": "false"}.items():
            monkeypatch.setenv(f"LANGSMITH_{name}", value)
        cli("eval", "set.jsonl")
        assert not langsmith.requests
        done = cli("eval", "set.jsonl", "--langsmith")
        assert done.returncode == 0, done.stderr
        assert {request["body"]["key"] for request in langsmith.requests if request["path"] == "/feedback"} == {
            "exact match",
            "F1",
        }


WRONG, RIGHT = "def double(n):\n    return n\n", "def double(n):\n    return 2 * n\n"
REPAIR = {
    "task": "The tests fail. Fix the bug.",
    "files": {
        "calc.py": WRONG,
        "test_calc.py": "from calc import double\n\n\ndef test_it():\n    assert double(2) == 4\n",
    },
    "test": "from calc import double\n\n\ndef test_hidden():\n    assert double(21) == 42\n",
}


def test_a_repair_beside_one_call_and_sampling(cli, server):
    replies = iter([WRONG.replace("n\n", "-n\n"), WRONG, RIGHT])
    server.script = Script(code=block(RIGHT, "calc.py"), other=lambda asked: block(next(replies), "calc.py"))
    write("set.jsonl", json.dumps(REPAIR))
    systems = cli("eval", "set.jsonl", "--json").json["systems"]
    assert {name: system["scores"]["pass"]["mean"] for name, system in systems.items()} == {
        "one call": 0,
        "sampling": 1,
        "build": 1,
    }
    assert systems["sampling"]["spent"]["calls"] == 3 and "assert double(2) == 4" in server.script.of("other")[0].text
    assert not any("double(21)" in asked.text for asked in server.script.asked)
    calls = len(server.chats)
    assert "lost 0 (p = 1, within chance)" in cli("eval", "set.jsonl").stdout and len(server.chats) == calls


def test_sampling_stays_within_the_tokens_of_build(cli, server):
    server.script = Script(code=block(RIGHT, "main.py"), other=block(WRONG, "main.py"))
    task = "Write a function double.\n>>> double(2)\n4"
    write("set.jsonl", json.dumps({"task": task, "test": "from main import double\nassert double(21) == 42"}))
    systems = cli("eval", "set.jsonl", "--json").json["systems"]
    one, sampled, built = (systems[name]["spent"]["tokens"] for name in ("one call", "sampling", "build"))
    assert built - one < sampled <= built and systems["sampling"]["workflow_won"] == ["line 1"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([REPAIR | {"files": {"../a.py": ""}}], "line 1: '../a.py' is a path outside"),
        ([REPAIR | {"files": ["a.py"]}], "must map each file's name"),
        ([REPAIR | {"id": "a"}] * 2, "2 cases with the id 'a'"),
        ([{"question": "Q?", "answer": []}], "line 1: expected"),
        ([{"question": "Q?", "answer": None}], "line 1: expected"),
        ([{"question": "Q?", "reference": ["One.", "Two."]}], "line 1: expected"),
        ([{"question": "Q?", "answer": "A", "supporting_facts": ["Ghent"]}], "line 1: expected"),
    ],
)
def test_bad_cases_are_refused_before_any_call(cli, server, rows, message):
    done = cli("eval", write("set.jsonl", "\n".join(map(json.dumps, rows))))
    assert done.returncode == 2 and message in done.stderr and not server.chats


@pytest.mark.parametrize(
    "gold",
    [
        {"supporting_facts": [["Ghent", 0], ["Ghent", 2]]},
        {"supporting_facts": {"title": ["Ghent", "Ghent"], "sent_id": [0, 2]}},
        {"gold_titles": "Ghent", "reference": None},
    ],
)
def test_each_form_of_gold_titles_and_an_id_of_0(gold):
    (case,) = read_cases(write("set.jsonl", json.dumps({"id": 0, "question": "Q?", "answer": "A", **gold})))
    assert (case.id, case.kind, case.gold_titles) == ("0", "answer", ["Ghent"])


def test_sign_test():
    assert [sign_test(*split) for split in [(0, 0), (6, 0), (1, 5)]] == [1, 2 / 64, 14 / 64]
