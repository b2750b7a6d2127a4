import pytest

from tercet.tools.calculator import calculate


@pytest.mark.parametrize(("expression", "value"), [("2^10", "1024"), ("0.1 + 0.2", "0.3"), ("15% of 1,200", "180")])
def test_calculator(expression, value):
    assert calculate(expression) == value


@pytest.mark.parametrize(("expression", "value"), [("$3.5M / 40k", "87.5"), ("€2 billion / 4 million", "500")])
def test_an_amount_keeps_its_scale(expression, value):
    assert calculate(expression) == value


@pytest.mark.parametrize(
    "expression", ["3.5m / 40", "9**9**9", "10**200 * 10**200", "__import__('os')", "'a' * 9", "1/0", "(-8)**0.5"]
)
def test_calculator_refuses(expression):
    with pytest.raises(ValueError, match=r"too large|not a|zero"):
        calculate(expression)
