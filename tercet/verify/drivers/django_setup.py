"""Sets Django up as its own runner would, for code that Tercet imports or tests by itself."""

from __future__ import annotations

import os
from importlib import import_module
from importlib.util import find_spec

from . import orders


def start() -> None:
    settings = orders().get("django")
    if settings and find_spec("django"):
        os.environ.setdefault("DJANGO_SETTINGS_MODULE", settings)
        import_module("django").setup()
        tools = import_module("django.test.utils")
        tools.setup_test_environment()
        tools.setup_databases(verbosity=0, interactive=False)
