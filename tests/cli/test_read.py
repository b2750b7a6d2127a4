from pathlib import Path

from tests.conftest import write


def test_read_gives_each_file_its_text_and_problems(cli, tmp_path):
    write("docs/a.jsonl", '{"title": "Jay", "text": "A \\"noisy\\" bird."}\n{"title": "Owl", "text": "An Owl."}')
    write("docs/b.doc", "old")
    Path("docs/c.txt").symlink_to(write(tmp_path / "outside.txt", "Elsewhere."))
    done = cli("read", "docs", "docs/b.doc", "--json")
    first, second, third = done.json
    assert first == {"path": "docs/a.jsonl", "text": 'Jay\nA "noisy" bird.\n\nAn Owl.', "problems": []}
    assert (second["text"], done.returncode) == ("", 0) and "Save it as .docx" in second["problems"][0]
    assert (third["path"], third["text"]) == ("docs/c.txt", "")


def test_read_shows_locations_and_lets_no_text_command_the_terminal(cli):
    done = cli("read", write("a.txt", "\x1b[2JHello"), write("b.txt", ""))
    assert done.stdout.startswith("[a.txt, line 1]\n\ufffd[2JHello")
    assert "b.txt has no text." in done.stderr


def test_a_missing_path_is_bad_input(cli):
    done = cli("read", "nowhere", "--json")
    assert (done.returncode, done.stdout) == (2, "") and "nowhere" in done.stderr


def test_a_name_that_starts_with_a_tilde(cli):
    write("~notes.txt", "The Scheldt")
    assert "The Scheldt" in cli("read", "~notes.txt").stdout
