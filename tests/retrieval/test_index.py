import json
import os
from pathlib import Path

import docx
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tercet.retrieval.search import ranking
from tercet.retrieval.search.index import Index
from tests.conftest import write
from tests.retrieval.made import indexed, pdf, places, saved

GHENT = {"ghent.md": "\ufeff# Ghent\r\n\r\nThe river through Ghent is the Scheldt.\r\n"}


def records(rows):
    return "\n".join(json.dumps({"title": title, "text": text}) for title, text in rows.items())


def test_every_kind_of_document_is_found_and_located():
    word = docx.Document()
    word.add_paragraph("Walruses dive.")
    files = {
        "w.docx": saved(word),
        "p.PDF": saved(pdf("First page.", "Pelicans fish.")),
        "h.html": "<title>T</title>\n<script>scripted()</script>\n<p>Herons <b>wade</b>.</p>",
        "c.csv": '\ufeffAnimals;\r\n\r\nname;habit\r\ncamel;"walks;\r\nfar"\r\nlynx;hunts\r\n',
        "j.jsonl": '\n{"Title": "Jay", "Text": "A noisy bird."}\nnot json\n',
        "deep/z.txt": "熊猫生活在四川。Le café de Zürich.",
    }
    index = indexed(GHENT | files)
    expected = {
        "dive": "w.docx, paragraph 1",
        "pelican": "p.PDF, page 2",
        "wade": "h.html, line 3",
        "lynx": "c.csv, line 6",
        "jay": "j.jsonl, line 2",
        "熊猫在哪里": "z.txt, line 1",
        "猫": "z.txt, line 1",
        "CAFE zurich": "z.txt, line 1",
    }
    assert {query: places(index, query)[0] for query in expected} == expected
    assert places(index, "scripted") == []


def test_no_file_stops_a_folder_and_secrets_are_not_read(tmp_path):
    for name in (
        ".env",
        "id_rsa",
        "venv/pyvenv.cfg",
        "venv/lib/a.py",
        "node_modules/a.js",
        os.fsdecode(b"caf\xe9.txt"),
    ):
        write(f"docs/{name}", "river")
    write("docs/broken.pdf", "not a PDF")
    Path("docs/link.txt").symlink_to(write(tmp_path / "outside.txt", "A river elsewhere."))
    Path("docs/loop.txt").symlink_to("loop.txt")
    os.mkfifo("docs/pipe.txt")
    index = indexed()
    assert [Path(problem.split()[0]).name for problem in index.refresh()] == ["broken.pdf", "id_rsa", "link.txt"]
    assert places(index, "river", 9) == ["caf?.txt, line 1"]


def test_the_index_follows_the_files_and_reads_only_what_changed():
    index, reported = indexed(GHENT | {"a.txt": "Otters swim.", "b.txt": "Still."}), []
    assert places(index, "otter") == ["a.txt, line 1"]
    write("docs/a.txt", "Badger digs.")
    Path("docs/ghent.md").unlink()
    index.refresh(lambda *step: reported.append(step))
    assert [places(index, query) for query in ("otter", "Ghent", "badger")] == [[], [], ["a.txt, line 1"]]
    assert reported == [("reading", 0, 1), ("reading", 1, 1)]


def test_reading_goes_on_where_it_was_stopped(monkeypatch):
    def stop(stage, done, total):
        if done == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr("tercet.retrieval.search.index.SAVE_SECONDS", -1)
    index, totals = Index([str(write(f"{name}.txt", "Words.")) for name in "abc"]), set()
    with pytest.raises(KeyboardInterrupt):
        index.refresh(stop)
    index.refresh(lambda stage, done, total: totals.add(total))
    assert (totals, len(index.lengths())) == ({1}, 3)


def test_search_follows_a_title_that_the_best_match_mentions():
    rows = {
        "Red Harbour": "A film directed by Ona Vell.",
        "Ona Vell": "Born in Riga.",
        "Films": "A director was born to direct a film.",
    }
    found = places(indexed({"d.jsonl": records(rows)}), "Where was the director of Red Harbour born?", 2)
    assert found == ["d.jsonl, line 1", "d.jsonl, line 2"]


def test_the_wider_question_breaks_a_tie_and_adds_no_passage():
    index = indexed({"a.txt": "Price of nuts.", "b.txt": "Price of bolts.", "c.txt": "Bolts rust."})
    assert places(index, "price", 3, context="What do bolts cost?") == ["b.txt, line 1", "a.txt, line 1"]


def test_the_rest_of_a_section_is_found_by_its_heading():
    index = indexed({"a.md": "# Parental leave\n\n" + "It is granted on request.\n\n" * 60})
    assert len(places(index, "parental", 9)) == 2


def test_common_words_still_rank_the_passages_that_have_a_rare_one(monkeypatch):
    monkeypatch.setattr(ranking, "CANDIDATES", 4)
    monkeypatch.setattr(ranking, "MATCHES", 2)
    texts = ["rare other", "rare common", *["common filler"] * 4, *["filler"] * 9]
    index = indexed({"d.jsonl": records({f"n{at}": text for at, text in enumerate(texts)})})
    assert places(index, "rare common", 2) == ["d.jsonl, line 2", "d.jsonl, line 1"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(query=st.text(max_size=30) | st.sampled_from(['" OR', "a NEAR(b", "title:*", "-^", "\ud800"]))
def test_any_query_is_safe(query):
    index = indexed(None if Path("docs").exists() else GHENT)
    assert places(index, f"{query} Scheldt") == ["ghent.md, lines 1-3"]
