"""What the sandbox stops, tried on files and sockets that each test makes for itself."""

import socket
import uuid

import psutil
import pytest

import tercet.sandbox
from tercet.sandbox import Sandbox, workspace
from tests.conftest import write


@pytest.fixture(autouse=True, params=["as it is", "without namespaces"])
def machine(request, monkeypatch, tmp_path):
    if request.param == "without namespaces":
        text = tercet.sandbox._JAIL.read_text().replace("run(job, enter_namespaces(job))", "run(job, False)")
        monkeypatch.setattr(tercet.sandbox, "_JAIL", write(tmp_path / "jail.py", text))


def run(code, **limits):
    with workspace({"main.py": code}) as folder:
        return Sandbox(**limits).run(["python", "main.py"], folder)


def test_a_program_has_its_own_files_and_no_others(tmp_path, monkeypatch):
    monkeypatch.setenv("SERVICE_API_KEY", "a-secret-value")
    outside = write(tmp_path / "outside.txt", "private")
    own = run("import os\nopen('a', 'w').write('mine')\nprint(open('a').read(), list(os.environ))")
    assert own.stdout.startswith("mine") and "SERVICE_API_KEY" not in own.stdout
    assert "PermissionError" in run(f"open({str(outside)!r}).read()").stderr
    assert run(f"open({str(outside)!r}, 'w')").code == 1
    assert outside.read_text() == "private"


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


@pytest.mark.parametrize(
    ("code", "limits", "ending"),
    [
        ("while True: pass", {"seconds": 1}, "time limit"),
        ("while True: print('x' * 999)", {}, "output limit"),
        (
            "import subprocess as s\n[p.wait() for p in [s.Popen(['sleep', '30']) for _ in range(12)]]",
            {"processes": 8},
            "processes limit",
        ),
        ("x = bytearray(3 * 1024**3)", {}, "MemoryError|memory limit"),
    ],
)
def test_limits(code, limits, ending):
    outcome = run(code, **limits)
    assert any(part in outcome.ending + outcome.stderr for part in ending.split("|"))


def test_no_child_is_left_behind():
    mark = f"30.{uuid.uuid4().int % 10**9}"
    assert run(f"import subprocess\nsubprocess.Popen(['sleep', '{mark}'], start_new_session=True)").code == 0
    assert not [process for process in psutil.process_iter(["cmdline"]) if mark in (process.info["cmdline"] or [])]
