"""The evidence that an answer could not draw on. Each gap completes the sentence "This answer is partial: ..."."""

from collections import Counter
from collections.abc import Mapping, Sequence

from tercet.nodes.rewoo.evidence import is_computed, was_queried
from tercet.nodes.rewoo.state import AskState, Source
from tercet.retrieval.requests import needs_every_row
from tercet.retrieval.tables import Table, may_bear_on

LEADING = 3  # sources; a row further down is not what the question is about


def in_steps(state: AskState) -> list[str]:
    gaps = [f"#{step['id']} gave more than could be kept" for step in state["steps"] if step.get("partial")]
    unread = [step for step in state["steps"] if step["tool"] == "Read" and step["status"] != "ok"]
    if unread:
        gaps.append(f"{len(unread)} of the parts of the documents could not be read")
    failed = [f"#{step['id']}" for step in state["steps"] if step["status"] == "error" and step not in unread]
    others_worked = any(step["status"] == "ok" for step in state["steps"])
    if failed and others_worked and not _was_mended(state):
        gaps.append(f"{', '.join(failed)} failed")
    return gaps


def _was_mended(state: AskState) -> bool:
    """Whether the model planned again, and its further plan ran to its end."""
    return not state["plan"] and state["plans"] > 1 and state["steps"][-1]["status"] == "ok"


def in_prompt(state: AskState, sources: Sequence[Source], shown: Mapping[int, str]) -> list[str]:
    """A search's lesser passages may be left out. A query's or a tool's result may not."""
    cut = [each for each in sources if is_computed(each, state) and each["text"] not in shown.get(each["id"], "")]
    return [f"the result of #{source['steps'][0]} did not fit the model's window" for source in cut]


def in_tables(
    state: AskState, sources: Sequence[Source], shown: Mapping[int, str], tables: Sequence[Table]
) -> list[str]:
    """A question about every row, answered from the rows that a search happened to find."""
    if was_queried(state) or not needs_every_row(state["question"]):
        return []
    leading = {source.get("table") for source in sources[:LEADING]}
    seen = Counter[str]()
    for source in sources:
        if "table" in source and source["text"] in shown.get(source["id"], ""):
            seen[source["table"]] += source.get("rows", 1)
    return [
        f"it rests on {seen[table['name']]} of the {table['rows']:,} rows of the table {table['name']}"
        for table in tables
        if table["name"] in leading and seen[table["name"]] < table["rows"] and may_bear_on(table, state["question"])
    ]
