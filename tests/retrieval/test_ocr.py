"""Scans and pictures. One test runs the real models; the others replace the slow step."""

import io
from pathlib import Path
from unittest.mock import Mock

import docx
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from tercet.files import home
from tercet.graphs.rewoo import build_graph
from tercet.retrieval.readers import ocr
from tercet.retrieval.search.index import Index
from tests.conftest import write
from tests.retrieval.made import Read, indexed, pdf, saved
from tests.scripted import Script

LINES = ["The boiler was serviced on 14 March.", "Its pressure was 2.4 bar."]
SCAN = b"300 0 0 300 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI"


def picture(lines=LINES, format="PNG", angle=0):
    image = Image.new("RGB", (640, 40 + 44 * len(lines)), "white")
    ImageDraw.Draw(image).multiline_text((20, 20), "\n".join(lines), "black", ImageFont.load_default(30), spacing=14)
    data = io.BytesIO()
    image.rotate(angle, expand=True).save(data, format)
    return data.getvalue()


@pytest.fixture
def recognise(monkeypatch):
    monkeypatch.setattr(ocr, "_read", Mock(return_value=(["Scanned words."], "")))
    return ocr._read


def test_a_scan_is_read_even_upside_down():
    read = Read("a.pdf", picture(format="PDF", angle=180))
    assert (read.lines, read.problems, read.where("boiler")) == (LINES, [], "a.pdf, OCR, page 1")


def test_a_script_that_the_models_skip_is_named(monkeypatch):
    box = np.array([[0, 0], [300, 0], [300, 20], [0, 20]])
    monkeypatch.setattr(ocr, "_recognised", lambda _: [ocr._Line(box, "2, .", 0.99)])
    read = Read("a.png", picture())
    assert read.lines == [] and "could not read all of the text" in read.problems[0]


def test_only_pages_with_no_text_are_recognised_and_progress_is_shown(recognise):
    write("a.pdf", saved(pdf("Typed.", SCAN, b"")))
    index, steps = Index([str(Path("a.pdf").resolve())], "none"), []
    assert index.refresh(lambda *step: steps.append(step)) == []
    assert [step[1:] for step in steps if step[0] == "OCR of a.pdf"] == [(0, 1), (1, 1)]
    assert index.search("scanned", 1)[0]["location"].endswith("OCR, page 2") and recognise.call_count == 1


def test_a_picture_is_recognised_once_and_its_text_is_erased_with_it(recognise):
    indexed({"a.png": picture()})
    indexed({"copy.png": picture()})
    assert Read("docs/a.png").lines == ["Scanned words."] and recognise.call_count == 1
    for path in Path("docs").iterdir():
        path.unlink()
    indexed({"other.txt": "Other."})
    assert not any(b"Scanned" in file.read_bytes() for file in (home() / "indexes").iterdir())


def test_a_scan_that_was_put_off_is_read_by_the_next_refresh(recognise):
    index = Index([str(write("a.png", picture()).resolve())], "none")
    assert index.refresh(scans=False)[0].endswith(ocr.AWAITED) and not recognise.called
    assert index.refresh() == [] and index.search("scanned", 1)


def test_ask_takes_a_folder_that_holds_only_a_scan(recognise):
    write("scans/a.png", picture())
    inputs = {"question": "Which words?", "docs": ["scans"], "plan": "#E1 = Search[words]"}
    result = build_graph(Script().model).invoke(inputs)
    assert [(source["text"], source["location"][-10:]) for source in result["sources"]] == [
        ("Scanned words.", "a.png, OCR")
    ]
    assert not any("Skipped" in note for note in result["notes"])


def test_a_word_file_that_holds_only_a_scan(recognise):
    document = docx.Document()
    document.add_picture(io.BytesIO(picture()))
    assert Read("a.docx", saved(document)).where("Scanned words.") == "a.docx, OCR, paragraph 1"


@pytest.mark.usefixtures("without_ocr")
def test_without_the_extra_the_problem_names_it():
    (problem,) = Read("a.jpg", picture(format="JPEG")).problems
    assert "`ocr` extra" in problem
