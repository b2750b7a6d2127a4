"""Recognising a file that is a secret, and finding the secrets in any other text.

Kingfisher's rules know the formats of services' keys and tokens. It runs offline, and never tests what it finds.
It has no rule for a plain password, which only the name that it is assigned to gives away.
"""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatch
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any

SECRET_FOLDERS = (".ssh", ".aws", ".gnupg", ".kube")
# Files that exist to hold credentials, in formats that need not say which part is the secret.
_SECRET_FILES = (
    *(".env", ".env[._-]*", "*.env", ".envrc", "*netrc", ".pypirc", ".git-credentials", ".htpasswd"),
    *("*.pem", "*.key", "*.p12", "*.pfx", "*.ppk", "id_rsa*", "id_ed25519*", "id_ecdsa*", "*.tfvars", "*.tfstate*"),
    *("credentials", "credentials.json", "secrets.json", "secrets.y*ml", "secrets.toml", ".pgpass", "pgpass.conf"),
    *(".secrets", "passwords", "passwords.txt", "cookies.txt"),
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
    *(b"api[_ -]?key", b"access[_ -]?key", b"identified by"),
)
_TOKEN_NAMES = (b"token", b"auth(?:orization)?", b"key(?:-data)?")
_NAMES = [(re.compile(word + rb"(?!\w)"), word in _PASSWORD_NAMES) for word in (*_PASSWORD_NAMES, *_TOKEN_NAMES)]
_CREDENTIAL = re.compile(f"(?<![a-z])({b'|'.join(_PASSWORD_NAMES).decode()}|token)$")  # as a file's or a column's name
_VALUE = re.compile(
    rb"""\\?["'\])]{0,2}(?:"""
    rb""",?\s+"?value"?[ \t]*[:=]|: [>|]-?\s+"""  # an attribute or a key beside the name; a block in YAML
    rb"""|[ \t]*:[ \t]*\w+[ \t]*=|[ \t]*(?::=|=>|[:=>])|(?<=password) (?=["'])"""
    rb"""|(?P<beside>[ \t]*(?:,|\|\||\?\?| or | )))[ \t]*"""  # a default, the next argument, or the next word
    rb"""(?:[bru]?(?P<quote>\\?["'`])(?:Bearer |Basic )?"""
    rb"""(?P<quoted>(?:(?!(?P=quote))(?:\\.|[^\\\n])){4,4000})(?P=quote)"""
    rb"""|(?:Bearer |Basic )?(?P<bare>[^\s"'`<=][^\s"'`<;,]{3,4000}))"""
)
_URL_PASSWORD = re.compile(r"://[^/\s:@\"']*:([^/\s\"']{5,200})@")
_NOT_LITERAL = re.compile(
    r"^[$%*][A-Za-z_]*$|\$[{(]|\{\w*\}|\{[{%]|%\(|^[<{\[(/~.,;)\s]|^\w+://|^(.)\1*$|\.\.\.$|<secret"
)
_GENERATED = re.compile(r"(?=(\D*\d){3})[^\s{}<>/.]{32,}")  # its signs are there by chance, as in Django's SECRET_KEY
_EXPRESSION = re.compile(r"[\w.]+[(\[].*|[A-Za-z_]\w*(\.\w+)+\W*|[A-Za-z_]+[)\]}:.]+")


def is_secret(name: str, data: bytes) -> bool:
    """Whether a file is a secret as a whole. `name` is its path in its folder, and `data` at least its start."""
    path = PurePosixPath(name.lower())
    if any(part in SECRET_FOLDERS for part in path.parts):
        return True
    head = data[:HEAD_BYTES]
    stem = re.sub(r"(\.(bak|backup|old|orig|save|local)|(?<=tfvars)\.json|~)$", "", path.name)
    is_named = any(fnmatch(each, pattern) for each in (path.name, stem) for pattern in _SECRET_FILES)
    is_named |= bool(_CREDENTIAL.search(stem.removesuffix(".txt"))) and len(head.split()) == 1  # it holds only that
    if head.startswith(b"PuTTY-User-Key-File-"):
        return True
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
    """Like `is_secret`, for a file on disk. One that cannot be read is judged by its name."""
    try:
        with path.open("rb") as file:
            return is_secret(name, file.read(HEAD_BYTES))
    except OSError:
        return is_secret(name, b"")


