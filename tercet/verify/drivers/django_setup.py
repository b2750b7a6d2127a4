"""Sets Django up as its own runner would, for code that Tercet imports or tests by itself."""

from __future__ import annotations

import os
from importlib import import_module
from importlib.util import find_spec

from . import settings


def start() -> None:
    module = settings().get("django")
    if module and find_spec("django"):
        os.environ.setdefault("DJANGO_SETTINGS_MODULE", module)
        import_module("django").setup()
        tools = import_module("django.test.utils")
        tools.setup_test_environment()
        tools.setup_databases(verbosity=0, interactive=False)
