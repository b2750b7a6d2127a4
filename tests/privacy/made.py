"""Made-up secrets. They are put together here, so that no scanner finds one in this repository."""

import subprocess
from base64 import b64encode
from hashlib import sha512
from pathlib import Path

from tercet.files import home
from tests.conftest import write

KEY_LINES = [b64encode(sha512(bytes([n])).digest())[:64].decode() for n in range(50)]
KEY = "\n".join(["-----BEGIN RSA " + "PRIVATE KEY-----", *KEY_LINES, "-----END RSA PRIVATE KEY-----\n"])
TOKEN = "ghp" + "_" + b64encode(sha512(b"t").digest(), b"Aa")[:36].decode()
PASSWORD = "Tr0ub4dor&3"


def folder(name, files, git=""):
    for file, content in files.items():
        write(f"{name}/{file}", content)
    if git:
        subprocess.run(f"git init -q && {git}", shell=True, cwd=name, check=True)
    return Path(name).resolve()


def stored():
    return b"".join(path.read_bytes() for path in home().rglob("*") if path.is_file()).decode(errors="replace")
