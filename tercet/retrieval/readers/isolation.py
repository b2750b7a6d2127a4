"""Running a reader in another process, so that a crash or a hang in a native library costs one file and not the run.

The process is kept for the next file. It writes what it finds to a temporary file, so no sheet is in memory twice.
"""

import atexit
import gc
import os
import pickle
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import IO, Any

from tercet.retrieval.blocks import Grid, Item, Source, Unreadable

SECONDS = 600  # for one file
_idle: list[subprocess.Popen[bytes]] = []


def read(module: str, source: Source) -> Iterator[Item]:
    """Call the `read` function of a module in a subprocess, and yield its results."""
    with tempfile.TemporaryDirectory(prefix="tercet-") as folder:
        spool = Path(folder, "found")
        _run((module, Source(source.path.absolute(), source.name), spool))
        problems, source.pictures = pickle.loads(spool.with_name("source").read_bytes())
        source.problems.extend(problems)
        with spool.open("rb") as file:
            for found in _loaded(file):
                if isinstance(found, Grid):
                    rows = _loaded(file)
                    yield found._replace(rows=rows)
                    for _ in rows:  # those that the caller left
                        pass
                else:
                    yield found


def _run(job: tuple[str, Source, Path]) -> None:
    process = _process()
    assert process.stdin and process.stdout
    limit = threading.Timer(SECONDS, process.kill)
    started = time.monotonic()
    limit.start()
    try:
        pickle.dump(job, process.stdin)
        process.stdin.flush()
        if not process.stdout.read(1):
            fault = "took too long" if time.monotonic() - started >= SECONDS else "crashed"
            raise Unreadable(f"cannot be read: its reader {fault}. Open it and save it again, or split it.")
    except BaseException:
        _end(process)
        raise
    finally:
        limit.cancel()
    _idle.append(process)


def _process() -> subprocess.Popen[bytes]:
    with suppress(IndexError):
        while (process := _idle.pop()).poll() is not None:
            _end(process)
        return process
    return subprocess.Popen(
        [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        # NumPy's threads would take longer to start than a short PDF takes to read.
        env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path)), "OPENBLAS_NUM_THREADS": "1"},
        start_new_session=True,  # Ctrl-C must not pass for a crash
    )


def _end(process: subprocess.Popen[bytes]) -> None:
    with suppress(BrokenPipeError), process:
        process.kill()


@atexit.register
def _end_all() -> None:
    while _idle:
        _end(_idle.pop())


def _loaded(file: IO[bytes]) -> Iterator[Any]:
    """A fault is raised where it arose, so that a table which it cut short is not taken for whole."""
    for found in iter(lambda: pickle.load(file), None):
        if isinstance(found, Unreadable):
            raise found
        yield found


def serve() -> None:
    """The main loop of the subprocess, which ends when its standard input closes."""
    gc.set_threshold(50_000)  # or it would collect again and again while its libraries load
    replies = os.dup(1)
    os.dup2(2, 1)  # a library may print
    with suppress(EOFError):
        while True:
            module, source, spool = pickle.load(sys.stdin.buffer)
            with spool.open("wb") as file:
                _write(module, source, file)
            spool.with_name("source").write_bytes(pickle.dumps((source.problems, source.pictures)))
            os.write(replies, b".")


def _write(module: str, source: Source, file: IO[bytes]) -> None:
    try:
        for found in import_module(module).read(source):
            for each in chain([found._replace(rows=())], found.rows, [None]) if isinstance(found, Grid) else [found]:
                pickle.dump(each, file)
        pickle.dump(None, file)
    except BaseException as error:  # a panic in a parser written in Rust is no Exception
        pickle.dump(Unreadable.because(error), file)
