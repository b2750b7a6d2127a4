import json
from email.message import EmailMessage
from itertools import pairwise
from unittest.mock import Mock

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pypdf.annotations import Link, Text
from pypdf.generic import ArrayObject, DecodedStreamObject, NameObject, RectangleObject, TextStringObject

from tercet.retrieval.chunks import LONGEST
from tercet.retrieval.passages import joined
from tercet.retrieval.readers import READERS
from tests.retrieval.made import Read, names, pdf, saved, zipped


def test_a_pdf_keeps_numbers_apart_and_mends_broken_words():
    numbers = b"BT /F 12 Tf 20 200 Td (12) Tj 40 0 Td (345) Tj 40 0 Td (10) Tj /F 8 Tf 13.5 5 Td (3) Tj ET "
    broken = b"BT /F 12 Tf 14 TL 20 100 Td (A reim-) Tj (bursement, long-) ' (term as any long-term plan.) ' ET"
    read = Read("a.pdf", saved(pdf("First.", numbers + broken)))
    assert read.lines[1:] == ["12 345 10^3", "A reimbursement, long-term as any long-term plan."]
    assert (read.where("345"), read.problems) == ("a.pdf, page 2", [])


@pytest.mark.usefixtures("without_ocr")
def test_a_scanned_page_is_named_and_a_blank_one_is_not():
    scan = b"300 0 0 300 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI"
    read = Read("a.pdf", saved(pdf("Typed.", scan, b"", b"BT /F 9 Tf (Stamp) Tj ET " + scan)))
    assert read.lines == ["Typed.", "Stamp"]
    assert ["pages 2, 4: a scan" in problem and "`ocr` extra" in problem for problem in read.problems] == [True]


@pytest.mark.parametrize("listed", [True, False])
def test_a_pdf_with_a_filled_form_a_comment_and_an_attachment(listed):
    writer = pdf("Form")
    field = names(Subtype="/Widget", FT="/Tx", T=TextStringObject("name"), V=TextStringObject("Zoë"))
    field[NameObject("/Rect")] = RectangleObject([0, 0, 50, 20])
    added = writer.add_annotation(0, field)
    if listed:
        writer.root_object[NameObject("/AcroForm")] = names(Fields=ArrayObject([added.indirect_reference]))
    writer.add_annotation(0, Text(rect=(0, 0, 9, 9), text="Sign here"))
    writer.add_attachment("terms.txt", b"No refunds.")
    read = Read("a.pdf", saved(writer))
    assert read.lines[:3] == ["Form", "[name: Zoë]", "[Comment: Sign here]"]
    assert read.where("No refunds.") == "a.pdf, attachment terms.txt, line 1"


def test_a_pdf_with_a_password():
    writer = pdf("Secret")
    writer.encrypt("word")
    assert Read("a.pdf", saved(writer)).problems == ["a.pdf has a password. Save a copy without one."]


@pytest.mark.parametrize(
    ("markup", "lines"),
    [
        ("10<sup>3</sup> H<sub>2</sub>O 2<sup>nd</sup> x<sup>n+1</sup>", ["10^3 H2O 2nd x^(n+1)"]),
        ("<del><p>old</p><p>rule</p></del><p>new</p>", ["~~old~~", "~~rule~~", "new"]),
        ("<div><p>one</p>two<br>three</div><script>no()</script><!-- no -->", ["one", "two", "three"]),
        ("<body><p>in<img alt='a cat'></body></html><p>after", ["in a cat", "after"]),
        ("<pre>if a:\n    b</pre>", ["if a:", "    b"]),
        ("<table><tr><th>K<th>9<tr><td rowspan=2>A<td>1<tr><td>2</table>", ["K | 9", "K: A; 9: 1", "K: A; 9: 2"]),
        ("<table><tr><th>Name<td>Bo<tr><th>City<td>Riga</table>", ["Name | Bo", "City | Riga"]),
        ("<table>stray<tr><td>cell</table>", ["stray", "cell"]),
        ("<font>" * 500 + "deep", ["deep"]),
    ],
    ids=range(9),
)
def test_html_reads_as_a_browser_shows_it(markup, lines):
    read = Read("a.html", markup)
    assert (read.lines, read.problems) == (lines, [])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "“café”".encode("utf-16")),
        ("a.csv", "“café”".encode("utf-8-sig")),
        ("a.html", "<p>“café”".encode("utf-16")),
        ("a.html", "<meta charset=iso-8859-1><p>“café”".encode("cp1252")),
        ("a.xml", "<?xml version='1.0' encoding='windows-1252'?><a>“café”</a>".encode("cp1252")),
    ],
)
def test_an_encoding_that_the_file_settles_is_read(name, content):
    assert Read(name, content).text.endswith("“café”")


