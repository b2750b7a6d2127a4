"""What a sandboxed command can reach. Part of the jail program, so it imports nothing of Tercet's.

Landlock or Seatbelt, through nono, confines files and the network. Where Linux lets a user make namespaces, the
command also gets a private loopback, its own process tree, and a file system that holds only what it may read.
"""

import ctypes
import errno
import fcntl
import os
import re
import signal
import socket
import struct
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from types import ModuleType

LINUX = sys.platform == "linux"
USER, USER_ID = "sandbox", 1000
NEW_MOUNTS, NEW_IPC, NEW_USER, NEW_PIDS, NEW_NETWORK = 0x20000, 0x8000000, 0x10000000, 0x20000000, 0x40000000
BIND, RECURSIVE, PRIVATE, DETACH = 0x1000, 0x4000, 0x40000, 2
SET_SECCOMP, SET_SUBREAPER, SET_NO_NEW_PRIVILEGES = 22, 36, 38
MOUNT_SETATTR = 442
# For each processor: its audit number, and the numbers of socket, socketpair and pivot_root.
CALLS = {"x86_64": (0xC000003E, 41, 53, 155), "aarch64": (0xC00000B7, 198, 199, 41)}
SYSTEM = """
    /bin /sbin /lib /lib32 /lib64 /usr/include /etc/ld.so.cache /etc/localtime /etc/fonts /etc/alternatives
    /etc/mime.types /etc/hosts /etc/resolv.conf /etc/nsswitch.conf /etc/services /etc/protocols /etc/os-release
    /etc/ssl/certs /etc/chromium /etc/chromium.d /var/cache/fontconfig /sys/devices/system/cpu
    /System /Library/Frameworks /Library/Fonts /Library/Developer/CommandLineTools /private/var/select
    /Applications/Xcode.app/Contents
""".split()  # noqa: SIM905
# Not whole prefixes: /usr/src and /usr/local often hold an application, and its .env.
PREFIXES = ("/usr", "/usr/local", "/opt/homebrew", sys.prefix, sys.base_prefix)
PARTS = ("bin", "sbin", "lib", "lib64", "libexec", "share", "pyvenv.cfg", "Cellar", "opt", "Frameworks")
DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")
libc = ctypes.CDLL(None, use_errno=True)


def readable(further: Iterable[str]) -> list[Path]:
    names = [*SYSTEM, *further, *(f"{prefix}/{part}" for prefix in PREFIXES for part in PARTS)]
    names += [folder for folder in sys.path if folder.endswith("-packages")]
    return sorted({Path(name) for name in names if os.access(name, os.R_OK)})


def enter_namespaces(network: bool) -> None:
    """This process's later children get a process tree of their own and, unless `network`, only a loopback."""
    user, group = os.getuid(), os.getgid()
    must(libc.unshare(NEW_USER | NEW_IPC | NEW_PIDS | (0 if network else NEW_NETWORK)), "make namespaces")
    for name, text in ("setgroups", "deny"), ("uid_map", f"{USER_ID} {user} 1"), ("gid_map", f"{USER_ID} {group} 1"):
        Path("/proc/self", name).write_text(text)
    if not network:
        with socket.socket() as control:
            fcntl.ioctl(control, 0x8914, struct.pack("16sH22x", b"lo", 0x41))  # bring the loopback up
    alive, held = os.pipe()
    if os.fork() == 0:  # the namespace's first process: when it goes, the kernel ends all the others
        os.close(held)
        os.closerange(0, 3)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        os.read(alive, 1)  # returns when the jail has ended, however it did
        os._exit(0)


def enter_private_root(own: Path, shown: list[Path], scratch: list[Path]) -> None:
    """Landlock alone would let a program change any file's mode, and connect to any Unix socket that it can name."""
    targets = {path: path.resolve() for path in (*shown, *map(Path, DEVICES))}
    must(libc.unshare(NEW_MOUNTS), "make a mount namespace")
    mount("", "/", flags=RECURSIVE | PRIVATE)
    mount("tmpfs", own, "tmpfs")
    (own / "old").mkdir()
    must(libc.syscall(CALLS[os.uname().machine][3], os.fsencode(own), os.fsencode(own / "old")), "change the root")
    os.chdir("/")
    for folder in "/tmp", "/dev/shm":
        Path(folder).mkdir(parents=True)
        mount("tmpfs", folder, "tmpfs", options="size=256m")
    for target in sorted(set(targets.values())):
        if not target.exists():  # else a folder above it is bound already
            bind(target)
            set_read_only(target, recursive=True)
    for number, path in enumerate(scratch):
        overlay(path, Path(f"/tmp/.layer{number}"))
    bind(own)
    links = {**targets, Path("/dev/fd"): Path("/proc/self/fd"), Path("/dev/ptmx"): Path("pts/ptmx")}
    links |= {Path("/dev", name): Path(f"fd/{fd}") for fd, name in enumerate(("stdin", "stdout", "stderr"))}
    for path, target in links.items():
        if not os.path.lexists(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.symlink_to(target)
    for name, entry in ("/etc/passwd", f"{USER_ID}::{own}/home:/bin/sh"), ("/etc/group", ""):
        if not Path(name).exists():
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).write_text(f"{USER}:x:{USER_ID}:{entry}\n")
    # A container may refuse these two, and most programs do without them.
    for kind, folder, options in (b"proc", "/proc", None), (b"devpts", "/dev/pts", b"newinstance,ptmxmode=0666"):
        Path(folder).mkdir(exist_ok=True)
        libc.mount(kind, folder.encode(), kind, 0, options)
    must(libc.umount2(b"/old", DETACH), "leave the old root")
    set_read_only(Path("/"), recursive=False)


