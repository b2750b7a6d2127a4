"""Runs one command under guard. This is a program of its own: it reads a job as JSON, and prints how it ended.

Landlock or Seatbelt, through nono, confines the command's files and network. Where Linux lets a user make
namespaces, the command also gets a private loopback, a read-only file system and its own process tree.
"""

import ctypes
import fcntl
import json
import os
import resource
import signal
import socket
import struct
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

Job = dict[str, Any]
LINUX = sys.platform == "linux"
NEW_MOUNTS, NEW_IPC, NEW_USER, NEW_PIDS, NEW_NETWORK = 0x20000, 0x8000000, 0x10000000, 0x20000000, 0x40000000
SET_DEATH_SIGNAL, SET_SUBREAPER = 1, 36
MAX_FILE = 64 * 1024**2
READABLE = """
    /bin /sbin /lib /lib32 /lib64 /System /Library/Frameworks /Library/Fonts /dev/zero /dev/random /dev/urandom
    /etc/ld.so.cache /etc/localtime /etc/fonts /etc/alternatives /etc/mime.types /etc/hosts /etc/resolv.conf
    /etc/nsswitch.conf /etc/ssl/certs /var/cache/fontconfig /proc/cpuinfo /proc/meminfo /sys/devices/system/cpu
""".split()  # noqa: SIM905
libc = ctypes.CDLL(None, use_errno=True)


def enter_namespaces(job: Job) -> bool:
    # Tried in a child first: some systems allow the namespaces and then refuse the set-up, and there is no way back.
    if not LINUX or job["mode"] == "none":
        return False
    if (child := os.fork()) == 0:
        try:
            unshare(job)
            os._exit(0)
        finally:
            os._exit(1)
    if os.waitpid(child, 0)[1]:
        return False
    unshare(job)
    if os.fork() == 0:  # the namespace's first process: when it goes, the kernel ends all the others
        libc.prctl(SET_DEATH_SIGNAL, signal.SIGKILL)
        os.closerange(0, 1024)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        while True:
            signal.pause()
    return True


def unshare(job: Job) -> None:
    user, group = os.getuid(), os.getgid()
    must(libc.unshare(NEW_USER | NEW_MOUNTS | NEW_IPC | NEW_PIDS | (0 if job["network"] else NEW_NETWORK)))
    for name, text in ("setgroups", "deny"), ("uid_map", f"1000 {user} 1"), ("gid_map", f"1000 {group} 1"):
        Path("/proc/self", name).write_text(text)
    must(libc.mount(None, b"/", None, 0x44000, None))  # recursively private
    if not job["network"]:
        with socket.socket() as control:
            fcntl.ioctl(control, 0x8914, struct.pack("16sH22x", b"lo", 0x41))  # bring the loopback up


def seal_mounts(job: Job) -> None:
    """Landlock alone would let a program change any file's mode, and reach the services that listen under /run."""
    own = os.fsencode(Path(job["folder"]).parent)
    must(libc.mount(own, own, None, 0x1000, None))  # bind it, to make it a mount of its own
    for path, flags, attributes in (b"/", 0x8000, (1, 0)), (own, 0, (0, 1)):  # all read-only, then ours writable
        change = struct.pack("4Q", *attributes, 0, 0)
        must(libc.syscall(442, -100, path, flags, change, ctypes.c_size_t(len(change))))  # mount_setattr
    for path in (b"/dev/shm", b"/tmp/.X11-unix", *([] if job["network"] else [b"/run"])):
        if not own.startswith(path):
            libc.mount(b"tmpfs", path, b"tmpfs", 0, b"size=64m")


def must(status: int) -> None:
    if status < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def confine(job: Job, private: bool) -> None:
    import nono_py as nono

    grants = nono.CapabilitySet()
    # Not whole prefixes: /usr/src and /usr/local often hold an application, and its .env.
    prefixes = {"/usr", "/usr/local", "/opt/homebrew", sys.prefix, sys.base_prefix}
    parts = ("bin", "sbin", "lib", "lib64", "libexec", "share", "Cellar", "pyvenv.cfg")
    readable = [*READABLE, *job["readable"], *(Path(prefix, part) for prefix in prefixes for part in parts)]
    readable += [folder for folder in sys.path if folder.endswith("-packages")]
    writable = [Path(job["folder"]).parent, "/dev/null", *(["/dev/shm"] if private else [])]
    for paths, mode in (readable, nono.AccessMode.READ), (writable, nono.AccessMode.READ_WRITE):
        for path in (Path(str(each)) for each in paths if Path(str(each)).exists()):
            (grants.allow_path if path.is_dir() else grants.allow_file)(str(path), mode)
    if private or job["network"]:
        nono.apply(grants)
    else:
        grants.block_network()
        (nono.apply_seccomp if LINUX else nono.apply)(grants)  # Landlock filters TCP only


