"""Runs that between them have all that the viewer shows. Each is stored under its function's name."""

import shlex

from langchain_core.messages import AIMessage
from langgraph.types import Command

from tercet import Agent, Team
from tercet.graphs import chat, chatchain, rewoo
from tercet.runs.local import Local
from tercet.runs.views.ask import follow_up
from tests.conftest import thread, write
from tests.nodes.chatchain import engineers
from tests.nodes.chatchain.engineers import FIX, TASK, TEST, Engineer, call
from tests.scripted import PROGRAM, Script, ScriptedModel, block, plan
from tests.scripts.ask import verdicts

HOSTILE = "</script><script>window.hit=1</script><img src=x onerror='window.hit=1'> [l](javascript:hit=1)"
UNFENCED = "Move it to __init__.py, as 2*3*4 and *args do.\n>>> double(2)"
LIBRARY = "".join(f"def times_{n}(value):\n    return {n} * value\n\n\n" for n in range(3, 9))
LIBRARY += "def half(value):\n    return value * 2\n"
PAGE = "<h1>Doubler</h1><input id=n><button onclick='out.innerText = n.value * 2'>Go</button><p id=out></p>\n"
LONG_NUMBER = 9007199254740993123  # a browser's nearest number ends in 3000
SUMMARY = f"`total` skipped the first price, as its slice began at 1. It now adds them all.\n\nDoubt: {HOSTILE}"
REPORT = """# Leave

Parental leave lasts **16 weeks** [1]. It is paid for 52 weeks [1].

## By kind

| Kind | Weeks |
|---|--:|
| Parental | 16 [1] |
| Study | 3 [1] |

## What to do

1. Ask your manager first [1].
2. Then fill in `<form>`:

```html
<b>Ask your manager first</b>
```"""


def edit(name, old, new):
    return f"{name}\n```python\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n```\n"


def calling(name, **args):
    return AIMessage("", tool_calls=[{"name": name, "args": args, "id": "c"}])


def reviewed(store):
    """One change from a review is kept and the next is undone. A follow-up then runs the loops again."""
    script = Script(
        review=[UNFENCED, "Make it faster.", "<INFO> Finished"],
        modify=[block(PROGRAM + "# remark\n") + block("NAME = 'doubler'\n", "about.py"), block("1 / 0\n" + PROGRAM)],
    )
    graph = chatchain.build_graph(script.model, store)
    graph.invoke({"task": "Double a number.", "out": "reviewed"}, thread("reviewed"))
    script.replies["code"] = edit("main.py", "    print(double(21))", "    print('It is', double(21))")
    graph.invoke({"task": "Say what it is.", "follow_up": True}, thread("reviewed"))
    return script


def patched(store):
    """A change to a project that is too large for the state, and that has a test which fails whatever is done."""
    write("project/sums.py", LIBRARY)
    tests = "import sums\n\n\ndef test_half():\n    assert sums.half(4) == 2\n\n\n"
    tests += "def test_triple():\n    assert sums.times_3(1) == 3\n\n\ndef test_old():\n    assert 'a' == 'b'\n"
    write("project/test_sums.py", tests)
    for number in range(60):
        write(f"project/docs/{number}.md", f"Page {number}\n")
    script = Script(
        code=edit("sums.py", "    return value * 2", "    return value / 2"),
        tests=block("import sums\n\n\ndef test_odd():\n    assert sums.half(3) == 1.5\n", "test_half.py"),
    )
    inputs = {"task": "Fix half(), which doubles.", "source": "project", "out": "patched"}
    chatchain.build_graph(script.model, store).invoke(inputs, thread("patched"))
    return script


def engineered(store):
    """A programmer with tools looks, asks, makes a fix that fails its own test, and mends that."""
    engineers.shop()
    each = "@pytest.mark.parametrize('price', [1, 2])\ndef test_alone(price):\n    assert total([price]) == price\n"
    cases = call("write", path="tests/test_alone.py", content=f"import pytest\nfrom shop import total\n\n\n{each}")
    script = Engineer(
        [call("search", pattern="total"), call("read", path="shop.py")],
        call("run", command=f"python -c 'import shop; print(shop.total([1, 2]))'\necho {shlex.quote(HOSTILE)}; exit 3"),
        call("ask_user", question=f"Is the first price a deposit? {HOSTILE}"),
        [call("edit", path="shop.py", old="prices[1:]", new="prices[2:]"), TEST, cases],
        "It is done.",
        call("edit", path="shop.py", old="prices[2:]", new=FIX["args"]["new"]),
        SUMMARY,
    )
    graph = engineers.graph(script, store)
    graph.invoke(TASK | {"out": "engineered"}, thread("engineered"))
    graph.invoke(Command(resume="No, it counts."), thread("engineered"))
    return script


def contested(store):
    """The first solution fails, and so does one of the two that are tried next."""
    first = block("import extra\n\nprint(extra.missing)\n") + block("VALUE = 1\n", "extra.py")
    script = Script(code=[first, block("print(1 / 0)\n"), block(PROGRAM)])
    graph = chatchain.build_graph(script.model, store, candidates=3)
    graph.invoke({"task": "Double a number.", "out": "contested"}, thread("contested") | {"max_concurrency": 1})
    return script


