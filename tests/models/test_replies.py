import json
import re
import time
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tercet.errors import BadReply
from tercet.models import plain_tools
from tercet.models.messages import clip, tokens
from tercet.models.replies import find_json, is_looping, join, read_choice, without_reasoning
from tercet.retrieval.passages import sentences
from tests.conftest import cases
from tests.models.calling import WEATHER


@pytest.mark.parametrize("case", cases("speaker_replies")["cases"], ids=lambda case: case["reply"])
def test_speaker_replies(case):
    agents = cases("speaker_replies")["agents"]
    if case["speaker"]:
        assert read_choice(case["reply"], agents) == case["speaker"]
    else:
        with pytest.raises(BadReply, match="exactly one"):
            read_choice(case["reply"], agents)


@pytest.mark.parametrize(
    ("line", "looping"),
    [
        (lambda n: "I will fix it.\n", True),
        (lambda n: f"def test_{n}():\n    print('Hello')\n\n", True),
        (lambda n: f"def test_{n}():\n    for i in range(6):\n        print(i{' * i' * (n // 3 + 2)})\n\n", True),
        (lambda n: f"{n}. Check the input again.\n", True),
        (lambda n: f'{{"name": "search", "arguments": {{"pattern": "{"abcde"[n**2 // 7 % 5]}"}}}}\n', True),
        (lambda n: f'{{\n  "category": "general",\n  "enabled": true,\n  "price": {n**2},\n}},\n', False),
        (lambda n: f"    assert square({n}) == {n * n}\n", False),
        (lambda n: f"    {[n * k * k % 7 % 2 for k in range(n % 11, n % 11 + 12)]},\n", False),
    ],
)
def test_a_loop_is_told_from_a_table(line, looping):
    assert is_looping("".join(map(line, range(60)))) is looping
    assert not is_looping("".join(map(line, range(4))))


@pytest.mark.parametrize(
    ("head", "tail", "whole"),
    [
        ("The cat sa", "t down.", "The cat sat down."),
        ("It was 1", "1 metres.", "It was 11 metres."),
        ("One. The second sentence is", "The second sentence is long.", "One. The second sentence is long."),
        ("```python\nx = 1\n", "```python\ny = 2\n```", "```python\nx = 1\ny = 2\n```"),
        ("```python\nx = 1\n", "```\ny = 2\n```", "```python\nx = 1\ny = 2\n```"),
        ("```python\nx = 1\n", "```\nDone.", "```python\nx = 1\n```\nDone."),
        ("```py\nx = 1\n", "```\nb.py\n```py\ny = 2\n```", "```py\nx = 1\n```\nb.py\n```py\ny = 2\n```"),
        ("```python\nx = 1\ny = su", "Continuing:\n```python\ny = sum(z)\n```", "```python\nx = 1\ny = sum(z)\n```"),
        ("Starting the answer", "Starting the answer again, whole.", "Starting the answer again, whole."),
    ],
)
def test_joining_a_continuation(head, tail, whole):
    assert join(head, tail) == whole


@pytest.mark.parametrize("reply", ["<think>no</think>yes", "no\n</think>\nyes", "yes\n<think>never closed"])
def test_reasoning_is_not_the_answer(reply):
    assert without_reasoning(reply) == "yes"


@pytest.mark.parametrize(
    "reply",
    ["Use the <think> tag, and close it with </think>.", "```html\n<think>\nx\n</think>\n```", "a < b"],
)
def test_tags_in_prose_or_code_are_kept(reply):
    assert without_reasoning(f"<think>Hm.\n```\n</think>\n{reply}") == without_reasoning(reply) == reply


MARKS = ["<think>", "</think>", "```", "\n", " ", "{", "}", "[", "]", '"', "<tool_call>", "</tool_call>", "not ", "Ann"]
MARKS += ['{"name": "weather", ', '"arguments": ', "\\", "é", "語", "😀", "1"]
noise = st.lists(st.sampled_from(MARKS) | st.text(max_size=5), max_size=40).map("".join)
prose = st.text(st.characters(codec="utf-8", exclude_characters="<`~{["), max_size=200)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=8,
)
objects = st.dictionaries(st.text(max_size=4), values, max_size=3)


