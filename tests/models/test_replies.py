import pytest
from hypothesis import given
from hypothesis import strategies as st

from tercet.errors import BadReply
from tercet.models.messages import clip, tokens
from tercet.models.replies import is_looping, join, read_choice, without_reasoning
from tercet.retrieval.passages import sentences
from tests.conftest import cases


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


@given(st.text(max_size=2000), st.integers(20, 200))
def test_clipping_says_what_it_left_out(text, room):
    assert clip(text, room) == text if tokens(text) <= room else "left out" in clip(text, room)
    assert "".join(sentences(text)) == text