@pytest.mark.parametrize("name", ["a.txt", "a.md", "a.csv", "a.html", "a.json", "a.jsonl", "a.xml", "a.py"])
def test_another_encoding_is_refused_whole(name):
    read = Read(name, ("plain\n" * 5000 + "café").encode("cp1252"))
    assert read.text == "" and "Save it as UTF-8" in read.problems[0]


def test_merged_cells_cannot_blow_a_table_up():
    read = Read("a.html", "<table>" + "<tr><td colspan=99 rowspan=9999>x" * 500)
    assert len(read.lines) == 500 and max(map(len, read.lines)) < 40


def test_markdown_breaks_at_headings_but_not_in_code():
    read = Read("a.md", "# A\n## B\ntext\n```\n# code\n```\n# C\n|k|v|\n|-|-|\n|x|1|\n|y|2|extra|\n")
    assert [passage["location"] for passage in read.passages] == ["a.md, lines 1-6", "a.md, lines 7-11"]
    assert read.lines[-2:] == ["k: x; v: 1", "|y|2|extra|"]


def test_source_code_keeps_its_indentation_and_an_unknown_ending_has_to_be_named():
    assert Read("a.go", "func f() {\r\n\treturn\r\n}").text == "func f() {\n\treturn\n}"
    assert Read("README", "Hello").text == Read("a.xyzzy", "Hello", named=True).text == "Hello"
    assert "not a kind of document" in Read("a.xyzzy").problems[0]


def test_json_xml_and_notebooks():
    read = Read("a.json", '{"db": {"port": 5432, "on": true}, "users": [{"name": "Bo", "at": {"city": "Riga"}}]}')
    assert read.where("db.port: 5432\ndb.on: true") == "a.json, key db"
    assert read.where("name: Bo; at.city: Riga") == "a.json, key users, item 1"
    assert Read("b.json", '// note\n{"a": 1}').lines == ["// note", '{"a": 1}']
    read = Read("a.xml", '<shop>\n<item id="7">A <b>red</b> bolt</item><p>one</p></shop>')
    assert read.lines == ["shop", "item (id: 7): A red bolt", "p: one"]
    outputs = [{"text": ["\x1b[1m42\n"]}, {"data": {"image/png": "AAAA", "text/plain": "<Figure>"}}]
    cells = [{"cell_type": "code", "source": ["print(", "42)"], "outputs": outputs}]
    assert Read("a.ipynb", json.dumps({"cells": cells})).lines == ["print(42)", "42", "<Figure>"]


def test_xml_fetches_no_file(tmp_path):
    (tmp_path / "outside").write_text("private")
    read = Read("a.xml", f'<!DOCTYPE a [<!ENTITY e SYSTEM "file://{tmp_path}/outside">]><a>public &e;</a>')
    assert "public" in read.text and "private &" not in read.text and "public private" not in read.text


def test_a_bad_line_of_json_lines_is_named_and_still_found():
    read = Read("a.jsonl", '{"Title": "Jay", "Text": "Noisy.", "wings": 2}\nnot json\n')
    assert [(each["title"], each["text"]) for each in read.passages] == [("Jay", "Noisy.\nwings: 2"), ("a", "not json")]
    assert "not offered to SQL" in read.problems[0] and "line 2: not valid JSON" in read.problems[1]


