"""Sending an evaluation's results to LangSmith, which happens only on request."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from uuid import uuid4

from langsmith import Client
from langsmith.utils import LangSmithError

from tercet.errors import TercetError
from tercet.evaluation.cases import Case
from tercet.runs.runner import Result


def upload(rows: Sequence[Result], cases: Sequence[Case], name: str) -> None:
    """Record each system's results as a LangSmith experiment on one data set."""
    try:
        client, stamp = Client(auto_batch_tracing=False), time.strftime("%Y%m%d-%H%M%S")
        dataset = client.create_dataset(f"{name} {stamp}")
        examples = {case.id: uuid4() for case in cases}
        client.create_examples(
            dataset_id=dataset.id,
            examples=[
                {
                    "id": examples[case.id],
                    "inputs": {"text": case.text},
                    "reference_outputs": {"expected": case.expected},
                }
                for case in cases
            ],
        )
        texts = {case.id: case.text for case in cases}
        for system in dict.fromkeys(row["system"] for row in rows):
            project = client.create_project(f"{name} {system} {stamp}", reference_dataset_id=dataset.id)
            for row in (row for row in rows if row["system"] == system and "scores" in row):
                run, ended = uuid4(), datetime.now(UTC)
                client.create_run(
                    system,
                    {"text": texts[row["case"]]},
                    "chain",
                    id=run,
                    project_name=project.name,
                    reference_example_id=examples[row["case"]],
                    start_time=ended - timedelta(seconds=row["spent"]["seconds"]),
                    end_time=ended,
                    outputs={"answer": row.get("answer"), **row["spent"]},
                )
                for measure, value in row["scores"].items():
                    client.create_feedback(run, measure, score=round(float(value), 4), session_id=project.id)
    except LangSmithError as error:
        raise TercetError(
            f"LangSmith did not take the results ({str(error)[:200]}). Check LANGSMITH_API_KEY."
        ) from None
