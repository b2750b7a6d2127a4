"""Real servers on loopback, for tests and benchmarks. Each is stopped by the id that started it."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
from dotenv import dotenv_values

from tests.conftest import ROOT, free_port

TOKEN = "token-for-the-tests"


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if found := condition():
                return found
        time.sleep(0.1)
    raise TimeoutError(f"still false after {seconds} seconds")


@contextmanager
def running(command, log, **options):
    with log.open("ab") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True, **options)
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def serving(process, url, log):
    def ready():
        assert process.poll() is None, log.read_text()[-3000:]
        return httpx.get(url).status_code == 200

    wait_until(ready)


class Postgres(ExitStack):
    def __init__(self):
        super().__init__()
        self.programs = (
            Path(shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"))).resolve().parent
        )
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.user = "nobody" if os.geteuid() == 0 else None  # Postgres refuses to run as root
        if self.user:
            shutil.chown(self.folder, self.user)
        self.port = free_port()
        self.url = f"postgresql://postgres@127.0.0.1:{self.port}/postgres"
        self._run("initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-sync")
        self.control("start")
        self.callback(self.control, "stop")

    def control(self, action):
        options = f"-p {self.port} -k {self.folder} -c listen_addresses=127.0.0.1"
        self._run("pg_ctl", action, "--mode=fast", "-l", self.folder / "log", "-o", options)

    def _run(self, program, *arguments):
        command = [self.programs / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)


class Cluster(ExitStack):
    """Postgres, Redis and Aegra workers, configured by deploy/aegra.env. TERCET_TEST_AEGRA is their Python."""

    def __init__(self, folder, model_url, jobs=16):
        super().__init__()
        self.folder, self.postgres, port = folder, self.enter_context(Postgres()), free_port()
        self.enter_context(
            running(["redis-server", "--port", str(port), "--bind", "127.0.0.1", "--save", ""], folder / "redis.log")
        )
        self.environment = {
            **os.environ,
            **dotenv_values(ROOT / "deploy/aegra.env"),
            "AEGRA_CONFIG": str(ROOT / "langgraph.json"),
            "TERCET_TOKENS": TOKEN,
            "N_JOBS_PER_WORKER": str(jobs),
            "DATABASE_URL": self.postgres.url,
            "REDIS_URL": f"redis://127.0.0.1:{port}/0",
            "LOG_LEVEL": "WARNING",
            "TERCET_MODEL": "openai:m",
            "OPENAI_BASE_URL": f"{model_url}/v1",
            "TERCET_HOME": str(folder / "home"),
            "LEASE_DURATION_SECONDS": "12",
            "HEARTBEAT_INTERVAL_SECONDS": "2",
            "REAPER_INTERVAL_SECONDS": "2",
        }

    def add_worker(self):
        port, log = free_port(), self.folder / "workers.log"
        command = [os.environ["TERCET_TEST_AEGRA"], "-m", "uvicorn", "aegra_api.main:app", "--port", str(port)]
        worker = self.enter_context(running(command, log, cwd=self.folder, env=self.environment))
        worker.url = f"http://127.0.0.1:{port}"
        serving(worker, f"{worker.url}/health", log)
        return worker
