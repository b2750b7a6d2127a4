"""Recognising a file that is a secret, and finding the secrets in any other text.

Kingfisher's rules know the formats of services' keys and tokens. It runs offline, and never tests what it finds.
It has no rule for a plain password, which only the name that it is assigned to gives away.
"""

import re
from collections.abc import Iterator
from fnmatch import fnmatch
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any

SECRET_FOLDERS = (".ssh", ".aws", ".gnupg", ".kube")
# Files that exist to hold credentials, in formats that need not say which part is the secret.
_SECRET_FILES = (
    *(".env", ".env[._-]*", "*.env", ".envrc", "[._]netrc", ".pypirc", ".git-credentials", ".htpasswd"),
    *("*.pem", "*.key", "*.p12", "*.pfx", "*.ppk", "id_rsa*", "id_ed25519*", "id_ecdsa*", "*.tfvars", "*.tfstate*"),
    *("credentials", "credentials.json", "secrets.json", "secrets.y*ml", "secrets.toml", ".pgpass", "pgpass.conf"),
)
_TEMPLATE_FILE = re.compile(r"(?:\b|_)(example|sample|template|dist|pub)\b")
# In these, a value without quotes is an expression.
_SOURCE = re.compile(r".*\.(pyi?|[cm]?[jt]sx?|vue|svelte|go|rs|java|kts?|scala|swift|[ch](pp)?|cc|cs|rb|php|dart|lua)")
LONGEST_KEY = 20_000
HEAD_BYTES = 64_000  # of a file, enough to tell whether it is a secret

