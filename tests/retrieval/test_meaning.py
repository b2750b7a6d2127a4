import ssl
from pathlib import Path

import numpy as np
import pytest
import trustme
from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.vectorstores import InMemoryVectorStore
from tokenizers import Tokenizer, models, pre_tokenizers

from tercet.errors import InputError
from tercet.files import home
from tercet.retrieval.search import embedders, vectors
from tercet.retrieval.search.embedders import embedder_name, local
from tercet.retrieval.search.index import Index
from tercet.retrieval.search.library import as_retriever
from tercet.retrieval.tables import grids
from tests.conftest import write
from tests.loopback import Loopback, Status
from tests.retrieval.made import indexed, places

IDEAS = [("holiday", "vacation"), ("salary", "wage"), ("car", "vehicle")]
FILES = {"a.txt": "Staff get 25 days of holiday.", "b.txt": "The salary is paid monthly.", "c.txt": "Park the car."}


def vector(text):
    return [float(any(word in text.lower() for word in idea)) for idea in IDEAS] + [0.05]


class Ideas(Embeddings):
    def __init__(self, fail_after=None):
        self.texts, self.fail_after = [], fail_after

    def embed_documents(self, texts):
        if len(self.texts) == self.fail_after:
            raise OSError("the line went down")
        self.texts += texts
        return list(map(vector, texts))

    def embed_query(self, text):
        return vector(text)


def test_other_words_find_a_passage_and_far_ones_are_left_out():
    assert places(indexed(FILES, "none"), "vacation") == []
    assert places(indexed(FILES, Ideas()), "How much vacation?", 3) == ["a.txt, line 1"]


def test_a_code_is_found_by_its_letters_whatever_it_seems_to_mean():
    index = indexed(FILES | {"d.txt": "Invoice 20417: car and salary."}, Ideas())
    assert places(index, "vehicle 20417") == ["d.txt, line 1"]


def test_the_shortlist_holds_the_nearest(monkeypatch):
    monkeypatch.setattr(vectors, "SHORTLIST", 1)
    assert places(indexed(FILES, Ideas()), "wage") == ["b.txt, line 1"]


def test_only_new_text_is_embedded():
    indexed(FILES | {"long.md": "# One\nFirst.\n# Two\nSecond."}, Ideas())
    Path("docs/a.txt").rename("docs/moved.txt")
    index = indexed({"long.md": "# Zero\nNew.\n# One\nFirst.\n# Two\nSecond."}, again := Ideas())
    Index(["docs/b.txt"], again).refresh()
    assert again.texts == ["Zero\n# Zero\nNew."]
    assert places(index, "vacation") == ["moved.txt, line 1"]


def test_nothing_of_a_deleted_or_changed_document_stays_on_disk():
    def on_disk():
        return b"".join(path.read_bytes() for path in (home() / "indexes").iterdir())

    def stored(text):
        return (np.float32(vector(text)) / np.linalg.norm(np.float32(vector(text)))).tobytes()

    Index([str(write("other/c.txt", FILES["c.txt"]))], Ideas()).refresh()
    index = indexed(FILES | {"a.txt": "Zqxjk gets a holiday."}, Ideas())
    Index([*index.paths, str(Path("other").resolve())], Ideas()).refresh()
    gone = [b"qxjk", b"monthly", stored("holiday"), stored("salary")]
    assert all(part in on_disk() for part in gone)
    Path("docs/a.txt").unlink()
    Path("docs/c.txt").unlink()
    index = indexed({"b.txt": "Nothing."}, Ideas())
    assert [part for part in gone if part in on_disk()] == []
    other = Index(["other/c.txt"], again := Ideas())
    other.refresh()
    assert again.texts == [] and other.search("vehicle", 1)


