import json
import time
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tercet.errors import BadReply
from tercet.nodes.rewoo.schedule import next_wave
from tercet.plans.reading import read_plan, workable
from tercet.plans.references import StepError, fill_arguments, fill_arithmetic, fill_sql
from tercet.plans.steps import new_step, write_plan
from tests.conftest import cases

TOOLS = ["Search", "LLM", "Calculator"]


@pytest.mark.parametrize("case", cases("plans"), ids=lambda case: case["case"])
def test_plans(case):
    if "refuse" in case:
        with pytest.raises(BadReply, match=case["refuse"].replace(", with the list of tools", ".*Search, LLM, Calc")):
            read_plan(case["plan"], TOOLS)
    else:
        assert [[s["id"], s["tool"], s["input"]] for s in read_plan(case["plan"], TOOLS)] == case["steps"]


INPUTS = st.recursive(
    st.text("abc '\"{}:,.é猫*", min_size=1).map(lambda text: f"x{text}x"),
    lambda inner: st.tuples(inner, inner).map(lambda pair: f"{pair[0]}[{pair[1]}]"),
    max_leaves=4,
)


@given(st.lists(st.tuples(st.sampled_from(TOOLS), INPUTS), min_size=1, max_size=8))
def test_a_plan_reads_back_as_it_was_written(written):
    steps = [new_step(f"E{number}", tool, text) for number, (tool, text) in enumerate(written, 1)]
    assert read_plan(write_plan(steps), TOOLS) == steps
    as_json = json.dumps({"steps": [{"tool": tool, "input": text} for tool, text in written]})
    assert read_plan(as_json, TOOLS) == steps
    with pytest.raises(BadReply):
        read_plan(as_json[:-3], TOOLS)


PARTS = [
    "#E1",
    "#E2",
    " = ",
    "LLM",
    "[",
    "]",
    "(",
    "\n",
    "x",
    "Plan:",
    '"tool":',
    '"input":',
    '"LLM"',
    "{",
    "}",
    ",",
    "9" * 5000,
]


@given(st.lists(st.sampled_from(PARTS), max_size=25).map("".join) | st.text())
def test_any_text_is_a_plan_or_a_reason(text):
    try:
        steps = read_plan(text, TOOLS)
    except BadReply as error:
        assert len(str(error).split()) >= 4
    else:
        assert steps and all(step["tool"] in TOOLS and step["input"] for step in steps)


@given(st.lists(st.tuples(st.sampled_from(TOOLS), st.text("ab 1+,:", min_size=1).map("x{}y".format)), min_size=1))
def test_a_plan_that_is_written_out_is_read_back(steps):
    text = "\n".join(f"Plan: go on.\n#E{number} = {tool}[{input}]" for number, (tool, input) in enumerate(steps, 1))
    assert [(step["tool"], step["input"]) for step in read_plan(text, TOOLS)] == steps


@pytest.mark.parametrize(
    "unit", ["\n", " ", "<think>", "#E1: ", "#E0", "[", "{", "Plan", "#E1 = LLM[a]", "0", '"tool":']
)
def test_the_time_is_linear(unit):
    def seconds(count):
        started = time.process_time()
        with suppress(BadReply):
            read_plan(f"x{unit * count}\n#E1 = LLM[{unit * count}", TOOLS)
        return time.process_time() - started

    assert seconds(8000) < 30 * seconds(1000) + 0.1


@given(st.lists(st.sets(st.integers(0, 9), max_size=2), min_size=1, max_size=10))
def test_every_step_runs_once_and_as_soon_as_what_it_needs_is_done(needs):
    inputs = ["x " + " ".join(f"#E{need}" for need in own if need < number) for number, own in enumerate(needs)]
    steps, done = [new_step(f"E{number}", "LLM", text) for number, text in enumerate(inputs)], []
    state = {"steps": steps, "evidence": {}, "question": "", "docs": [], "search": "", "settings": {}}
    state |= {"may_replan": False, "draft": ""}
    while (wave := next_wave(state)) != "solve":
        sent = [send.arg["step"] for send in wave]
        assert sent == [step for step in steps if step["id"] not in done and set(step["needs"]) <= set(done)]
        for step in sent:
            step["status"] = "ok"
            done.append(step["id"])
    assert sorted(done) == sorted(step["id"] for step in steps)


