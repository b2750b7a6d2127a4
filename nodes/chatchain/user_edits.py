"""Taking up what the user has edited, in the run's folder and in their own project, before the work goes on."""

from contextlib import suppress
from pathlib import Path

from tercet.errors import InputError
from tercet.files import is_test, permit
from tercet.nodes.chatchain.state import earlier_changes
from tercet.nodes.chatchain.work import Work
from tercet.privacy import secrets
from tercet.project import outputs
from tercet.project.merging import Clash, merged
from tercet.project.private import mask_of
from tercet.project.reading import Reader
from tercet.project.snapshot import Changes, Snapshot


def take_folder_edits(work: Work) -> None:
    """Edits in the run's own folder become part of the change."""
    edits: Changes = work.caller.once("folder edits", lambda: _folder_edits(work, work.folder))
    if edits:
        work.log("Tercet", f"Took up your edits in {work.folder.name}.")
        work.take(edits)
        work.written = work.files


def take_source_edits(work: Work) -> None:
    """If the user's project has changed in any way but by this run's change, it is the original from now on."""
    if not work.state["source"] or not work.files.base:
        return
    source, old = permit(work.state["source"], work.caller.run.allow), work.files
    now = Snapshot(work.caller.once("source", lambda: _stored_if_edited(work, source)))
    if now.base == old.base:
        return
    changes: Changes = {name: old.get(name) for name in work.aside if name in old.changes and not now.has(name)}
    versions = _versions(work)
    for name in {name for version in versions for name in version.changes} - set(work.aside):
        try:
            data = merged(now.content(name), [version.content(name) for version in versions], [])
            changes[name] = None if data is None else data.decode()
        except (Clash, UnicodeDecodeError):
            work.notes.append(f"You have edited the lines of {name} that the run had changed. It goes on from yours.")
    new = now.apply({name: text for name, text in changes.items() if text is None or not now.is_ignored(name)})
    entry = work.log("Tercet", " ".join([f"Took up your edits in {source.name}.", *work.notes]))
    known = sorted({*work.state["original"], *old.changes, *new.changes})
    entry["files"] = mask_of(new).hide({name: new.get(name) for name in known if old.get(name) != new.get(name)})
    entry["before"] = mask_of(old).hide({name: old.original.get(name) for name in known})
    entry["kept"] = {name: text for name, text in new.changes.items() if name not in work.aside}
    if now.has(work.findings.get("tests", "")):  # the tester's file is the project's own now
        work.findings["tests"] = ""
    work.aside = [name for name in work.aside if name in new.changes]
    work.move_to(new)


def _versions(work: Work) -> list[Snapshot]:
    """Each form of the change that the user may have applied, from none of it to the latest."""
    latest = {name: text for name, text in work.files.changes.items() if name not in work.aside}
    return [work.files.original.apply(changes) for changes in ({}, *earlier_changes(work.state), latest)]


def _stored_if_edited(work: Work, source: Path) -> str:
    """The base to go on from. A project that is gone leaves it as it is."""
    with suppress(InputError):
        present = {item.name: item.data for item in Reader(source).items() if item.form not in ("ignored", "folder")}
        for version in _versions(work):
            names = {name for name in version.names if not version.is_ignored(name)}
            if names == present.keys() and all(version.data(name) == present[name] for name in names):
                return work.files.base
        return Snapshot.read(source).base
    return work.files.base


def _folder_edits(work: Work, folder: Path) -> Changes:
    """A file with a new secret stays out, since it would reach the state and the model."""
    files, edits = work.files, Changes()
    with suppress(InputError):  # the folder is gone, or empty
        for name, form, _, data in Reader(folder).items():
            is_ours = files.content(name) == data or (files.has(name) and name not in files)
            if form != "text" or is_ours or (folder / f"{name}{outputs.BESIDE}").exists():
                continue
            if not secrets.find(work.caller.mask.hide(data.decode()), name, passwords=not is_test(name)):
                edits[name] = data.decode()
        edits |= {name: None for name in files if not (folder / name).exists()}
    return {name: text for name, text in edits.items() if name not in work.aside or not name.endswith("manual.md")}
