import json
from base64 import b64encode
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tercet.errors import redact
from tercet.privacy import secrets
from tercet.privacy.masks import Mask
from tercet.project.snapshot import Snapshot
from tests.conftest import write
from tests.privacy.made import KEY, KEY_LINES, PASSWORD, TOKEN, folder

ENCODED_KEY = b64encode(KEY.encode()).decode()


@pytest.mark.parametrize(
    ("name", "text", "secret"),
    [
        ("settings.py", f'DB_PASSWORD: str = "{PASSWORD}"', PASSWORD),
        ("settings.py", "DATABASES = {'PASSWORD': 'swordfish'}", "swordfish"),
        ("settings.py", 'adminPassword = "correct horse battery"', "correct horse battery"),
        ("client.go", f'client := New("{TOKEN}")', TOKEN),
        ("db.js", f'connect("postgres://app:{PASSWORD}@db.example.com/shop")', PASSWORD),
        ("keys.py", f"KEY = {KEY!r}", KEY_LINES[7]),
        (".my.cnf", "[client]\r\npassword=swordfish\r\n", "swordfish"),
        ("database.yml", f"  password: {PASSWORD}  # live", PASSWORD),
        ("cluster.yaml", f"    client-key-data: {ENCODED_KEY}", ENCODED_KEY),
        (".docker/config.json", json.dumps({"auths": {"hub": {"auth": "Ym9iOmh1bnRlcjI="}}}), "Ym9iOmh1bnRlcjI="),
        ("settings.xml", f"<password>{PASSWORD}</password>", PASSWORD),
        ("client.py", 'Client(api_key="sunny-day")', "sunny-day"),
        ("cluster.yaml", "    token: long-lived-admin", "long-lived-admin"),
        ("app.ini", "db_pass = mysecretpassword", "mysecretpassword"),
        ("deploy.sh", f"export PGPASSWORD={PASSWORD}", PASSWORD),
        ("notes.txt", "é Authorization: Bearer 9f8e7d6c5b4a3210", "9f8e7d6c5b4a3210"),
        ("wp-config.php", "define( 'DB_PASSWORD', 'swordfish' );", "swordfish"),
        ("settings.py", f'word = os.environ.get("DB_PASSWORD", "{PASSWORD}")', PASSWORD),
        ("db.js", f'const word = process.env.DB_PASSWORD || "{PASSWORD}";', PASSWORD),
        ("settings.py", "SECRET_KEY = '(k$(2%(a=b!c#4y2ls6mzk40wpjy6bayj4qidkyqifd'", "4y2ls6mzk40"),
        ("web.config", '<add key="DbPassword" value="swordfish" />', "swordfish"),
        ("pod.yaml", f"- name: DB_PASSWORD\n  value: {PASSWORD}\n", PASSWORD),
        ("values.yaml", f"password: >-\n  {PASSWORD}\n", PASSWORD),
        ("db.yaml", "kind: Secret\r\ndata:\r\n  a: aHVudGVyMg==\r\n  b: c3dvcmRmaXNo\r\n", "c3dvcmRmaXNo"),
        ("Dockerfile", f"ENV DB_PASSWORD {PASSWORD}", PASSWORD),
        ("redis.conf", f"requirepass {PASSWORD}", PASSWORD),
        ("users.sql", f"CREATE USER bob IDENTIFIED BY '{PASSWORD}';", PASSWORD),
        ("study.ipynb", json.dumps({"source": ['password = "swordfish"\n']}), "swordfish"),
        ("export.csv", "site;user;Password\nshop;bob;swordfish\n", "swordfish"),
        ("signing.json", json.dumps({"kty": "EC", "d": "Qa" * 20}), "Qa" * 20),
        ("wiki.md", f"Private-Lines: 1\n{KEY_LINES[0]}\nPrivate-MAC: 0", KEY_LINES[0]),
    ],
)
def test_a_secret_is_found_hidden_and_restored(name, text, secret):
    mask = Mask(secrets.find(text, name), "t")
    assert secret not in mask.hide(text) and mask.restore(mask.hide(text)) == text


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("login.py", 'password = form.password1\nPASSWORD_FIELD = "user-pw1"\nBAD_PASSWORD = "Try once more."'),
        ("lexer.py", 'token = "IDENTIFIER"\ncache_key = "user-17"\nbypass = "no-cache"'),
        ("forms.py", 'fields = ["password", "new_password1"]\nNAMES = ["DB_PASSWORD", "DB_HOST"]'),
        ("guide.md", "Hash the password using argon2id. The secret sha256 digest, or a token base64 encoded."),
        ("pod.yaml", "kind: SecretStore\ndata:\n  region: eu-west-1\n"),
        ("ci.yml", "password: ${{ secrets.PYPI }}\ntoken: $TOKEN\nurl: https://bob:${PASSWORD}@host"),
        ("README.md", "Password: required\n\n    def login(name, password=None):\n    password = request.form['p']"),
        ("parse.py", 'START = "-----BEGIN PRIVATE KEY-----"\nlongest_line_so_far = 0\nEND = "-----END"'),
    ],
)
def test_ordinary_text_has_no_secret(name, text):
    assert secrets.find(text, name) == {}


