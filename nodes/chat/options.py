"""The operator's options for chat, and the team that a run uses under them."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from tercet.runtime.caller import Caller
from tercet.runtime.options import BaseOptions
from tercet.runtime.workflow import Workflow
from tercet.teams.loading import Given, documents_of, load_team
from tercet.teams.privileges import check_allowed, check_restorable
from tercet.teams.stored import as_json, model_objects, shape_of
from tercet.teams.team import Team, all_agents


class Options(BaseOptions):
    def __init__(
        self,
        team: Given | None,
        modules: str | Path | None,
        sandbox: str,
        allow: Iterable[str | Path] | None,
        build: Callable[..., Workflow],
    ) -> None:
        """`build` makes a graph by its name and options, for the workflows that run inside a turn."""
        self.team = load_team(team) if team else None  # from the operator, and so trusted
        self._is_object = isinstance(team, Team)
        if self.team and not self._is_object:
            check_restorable(self.team)
        beside = Path(team).parent if isinstance(team, str | Path) else Path()
        self.folder = str(Path(modules or beside).resolve())  # where the team's modules are looked for
        self.sandbox = sandbox
        super().__init__(allow)
        self.allow = list(dict.fromkeys(self.allow + (documents_of(self.team) if self.team else [])))
        self.carried = () if self.team else ("team",)
        self._build = build

    def ask_graph(self) -> Workflow:
        return self._build("rewoo", allow=self.allow)

    def build_graph(self) -> Workflow:
        return self._build("chatchain", sandbox=self.sandbox, allow=self.allow)

    def chat_graph(self, team: Team) -> Workflow:
        return self._build("chat", team=team, modules=self.folder, sandbox=self.sandbox, allow=self.allow)

    def stored(self) -> dict[str, Any]:
        team = self.team and as_json(self.team)
        return {"team": team, "modules": self.folder, "sandbox": self.sandbox, "allow": self.allow}

    def live(self) -> dict[str, Any]:
        """The stored team lacks a Team's callables, and any secret that was written out for an MCP server."""
        has_servers = self.team and any(agent.mcp_servers for agent in all_agents(self.team))
        return {"team": self.team} if self._is_object or has_servers else {}

    def model_objects(self) -> dict[str, Any]:
        return model_objects(self.team) if self.team else {}


def team_in(stored: dict[str, Any], caller: Caller[Options]) -> Team:
    """Return the run's team. One from state is checked again, because a request to a server can edit state."""
    own = caller.options.team
    if "team" not in caller.shared:
        if own and shape_of(as_json(own)) == shape_of(stored):
            caller.shared["team"] = own
        else:
            loaded = load_team(stored, caller.run.allow)
            check_allowed(loaded)
            caller.shared["team"] = loaded
    team: Team = caller.shared["team"]
    return team
