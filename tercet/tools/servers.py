"""MCP servers as the usual JSON names them, and how their secrets stay out of the store."""

import json
import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, JsonValue, model_validator

from tercet.environment import is_set, variable
from tercet.errors import InputError, redact
from tercet.files import expanded, read_config
from tercet.validation import Strict, validated

_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")
_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASS|AUTH|CREDENTIAL|COOKIE|PRIVATE|(?:\b|_)(?:PAT|DSN|PWD)\b", re.I)
_SECRET_OPTION = re.compile(r"(?:[?&]|--)[\w-]*(?:key|token|secret|password)[= ](?!\$\{)[^\s&-]", re.I)
_FOR_OTHER_CLIENTS = ("type", "transport", "autoApprove", "alwaysAllow", "description")


def _as_text(value: object) -> object:
    """YAML reads a port as a number and a switch as a boolean, and a process takes only text."""
    return str(value).lower() if isinstance(value, bool | int | float) else value


Word = Annotated[str, BeforeValidator(_as_text)]
Value = Annotated[Word, AfterValidator(lambda text: re.sub(r"\A\$([A-Z_][A-Z0-9_]*)\Z", r"${\1}", text))]


class Server(Strict):
    """A program to start, or an address. `${NAME}` in any text is filled from the environment."""

    model_config = ConfigDict(hide_input_in_errors=True)

    command: Annotated[str, AfterValidator(str.strip)] = ""
    args: list[Word] = []
    env: dict[str, Value] = Field({}, repr=False)
    cwd: str = ""
    url: Annotated[str, AfterValidator(str.strip)] = ""
    headers: dict[str, Value] = Field({}, repr=False)
    timeout: float = Field(60, gt=0, le=86_400)  # seconds, for its start and for each call
    disabled: bool = False

    @model_validator(mode="before")
    @classmethod
    def _ours(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        if "sse" in (data.get("type"), data.get("transport")):
            raise ValueError("the older SSE transport is not supported. Give the server's streamable HTTP address.")
        return {key: value for key, value in data.items() if key not in _FOR_OTHER_CLIENTS}

    @model_validator(mode="after")
    def _reachable(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either command or url.")
        if self.url and not self.url.lower().startswith(("http://", "https://", "${")):
            raise ValueError("url must start with http:// or https://.")
        if asked := re.search(r"\$\{input:([^}]*)\}", str(self.model_dump())):
            name = re.sub(r"\W", "_", asked[1]).upper()
            raise ValueError(
                f"{asked[0]} asks VS Code to prompt for a value. Write ${{{name}}}, and set that variable."
            )
        written = " ".join([self.url, *self.args])
        fixed = _VARIABLE.sub("", written)
        if redact(fixed) != fixed or _SECRET_OPTION.search(written):
            raise ValueError("url and args are stored, so write the secret in them as ${NAME}, and set that variable.")
        return self

    def filled(self, name: str) -> "Server":
        """Return the server with its variables filled in, checked as far as is possible without starting it."""

        def value(found: re.Match[str]) -> str:
            text = variable(found[1]) if is_set(found[1]) else found[2]
            if text is None:
                raise InputError(f"The MCP server {name} needs the environment variable {found[1]}. Set it.")
            return text

        def fill(text: str) -> str:
            return _VARIABLE.sub(value, text)

        texts = {key: fill(getattr(self, key)) for key in ("command", "cwd", "url")}
        tables = {key: {k: fill(v) for k, v in getattr(self, key).items()} for key in ("env", "headers")}
        server = self.model_copy(update={**texts, **tables, "args": [fill(each) for each in self.args]})
        program = Path(server.cwd, server.command).absolute() if os.sep in server.command else server.command
        if program and not shutil.which(program, path=server.env.get("PATH")):
            raise InputError(f"The MCP server {name} needs the program {self.command}, which was not found.")
        return server

    def secrets(self) -> list[str]:
        """Return the values to hide in whatever the server says, also as JSON spells them."""
        found = [text for name, text in (self.env | self.headers).items() if _SECRET_NAME.search(name)]
        variables = {match[1] for text in found for match in _VARIABLE.finditer(text)}
        everything = " ".join([self.url, *self.args, *self.env.values(), *self.headers.values()])
        variables |= {match[1] for match in _VARIABLE.finditer(everything) if _SECRET_NAME.search(match[1])}
        found += [variable(name) for name in variables]
        found += [text.rpartition(" ")[2] for text in found]  # the token of "Bearer TOKEN"
        long = [text for text in found if len(text) >= 8]
        return [*long, *(json.dumps(text, ensure_ascii=escaped)[1:-1] for text in long for escaped in (True, False))]

    def stored(self) -> dict[str, JsonValue]:
        """Return the server as JSON. A written-out secret becomes a variable, which a later process must set."""

        def hidden(name: str, text: str) -> str:
            fixed = _VARIABLE.sub("", text)
            if redact(fixed) != fixed or (_SECRET_NAME.search(name) and text and fixed == text):
                return "${" + re.sub(r"\W", "_", name).upper() + "}"
            return text

        env = {name: hidden(name, text) for name, text in self.env.items()}
        headers = {name: hidden(name, text) for name, text in self.headers.items()}
        return self.model_copy(update={"env": env, "headers": headers}).model_dump(exclude_defaults=True)


def read_servers(given: str | Path | Mapping[str, Any]) -> dict[str, Server]:
    """The servers in a JSON or YAML file, or in its content."""
    where = "mcp" if isinstance(given, Mapping) else str(given)
    data = given if isinstance(given, Mapping) else read_config(expanded(given))
    for key, value in data.items() if isinstance(data, Mapping) else ():
        if re.fullmatch(r"(mcp[ _-]?)?servers", str(key), re.IGNORECASE) and not _is_server(value):
            data = value
    if not isinstance(data, Mapping):
        raise InputError(f'{where}: expected {{"mcpServers": {{NAME: {{"command": ...}}}}}}.')
    servers = {str(name): validated(Server, each, f"{where}: {name}") for name, each in data.items()}
    return {name: server for name, server in servers.items() if not server.disabled}


def _is_server(value: object) -> bool:
    return isinstance(value, Server) or (isinstance(value, Mapping) and bool({"command", "url"} & value.keys()))


def stored_servers(servers: Mapping[str, Server]) -> dict[str, JsonValue]:
    return {name: server.stored() for name, server in servers.items()}
