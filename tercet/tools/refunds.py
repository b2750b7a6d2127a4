"""The support team's one tool with a lasting effect. Copy the team, and name your own tool in its place."""

import csv
from datetime import UTC, datetime
from pathlib import Path

LEDGER = "refunds.csv"


def record_refund(order: int, amount: float) -> str:
    """Record a refund for an order, for the accounts department to pay."""
    if not 0 < amount < float("inf"):
        raise ValueError("the amount must be above zero")
    with Path(LEDGER).open("a", encoding="utf-8", newline="") as file:
        rows = csv.writer(file)
        if not file.tell():
            rows.writerow(["recorded", "order", "amount"])
        rows.writerow([datetime.now(UTC).isoformat(timespec="seconds"), order, f"{amount:.2f}"])
    return f"A refund of {amount:.2f} for order {order} is recorded in {LEDGER}."