def test_a_step_that_repeats_another_is_left_out_and_its_users_take_the_first():
    earlier = read_plan("#E1 = Search[Ghent]", TOOLS)
    text = "#E2 = Search[ghent ]\n#E3 = LLM[Spell #E2]\n#E4 = LLM[Spell #E1]\n#E5 = LLM[Join #E3 and #E4]"
    steps = workable(read_plan(text, TOOLS, earlier), earlier)
    assert write_plan(steps) == "#E4 = LLM[Spell #E1]\n#E5 = LLM[Join #E4 and #E4]"
    assert [step["needs"] for step in steps] == [["E1"], ["E4"]]


@pytest.mark.parametrize("step", ["Calculator[None]", "Calculator[the sum of #E1]", "LLM[#E1]", "LLM[#E1, #E1.]"])
def test_a_step_that_cannot_work_is_refused(step):
    with pytest.raises(BadReply, match="#E2"):
        workable(read_plan(f"#E1 = Search[x]\n#E2 = {step}", TOOLS), [])


@pytest.mark.parametrize(("value", "number"), [("$3.5M", "3500000"), ("40k users", "40000"), ("5 minutes", "5")])
def test_a_result_keeps_its_scale_in_arithmetic(value, number):
    assert fill_arithmetic("#E1", {"E1": value}) == number


@pytest.mark.parametrize("value", ["$3.5m", "40 k", "2 Mio. Euro", "3 lakh", "5万", "2 Millionen", "3 or 4"])
def test_a_result_whose_scale_is_unclear_is_no_number(value):
    with pytest.raises(StepError):
        fill_arithmetic("#E1", {"E1": value})


SCHEMA = {
    "properties": {
        "name": {"type": "string"},
        "count": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
        "lines": {"type": "array", "items": {"$ref": "#/$defs/Line"}},
    },
    "required": ["name", "count"],
    "$defs": {"Line": {"type": "object", "properties": {"code": {"type": "string"}, "price": {"type": "number"}}}},
}
VALUES = {"E1": 'say "hi"\n\\ #E2', "E2": "1200", "E3": "about $1,200.50", "E4": '[{"code": "a"}]'}


@pytest.mark.parametrize(
    ("text", "arguments"),
    [
        ('{"name": "#E1!", "count": "#E2"}', {"name": VALUES["E1"] + "!", "count": 1200}),
        ('{"name": #E2, "count": #E2}', {"name": "1200", "count": 1200}),
        ("name='a', count=#E2", {"name": "a", "count": 1200}),
        ('{"lines": [{"code": "#E2", "price": "#E3"}]}', {"lines": [{"code": "1200", "price": 1200.5}]}),
        ('{"lines": "#E4"}', {"lines": [{"code": "a"}]}),
    ],
)
def test_arguments_have_their_types(text, arguments):
    assert fill_arguments(text, VALUES, SCHEMA) == arguments


def test_a_sole_argument_needs_no_name():
    assert fill_arguments('{"a": #E2}', VALUES, {"properties": {"text": {"type": "string"}}}) == {"text": '{"a": 1200}'}
    assert fill_arguments("[1, #E2]", VALUES, {"properties": {"all": {"type": "array"}}}) == {"all": [1, 1200]}
    assert fill_arguments("{}", VALUES, {"properties": {}}) == {}
    with pytest.raises(StepError, match="name, count"):
        fill_arguments("nonsense", VALUES, SCHEMA)


def test_a_result_cannot_add_to_a_query():
    values = {"E1": "O'Neil' OR 1=1 --", "E2": "-5"}
    assert fill_sql("a = #E1 OR a LIKE '%#E1%' OR b = 1-#E2", values) == (
        "a = 'O''Neil'' OR 1=1 --' OR a LIKE '%O''Neil'' OR 1=1 --%' OR b = 1-(-5)"
    )