def test_the_index_of_an_earlier_release_goes(monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr("tercet.retrieval.search.index._VERSION", 1)
        old = indexed(FILES, Ideas())
    indexed(FILES, again := Ideas())
    assert not old.file.exists() and again.texts == []


def test_a_failed_embedder_leaves_keywords_and_the_next_run_goes_on(monkeypatch):
    monkeypatch.setattr(vectors, "BATCH", 2)
    index = indexed(FILES, Ideas(fail_after=2))
    assert places(index, "salary") == ["b.txt, line 1"]
    assert ["keyword only" in note and "the line went down" in note for note in index.notes] == [True]
    index, reported = Index(index.paths, mended := Ideas()), []
    index.refresh(lambda *step: reported.append(step))
    assert (mended.texts, reported) == (["Park the car."], [("embedding", 0, 1), ("embedding", 1, 1)])
    assert (places(index, "vehicle"), index.notes) == (["c.txt, line 1"], [])


@pytest.mark.parametrize("given", [[1.0], [float("nan")] * 4, [], "text"], ids=str)
def test_a_bad_vector_leaves_keywords(given):
    index = indexed(FILES, embedder := Ideas())
    embedder.embed_query = lambda text: given
    assert places(index, "salary") == ["b.txt, line 1"] and "keyword only" in index.notes[0]


def test_a_long_table_has_only_its_first_rows_and_its_prose_embedded(monkeypatch):
    monkeypatch.setattr(grids, "EMBEDDED_ROWS", 1)
    index = indexed(
        {"t.csv": "id,note\n1,first\n2,second\n3,a remark of eight words about the car\n"}, ideas := Ideas()
    )
    assert [text[:5] for text in ideas.texts] == ["id | ", "id: 1", "id: 3"]
    assert places(index, "second") == ["t.csv, line 3"]


def test_ollama_and_openai_embed(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "key")

    def openai(request):
        listed = [{"index": at, "embedding": vector(text)} for at, text in enumerate(request["body"]["input"])]
        return {"data": listed[::-1]}

    server.routes["/v1/embeddings"] = openai
    server.routes["/api/embed"] = lambda request: {"embeddings": list(map(vector, request["body"]["input"]))}
    for spec in ("Ollama:e:v1", "openai:e:v1"):
        monkeypatch.setenv("TERCET_EMBEDDER", spec)
        assert places(indexed(FILES), "vacation") == ["a.txt, line 1"]
    assert [request["body"]["model"] for request in server.requests] == ["e:v1"] * 4
    assert server.requests[-1]["headers"]["Authorization"] == "Bearer key"
    assert embedders.probe() == (True, "openai:e:v1, 4 dimensions")


def test_nomic_gets_its_task_prefixes(server):
    server.routes["/api/embed"] = lambda request: {"embeddings": list(map(vector, request["body"]["input"]))}
    assert places(indexed(FILES, "ollama:nomic-embed-text:v1.5"), "vacation") == ["a.txt, line 1"]
    passages, query = (request["body"]["input"] for request in server.requests)
    assert all(text.startswith("search_document: ") for text in passages) and query == ["search_query: vacation"]


def test_a_model_that_the_server_lacks_is_asked_for_once(server):
    server.routes["/api/embed"] = Status(404)
    index = indexed(FILES, "ollama:e")
    assert places(index, "salary") == ["b.txt, line 1"]
    assert "ollama pull" in index.notes[0] and len(server.requests) == 1


def test_watsonx_embeds(monkeypatch):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    with Loopback(tls=tls) as server:
        variables = {"URL": server.url, "TOKEN": "a.b.c", "PROJECT_ID": "p"}
        for name, value in variables.items():
            monkeypatch.setenv(f"WATSONX_{name}", value)
        monkeypatch.setenv("TERCET_CA_BUNDLE", str(write("ca.pem", authority.cert_pem.bytes())))
        server.routes["/ml/v1/text/embeddings"] = lambda request: {
            "results": [{"embedding": vector(text)} for text in request["body"]["inputs"]]
        }
        index = indexed(FILES, "watsonx:m")
        assert (places(index, "vacation"), index.notes) == (["a.txt, line 1"], [])


@pytest.mark.parametrize(("pooling", "expected"), [(None, [0.5, 0.5]), ('{"pooling_mode_cls_token": true}', [0, 1])])
def test_a_model_in_a_folder_is_pooled_as_it_says(monkeypatch, pooling, expected):
    tokenizer = Tokenizer(models.WordLevel({"a": 0, "b": 1}, "a"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    write("model/tokenizer.json", tokenizer.to_str())
    assert "needs tokenizer.json and one of" in indexed(FILES, "hf:model").notes[0]
    write("model/model.onnx", "")
    if pooling:
        write("model/1_Pooling/config.json", pooling)
    monkeypatch.setattr(local, "_onnx", lambda weights: lambda inputs: np.eye(2)[inputs["input_ids"]])
    assert embedders.connect(embedder_name("hf:model")).embed_documents(["b a"]) == [expected]


def test_a_model_that_cannot_be_downloaded_leaves_keywords(monkeypatch):
    def offline(*arguments, **options):
        raise ConnectionError("No route. And much advice.")

    monkeypatch.setattr("huggingface_hub.snapshot_download", offline)
    index = indexed(FILES, "hf:nobody/nothing")
    assert places(index, "salary") == ["b.txt, line 1"] and "cannot be downloaded (No route)" in index.notes[0]


def test_an_embedder_is_named_as_a_model_is(monkeypatch):
    monkeypatch.delenv("TERCET_EMBEDDER")
    assert [embedder_name(spec) for spec in (None, "HF", " None ")] == [embedders.DEFAULT, embedders.DEFAULT, "none"]
    for spec, said in {"olama:x": "Did you mean 'ollama'", "hf:./missing": "does not exist"}.items():
        with pytest.raises(InputError, match=said):
            embedder_name(spec)


def test_a_langchain_store_or_retriever_takes_the_place_of_the_index():
    store = InMemoryVectorStore(Ideas())
    store.add_documents([Document(text, metadata={"source": name, "page": 2}) for name, text in FILES.items()])
    for given in (store, store.as_retriever()):
        found = as_retriever(given).search("wage", 1)
        assert found == [{"title": "b", "location": "b.txt, page 2", "text": FILES["b.txt"]}]
    assert as_retriever(index := indexed(FILES)) is index
    with pytest.raises(InputError, match="not a retriever"):
        as_retriever("docs")
