"""Every prompt, the bundled companies and the bundled teams, as data files."""

from functools import cache
from pathlib import Path

import yaml

FOLDER = Path(__file__).parent


@cache
def _book(name: str) -> dict[str, str]:
    return dict(yaml.safe_load((FOLDER / f"{name}.yaml").read_text(encoding="utf-8")))


def prompt(key: str, /, **fields: object) -> str:
    """Fill the template `file.entry`. A missing field is an error, and a field's text is never read as a template."""
    book, entry = key.split(".")
    return _book(book)[entry].strip().format(**fields)
