"""Examples that give a function's values without naming it."""

import pytest

from tercet.verify.examples import call_examples

TOP = "def top(nums: list[int], k: int):\n"


@pytest.mark.parametrize(
    ("task", "found"),
    [
        (TOP + "Input: nums = [1,2], k = 1\nOutput: [2]  # the largest", {"top([1, 2], 1)": "[2]"}),
        (TOP + "**Input:** k = 1, nums = [3]\n**Output:** true", {"top([3], 1)": "True"}),
        (TOP + "Input:\n  nums : [1]\n  k : 0\nOutput: []", {"top([1], 0)": "[]"}),
        ("Write top(nums).\nInput: [1, 2]\nOutput: 2\nInput: [5]\nOutput: 5", {"top([1, 2])": "2", "top([5])": "5"}),
        (TOP + 'For nums = [4], k = 1, the result should be "4".', {"top([4], 1)": '"4"'}),
        (TOP + "Input: a list and a count\nOutput: 3", {}),
        (TOP + "Input: [1, 2]\nOutput: 2", {}),
        (TOP + "def other(a, b):\nInput: 1, 2\nOutput: 2", {}),
        ("top(1) = 3\ntop(n) = 1 + n / 2\nExamples:\ntop(2) = [1, 3, 2]", {"top(2)": "[1, 3, 2]"}),
    ],
)
def test_values_become_calls(task, found):
    assert {each["source"]: each["want"] for each in call_examples(task, {"top"})} == found
