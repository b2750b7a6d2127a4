"""The share of each file's words that is read, from its text and by OCR, and what large files cost.

Arguments: the folder with documents_words.json, the folder with the documents, a checkout of the last release, and
optionally the measurements to take: csv, workbook, prose, words, scans.
"""

import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from html import escape
from pathlib import Path

from tercet.retrieval.documents import Document

CSV_BYTES = 19_000_000
INDEX_AND_QUERY = """
import sys
from tercet.retrieval.search.index import Index
index = Index([sys.argv[1]], "none")
index.refresh()
index.query("SELECT status, sum(amount) FROM orders GROUP BY status")
"""
AS_WORKBOOK = """
import csv, itertools, xlsxwriter
with xlsxwriter.Workbook("orders.xlsx", {"strings_to_numbers": True}) as book:
    sheet = book.add_worksheet()
    for at, row in enumerate(itertools.islice(csv.reader(open("orders.csv")), 200_001)):
        sheet.write_row(at, 0, row)
"""
SCANNED = {"markitdown-test.pdf": 1, "py-pdf-multicolumn.pdf": -2, "icdar-us-004.pdf": 90.5, "camelot-foo.pdf": 180.5}


def words_found(data, folder):
    expected = json.loads((data / "documents_words.json").read_text(encoding="utf-8"))
    files, shares = sorted(folder.iterdir()), {}
    for path in files:
        document = Document(path, named=False)
        text = "\n".join(chunk.shown for chunk in document.chunks())
        for problem in document.problems:
            print("read in part:" if text else "refused:", problem)
        if path.name in expected:
            wanted = set(expected[path.name])
            shares[path.name] = len(wanted & set(re.findall(r"[^\W_]+", text.lower()))) / len(wanted)
    print(f"{len(files)} files; of the {len(shares)} with a list of words, the worst has {min(shares.values()):.1%}")


def write_orders(path, size):
    chance = random.Random(0)
    with path.open("w") as file:
        file.write("id,supplier,status,amount,ordered,remark\n")
        while file.tell() < size:
            for _ in range(10):
                id, status = chance.randrange(10**8), chance.choice(["open", "closed", "late"])
                day = f"2024-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}"
                file.write(f"{id},Supplier {id % 997},{status},{id % 9999 / 10},{day},Deliver to gate {id % 53}\n")


def cost(arguments, home, checkout=None):
    """A process's peak megabytes and CPU seconds."""
    environment = os.environ | {"TERCET_HOME": home, "PYTHONDONTWRITEBYTECODE": ""}
    child = subprocess.Popen(
        [sys.executable, *arguments],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=environment,
        cwd=checkout,
    )
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    return usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime


def large_csv():
    commands = {"read": ["-m", "tercet", "read", "--json"], "index and query": ["-c", INDEX_AND_QUERY]}
    for name, command in commands.items():
        costs = []
        for size in (1000, CSV_BYTES):
            with tempfile.TemporaryDirectory() as folder:
                write_orders(Path(folder, "orders.csv"), size)
                costs.append(cost([*command, f"{folder}/orders.csv"], folder))
        (small, _), (large, seconds) = costs
        print(f"{name} a CSV of 19 MB: {large:.0f} MB against {small:.0f} MB for a tiny one, {seconds:.0f} CPU s")


def large_workbook():
    with tempfile.TemporaryDirectory() as folder:
        write_orders(Path(folder, "orders.csv"), 14_000_000)
        subprocess.run([sys.executable, "-c", AS_WORKBOOK], cwd=folder, check=True)
        first, second = (cost(["-c", INDEX_AND_QUERY, f"{folder}/orders.xlsx"], folder)[1] for _ in range(2))
    print(f"a workbook of 200,000 rows: {first:.1f} CPU s for the first query, {second:.1f} for the next run's")


def prose(data, folder, earlier):
    """PDFs with no tables, beside the last release, which looked for none by their geometry."""
    from reportlab.lib.styles import getSampleStyleSheet
    from reportlab.platypus import Paragraph, SimpleDocTemplate

    with tempfile.TemporaryDirectory() as home:
        paragraphs = (data / "jekyll_and_hyde.txt").read_text(encoding="utf-8").split("\n\n") * 5
        style = getSampleStyleSheet()["BodyText"]
        SimpleDocTemplate(f"{home}/novel.pdf").build([Paragraph(escape(each), style) for each in paragraphs])
        for path in (
            folder / "markitdown-test.pdf",
            folder / "unstructured-copy-protected.pdf",
            Path(home, "novel.pdf"),
        ):
            runs = [[cost(["-m", "tercet", "read", path], home, each)[1] for each in (earlier, None)] for _ in range(3)]
            before, now = map(min, zip(*runs, strict=True))
            print(f"{path.name}: {now:.2f} CPU s, against {before:.2f}: {now / before:.2f} times")


def scans(folder):
    """Each first page as a scanner would give it: 150 dpi, grey, a little askew, JPEG. Its own text is the truth."""
    import pypdfium2

    with tempfile.TemporaryDirectory() as home:
        os.environ["TERCET_HOME"] = home
        for name, angle in SCANNED.items():
            page, path = pypdfium2.PdfDocument(folder / name)[0], Path(home, "scan.pdf")
            image = page.render(scale=150 / 72, grayscale=True).to_pil()
            image.rotate(angle, resample=3, expand=True, fillcolor=255).save(path, resolution=150, quality=60)
            started, document = time.process_time(), Document(path, named=False)
            texts = page.get_textpage().get_text_range(), "\n".join(chunk.shown for chunk in document.chunks())
            wanted, got = (Counter(re.findall(r"[^\W_]+", text)) for text in texts)
            share, seconds = (wanted & got).total() / wanted.total(), time.process_time() - started
            print(f"{name}, turned by {angle}°: {share:.1%} of its words, {seconds:.0f} CPU s", *document.problems)


if __name__ == "__main__":
    data, folder, earlier = (Path(each).resolve() for each in sys.argv[1:4])
    measurements = {
        "csv": large_csv,  # first, because a child's peak is never below its parent's
        "workbook": large_workbook,
        "prose": lambda: prose(data, folder, earlier),
        "words": lambda: words_found(data, folder),
        "scans": lambda: scans(folder),
    }
    for name in sys.argv[4:] or measurements:
        measurements[name]()