@given(noise, noise)
def test_no_reply_crashes_a_parser_and_none_invents_text(reply, more):
    remaining = iter(reply)
    assert all(character in remaining for character in without_reasoning(reply))
    joined = join(reply, more)
    assert joined.startswith(reply) or (joined == more and reply.strip() in more)
    assert all(call["args"] == {} and call["error"] for call in plain_tools.read(reply, [WEATHER]).broken)
    with suppress(BadReply):
        assert read_choice(reply, ["Ann", "Bo"]) in ("Ann", "Bo")


@given(prose, prose)
def test_an_answer_survives_any_thought(thought, answer):
    assert without_reasoning(f"<think>{thought}</think>{answer}") == answer.strip()


@given(prose, objects, prose)
def test_json_is_found_in_any_prose(before, value, after):
    assert find_json(f"{before}{json.dumps(value)}{after}") == value


@given(st.lists(objects, min_size=1, max_size=4), st.sampled_from(["{}", "<tool_call>\n{}\n</tool_call>"]), prose)
def test_every_written_call_is_read(arguments, form, before):
    lines = [form.format(json.dumps({"name": "weather", "arguments": each})) for each in arguments]
    written = plain_tools.read("\n".join([before, *lines]), [WEATHER])
    assert ([call["args"] for call in written.calls], written.broken) == (arguments, [])


@pytest.mark.parametrize(
    ("reply", "calls", "broken"),
    [
        ('{"tool": "weather", "arguments": {"city": "Gh', [], ["weather"]),
        ('<tool_call>{"name": "weather", "arguments": {city}}</tool_call>', [], ["weather"]),
        ('<tool_call>{"name": "invented", "arguments": {}}', ["invented"], []),
        ('[{"name": "weather", "parameters": {}}, {"name": "weather", "arguments": "{}"}]', ["weather"] * 2, []),
        ('The record is {"name": "Ann", "arguments": {}}.', [], []),
        ('{"name": "weather", "kind": "a column"}', [], []),
        (f"I have this tool: {json.dumps(WEATHER)}", [], []),
    ],
)
def test_calls_are_told_from_other_json(reply, calls, broken):
    written = plain_tools.read(reply, [WEATHER])
    assert [[call["name"] for call in found] for found in written] == [calls, broken]


@given(st.lists(st.tuples(st.sampled_from("a é語😀\n"), st.integers(1, 900)), max_size=5), st.integers(20, 600))
def test_clipping_stays_within_its_room_in_any_script_and_says_what_it_left_out(runs, room):
    text = "".join(character * count for character, count in runs)
    clipped = clip(text, room)
    assert tokens(clipped) <= room
    if tokens(text) <= room:
        assert clipped == text
    else:
        head, left_out, tail = re.fullmatch(
            r"(?s)(.*)\n\[\.\.\. (\d+) characters left out \.\.\.]\n(.*)", clipped
        ).groups()
        assert text.startswith(head) and text.endswith(tail) and len(head + tail) + int(left_out) == len(text)


@given(st.text(max_size=2000))
def test_sentences_lose_nothing(text):
    assert "".join(sentences(text)) == text


@pytest.mark.parametrize("unit", [*MARKS, "<think>a</think>\n", "\n<think>", "a</think>", "not Ann ", "[1] ", "a:"])
def test_a_long_run_of_anything_is_read_in_linear_time(unit):
    reply = unit * (100_000 // len(unit))  # which would take minutes in quadratic time
    started = time.process_time()
    without_reasoning(reply), is_looping(reply), join("```\n" + reply, "x" + reply), plain_tools.read(reply, [WEATHER])
    with suppress(BadReply):
        read_choice(reply, ["Ann", "Bo"])
    assert time.process_time() - started < 5