def start_display(program: str) -> str:
    heard, told = os.pipe()
    options = ["-displayfd", str(told), "-listen", "tcp", "-nolisten", "unix", "-nolisten", "local", "-noreset"]
    subprocess.Popen([program, *options], pass_fds=[told], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    os.close(told)
    return f"127.0.0.1:{int(os.read(heard, 16))}"


def watch(job: Job, process: "subprocess.Popen[bytes]") -> str | None:
    """Wait for the command. Gives the limit that it reached, if any."""
    deadline, caller = time.monotonic() + job["seconds"], os.getppid()
    while True:
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.03)
        if sum(os.fstat(stream).st_size for stream in job["streams"][1:]) > job["output"]:
            return "output"
        if process.returncode is not None:
            return None
        family = psutil.Process().children(recursive=True)
        if len(family) > job["processes"]:
            return "processes"
        with suppress(psutil.Error):
            if sum(member.memory_info().rss for member in family) > job["memory"]:
                return "memory"
        if time.monotonic() > deadline or os.getppid() != caller:
            return "time"


def listening(process: "subprocess.Popen[bytes]") -> dict[int, int]:
    """The ports that the command listens on, each with the HTTP status of its front page, or 0."""
    ports: dict[int, int] = {}
    with suppress(psutil.Error):
        for member in [program := psutil.Process(process.pid), *program.children(recursive=True)]:
            ports |= {link.laddr.port: 0 for link in member.net_connections("tcp") if link.status == "LISTEN"}
    for port in ports:
        with suppress(OSError, ValueError, IndexError), socket.create_connection(("localhost", port), 2) as link:
            link.sendall(b"GET / HTTP/1.0\r\nHost: localhost\r\n\r\n")
            ports[port] = int(link.recv(64).split()[1])
    return ports


def end_all(group: int | None) -> None:
    if group:
        with suppress(OSError):
            os.killpg(group, signal.SIGKILL)
    while family := psutil.Process().children(recursive=True):
        for member in family:
            with suppress(psutil.Error):
                member.kill()
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass


def run(job: Job, private: bool) -> Job:
    if job.get("display"):
        job["environment"]["DISPLAY"] = start_display(job["display"])
    if private:
        seal_mounts(job)

    def prepare() -> None:
        if "memory" in job and LINUX:
            resource.setrlimit(resource.RLIMIT_DATA, (job["memory"], job["memory"]))
        resource.setrlimit(resource.RLIMIT_FSIZE, (MAX_FILE, MAX_FILE))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if job["mode"] != "none":
            confine(job, private)

    if job.get("probe"):
        subprocess.run([sys.executable, "-c", ""], preexec_fn=prepare, cwd=job["folder"], env={}, check=True)
        return {"isolated": True, "loopback": private}
    stdin, stdout, stderr = job["streams"]
    process = subprocess.Popen(
        job["command"],
        stdin=stdin,
        stdout=stdout,
        stderr=stderr,
        cwd=job["folder"],
        env=job["environment"],
        preexec_fn=prepare,
        start_new_session=True,
    )
    job["group"] = process.pid
    limit = watch(job, process)
    ports = listening(process) if limit == "time" else {}
    return {"code": None if limit else process.returncode, "limit": limit, "listening": ports}


def main() -> None:
    job = json.load(sys.stdin)
    if LINUX:
        libc.prctl(SET_SUBREAPER, 1)  # a daemon that the command leaves behind becomes our child
    try:
        report = run(job, enter_namespaces(job))
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        report = {"error": str(error)}
    finally:
        end_all(job.get("group"))
    print(json.dumps(report))


if __name__ == "__main__":
    main()
