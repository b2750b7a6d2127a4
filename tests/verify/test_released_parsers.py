import pytest

from tercet.verify import packages
from tercet.verify.examples import call_examples, shell_examples


@pytest.mark.parametrize(
    ("task", "examples"),
    [
        (">>> f(1)\n2\n>>> f(2) == 4\n", [("f(1)", "2"), ("f(2)", "4")]),
        ("f([1, 2]) => [2, 4], and `f('a)')` returns 'b'.", [("f([1, 2])", "[2, 4]"), ("f('a)')", "'b'")]),
        ("f(3) should return true", [("f(3)", "True")]),
        ("f(n) = 2 for any n, f(1) = 1 + f(0), and sqrt(4) = 2", []),
    ],
)
def test_examples_in_a_task(task, examples):
    assert [(each["source"], each["want"]) for each in call_examples(task, {"f"})] == examples


def test_shell_examples_in_a_task():
    task = "So `python main.py 2` prints `4`.\n$ python main.py 3\n6\n\nThanks."
    assert [each["want"] for each in shell_examples(task)] == ["6", "4"]


def test_requirements_come_from_imports():
    files = {"main.py": "import os, tkinter, board\nfrom PIL import Image\nimport numpy.linalg\n", "board.py": ""}
    assert packages.requirements(files) == "numpy\npillow\n"
    assert packages.requirements(files, "# pins\nPillow==10.0") == "# pins\nPillow==10.0\nnumpy\n"
