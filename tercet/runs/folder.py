"""Going on with a run in the folder that it was started in."""

import os
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

from tercet import environment
from tercet.checkpoints import Store
from tercet.files import home


@contextmanager
def in_folder_of(store: Store, run: str) -> Iterator[None]:
    """Within it, tools work in the run's folder, and that folder's `.env` counts. It affects the whole process."""
    folder = Path((store.options(run) or {}).get("folder", "."))
    if not os.access(folder, os.X_OK):  # the run is another machine's
        folder = Path()
    with environment.exported():
        own_home, named = str(home()), os.environ.get("TERCET_HOME")
        with chdir(folder):
            environment.use_own_file()
            os.environ["TERCET_HOME"] = own_home  # it may have been relative, or named by the other .env
            try:
                yield
            finally:
                os.environ.pop("TERCET_HOME", None)
                os.environ.update({"TERCET_HOME": named} if named else {})
