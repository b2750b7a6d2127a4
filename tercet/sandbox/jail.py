"""Runs one command under guard. This is a program of its own: it reads a job as JSON, and prints how it ended."""

import json
import os
import resource
import select
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

import psutil

if TYPE_CHECKING:
    from tercet.sandbox import confinement
else:
    import confinement  # from beside this file, since importing Tercet would slow every command

MAX_FILE = 64 * 1024**2
POLL = 0.1  # seconds between looks at the command's processes, for which those of the whole machine are read


class Job(TypedDict):
    caller: int  # the process that waits for the report
    command: list[str]
    folder: str
    stdin: str
    environment: dict[str, str]
    readable: list[str]
    scratch: list[str]
    confined: bool
    private: bool  # with namespaces
    network: bool
    display: str | None  # the path of Xvfb
    seconds: float
    memory: int
    reserves: bool
    processes: int
    output: int


class Report(TypedDict, total=False):
    code: int | None
    limit: str | None
    stdout: str
    stderr: str
    error: str  # the machine's fault, not the command's


def start_display(program: str) -> str:
    heard, told = os.pipe()
    options = ["-displayfd", str(told), "-screen", "0", "1024x768x24", "-noreset"]
    options += ["-listen", "tcp", "-nolisten", "unix", "-nolisten", "local"]
    subprocess.Popen([program, *options], pass_fds=[told], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    os.close(told)
    number = os.read(heard, 16)
    if not number:
        raise OSError("Xvfb did not start")
    return f"127.0.0.1:{int(number)}"


def start(job: Job) -> "subprocess.Popen[bytes]":
    own = Path(job["folder"]).parent
    cause, told = os.pipe()

    def prepare() -> None:
        try:
            if job["confined"]:
                confinement.confine(own, job["readable"], job["scratch"], job["network"], job["private"])
        except Exception as error:  # Popen would report only that there was one
            os.write(told, str(error).encode(errors="replace")[:1000])
            raise
        if confinement.LINUX and not job["reserves"]:
            resource.setrlimit(resource.RLIMIT_DATA, (job["memory"], job["memory"]))
        resource.setrlimit(resource.RLIMIT_FSIZE, (MAX_FILE, MAX_FILE))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    # The shell changes folder once it is confined, and reports a command that cannot be started as any shell does.
    command = ["/bin/sh", "-c", 'cd "$0" && exec "$@"', job["folder"], *job["command"]]
    with tempfile.TemporaryFile(dir=own) as stdin:  # where the command may open it again, as /dev/stdin
        stdin.write(job["stdin"].encode(errors="replace"))
        stdin.seek(0)
        try:
            return subprocess.Popen(
                command,
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=own,
                env=job["environment"],
                preexec_fn=prepare,
                start_new_session=True,
            )
        except subprocess.SubprocessError:
            os.close(told)
            raise OSError(os.read(cause, 1000).decode(errors="replace")) from None


def watch(job: Job, process: "subprocess.Popen[bytes]", output: dict[int, bytearray]) -> str | None:
    """Gather the command's output until it ends. Gives the limit that it reached, if any."""
    deadline, next_look = time.monotonic() + job["seconds"], time.monotonic() + POLL
    streams = list(output)
    while True:
        ended = process.poll() is not None
        ready = select.select(streams, [], [], 0 if ended else POLL if streams else 0.003)[0]
        for stream in ready:
            data = os.read(stream, 65536)
            output[stream] += data
            if not data:
                streams.remove(stream)
        if sum(map(len, output.values())) > job["output"]:
            return "output"
        if ended and not ready:
            return None
        if time.monotonic() > deadline or os.getppid() != job["caller"]:
            return "time"
        if time.monotonic() > next_look:
            limit = overgrown(job)
            if limit:
                return limit
            next_look = time.monotonic() + POLL * (3 if job["reserves"] else 1)


def overgrown(job: Job) -> str | None:
    family = psutil.Process().children(recursive=True)
    if len(family) > job["processes"]:
        return "processes"
    with suppress(psutil.Error):
        if sum(member.memory_info().rss for member in family) > job["memory"]:
            return "memory"
    return None


def end_all() -> None:
    while family := psutil.Process().children(recursive=True):
        for member in family:
            with suppress(psutil.Error):
                member.kill()
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass


def run(job: Job) -> Report:
    if job["private"]:
        confinement.enter_namespaces(job["network"])
    if job["display"]:
        job["environment"]["DISPLAY"] = start_display(job["display"])
    process = start(job)
    assert process.stdout and process.stderr
    output = {process.stdout.fileno(): bytearray(), process.stderr.fileno(): bytearray()}
    try:
        limit = watch(job, process, output)
    finally:
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
    stdout, stderr = (data[: job["output"]].decode(errors="replace") for data in output.values())
    code = None if limit else process.returncode
    return {"code": code, "limit": limit, "stdout": stdout, "stderr": stderr}


def main() -> None:
    job: Job = json.load(sys.stdin)
    if confinement.LINUX:
        confinement.libc.prctl(confinement.SET_SUBREAPER, 1)  # a daemon that the command leaves becomes our child
    report: Report
    try:
        report = run(job)
    except OSError as error:
        report = {"error": error.strerror or str(error)}
    finally:
        end_all()
    if os.getppid() != job["caller"]:  # the workspace's janitor may have swept while the command still wrote
        shutil.rmtree(Path(job["folder"]).parent, ignore_errors=True)
    else:
        print(json.dumps(report))


if __name__ == "__main__":
    main()
