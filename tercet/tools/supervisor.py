"""Runs an MCP server as the leader of its process group, and ends the whole group with the server or with Tercet.

A server is meant to stop when its input closes. One that hangs does not, nor do its children, and after kill -9 no
code of Tercet's is left to end them. Arguments: Tercet's process id, then the command.
"""

import os
import signal
import subprocess
import sys

if __name__ == "__main__":
    owner, *command = sys.argv[1:]
    server = subprocess.Popen(command)
    os.close(0)
    os.close(1)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # the group gets it, and the server may take a moment to obey
    while server.returncode is None and os.getppid() == int(owner):
        try:
            server.wait(0.2)
        except subprocess.TimeoutExpired:
            continue
    os.killpg(0, signal.SIGKILL)
