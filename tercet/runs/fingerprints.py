"""Fingerprints of the files that a job names, so that a result is reused only while they are the same."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Any

from tercet.errors import TercetError
from tercet.files import absolute, digest, expanded
from tercet.prompts import FOLDER


class Fingerprints:
    """Each path is read once. The `ignored` files, such as the results, may lie among the documents."""

    def __init__(self, *ignored: Path) -> None:
        self._ignored = {path.resolve() for path in ignored}
        self._cached = cache(self._read)

    def of(self, fields: Mapping[str, Any]) -> str:
        """Return the fingerprint of the files that a job's inputs and options name. Empty if they name none."""
        found: list[object] = []
        for key in ("docs", "source", "team", "company", "mcp"):
            given = fields.get(key) or []
            for each in given if isinstance(given, list) else [given]:
                try:
                    if isinstance(each, str):
                        found.append(self._cached(key, each))
                    else:  # written out in the job, though a team may still name files
                        found.append(self._team(each) if key == "team" else None)
                except (TercetError, OSError, ValueError, RuntimeError):  # the run says what is wrong
                    found.append("unreadable")
        return digest(found) if any(found) else ""

    def _read(self, key: str, path: str) -> str:
        readers = {"docs": self._documents, "source": self._project, "team": self._team, "company": self._company}
        return self._files([Path(path)]) if key == "mcp" else readers[key](path)

    def _documents(self, path: str) -> str:
        from tercet.retrieval.documents import find_documents

        return self._files(find_documents([str(expanded(path))], {}))

    def _project(self, path: str) -> str:
        from tercet.project.reading import Reader

        folder = absolute(path)
        items = (item for item in Reader(folder).items() if folder / item.name not in self._ignored)
        return digest([(item.name, sha256(item.data).hexdigest()) for item in items if item.form != "ignored"])

    def _team(self, given: Any) -> str:
        from tercet.teams.loading import documents_of, load_team
        from tercet.teams.team import all_agents
        from tercet.teams.work_dir import survey

        if isinstance(given, str) and not Path(given).is_file() and (FOLDER / f"teams/{given.lower()}.yaml").exists():
            return ""
        team = load_team(given)
        executors = filter(None, (agent.code_execution_config for agent in all_agents(team)))
        data = [self._files(survey(each.work_dir).values()) for each in executors if each.work_dir]
        return digest(team.model_dump(), data, [self._cached("docs", path) for path in documents_of(team)])

    def _company(self, path: str) -> str:
        configs = [each for each in expanded(path).glob("*") if each.name.lower().endswith("config.json")]
        return self._files(configs) if configs else ""

    def _files(self, paths: Iterable[Path]) -> str:
        hashes = {}
        for path in sorted({path.resolve() for path in paths if path.is_file()} - self._ignored):
            with suppress(OSError), path.open("rb") as file:
                hashes[str(path)] = file_digest(file, sha256).hexdigest()
        return digest(hashes)
