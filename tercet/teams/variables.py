"""A team's `context_variables`, as a system message or a selector's prompt names them."""

import json
import re
from collections.abc import Mapping
from typing import Any

_FIELD = re.compile(r"\{([^{}\n]+)\}")


def filled(text: str, values: Mapping[str, Any]) -> str:
    """Replace each `{name}` with its value. Other braces stay, and a value is never read as a template."""

    def value(field: re.Match[str]) -> str:
        found = values.get(field[1], field[0])
        return found if isinstance(found, str) else json.dumps(found, ensure_ascii=False)

    return _FIELD.sub(value, text)


def named_in(text: str, values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: values[name] for name in _FIELD.findall(text) if name in values}
