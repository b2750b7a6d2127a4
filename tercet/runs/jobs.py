"""From what a user typed, on the command line or in a batch file, to a job."""

from pathlib import Path
from typing import Any

from tercet.errors import InputError, spelled
from tercet.files import allowed_folders
from tercet.models.settings import Settings
from tercet.runs.runner import Job
from tercet.specs import SPECS
from tercet.validation import known_keys


def make_job(fields: Any, settings: dict[str, Any], *, unattended: bool = False) -> Job:
    """`fields` holds `workflow`, and any of its inputs, options and settings. The paths in it are the user's own."""
    if not isinstance(fields, dict):
        raise InputError('expected an object, such as {"workflow": "ask", "question": "..."}.')
    named = next((value for key, value in fields.items() if key.lower() == "workflow"), None)
    if not named:
        raise InputError(f"workflow is missing. Choose from: {', '.join(SPECS)}.")
    spec = SPECS[spelled(str(named), SPECS, "workflow")]
    groups = (spec.inputs, spec.options, tuple(Settings.model_fields))
    fields = known_keys(fields, ("workflow", "id", *(key for group in groups for key in group)))
    inputs, options, own = ({key: fields[key] for key in group if fields.get(key) is not None} for group in groups)
    if "team" in spec.options and not options.get("team"):
        raise InputError("team is missing. Name a team file or a bundled team.")
    if unattended and "unattended" in spec.inputs:
        inputs["unattended"] = True
    paths = []
    for key in spec.paths:
        given = fields.get(key)
        paths += [path for path in (given if isinstance(given, list) else [given]) if path and isinstance(path, str)]
    if inputs.get("source") and not inputs.get("out"):
        source = Path(str(inputs["source"])).resolve()
        if Path.cwd().is_relative_to(source):
            paths.append(str(source.parent / "WareHouse"))  # the copy must not land inside the original
    options["allow"] = allowed_folders(None) + allowed_folders(paths)
    return Job(spec.command, inputs, options, settings | own)
