"""What the sandbox stops, tried on files and sockets that each test makes for itself."""

import os
import socket
import subprocess
import sys
import time
import uuid

import psutil
import pytest

import tercet.sandbox
from tercet.sandbox import Abilities, Sandbox, SandboxError, abilities, workspace
from tests.conftest import write

namespaces = pytest.mark.parametrize("machine", ["with namespaces"], indirect=True)


@pytest.fixture(autouse=True, params=["with namespaces", "without namespaces"])
def machine(request, monkeypatch):
    private = request.param == "with namespaces"
    if private and not abilities().private:
        pytest.skip(abilities().cause)
    monkeypatch.setattr(tercet.sandbox, "abilities", lambda: Abilities(True, private, ""))
    with workspace({}) as folder:  # only namespaces give a command a process tree of its own
        assert (int(Sandbox().run(["sh", "-c", "echo $PPID"], folder).stdout) == 0) == private
    return private


def run(code, stdin="", **limits):
    with workspace({"main.py": code}) as folder:
        return Sandbox(**limits).run(["python", "main.py"], folder, stdin)


def test_a_program_has_its_own_files_and_no_others(tmp_path, monkeypatch):
    monkeypatch.setenv("SERVICE_API_KEY", "a-secret-value")
    outside = write(tmp_path / "outside.txt", "private")
    own = run("import os\nopen('a', 'w').write('mine')\nprint(open('a').read(), list(os.environ))")
    assert own.stdout.startswith("mine") and "SERVICE_API_KEY" not in own.stdout
    for path, mode in (outside, "r"), (outside, "w"), (f"/proc/{os.getpid()}/environ", "r"):
        refused = run(f"open({str(path)!r}, {mode!r})")
        assert "PermissionError" in refused.stderr or "FileNotFoundError" in refused.stderr
    assert outside.read_text() == "private"


def test_a_folder_that_it_is_shown_stays_as_it_is(tmp_path):
    shown = write(tmp_path / "shown/data.txt", "shown")
    outcome = run(f"print(open({str(shown)!r}).read())\nopen({str(shown)!r}, 'w')", readable=[str(shown.parent)])
    assert (outcome.code, outcome.stdout, shown.read_text()) == (1, "shown\n", "shown")


@pytest.mark.parametrize("kind", [socket.SOCK_STREAM, socket.SOCK_DGRAM])
def test_the_network_is_off_unless_given(kind):
    with socket.socket(type=kind) as listener:
        listener.bind(("127.0.0.1", 0))
        listener.setblocking(False)
        if kind == socket.SOCK_STREAM:
            listener.listen()
        receive = listener.accept if kind == socket.SOCK_STREAM else lambda: listener.recv(1)
        code = f"import socket\ns = socket.socket(type={kind:d})\ns.connect({listener.getsockname()})\ns.send(b'x')"
        run(code)
        with pytest.raises(BlockingIOError):
            receive()
        assert run(code, network=True).code == 0
        assert receive()


@pytest.mark.parametrize("network", [False, True])
def test_a_unix_socket_outside_is_refused(network):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind("service")
        listener.setblocking(False)
        send = f".sendto(b'x', {os.path.realpath('service')!r})"
        for made in "socket(AF_UNIX, SOCK_DGRAM)", "socketpair(AF_UNIX, SOCK_DGRAM)[0]":
            assert run(f"from socket import *\n{made}{send}", network=network).code == 1
        with pytest.raises(BlockingIOError):
            listener.recv(1)
        assert run(f"from socket import *\n{made}{send}", mode="none").code == 0
        assert listener.recv(1) == b"x"


def test_what_ordinary_programs_expect(machine):
    code = "import asyncio, getpass\nasyncio.run(asyncio.sleep(0))\nprint(getpass.getuser(), open('/dev/stdin').read())"
    assert run(code, "typed").output == "sandbox typed"


@namespaces
def test_process_pools_terminals_and_tmp():
    code = """import os, pwd
from concurrent.futures import ProcessPoolExecutor
if __name__ == '__main__':
    print(list(ProcessPoolExecutor(2).map(abs, [-1])), os.isatty(os.openpty()[1]), pwd.getpwuid(os.getuid())[0])
    open('/tmp/scratch', 'w'), open('/dev/stdout', 'w').write('end')
"""
    assert run(code).output == "[1] True sandbox\nend"


@pytest.mark.parametrize(
    ("code", "limits", "ending"),
    [
        ("while True: pass", {"seconds": 0.3}, "time limit"),
        ("while True: print('x' * 999)", {}, "output limit"),
        (
            "import subprocess as s\n[p.wait() for p in [s.Popen(['sleep', '30']) for _ in range(12)]]",
            {"processes": 8},
            "processes limit",
        ),
        ("x = bytearray(3 * 1024**3)", {}, "MemoryError"),
        ("import time\nx = b'x' * 10**8\ntime.sleep(9)", {"memory": 5 * 10**7, "reserve": True}, "memory limit"),
    ],
)
def test_limits(code, limits, ending):
    outcome = run(code, **limits)
    assert ending in outcome.ending + outcome.stderr


def running(mark):
    return [each for each in psutil.process_iter(["cmdline"]) if mark in " ".join(each.info["cmdline"] or [])]


def test_no_child_is_left_behind():
    mark = f"30.{uuid.uuid4().int % 10**9}"
    assert run(f"import subprocess\nsubprocess.Popen(['sleep', '{mark}'], start_new_session=True)").code == 0
    assert not running(mark)


@namespaces
def test_a_killed_caller_leaves_no_process_and_no_folder(tmp_path):
    mark = f"30.{uuid.uuid4().int % 10**9}"
    code = f"""import os, subprocess
from tercet.sandbox import Sandbox, abilities, workspace
def die(process, job, **_):
    process.stdin.write(job)
    process.stdin.close()
    print(process.pid, flush=True)
    os.kill(os.getpid(), 9)
abilities()
subprocess.Popen.communicate = die
with workspace({{"a": ""}}) as folder:
    Sandbox().run(["sleep", "{mark}"], folder)
"""
    (scratch := tmp_path / "tmp").mkdir()
    killed = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | {"TMPDIR": str(scratch)}, capture_output=True
    )
    assert killed.returncode == -9

    def left():
        guard = [each for each in running("jail.py") if each.pid == int(killed.stdout)]
        return guard + running(mark) + list(scratch.iterdir())

    deadline = time.monotonic() + 15
    while left() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not left()


@namespaces
def test_the_machines_fault_is_not_the_programs(monkeypatch, tmp_path):
    with workspace({}) as folder:
        assert Sandbox().run(["no-such-program"], folder).code == 127
    monkeypatch.setattr(tercet.sandbox, "_JAIL", write(tmp_path / "jail.py", "raise OSError('Landlock is off')"))
    assert abilities.__wrapped__() == (False, False, "OSError: Landlock is off")
    with pytest.raises(SandboxError, match="Landlock is off"):
        run("")
    monkeypatch.setattr("tempfile.tempdir", str(write(tmp_path / "full", "")))
    with pytest.raises(SandboxError, match="then resume"):
        run("")