def pictured(store):
    script = Script(code=f"index.html\n```html\n{PAGE}```", tests="None.", language='{"choice": "HTML"}')
    inputs = {"task": "A web page that doubles a number.", "out": "pictured"}
    chatchain.build_graph(script.model, store).invoke(inputs, thread("pictured"))
    return script


def answered(store):
    """A plan with a query and a step that fails, and an answer of which the sources bear out only a part."""
    write("notes/leave.md", f"# Leave\n\nAsk your manager first. Parental leave lasts 16 weeks. {HOSTILE}\n")
    write("notes/staff.csv", "name,team,days\nAda,North,12\nBo,South,30\nCy,North,7\n")
    query = "SELECT team, sum(days) AS days FROM staff GROUP BY team ORDER BY team"
    first = plan(("Search", "parental leave"), ("SQL", query), ("Calculator", "1 / 0"), ("LLM", "Restate #E1"))
    script = Script(
        plan=[first, plan(("LLM", "Name a number."))],
        search="16 weeks",
        other="It is sixteen weeks.",
        solve="Parental leave lasts 16 weeks [1]. It is paid for 52 weeks [1].",
        judge=verdicts((False, "the source says 16, not 52")),
    )
    inputs = {"question": "How long is parental leave, and who took most?", "docs": ["notes"]}
    rewoo.build_graph(script.model, store).invoke(inputs, thread("answered"))
    return script


def reported(store):
    """A long answer with sections, a table and a list, and a follow-up to it."""
    write(
        "rules/leave.md", "# Leave\n\nAsk your manager first. Parental leave lasts 16 weeks. Study leave is 3 weeks.\n"
    )
    opinions = [(False, "the source says 16, not 52"), (True, "lasts 16 weeks"), (True, "Study leave is 3 weeks.")]
    script = Script(plan=plan(("Search", "leave")), solve=REPORT, judge=[verdicts(*opinions), verdicts()])
    graph = rewoo.build_graph(script.model, store)
    graph.invoke({"question": "Write up our leave.", "docs": ["rules"]}, thread("reported"))
    script.replies["solve"] = "Ask your manager first [1]."
    graph.invoke(follow_up(Local(store).state(store.find("reported")), "Whom do I ask?"), thread("reported"))
    return script


class Cached(ScriptedModel):
    def _generate(self, messages, stop=None, run_manager=None, **options):
        result = super()._generate(messages, stop, run_manager)
        result.generations[0].message.usage_metadata["input_token_details"] = {"cache_read": 8}
        return result


def book(order: int, context_variables: dict) -> str:
    """Book an order."""
    context_variables["order"] = order
    return "Booked."


def abreast(store):
    """Rounds of replies side by side, which set a shared value and outgrow the window."""

    def speak(asked):
        if asked.agent == "Buyer" and len(script.of("speak")) < 4 and asked.messages[-1]["role"] != "tool":
            return calling("book", order=LONG_NUMBER)
        return f"{asked.agent} has thought about it. " + "The delivery comes on Monday. " * 40

    script = Script(speak=speak, memory=f"They settled on Monday. {HOSTILE}")
    agents = [Agent("Buyer", tools=[book]), Agent("Seller"), Agent("Carrier")]
    rules = {"speaker_selection_method": "parallel", "running_summary": True, "stop_on_repetition": False}
    team = Team(agents, max_round=9, context_variables={"order": None, "shop": "any"}, **rules)
    graph = chat.build_graph(Cached(script=script), store, team=team, context_window=2400)
    graph.invoke({"message": "Agree on a day.", "context_variables": {"shop": "North"}}, thread("abreast"))
    return script


def counted(store):
    team = Team([Agent(name, function=lambda messages: f"Number {len(messages) + 1}") for name in "AB"], max_round=200)
    chat.build_graph(checkpointer=store, team=team).invoke({"message": "Count."}, thread("counted"))


def chatted(store):
    """A tool, a hand-off, a nested team, an executor and a typed reply."""
    schema = {"type": "object", "properties": {"score": {"type": "integer"}, "reason": {"type": "string"}}}
    agents = [
        {"name": "Triage", "tools": ["calculator"], "handoffs": ["Panel"]},
        {"name": "Panel", "team": {"agents": [{"name": "Reader"}, {"name": "Editor"}], "max_round": 2}},
        {"name": "Coder"},
        {"name": "Executor", "code_execution_config": True},
        {"name": "Judge", "output_schema": schema},
    ]
    code = f"```python\nopen('page.html', 'w').write({HOSTILE!r})\nprint('written')\n```"
    replies = [calling("calculator", expression="6 * 7"), calling("transfer_to_Panel"), "Is it 42?", "Save it.", code]
    script = Script(speak=[*replies, '{"score": 5, "reason": "It is saved."}'])
    team = {"agents": agents, "speaker_selection_method": "round_robin", "max_round": 5}
    chat.build_graph(script.model, store, team=team).invoke({"message": f"Work it out. {HOSTILE}"}, thread("chatted"))
    return script