def test_an_epub_in_reading_order():
    items = '<item id="a" href="a%20b.html"/><item id="z" href="z.html"/>'
    members = {
        "META-INF/container.xml": '<c><rootfiles><rootfile full-path="b/o.opf"/></rootfiles></c>',
        "b/o.opf": f'<p><manifest>{items}</manifest><spine><i idref="z"/><i idref="a"/></spine></p>',
        "b/a b.html": "<html><head><title/></head><body><h1>End</h1><p>Last.</p></body></html>",
        "b/z.html": "<p>First.</p>",
    }
    read = Read("a.epub", zipped(members))
    assert read.lines == ["First.", "End", "Last."]
    assert read.where("Last.") == 'a.epub, section 2, under "End", paragraphs 1-2'
    members["META-INF/encryption.xml"] = '<e><CipherReference URI="b/z.html"/></e>'
    assert "DRM" in Read("a.epub", zipped(members)).problems[0]


def letter():
    message, forwarded = EmailMessage(), EmailMessage()
    message["Subject"], message["From"] = "Grüße", "bo@example.org"
    message.set_content("See the rich form.")
    message.add_alternative("<p>Für <b>Sie</b></p>", subtype="html", charset="latin-1")
    message.add_attachment(b"no", maintype="application", subtype="pdf", filename="../bad.pdf")
    message.add_attachment("item,city\nbolt,Köln\n", subtype="csv", charset="latin-1", filename="list.csv")
    forwarded.set_content("Forwarded.")
    message.add_attachment(forwarded)
    return message.as_bytes()


def test_an_email_with_attachments():
    read = Read("a.eml", letter())
    assert read.lines[:3] == ["Subject: Grüße", "From: bo@example.org", "Für Sie"]
    assert read.where("city: Köln") == "a.eml, attachment list.csv, line 2"
    assert read.where("Forwarded.") == "a.eml, attachment message.eml"
    assert read.problems == ["a.eml, attachment ../bad.pdf is damaged, or is not a PDF."]


def test_an_outlook_message_with_a_file_and_an_outlook_item(monkeypatch):
    attachments = [Mock(file_name="a.txt", file_bytes=b"Enclosed."), Mock(file_name="Meeting", attached_by_value=False)]
    fields = {"subject": "Hi", "sender": "Bo", "sent_date": None, "html_body": None, "body": "Text.", "recipients": []}
    monkeypatch.setattr("oxmsg.Message.load", lambda data: Mock(**fields, attachments=attachments))
    read = Read("a.msg", b"no permissive library writes this format")
    assert read.lines == ["Subject: Hi", "From: Bo", "Text.", "Enclosed."]
    assert "attachment Meeting is an Outlook item" in read.problems[0]


def test_a_mailbox_numbers_its_messages():
    read = Read("a.mbox", b"From a\nSubject: One\n\nHello\n\nFrom b\n" + letter())
    assert (read.where("Hello"), read.where("Für Sie")) == ("a.mbox, message 1", "a.mbox, message 2")


@pytest.mark.parametrize(
    ("name", "content", "problem"),
    [
        ("a.doc", b"x", "Save it as .docx"),
        ("~$report.docx", b"x", "lock file"),
        ("a.docx", zipped({"word/document.xml": " " * 21_000_000}), "200 times its size"),
        ("a.odt", zipped({"META-INF/manifest.xml": "<encryption-data/>"}), "has a password"),
        ("a.pptx", zipped({"other": ""}), "is damaged"),
        ("a.xlsx", b"", "has no text"),
        ("a.png", b"x", "a picture that is damaged"),
        ("a.txt", b"some\0thing", "is not text"),
        ("a.csv", b'a,b\n1,"x\n2,y\n3,"p,q"\n', "quotes is not closed"),
    ],
    ids=range(9),
)
def test_a_problem_names_the_file_and_the_cause(name, content, problem):
    (found,) = Read(name, content).problems
    assert found.startswith(name) and problem in found


