"""How many files' tables are read right, beside pdfplumber and camelot.

Arguments: pairs of a JSON file with the right values and the folder with its documents. With --alone, no peer runs.
"""

import json
import os
import re
import sys
import tempfile
import time
import warnings
from collections import Counter
from itertools import count
from pathlib import Path

from tercet.retrieval.search.index import Index

HEADER_ROWS = 4  # a peer does not tell a header from data, so it may have this many rows too many


def same(wanted, got):
    """A printed cell may come back as its value, and a dash as nothing."""
    got = "" if got in (None, "NULL") else re.sub(r"\s", "", got)
    if isinstance(wanted, dict):
        return any(same(wanted["seconds"] / unit, got) for unit in (1, 60, 3600, 86400))
    printed = re.sub(r"\s", "", "" if wanted is None else str(wanted))
    if got == printed or (not got and printed in ("-", "—", "–")):
        return True
    if day := re.fullmatch(r"(\d\d)/(\d\d)/(\d{4})", printed):
        return got == f"{day[3]}-{day[1]}-{day[2]}"
    scale = 1e6 if printed.endswith("M") else 1
    try:
        return abs(float(re.sub(r"[,$%M]", "", printed)) * scale - float(got)) < 1e-6
    except ValueError:
        return False


def hits(wanted, rows):
    return sum(any(len(row) == len(cells) and all(map(same, cells, row)) for row in rows) for cells in wanted["rows"])


def is_right(wanted, rows, spare):
    counted = [row for row in rows if not any(same(a, b) for a in wanted.get("not_counted", []) for b in row[:2])]
    return hits(wanted, rows) == len(wanted["rows"]) and 0 <= len(counted) - wanted["count"] <= spare


def judged(expected, tables, text="", problems=(), spare=0):
    """Wrong means that a table has some of the right values, or most of their labels, and is not right."""
    tables, verdict = list(tables), "right"
    for wanted in expected.get("tables", []):
        found = next((rows for rows in tables if is_right(wanted, rows, spare)), None)
        if found:
            tables.remove(found)
            continue
        labels = [cells[0] for cells in wanted["rows"]]
        if any(any(same(label, cell) for label in labels for row in rows for cell in row[:2]) for rows in tables):
            return "silently wrong"
        verdict = "named as a problem" if problems else "not found"
    text = " ".join(text.split())
    if not all(phrase in text for phrase in expected.get("text", [])) and not (problems and "or_problem" in expected):
        return "named as a problem" if problems else "silently wrong"
    return verdict


def tercet(path, expected):
    index = Index([str(path)], "none")
    problems = index.refresh()
    tables = []
    for table in index.tables():
        tables.append([])
        cells = " || char(166) || ".join(f"coalesce(`{column['name']}`, '')" for column in table["columns"])
        for offset in count(0, 20):
            found = index.query(f"SELECT {cells}, 0 FROM `{table['name']}` LIMIT 20 OFFSET {offset}")
            tables[-1] += [line.removesuffix(" | 0").split("¦") for line in found["text"].split("\n")[1:]]
            if found["count"] < 20:
                break
    return judged(expected, tables, " ".join(each["text"] for each in index.passages(str(path))), problems)


def peer(tables, expected):
    """A peer gives a table for each page, so those of one width are also tried as one."""
    tables = [[row for row in rows if any(row)] for rows in tables]
    joined = {}
    for rows in filter(None, tables):
        joined.setdefault(len(rows[0]), []).extend(rows)
    longer = [rows for rows in joined.values() if rows not in tables]
    return judged(expected, tables + longer, spare=HEADER_ROWS)


def with_pdfplumber(path, expected):
    import pdfplumber

    with pdfplumber.open(path) as document:
        return peer([rows for page in document.pages for rows in page.extract_tables()], expected)


def with_camelot(flavor):
    def read(path, expected):
        import camelot

        return peer([table.data for table in camelot.read_pdf(str(path), pages="all", flavor=flavor)], expected)

    return read


def processor_seconds():
    """With the reader's own process, which is still alive."""
    import psutil

    return time.process_time() + sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())


def main(arguments):
    readers = {"Tercet": tercet}
    if "--alone" not in arguments:
        readers["pdfplumber"] = with_pdfplumber
        readers |= {f"camelot, {flavor}": with_camelot(flavor) for flavor in ("lattice", "stream", "hybrid")}
    paths = [Path(each) for each in arguments if each != "--alone"]
    for listing, folder in zip(paths[::2], paths[1::2], strict=True):
        for reader, read in readers.items():
            verdicts, seconds = {}, Counter()
            for name, expected in json.loads(listing.read_text(encoding="utf-8")).items():
                kind = "text" if "tables" not in expected else "PDF tables" if name.endswith(".pdf") else "sheets"
                if read is tercet or kind == "PDF tables":
                    started = processor_seconds()
                    verdicts.setdefault(kind, {})[name] = read(folder / name, expected)
                    seconds[kind] += processor_seconds() - started
            for kind, found in verdicts.items():
                print(f"{listing.name}, {kind}, {reader}: {dict(Counter(found.values()))}, {seconds[kind]:.1f} CPU s")
                print(
                    *(f"  {name}: {verdict}\n" for name, verdict in found.items() if verdict != "right"), sep="", end=""
                )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as home:
        os.environ["TERCET_HOME"] = home
        main(sys.argv[1:])