KEY_START = re.compile(r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY( BLOCK)?-----")
# The last words of the names that a credential is assigned to. Each is a search of its own, which is quicker than one.
_PASSWORD_NAMES = (
    *(b"pass(?:w(?:or)?d|phrase)?", b"pwd?", b"secret(?:[_-]?key(?:_base)?)?", b"credentials?"),
    *(b"api[_-]?key", b"access[_-]?key"),
)
_TOKEN_NAMES = (b"token", b"auth(?:orization)?", b"key(?:-data)?")
_NAMES = [
    (re.compile(word + rb"""(?=["'\]]{0,2}[ \t]*[:=>]|(?<=password) ["'])"""), word in _PASSWORD_NAMES)
    for word in (*_PASSWORD_NAMES, *_TOKEN_NAMES)
]
_VALUE = re.compile(
    rb"""["'\]]{0,2}(?:[ \t]*:[ \t]*\w+[ \t]*=|[ \t]*(?::=|=>|[:=>])| )[ \t]*"""
    rb"""(?:[bru]?(?P<quote>["'`])(?:Bearer |Basic )?(?P<quoted>(?:\\.|(?!(?P=quote))[^\\\n]){4,4000})(?P=quote)"""
    rb"""|(?:Bearer |Basic )?(?P<bare>[^\s"'`<=][^\s"'`<;,]{3,4000}))"""
)
_URL_PASSWORD = re.compile(r"://[^/\s:@\"']*:([^/\s\"']{5,200})@")
_NOT_LITERAL = re.compile(
    r"^[$%*][A-Za-z_]*$|\$[{(]|\{\w*\}|\{[{%]|%\(|^[<{\[(/~.,;)\s]|^\w+://|^(.)\1*$|\.\.\.$|<secret"
)
_EXPRESSION = re.compile(r"[\w.]+[(\[].*|[A-Za-z_]\w*(\.\w+)+\W*|[A-Za-z_]+[)\]}:.]+")


def is_secret(name: str, data: bytes) -> bool:
    """Whether a file is a secret as a whole. `name` is its path in its folder, and `data` at least its start."""
    path = PurePosixPath(name.lower())
    if any(part in SECRET_FOLDERS for part in path.parts):
        return True
    is_named = any(fnmatch(path.name, pattern) for pattern in _SECRET_FILES)
    head = data[:HEAD_BYTES]
    if b"PRIVATE KEY" in head and not _SOURCE.fullmatch(path.name):
        text = head.decode(errors="replace")
        key_size = sum(map(len, _key_lines(text)))
        if KEY_START.match(text.lstrip()) or (key_size and (is_named or key_size * 3 > len(text))):
            return True
    if path.name == ".npmrc":
        return b"_auth" in head or b"_password" in head
    is_public = path.suffix in (".pem", ".key") and b"-----BEGIN " in head and b"PRIVATE" not in data
    return is_named and not is_public and not _TEMPLATE_FILE.search(path.name)


def is_secret_file(path: Path, name: str) -> bool:
    """One that cannot be read is judged by its name."""
    try:
        with path.open("rb") as file:
            return is_secret(name, file.read(HEAD_BYTES))
    except OSError:
        return is_secret(name, b"")


def find(text: str, name: str = "", *, passwords: bool = True) -> dict[str, str]:
    """The secrets in the text of the file `name`, each under the string that gives it away.

    That string is the secret itself, unless the secret is an ordinary word. Then it is the assignment.
    """
    data = text.encode(errors="replace")
    found = {line: line for line in _key_lines(text)}
    for finding in _scanner().scan(data):
        secret = data[finding.location["start_offset"] : finding.location["end_offset"]].decode(errors="ignore")
        # The others are a key's lines, or a URL's password, or only help another rule, as an account's name does.
        if len(secret) >= 12 and not re.search(r"\s|-----", secret) and (finding.visible or _is_random(secret)):
            found[secret] = secret
    if passwords:
        for place, value in _passwords(text, data, bool(_SOURCE.fullmatch(name.lower()))):
            found[value if _is_distinct(value) else place] = value
    return found


def _key_lines(text: str) -> Iterator[str]:
    """The lines of each private key. They are found one by one, so that an excerpt of a key is hidden too."""
    for start in KEY_START.finditer(text):
        body, ended, _ = re.sub(r"\\+[rn]", "\n", text[start.end() : start.end() + LONGEST_KEY]).partition("-----END")
        if re.search(r"[A-Za-z0-9+/]{40}", body[:250]) or (ended and re.fullmatch(r"[\w+/=\s-]+", body)):
            yield from re.findall(r"[\w+/=-]{12,}" if ended else r"[A-Za-z0-9+/=]{40,}", body)


def _passwords(text: str, data: bytes, is_source: bool) -> Iterator[tuple[str, str]]:
    """Each literal that a URL or a name marks as a credential, after the text that holds both."""
    for url in _URL_PASSWORD.finditer(text):
        if not _NOT_LITERAL.search(url[1]) and url[1] != "password":
            yield url[0], url[1]
    lower = data.lower()
    for pattern, is_password in _NAMES:
        for name in pattern.finditer(lower):
            given = _VALUE.match(data, name.end())
            if not given or (given["bare"] and is_source):
                continue
            value = (given["quoted"] or given["bare"]).decode(errors="ignore")
            if _NOT_LITERAL.search(value) or (given["bare"] and _EXPRESSION.fullmatch(value)):
                continue
            if is_password:
                counts = _is_password(value, data, name.start(), given)
            else:  # a parser has tokens too, and every dictionary has keys
                counts = _is_random(value) if name[0] == b"key" else len(value) >= 10 and _is_distinct(value)
            if counts:
                yield data[name.start() : given.end()].decode(errors="ignore"), value


def _is_password(value: str, data: bytes, start: int, given: re.Match[bytes]) -> bool:
    """`data` has a password's name at `start`, and `given` follows that name."""
    name, before = data[start : given.start()], data[start - 1 : start]
    if name in (b"pass", b"pw") and before.isalpha():  # as in "bypass"
        return False
    if _is_distinct(value):
        return True
    # An ordinary word counts only where a program reads it. "Password: required" is prose.
    is_label = name.istitle() and not before.isalnum() and b"=" not in given[0]
    is_whole = bool(given["quoted"]) or not data[given.end() : given.end() + 2].strip(b" ")[:1].strip()
    is_message = re.search(r"[.:!?]$|\bpassword\b|^your|_key$", value, re.IGNORECASE)
    return len(value) >= 6 and is_whole and not is_label and not is_message


def _is_distinct(value: str) -> bool:
    """Whether a value is unlike a word or an identifier, so that it is the secret wherever it stands."""
    is_word = re.fullmatch(r"[^\W\d]{1,19}|[a-z_.]+|[A-Z_]+|\d{1,7}", value)
    return len(value) >= 6 and not is_word and not re.search(r"\s", value)


def _is_random(value: str) -> bool:
    return len(value) >= 16 and _is_distinct(value) and bool(re.search(r"\d", value))


@cache
def _scanner() -> Any:
    from kingfisher_sdk import Scanner  # its rules take half a second to load

    return Scanner()