@pytest.mark.parametrize("reader", READERS)
def test_rubbish_in_any_format_is_a_problem_and_not_a_crash(reader):
    assert Read(f"a{READERS[reader].split()[0]}", b"PK\x03\x04\xff\xfe{[<" * 9).problems


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=30)
@given(st.lists(st.sampled_from(["word ", "End. ", "\n", "\n\n", "漢字" * 700, "x" * 2500, "long one " * 90])))
def test_passages_hold_all_of_a_text_in_order(pieces):
    text = "".join(pieces)
    passages = Read("a.txt", text).passages
    assert "".join("".join(passage["text"] for passage in passages).split()) == "".join(text.split())
    assert all(0 < len(passage["text"]) <= LONGEST for passage in passages)
    assert all(one["span"]["last"] <= other["span"]["first"] for one, other in pairwise(passages))


def test_joined_passages_have_one_location():
    assert joined(Read("a.pdf", saved(pdf("One", "Two", "Three"))).passages)["location"] == "a.pdf, pages 1-3"
    parts = Read("a.json", '{"a": [{"x": 1}], "b": [{"x": 2}, {"x": 3}]}').passages
    assert joined(parts)["location"] == "a.json, key a, item 1 to key b, item 2"


def test_a_pdf_with_a_link_and_a_large_picture_beside_its_text():
    text = f"BT /F 4 Tf 20 280 Td ({'Typed words. ' * 10}) Tj 0 -20 Td (Apply) Tj ET ".encode()
    writer = pdf(text + b"300 0 0 150 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI")
    writer.add_annotation(0, Link(rect=(15, 255, 60, 268), url="https://hr.example/form"))
    read = Read("a.pdf", saved(writer))
    assert read.lines[-1] == "[Link: Apply <https://hr.example/form>]"
    assert ["page 1: a picture among" in problem for problem in read.problems] == [True]


@pytest.mark.parametrize("charset", ["Content-Type: text/plain; charset=iso-8859-1\n", ""])
def test_a_mail_in_latin_1(charset):
    read = Read("a.eml", f"Subject: Grüße\n{charset}\nDas Café kostet 3 €.".encode("cp1252"))
    assert read.lines == ["Subject: Grüße", "Das Café kostet 3 €."]
    assert bool(read.problems) == (not charset)


def test_the_letters_of_an_arabic_ligature_keep_their_order():
    """The font has one glyph for lam and alef. Glyphs are drawn from the left, so the word's last comes first."""
    writer, meanings = pdf("MLS"), DecodedStreamObject()
    meanings.set_data(b"begincmap 3 beginbfchar <53> <0633> <4C> <06440627> <4D> <0645> endbfchar endcmap")
    writer.pages[0]["/Resources"]["/Font"]["/F"][NameObject("/ToUnicode")] = writer._add_object(meanings)
    assert Read("a.pdf", saved(writer)).lines == ["سلام"]


def test_a_unit_s_power_in_a_pdf_is_as_people_type_it():
    assert Read("a.pdf", saved(pdf(b"BT /F 12 Tf 20 200 Td (km) Tj /F 8 Tf 16 5 Td (2) Tj ET"))).lines == ["km2"]


def test_a_letter_in_a_font_of_symbols_in_a_pdf():
    writer = pdf(b"BT /F 12 Tf 20 20 Td (a dose of 50 ) Tj /S 12 Tf (m) Tj /F 12 Tf (g) Tj ET")
    font = names(Subtype="/Type1", BaseFont="/OpenSymbol", Encoding="/WinAnsiEncoding")
    writer.pages[0]["/Resources"]["/Font"][NameObject("/S")] = font
    assert Read("a.pdf", saved(writer)).lines == ["a dose of 50 µg"]