def bind(path: Path) -> None:
    source = Path(f"/old{path}")
    path.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        path.mkdir(exist_ok=True)
    else:
        path.touch()
    mount(source, path, flags=BIND | RECURSIVE)


def overlay(folder: Path, layer: Path) -> None:
    """Writes to a read-only folder go to `layer`. On a kernel before 5.11 it stays read-only."""
    for part in "upper", "work":
        (layer / part).mkdir(parents=True)
    lower = re.sub(r"[\\,:]", r"\\\g<0>", str(folder))
    with suppress(OSError):
        mount(
            "overlay",
            folder,
            "overlay",
            options=f"userxattr,lowerdir={lower},upperdir={layer}/upper,workdir={layer}/work",
        )


def mount(source: Path | str, target: Path | str, kind: str = "", flags: int = 0, options: str = "") -> None:
    must(
        libc.mount(os.fsencode(source), os.fsencode(target), kind.encode(), flags, options.encode()), f"mount {target}"
    )


def set_read_only(path: Path, recursive: bool) -> None:
    change = struct.pack("4Q", 1, 0, 0, 0)
    flags = 0x8000 if recursive else 0
    must(libc.syscall(MOUNT_SETATTR, -100, os.fsencode(path), flags, change, ctypes.c_size_t(32)), f"protect {path}")


def refuse_unix_sockets() -> None:
    """For a command that sees the machine's own file system. A connected pair of streams can reach nothing."""
    architecture, new_socket, new_pair, _ = CALLS[os.uname().machine]
    load, mask, if_equal, if_at_least, give = 0x20, 0x54, 0x15, 0x35, 0x06
    allow, refuse, io_uring_setup = 0x7FFF0000, 0x50000 | errno.EACCES, 425
    program = [  # operation, steps to skip if true, if false, operand
        (load, 0, 0, 4),
        (if_equal, 0, 11, architecture),
        (load, 0, 0, 0),
        (if_at_least, 9, 0, 0x40000000),  # the x32 calls
        (if_equal, 8, 0, io_uring_setup),
        (if_equal, 0, 2, new_socket),
        (load, 0, 0, 16),
        (if_equal, 5, 4, socket.AF_UNIX),
        (if_equal, 0, 3, new_pair),
        (load, 0, 0, 24),
        (mask, 0, 0, 0xE),  # a raw Unix socket is a datagram socket too
        (if_equal, 1, 0, socket.SOCK_DGRAM),
        (give, 0, 0, allow),
        (give, 0, 0, refuse),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))
    must(libc.prctl(SET_NO_NEW_PRIVILEGES, 1, 0, 0, 0), "drop privileges")
    must(libc.prctl(SET_SECCOMP, 2, struct.pack("HP", len(program), ctypes.addressof(code))), "filter system calls")


def confine(own: Path, further: Iterable[str], scratch: Iterable[str], network: bool, private: bool) -> None:
    """Called in the command's process, just before it starts."""
    # nono's audit log is not used here. It loads pydantic, which would double the time that a command takes to start.
    sys.modules["nono_py.audit"] = ModuleType("nono_py.audit")
    import nono_py as nono

    shown = readable(further)
    writable = [own, Path("/dev/null")]
    if private:
        layered = [Path(name).resolve() for name in scratch if Path(name).is_dir()]
        enter_private_root(own, shown, layered)
        shown, writable = [Path("/")], [own, Path("/tmp"), Path("/dev"), *layered]
    else:
        shown += [Path(name) for name in (*DEVICES, "/proc/cpuinfo", "/proc/meminfo") if Path(name).exists()]
    grants = nono.CapabilitySet()
    for paths, mode in (shown, nono.AccessMode.READ), (writable, nono.AccessMode.READ_WRITE):
        for path in paths:
            (grants.allow_path if path.is_dir() else grants.allow_file)(str(path), mode)
    if LINUX and not private:
        refuse_unix_sockets()
    if private or network:
        nono.apply(grants)
    else:
        grants.block_network()
        (nono.apply_seccomp if LINUX else nono.apply)(grants)  # Landlock filters TCP only


def must(status: int, what: str) -> None:
    if status < 0:
        raise OSError(ctypes.get_errno(), f"cannot {what}: {os.strerror(ctypes.get_errno())}")
