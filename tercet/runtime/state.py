"""What the workflows' states have in common."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any

from langgraph.channels.delta import DeltaChannel
from pydantic import AfterValidator
from typing_extensions import TypedDict

from tercet.files import MAX_TEXT
from tercet.models.usage import Usage, add


def _append(items: list[Any], writes: Sequence[list[Any]]) -> list[Any]:
    return items + [item for write in writes for item in write]


def _merge(entries: dict[str, Any], writes: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Later entries replace earlier ones, and None removes one."""
    merged = dict(entries)
    for key, value in (entry for write in writes for entry in write.items()):
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = value
    return merged


def _replace(value: Any, writes: Sequence[Any]) -> Any:
    return writes[-1] if writes else value


def by_changes(fold: Callable[[Any, Sequence[Any]], Any]) -> DeltaChannel[Any]:
    """A field that stores only its changes. An ordinary one is written again in every checkpoint.

    DeltaChannel is in beta, and this is its only use. Its history cannot be pruned, so runs are deleted whole.
    """
    return DeltaChannel(fold, snapshot_frequency=1000)


APPEND, MERGE, REPLACE = by_changes(_append), by_changes(_merge), by_changes(_replace)


class RunOutput(TypedDict):
    stop_reason: str  # empty until the work is over
    usage: Annotated[Usage, add]


class RunState(RunOutput):
    settings: Annotated[dict[str, Any], lambda old, new: new]  # parallel nodes may each write the same override


def checked_text(text: str) -> str:
    text = text.replace("\r\n", "\n").replace("\0", "").lstrip("\ufeff").strip()
    if not text:
        raise ValueError("it is empty. Write what you want in a sentence or more.")
    if len(text) > MAX_TEXT:
        raise ValueError(f"it has {len(text):,} characters, and the limit is {MAX_TEXT:,}.")
    return text.encode(errors="replace").decode()


Text = Annotated[str, AfterValidator(checked_text)]