def names_passwords(column: str) -> bool:
    """Whether a column's name leaves no doubt. One called `pass` or `token` may hold mountains or words."""
    return bool(re.fullmatch(r"passw(or)?d|passphrase|(api|secret|secret.access).?key", column.strip().lower()))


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
        for place, value in [*_passwords(text, data, bool(_SOURCE.fullmatch(name.lower()))), *_fields(text, name)]:
            found[value if _is_distinct(value) else place] = value
    return found


def _key_lines(text: str) -> Iterator[str]:
    """The lines of each private key. They are found one by one, so that an excerpt of a key is hidden too."""
    if '"kty"' in text:  # a JSON Web Key
        yield from re.findall(r'"(?:[dpqk]|d[pq]|qi)":\s*"([\w-]{20,})"', text)
    for lines in re.findall(r"Private-Lines: \d+\s([\w+/=\s]+)Private-MAC", text):  # PuTTY's
        yield from (line for line in lines.split() if len(line) >= 12)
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
            if _is_reference(value) or (given["bare"] and _EXPRESSION.fullmatch(value)):
                continue
            # Most of what stands beside a name is prose or another name. Not so a variable's default.
            is_default = given["quoted"] and data[name.start() : name.end()].isupper() and not value.isupper()
            if given["beside"] and not (_is_mixed(value) and name[0] != b"key") and not is_default:
                continue
            if is_password:
                counts = _is_password(value, data, name.start(), given)
            else:  # a parser has tokens too, and every dictionary has keys
                counts = _is_random(value) if name[0] == b"key" else len(value) >= 10 and _is_distinct(value)
            if counts:
                yield data[name.start() : given.end()].decode(errors="ignore"), value


def _fields(text: str, name: str) -> Iterator[tuple[str, str]]:
    """The same for the values of a Kubernetes Secret, and for those in a table's column of credentials."""
    for document in text.split("\n---") if "kind: Secret" in text else ():
        if re.search(r"^kind: Secret\s", document + "\n", re.M):
            for block in re.findall(r"^(?:data|stringData):.*((?:\n(?: .*|\r)?)+)", document, re.M):
                entries = re.finditer(r"""\S+: ["']?([^\s"']{4,})""", block)
                yield from ((each[0], each[1]) for each in entries if not _is_reference(each[1]))
    if name.lower().endswith((".csv", ".tsv")):
        first, *lines = text.removeprefix("\ufeff").splitlines() or [""]
        delimiter = max(",;\t", key=first.count)
        titles = dict(enumerate(first.lower().replace('"', "").split(delimiter)))
        titles = {at: title for at, title in titles.items() if _CREDENTIAL.search(title.strip())}
        with suppress(csv.Error):
            for row in csv.reader(lines if titles else (), delimiter=delimiter):
                for at, cell in enumerate(row):
                    if at in titles and (_is_mixed(cell) or (names_passwords(titles[at]) and len(cell) >= 6)):
                        yield delimiter * (at > 0) + cell, cell


def _is_reference(value: str) -> bool:
    return bool(_NOT_LITERAL.search(value)) and not _GENERATED.fullmatch(value)


def _is_mixed(value: str) -> bool:
    """Whether letters and digits alternate more than they do in a name such as `sha256` or `new_password1`."""
    return len(value) >= 8 and bool(re.search(r"[A-Za-z]\d+[A-Za-z]", value)) and not re.search(r"[\s_/.]", value)


def _is_password(value: str, data: bytes, start: int, given: re.Match[bytes]) -> bool:
    """`data` has a password's name at `start`, and `given` follows that name."""
    name, before = data[start : given.start()], data[start - 1 : start]
    if name in (b"pass", b"pw") and before.isalpha() and not _is_mixed(value):  # as in "bypass"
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
