"""Starts a server, waits until it listens, and requests its routes."""

import http.client
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from typing import Self
from urllib.parse import quote, urlencode

import psutil

from . import settings, tell

PATIENCE = 1.5  # times the limit for one run


class Server:
    def __enter__(self) -> Self:
        self.start()
        return self

    def start(self) -> None:
        self.log = tempfile.NamedTemporaryFile("a+", errors="replace")  # noqa: SIM115
        self.read = 0
        environment = {**os.environ, "TERCET_SERVING": "1"}
        self.process = psutil.Popen(
            settings()["server"], stdin=subprocess.PIPE, stdout=self.log, stderr=self.log, env=environment
        )
        self.address = ""
        deadline = time.monotonic() + max(settings()["seconds"] * PATIENCE, 15)
        while not self.address and self.process.poll() is None and time.monotonic() < deadline:
            time.sleep(0.05)
            with suppress(psutil.Error):
                self.address = self._listening()

    def __exit__(self, *_: object) -> None:
        with suppress(psutil.Error):
            family = [self.process, *self.process.children(recursive=True)]
            for member in family:
                member.terminate()
            for member in psutil.wait_procs(family, timeout=2)[1]:
                member.kill()

    def _listening(self) -> str:
        for member in [self.process, *self.process.children(recursive=True)]:
            for link in member.net_connections("tcp"):
                if link.status == psutil.CONN_LISTEN:
                    return f"{'[::1]' if link.laddr.ip == '::1' else '127.0.0.1'}:{link.laddr.port}"
        return ""

    def restarts(self) -> bool:
        """Start it again if it has ended without an error, as after /shutdown. Tells whether it then stays up."""
        with suppress(psutil.TimeoutExpired):
            if self.process.wait(1) in (0, -signal.SIGTERM, -signal.SIGINT):
                self.start()
                return all(self.request("GET", "/", "")[0] for _ in range(2))
        return False

    def news(self) -> str:
        """What it has printed since the last look."""
        with open(self.log.name, errors="replace") as log:  # noqa: PTH123
            text = log.read(1_000_000)
        fresh, self.read = text[self.read :], len(text)
        return fresh[-3000:]

    def request(self, method: str, url: str, body: str, kind: str = "application/json") -> tuple[int, str]:
        """The status and the type of the answer. The status is 0 for no answer, and -1 for one that is not HTTP."""
        if not self.address:
            return 0, ""
        link = http.client.HTTPConnection(self.address, timeout=settings()["seconds"] / 2)
        try:
            link.request(method, quote(url, "/?=&%:"), body.encode() or None, {"Content-Type": kind} if body else {})
            answer = link.getresponse()
            return answer.status, answer.getheader("Content-Type", "")
        except (OSError, http.client.IncompleteRead):
            return 0, ""
        except http.client.HTTPException:
            return -1, ""
        finally:
            link.close()


def use(server: Server) -> None:
    tell(port=server.address)
    has_page = False
    for route in settings()["requests"]:
        status, kind = server.request(route["method"], route["url"], route["body"])
        if not status and server.restarts():  # the request before this one may have ended it
            status, kind = server.request(route["method"], route["url"], route["body"])
            if not status and server.restarts():
                tell(answer=None)
                continue
        if status == -1:
            tell(raw=True)
            return
        if status in (400, 415, 422) and route["body"]:
            form = urlencode(json.loads(route["body"]))
            status, kind = server.request(route["method"], route["url"], form, "application/x-www-form-urlencoded")
        if not 0 < status < 500:
            time.sleep(0.2)  # it prints its traceback after it has answered
        tell(answer={"status": status, "log": server.news()})
        has_page = has_page or (route["url"] == "/" and status == 200 and "html" in kind)
        if not status and server.process.poll() is not None:  # its crash is this route's, and not the next one's
            server.start()
    if has_page and settings()["browser"] and (server.request("GET", "/", "")[0] or server.restarts()):
        from .browsing import visit_all

        visit_all(["/"], f"http://{server.address}")


def main() -> None:
    with Server() as server:
        if sys.argv[1:] == ["hold"]:  # for a test, until it closes our input
            print(f"http://{server.address}" if server.address else "", flush=True)
            sys.stdin.read()
            print(server.news(), file=sys.stderr)
        elif server.address:
            use(server)
        else:
            print(server.news(), file=sys.stderr)
            if not server.process.returncode:
                tell(silent=True)
            sys.exit(server.process.returncode)