@given(st.text("abc\\'\"=: \n1", max_size=30), st.text("ab1\\'\"é.-", min_size=4, max_size=12))
def test_hiding_and_restoring_changes_no_byte(around, value):
    text = f'{around}\npassword = "{value}"\n{value!r}{around}'
    mask = Mask(secrets.find(text, "a.cfg"), "t")
    assert mask.restore(mask.hide(text)) == text


def test_each_token_of_a_list_is_hidden_and_a_budget_is_not(monkeypatch):
    monkeypatch.setenv("TERCET_TOKENS", "first-token, second-token")
    monkeypatch.setenv("TERCET_MAX_TOKENS", "10000000")
    assert redact("second-token counts 10000000") == "<TERCET_TOKENS> counts 10000000"


def test_secret_files_are_left_out_and_a_test_keeps_its_fixtures():
    private = dict.fromkeys([".pgpass", ".env-prod", "terraform.tfvars", ".kube/config"], PASSWORD) | {"ops/box": KEY}
    private |= dict.fromkeys(["prod.env.bak", "a.tfvars.json", ".vault-token", "run/db_password.txt"], PASSWORD)
    private["deploy.txt"] = "PuTTY-User-Key-File-3: ssh-rsa"
    fixtures = {"tests/keys/server.key": KEY, "tests/.env": "A=1"}
    shown = {"keys.py": f'KEY = """{KEY}"""\n', "id_rsa.pub": "ssh-rsa A", "public.pem": "-----BEGIN PUBLIC KEY-----"}
    shown |= {"password.txt": "Choose a long one.", "token.py": "x=1"}
    snapshot = Snapshot.read(folder("old", private | fixtures | shown))
    assert dict(snapshot) == shown and snapshot.names == {*shown, *fixtures} and len(snapshot.left_out) == len(private)


@pytest.fixture
def repository(monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(write("gitconfig", f"[core]\nexcludesFile={Path.cwd()}/all").resolve()))
    write("all", "global.py")
    names = ["a.py", "parent.py", "excluded.py", "global.py", "tracked.py", "out/b.py", "only/parent.py"]
    files = {f"services/api/{name}": "x" for name in names} | {".gitignore": "parent.py\ntracked.py\nout/\n"}
    return folder("repo", files, "git add -f services/api/tracked.py && echo excluded.py >> .git/info/exclude")


def test_git_says_what_is_ignored(repository, monkeypatch):
    folder("repo/services/api/inner", {"parent.py": "x", "own.py": "x"}, "echo own.py >> .git/info/exclude")
    monkeypatch.setenv("GIT_DIR", "elsewhere")
    snapshot = Snapshot.read(repository / "services/api")
    assert set(snapshot) == {"a.py", "tracked.py", "inner/parent.py"} and len(snapshot.names) == 9
    assert set(Snapshot.read(repository / "services/api/out")) == {"b.py"}


def test_without_git_the_ignore_files_decide(repository, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert set(Snapshot.read(repository / "services/api")) == {"a.py", "global.py"}


def test_a_repositorys_configuration_runs_nothing():
    settings = ("core.fsmonitor", "core.pager", "pager.ls-files", "core.sshCommand")
    script = " && ".join(f"git config {name} 'touch {Path.cwd()}/ran'" for name in settings)
    assert set(Snapshot.read(folder("old", {"a.py": "x"}, f"git add . && {script}"))) == {"a.py"}
    assert not Path("ran").exists()
