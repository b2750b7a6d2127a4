"""Search by meaning. Vectors are kept by their text's hash, so no text is embedded twice, in whichever index."""

import re
import sqlite3
from collections.abc import Callable, Iterable
from hashlib import blake2b

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from tercet.errors import TercetError
from tercet.files import digest, home
from tercet.retrieval.search import embedders
from tercet.retrieval.search.embedders import Embedder

BATCH = 32  # texts in one request, and the most work that a crash can lose
SHORTLIST = 1000  # the nearest by signs alone, which are then compared exactly
MAX_QUERY = 2000
_SCHEMA = """
    PRAGMA kept.journal_mode = WAL;  -- a commit after each batch is then cheap
    PRAGMA kept.synchronous = NORMAL;
    PRAGMA kept.cache_size = -16000;
    CREATE TABLE IF NOT EXISTS kept.vectors (id INTEGER PRIMARY KEY, key BLOB, signs BLOB, vector BLOB);
    CREATE INDEX IF NOT EXISTS kept.by_key ON vectors (key, signs);
"""


class NoEmbedder(TercetError):
    """The embedder cannot be had, or gave something other than vectors."""


def embedded_text(title: str, heading: str, text: str) -> str:
    if not re.search(r"\b[^\W\d]{2,}\b", title):  # an id such as "a17" has no meaning, and blurs the text's
        title = ""
    return "\n".join(filter(None, [title, heading, text]))


def key_of(text: str) -> bytes:
    return blake2b(text.encode(), digest_size=16).digest()


class Vectors:
    """One embedder's vectors. The methods take an open index, whose table `passages` has the texts' hashes."""

    def __init__(self, embedder: str | Embedder) -> None:
        self.given = embedder
        self.name = embedder if isinstance(embedder, str) else embedders.identity(embedder)
        self._for_query, self._for_passage = embedders.prefixes(embedder) if isinstance(embedder, str) else ("", "")
        self.file = home() / "indexes" / f"vectors-{digest(self.name + self._for_passage)}.sqlite"
        self._embedder: Embedder | None = None
        self._passages: list[int] = []
        self._rows: dict[int, int] = {}  # a passage's row among the vectors
        self._signs: NDArray[np.uint64] = np.zeros((0, 0), np.uint64)

    def update(self, db: sqlite3.Connection, progress: Callable[[int, int], None]) -> None:
        """Embed the passages that have no vector yet, and load the signs of all."""
        db.execute("ATTACH ? AS kept", [str(self.file)])
        with FileLock(f"{self.file}.lock"):
            db.executescript(_SCHEMA)
        missing = "SELECT min(id) FROM passages WHERE key NOT NULL AND NOT EXISTS "
        missing += "(SELECT 1 FROM vectors WHERE vectors.key = passages.key) GROUP BY key"
        pending = sorted(row for (row,) in db.execute(missing))
        for done in range(0, len(pending), BATCH):
            progress(done, len(pending))
            with FileLock(f"{self.file}.lock"), db:
                self._store(db, pending[done : done + BATCH])
        if pending:
            progress(len(pending), len(pending))
        found = db.execute("SELECT passages.id, vectors.id, signs FROM passages JOIN vectors USING (key)").fetchall()
        self._rows = {passage: row for passage, row, _ in found}
        self._passages = [passage for passage, _, _ in found]
        if found:
            signs = np.frombuffer(b"".join(signs for _, _, signs in found), np.uint64)
            self._signs = signs.reshape(len(found), -1).T.copy()

    def nearness(self, db: sqlite3.Connection, query: str, also: Iterable[int]) -> dict[int, float]:
        """The cosines of the nearest passages, and of those in `also` that have a vector."""
        if not self._passages:
            return {}
        if not db.execute("SELECT 1 FROM pragma_database_list WHERE name = 'kept'").fetchone():
            db.execute("ATTACH ? AS kept", [str(self.file)])
        wanted = self._embed(db, lambda embedder: [embedder.embed_query(self._for_query + query[:MAX_QUERY])], 1)[0]
        distances = np.zeros(len(self._passages), np.uint16)
        for stored, own in zip(self._signs, np.frombuffer(_signs(wanted), np.uint64), strict=True):
            distances += np.bitwise_count(stored ^ own)
        nearest = np.argpartition(distances, min(SHORTLIST, len(distances)) - 1)[:SHORTLIST]
        passages = {self._passages[at] for at in nearest.tolist()} | (self._rows.keys() & set(also))
        rows = str(sorted({self._rows[passage] for passage in passages}))
        found = dict(db.execute("SELECT id, vector FROM vectors WHERE id IN (SELECT value FROM json_each(?))", [rows]))
        passages = {passage for passage in passages if self._rows[passage] in found}  # another run may have swept some
        if not passages:
            return {}
        matrix = np.frombuffer(b"".join(found[self._rows[passage]] for passage in passages), np.float32)
        # einsum, because BLAS would start threads that cost more than this small product does.
        cosines = np.einsum("ij,j->i", matrix.reshape(len(passages), -1), wanted)
        return dict(zip(passages, cosines.tolist(), strict=True))

    def _store(self, db: sqlite3.Connection, passages: list[int]) -> None:
        # Another process may have embedded some of them meanwhile.
        select = "SELECT key, subject, heading, text FROM passages WHERE id IN (SELECT value FROM json_each(?)) "
        select += "AND NOT EXISTS (SELECT 1 FROM vectors WHERE vectors.key = passages.key)"
        texts = {key: self._for_passage + embedded_text(*parts) for key, *parts in db.execute(select, [str(passages)])}
        if texts:
            vectors = self._embed(db, lambda embedder: embedder.embed_documents(list(texts.values())), len(texts))
            rows = [(key, _signs(vector), vector.tobytes()) for key, vector in zip(texts, vectors, strict=True)]
            db.executemany("INSERT INTO vectors VALUES (NULL, ?, ?, ?)", rows)

    def _embed(
        self, db: sqlite3.Connection, ask: Callable[[Embedder], list[list[float]]], count: int
    ) -> NDArray[np.float32]:
        """`count` vectors of length one, which can be compared with those that are kept."""
        try:
            if self._embedder is None:
                self._embedder = embedders.connect(self.given) if isinstance(self.given, str) else self.given
            vectors = np.array(ask(self._embedder), np.float32)
        except Exception as error:  # a download, a server, or a program's own object
            cause = " ".join(str(error).split()).removeprefix(f"{self.name}: ")[:400]
            raise NoEmbedder(cause if isinstance(error, TercetError) else f"{type(error).__name__}: {cause}") from None
        if vectors.ndim != 2 or len(vectors) != count or not vectors.size or not np.isfinite(vectors).all():
            raise NoEmbedder("it did not give one vector for each text")
        kept = db.execute("SELECT length(vector) FROM vectors LIMIT 1").fetchone()
        if kept and kept[0] != vectors[0].nbytes:
            raise NoEmbedder(f"its vectors have another size than those that were kept. Delete {self.file}")
        vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
        return vectors


def _signs(vector: NDArray[np.float32]) -> bytes:
    """One bit for each dimension, in whole 64-bit words."""
    bits = np.packbits(vector > 0).tobytes()
    return bits + bytes(-len(bits) % 8)
