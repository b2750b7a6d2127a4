"""From what a user typed, on the command line or in a batch file, to a job."""

from pathlib import Path
from typing import Any

from tercet.errors import InputError, known_keys, spelled
from tercet.files import allowed_folders
from tercet.models.settings import Settings
from tercet.runs.runner import GRAPHS, Job

_INPUTS = {
    "build": ("task", "name", "org", "source", "out"),
    "ask": ("question", "docs", "search", "plan", "short", "review_plan"),
    "chat": ("message", "messages"),
}
_OPTIONS = {
    "build": ("company", "checks", "sandbox", "install"),
    "ask": ("tools", "concurrency"),
    "chat": ("team", "sandbox"),
}


def make_job(fields: Any, settings: dict[str, Any]) -> Job:
    """`fields` holds `workflow`, and any of its inputs, options and settings. The paths in it are the user's own."""
    if not isinstance(fields, dict):
        raise InputError('expected an object, such as {"workflow": "ask", "question": "..."}.')
    if not (named := next((value for key, value in fields.items() if key.lower() == "workflow"), None)):
        raise InputError(f"workflow is missing. Choose from: {', '.join(GRAPHS)}.")
    workflow = spelled(str(named), GRAPHS, "workflow")
    groups = (_INPUTS[workflow], _OPTIONS[workflow], tuple(Settings.model_fields))
    fields = known_keys(fields, ("workflow", "id", *(key for group in groups for key in group)))
    inputs, options, own = ({key: fields[key] for key in group if fields.get(key) is not None} for group in groups)
    if workflow == "chat" and not options.get("team"):
        raise InputError("team is missing. Name a team file or a bundled team.")
    docs = inputs.get("docs", [])
    given = [inputs.get("source"), inputs.get("out"), *(docs if isinstance(docs, list) else [docs])]
    paths = [path for path in given if path and isinstance(path, str)]
    if (
        inputs.get("source")
        and not inputs.get("out")
        and Path.cwd().is_relative_to(source := Path(str(inputs["source"])).resolve())
    ):
        paths.append(str(source.parent / "WareHouse"))  # the copy must not land inside the original
    options["allow"] = allowed_folders(None) + allowed_folders(paths)
    return Job(workflow, inputs, options, settings | own)
