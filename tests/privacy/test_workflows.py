"""No secret reaches a prompt, the store or a shared page, and no work is hindered by that."""

import re
from pathlib import Path

from tests.conftest import write
from tests.privacy.made import KEY, KEY_LINES, PASSWORD, TOKEN, folder, stored
from tests.scripted import Script, block, plan

CHANGE = ("--config", "incremental", "--path", "old", "--out", "out", "--sandbox", "none", "--json")


def seen(cli, server):
    assert cli("show", "last", "--html", "page.html").returncode == 0
    page = Path("page.html").read_text().replace("&amp;", "&")
    return "\n".join([page, *(asked.text for asked in server.script.asked)])


def test_a_traceback_does_not_quote_an_ignored_file(cli, server):
    local = f'import main\nmain.log_in("admin", "open sesame")\nDATABASE = "db-{PASSWORD}"\n'
    test = "def test_it():\n    import local\n\n\ndef test_other():\n    assert open('local.py').read() == ''\n"
    main = "def log_in(name, word):\n    raise OSError('no server')\n"
    folder("old", {".gitignore": "local.py", "local.py": local, "main.py": main, "test_main.py": test})
    server.script = Script(code=block(main + "\n\nLIMIT = 2\n"), tests="None.")
    cli("build", "Add LIMIT.", *CHANGE, "--check", "python local.py")
    everything = seen(cli, server) + stored() + Path("out/verdict.md").read_text()
    assert "no server" in server.script.of("fix")[0].text and "local.py" in server.script.of("fix")[0].text
    assert PASSWORD not in everything and "open sesame" not in everything


def test_a_file_with_secrets_is_edited_without_the_model_seeing_them(cli, server):
    source = f'PASSWORD = "{PASSWORD}"\nGITHUB = "{TOKEN}"\nKEY = """{KEY}"""\nPORT = 1\n'
    test = "import main\n\n\ndef test_it():\n    assert main.KEY == open('tests/server.key').read() and main.PORT\n"
    folder("old", {"main.py": source, "tests/server.key": KEY, "tests/test_main.py": test})

    def rewritten(asked):
        return block(re.search(r"PASSWORD = .*?PORT = ", asked.text, re.S)[0] + "2\n")

    server.script = Script(code=rewritten, tests=block("import main\ndef test_port():\n    assert main.PORT == 2\n"))
    result = cli("build", "Set PORT in main.py to 2.", *CHANGE).json
    assert Path("out/main.py").read_text() == source.replace("PORT = 1", "PORT = 2")
    assert result["verdict"] == "verified"
    everything = seen(cli, server)
    assert [secret for secret in (PASSWORD, TOKEN, *KEY_LINES) if secret in everything] == []


def test_documents_are_indexed_without_secrets_and_ignored_files(cli, server):
    files = {
        ".gitignore": "drafts/\nsalaries.txt\nnamed.txt",
        "river.md": f"The river is the Scheldt.\npassword: {PASSWORD}\n{'Boats pass. ' * 700}\n{KEY}\nIt is long.",
        "river access.txt": KEY,
        "keys.csv": f"river,key\nLys,{TOKEN}\nDender,none\n",
        "named.txt": "The river Lys.",
    }
    folder("docs", files | dict.fromkeys(["drafts/a.txt", "salaries.txt"], "The river is classified."), "true")
    Path("docs/link.txt").symlink_to("salaries.txt")
    server.script = Script(plan=plan(("Search", "river"), ("SQL", "SELECT * FROM keys")))
    result = cli("ask", "Which river?", "--docs", "docs", "--docs", "docs/named.txt", "--out", "a.md", "--json").json
    everything = seen(cli, server) + stored() + Path("a.md").read_text()
    assert [secret for secret in (PASSWORD, TOKEN, "classified", *KEY_LINES) if secret in everything] == []
    assert all(text in everything for text in ("Scheldt", "The river Lys", "It is long", "Dender"))
    assert "Dender" in result["steps"][1]["output"]
    assert all(note in " ".join(result["notes"]) for note in ("files that git ignores", "access.txt is a secret"))
    assert "classified" in cli("read", "docs/drafts").stdout


def test_a_planner_and_a_query_see_no_column_of_passwords(cli, server):
    rows = f"name,password,note,pass\nann,swordfish,{TOKEN},Gotthard\nbob,Xk29dLq0aa,,Brenner\n"
    folder("docs", {"users.csv": rows, "keys.json": '[{"a": 1, "db_secret": "Zq81mmP0aaB7"}, {"a": 2}]'})
    server.script = Script(plan=plan(("SQL", "SELECT password AS p, pass AS q FROM users")))
    assert "<secret> | Brenner" in cli("ask", "Who?", "--docs", "docs", "--json").json["steps"][0]["output"]
    everything = seen(cli, server)
    assert [each for each in ("swordfish", "Xk29dLq0aa", "Zq81mmP0aaB7", TOKEN[:30]) if each in everything] == []


def test_an_executor_gets_no_key_and_prints_no_password(cli, server):
    folder("data", {"backup.txt": KEY, "app.ini": f"password = {PASSWORD}\n", "a.csv": f"name,key\nbob,{TOKEN}\n"})
    write("team.yaml", "agents: [name: A, {name: X, code_execution_config: {work_dir: data}}]\nmax_round: 3")
    server.script = Script(speak=["```sh\ncat *; cp app.ini copy.ini\n```", "Done."])
    cli("chat", "team.yaml", "Look.", "--sandbox", "none")
    everything = seen(cli, server)
    assert "password = <secret>" in everything
    assert [secret for secret in (PASSWORD, TOKEN, "backup.txt", *KEY_LINES) if secret in everything] == []


def test_an_executor_prints_no_token_of_a_file_that_is_too_large_to_scan(cli, server):
    folder("data", {"requests.log": "GET /\n" * 1_000_000 + f"sent {TOKEN}\n"})
    write("team.yaml", "agents: [name: A, {name: X, code_execution_config: {work_dir: data}}]\nmax_round: 3")
    server.script = Script(speak=["```sh\ntail -1 requests.log\n```", "Done."])
    cli("chat", "team.yaml", "Look.", "--sandbox", "none")
    everything = seen(cli, server)
    assert "sent <secret>" in everything and TOKEN not in everything


def test_a_shared_page_hides_a_secret_that_the_user_typed(cli, server):
    cli("chat", "joke", f"Make a joke of {TOKEN}")
    cli("show", "last", "--html", "page.html")
    assert "Make a joke of" in Path("page.html").read_text() and TOKEN not in Path("page.html").read_text()
