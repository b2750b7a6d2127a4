import base64
import io
from datetime import date

import docx
import pptx
import pytest
import xlsxwriter
from docx.oxml import parse_xml
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from tests.retrieval.made import Read, indexed, saved, zipped

W = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" xmlns:mc="mc" xmlns:m="m"'
DOT = base64.b64decode("R0lGODlhAQABAIAAAAAAAP///ywAAAAAAQABAAACAUwAOw==")


def run(text, style=""):
    return f"<w:r><w:rPr>{style}</w:rPr><w:t>{text}</w:t></w:r>"


def word(body, **parts):
    """The least that is a Word file. Each further part is named by its kind."""
    links = "".join(f'<Relationship Id="{kind}" Type="x/{kind}" Target="{kind}.xml"/>' for kind in parts)
    members = {f"word/{kind}.xml": f"<w:part {W}>{content}</w:part>" for kind, content in parts.items()}
    members["word/document.xml"] = f"<w:document {W}><w:body>{body}</w:body></w:document>"
    members["word/_rels/document.xml.rels"] = f"<Relationships>{links}</Relationships>"
    return zipped(members)


RAISED = '<w:vertAlign w:val="superscript"/>'
BOX = f"<w:txbxContent><w:p>{run('Boxed')}</w:p></w:txbxContent>"


@pytest.mark.parametrize(
    ("markup", "lines"),
    [
        (f"{run('may ')}<w:ins>{run('not ')}</w:ins><w:del>{run('always ')}</w:del>{run('go')}", ["may not go"]),
        (f"<w:moveFrom>{run('old')}</w:moveFrom><w:moveTo>{run('new')}</w:moveTo>", ["new"]),
        (f"<w:sdt><w:sdtContent>{run('Chosen')}</w:sdtContent></w:sdt>", ["Chosen"]),
        (f"<w:r><w:instrText>PAGE</w:instrText></w:r><w:hyperlink>{run('shown')}</w:hyperlink>", ["shown"]),
        (run("10") + run("-", RAISED) + run("3", RAISED) + run(" on the 1") + run("st", RAISED), ["10^-3 on the 1st"]),
        (run("free ", "<w:strike/>") + run("paid", '<w:strike w:val="0"/>'), ["~~free~~ paid"]),
        ("<m:f><m:num><m:t>a+b</m:t></m:num><m:den><m:t>2</m:t></m:den></m:f>", ["(a+b)/2"]),
        (f"<w:checkBox><w:checked/></w:checkBox>{run('Agreed')}", ["☒ Agreed"]),
        (
            f"{run('Anchor')}<mc:Choice><w:drawing>{BOX}</w:drawing></mc:Choice><mc:Fallback>{BOX}</mc:Fallback>",
            ["Anchor", "Boxed"],
        ),
    ],
)
def test_a_word_paragraph_reads_as_word_shows_it(markup, lines):
    assert Read("a.docx", word(f"<w:p>{markup}</w:p>")).lines == lines


def test_a_footnote_follows_its_paragraph():
    body = f'<w:p>{run("Claim.")}<w:r><w:footnoteReference w:id="2"/></w:r></w:p><w:p>{run("Next.")}</w:p>'
    note = f'<w:footnote w:id="2"><w:p>{run("Proof.")}</w:p></w:footnote>'
    assert Read("a.docx", word(body, footnotes=note)).lines == ["Claim.", "[Footnote: Proof.]", "Next."]


def test_clauses_have_the_numbers_that_word_gives_them():
    levels = '<w:lvl w:ilvl="0"><w:start w:val="4"/><w:lvlText w:val="%1."/></w:lvl>'
    levels += '<w:lvl w:ilvl="1"><w:numFmt w:val="lowerRoman"/><w:lvlText w:val="%1(%2)"/></w:lvl>'
    numbering = f'<w:abstractNum w:abstractNumId="0">{levels}</w:abstractNum>'
    numbering += '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>'
    clause = '<w:p><w:pPr><w:numPr><w:ilvl w:val="{}"/><w:numId w:val="1"/></w:numPr></w:pPr>' + run("x") + "</w:p>"
    read = Read("a.docx", word("".join(map(clause.format, [0, 1, 1, 0, 1])), numbering=numbering))
    assert read.lines == ["4. x", "4(i) x", "4(ii) x", "5. x", "5(i) x"]


def test_a_word_file_with_headings_tables_margins_and_comments():
    document = docx.Document()
    document.add_heading("Prices")
    table = document.add_table(3, 2)
    for row, cells in zip(table.rows, [("Item", "Price"), ("Bolt", "2"), ("", "3")], strict=True):
        row.cells[0].text, row.cells[1].text = cells
    table.cell(1, 0).merge(table.cell(2, 0))
    table.cell(2, 1).add_table(1, 1).cell(0, 0).text = "nested"
    document.add_comment(document.add_paragraph().add_run("Ask."), "Whom?", author="Bo")
    document.sections[0].header.add_paragraph("Confidential")
    document.element.body.insert(
        0, parse_xml(f"<w:sdt {W}><w:sdtContent><w:p>{run('Cover')}</w:p></w:sdtContent></w:sdt>")
    )
    read = Read("a.docx", saved(document))
    assert read.lines[:5] == [
        "Cover",
        "Prices",
        "Item | Price",
        "Item: Bolt; Price: 2",
        "Item: Bolt; Price: 3 / nested",
    ]
    assert read.where("[Comment by Bo: Whom?]") == 'a.docx, under "Prices", paragraphs 2-4'
    assert (read.where("Confidential"), read.problems) == ("a.docx, page header", [])


def test_an_object_in_a_word_file_is_named():
    assert "embedded object" in Read("a.docx", word(f"<w:p>{run('See')}</w:p>", oleObject="")).problems[0]


@pytest.mark.usefixtures("without_ocr")
def test_slides_with_groups_charts_notes_and_a_bare_picture():
    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_picture(io.BytesIO(DOT), 0, 0)
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = "Sales"
    slide.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = "Grouped"
    figures = CategoryChartData()
    figures.categories = ["East"]
    figures.add_series("Revenue", [19.2])
    slide.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 9, 9, figures)
    slide.notes_slide.notes_text_frame.text = "Smile"
    read = Read("a.pptx", saved(deck))
    assert {read.where(text) for text in ("Sales", "Grouped", "East; Revenue: 19.2", "Smile")} == {"a.pptx, slide 2"}
    assert "slide 1: a scan or a picture" in read.problems[0]


def workbook():
    data = io.BytesIO()
    with xlsxwriter.Workbook(data, {"default_date_format": "dd/mm/yy"}) as book:
        sheet = book.add_worksheet("Orders")
        sheet.write("B2", "All orders")
        sheet.write_row("B4", ["Region", "Count", "Day"])
        sheet.merge_range("B5:B6", "North")
        sheet.write_row("C5", [3, date(2024, 3, 1)])
        sheet.write_row("C6", [0.1 + 0.2, date(2024, 3, 2)])
        sheet.write_comment("C5", "Estimated")
        sheet.insert_textbox("H2", "Draft")
        hidden = book.add_worksheet("Q2 costs")
        hidden.write_column("A1", ["cost", 100, 20])
        hidden.hide()
        stray = book.add_worksheet("Stray")
        stray.write("A1", "near")
        stray.write("XFD1048576", "far")
    return data.getvalue()


def test_a_workbook_is_read_by_sheet_and_row():
    read = Read("a.xlsx", workbook())
    assert read.where("Region: North; Count: 0.3; Day: 2024-03-02") == "a.xlsx, sheet Orders, row 6"
    assert read.where("[Comment on C5: Estimated]") == "a.xlsx, sheet Orders, comments"
    assert read.where("Draft") == "a.xlsx, sheet Orders, drawings"
    assert read.where("cost: 20") == "a.xlsx, sheet Q2 costs, row 3"
    assert ["sheet Stray spans over" in problem for problem in read.problems] == [True]


def test_each_sheet_is_a_table():
    index = indexed({"shop.xlsx": workbook()})
    assert [table["name"] for table in index.tables()] == ["shop", "shop_Q2 costs"]
    found = index.query("SELECT sum(cost) + (SELECT max(Count) FROM shop_orders) FROM shop_q2_costs")
    assert (found["text"], found["location"].count("shop.xlsx, sheet")) == ("123", 2)


def test_a_formula_with_no_saved_result_is_named():
    data = io.BytesIO()
    with xlsxwriter.Workbook(data) as book:
        book.add_worksheet("S").write_formula("B2", "=1+1", None, "")
    assert "formulas with no saved result, first in B2" in Read("a.xlsx", data.getvalue()).problems[0]


def opendocument(body, **members):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "text", "table", "s")
    )
    styles = '<office:automatic-styles><s:style s:name="up"><s:text-properties s:text-position="super 58%"/></s:style>'
    content = f"<office:document {spaces}>{styles}</office:automatic-styles><office:body>{body}</office:body>"
    return zipped({"content.xml": f"{content}</office:document>", **members})


def rows(*table):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    marked = "".join(f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>" for row in table)
    return f'<table:table table:name="S">{marked}</table:table>'


def test_opendocument_text():
    note = "<text:note><text:note-citation>1</text:note-citation><text:p>Roughly.</text:p></text:note>"
    body = f"""<office:text><text:tracked-changes><text:p>Deleted</text:p></text:tracked-changes><text:h>Sizes</text:h>
        <text:p>10<text:span text:style-name="up">3</text:span>{note}<text:s/>litres</text:p>
        {rows(("Item", "Size"), ("Tank", "large"))}</office:text>"""
    margins = "<d><master-styles><master-page><footer><p>Draft</p></footer></master-page></master-styles></d>"
    read = Read("a.odt", opendocument(body, **{"styles.xml": margins}))
    assert read.lines[1:] == ["10^3 litres", "[Footnote: Roughly.]", "Item | Size", "Item: Tank; Size: large", "Draft"]
    assert read.where("litres") == 'a.odt, under "Sizes", paragraphs 1-3'


def test_opendocument_slides_and_sheets():
    slides = "<office:presentation><s:page/><s:page><s:frame><text:p>Hello</text:p></s:frame></s:page>"
    assert Read("a.odp", opendocument(f"{slides}</office:presentation>")).where("Hello") == "a.odp, slide 2"
    sheet = f"<office:spreadsheet>{rows(('Item', 'Size'), ('Tank', 'large'))}</office:spreadsheet>"
    members = {"mimetype": "application/vnd.oasis.opendocument.spreadsheet", "META-INF/manifest.xml": "<m/>"}
    assert Read("a.ods", opendocument(sheet, **members)).where("Item: Tank; Size: large") == "a.ods, sheet S, row 2"


def test_durations_in_an_opendocument_sheet():
    styles = """<d><styles><time-style name="N" truncate-on-overflow="false"><hours/></time-style>
        <style name="C" data-style-name="N"/></styles></d>"""
    cell = '<table:table-cell table:style-name="C" office:value-type="time" office:time-value="PT{}00S"><text:p/>'
    body = "".join(
        f"<table:table-row>{cell.format(time)}</table:table-cell></table:table-row>" for time in ("37H30M", "08H15M")
    )
    sheet = rows(["Worked"]).replace("</table:table>", f"{body}</table:table>")
    members = {"mimetype": "application/vnd.oasis.opendocument.spreadsheet", "META-INF/manifest.xml": "<m/>"}
    content = opendocument(f"<office:spreadsheet>{sheet}</office:spreadsheet>", **members, **{"styles.xml": styles})
    assert Read("a.ods", content).lines[1:] == ["Worked: 37:30", "Worked: 8:15"]


def test_rtf_with_code_pages_changes_notes_and_a_table():
    markup = r"""{\rtf1\ansi\ansicpg1251{\fonttbl{\f0 Arial;}}{\header Top\par}\pard\outlinelevel0 Terms\par
        \pard It may {\deleted always \u233?}not go{\*\footnote Or \'e4\'e0.}
        { for }10{\super 3} d\u233?\u-10179?\u-8704?\par
        {\shp{\*\shpinst{\shptxt Boxed}}{\shprslt Boxed}}{\pict\bin2 }}}
        {\field{\*\fldinst HYPERLINK "u"}{\fldrslt Link}}\par
        \intbl Item\cell Price\cell\row\intbl Bolt\par M4\cell 2\cell\row\pard}"""
    read = Read("a.rtf", markup.replace("        ", ""))
    assert read.lines[:3] == ["Terms", "It may not go for 10^3 dé😀", "Link"]
    assert read.where("Item: Bolt M4; Price: 2") == 'a.rtf, under "Terms", paragraphs 1-5'
    asides = [read.where(text) for text in ("Or да.", "Top", "Boxed")]
    assert asides == ["a.rtf, footnotes", "a.rtf, page header", "a.rtf, text boxes"]
    assert read.text.count("Boxed") == 1


def test_a_number_is_shown_with_what_its_format_means():
    data = io.BytesIO()
    with xlsxwriter.Workbook(data) as book:
        sheet = book.add_worksheet()
        formats = [9, "0.0%", '"$"#,##0.00', "#,##0\\ [$€-407]", "00000", '0"%"', "[$-409]0.0"]
        for column, (code, value) in enumerate(zip(formats, [0.15, 0.07, -2.555, 3, 501, 4, 5], strict=True), 1):
            sheet.write(2, column, value, book.add_format({"num_format": code}))
    assert Read("a.xlsx", data.getvalue()).lines == ["15% | 7% | -$2.555 | 3 € | 00501 | 4 | 5"]


def test_tables_in_word_and_on_slides_can_be_queried():
    document, deck = docx.Document(), pptx.Presentation()
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    for table in (document.add_table(3, 2), shapes.add_table(3, 2, 0, 0, 9, 9).table):
        for at, text in enumerate(["Item", "Price", "Bolt", "2", "Nut", "3"]):
            table.cell(*divmod(at, 2)).text = text
    text = f"<office:text>{rows(('Item', 'Price'), ('Bolt', '2'), ('Nut', '3'))}</office:text>"
    index = indexed({"a.docx": saved(document), "b.pptx": saved(deck), "c.odt": opendocument(text)})
    assert [index.query(f"SELECT sum(Price) FROM {name}")["text"] for name in "abc"] == ["5"] * 3


def test_the_address_behind_a_link_follows_its_paragraph():
    document, deck = docx.Document(), pptx.Presentation()
    id = document.part.relate_to("https://hr.example/form", "x/hyperlink", is_external=True)
    link = parse_xml(f'<w:hyperlink {W} xmlns:r="r" r:id="{id}">{run("the form")}</w:hyperlink>')
    document.add_paragraph("Fill in ")._p.append(link)
    title = deck.slides.add_slide(deck.slide_layouts[5]).shapes.title.text_frame.paragraphs[0]
    title.text = "Fill in "
    label = title.add_run()
    label.text, label.hyperlink.address = "the form", "https://hr.example/form"
    page = '<nav><a href="https://a.example">Home</a></nav><p>Fill in <a href="https://hr.example/form">the form</a>'
    for name, content in {"a.docx": saved(document), "a.pptx": saved(deck), "a.html": page}.items():
        read = Read(name, content)
        assert read.lines[-2:] == ["Fill in the form", "[Link: the form <https://hr.example/form>]"]
        assert "a.example" not in read.text


@pytest.mark.parametrize("inches", [0.3, 6])
def test_a_picture_among_text_is_named(inches):
    document = docx.Document()
    document.add_paragraph("The signed page:")
    document.add_picture(io.BytesIO(DOT), docx.shared.Inches(inches))
    found = Read("a.docx", saved(document)).problems
    assert ["paragraph 2: a picture among" in problem for problem in found] == [True]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.rtf", r"{\rtf1 Pay {\pict\pngblip\picwgoal300 00} now}"),
        ("a.html", '<p>Pay <img src="data:image/png;base64,AAAA"> now'),
        (
            "a.eml",
            b"Subject: Pay\nContent-Type: multipart/related; boundary=b\n\n--b\n\nPay now\n--b\n"
            b"Content-Type: image/png\nContent-Transfer-Encoding: binary\n\n" + DOT + b"\n--b--\n",
        ),
    ],
    ids=["rtf", "html", "eml"],
)
def test_a_small_picture_is_named_in_other_formats(name, content):
    (problem,) = Read(name, content).problems
    assert "a picture among the text" in problem


SYMBOL = '<w:rFonts w:ascii="Symbol" w:hAnsi="Symbol"/>'
FIELD = r'SYMBOL 109 \f "Symbol" \s 12'
RTF_FONTS = r"{\rtf1\ansi{\fonttbl{\f0\froman Times;}{\f1\ftech\fcharset2 Symbol;}}\f0 "


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.docx", word(f'<w:p>{run("50 ")}<w:r><w:sym w:font="Symbol" w:char="F06D"/></w:r>{run("g")}</w:p>')),
        ("a.docx", word(f"<w:p>{run('50 ')}{run('m', SYMBOL)}{run('g')}</w:p>")),
        ("a.docx", word(f"<w:p>{run('50 ')}{run(chr(0xF06D), SYMBOL)}{run('g')}</w:p>")),
        ("a.docx", word(f"<w:p>{run('50 ')}<w:r><w:instrText>{FIELD}</w:instrText></w:r>{run('g')}</w:p>")),
        ("a.rtf", RTF_FONTS + r"50 {\f1 m}g}"),
        ("a.rtf", RTF_FONTS + r"50 \f1\'6d\f0 g}"),
        ("a.rtf", RTF_FONTS + r"50 {\f1\u-3987\'6d}g}"),
        ("a.rtf", RTF_FONTS + r'50 {\field{\*\fldinst SYMBOL 109 \\f "Symbol" \\s 12}{\fldrslt\f1\fs24}}g}'),
        ("a.html", '50 <span style="font-family: Symbol">m</span>g'),
    ],
    ids=range(9),
)
def test_a_letter_in_the_symbol_font_is_the_sign_that_it_draws(name, content):
    assert Read(name, content).lines == ["50 µg"]


def test_hidden_text_is_left_out():
    style = '<w:style w:styleId="Gone"><w:rPr><w:vanish/></w:rPr></w:style>'
    runs = run("Pay ") + run("not ", "<w:vanish/>") + run("ever ", '<w:rStyle w:val="Gone"/>') + run("now")
    assert Read("a.docx", word(f"<w:p>{runs}</w:p>", styles=style)).lines == ["Pay now"]
    assert Read("a.rtf", r"{\rtf1 Pay {\v not }now}").lines == ["Pay now"]


def test_a_chart_shows_its_dates_and_a_slide_its_list_numbers():
    deck, figures = pptx.Presentation(), CategoryChartData(number_format="0%")
    figures.categories = [date(2024, 3, 1)]
    figures.add_series("Share", [0.25])
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    shapes.add_chart(XL_CHART_TYPE.LINE, 0, 0, 9, 9, figures)
    frame = shapes.add_textbox(0, 0, 9, 9).text_frame
    frame.text = "Mix\nBake"
    for each in frame.paragraphs:
        each._p.get_or_add_pPr().append(parse_xml('<a:buAutoNum xmlns:a="a" type="alphaLcParenR"/>'))
    text = Read("a.pptx", saved(deck)).text
    assert "2024-03-01; Share: 25%" in text and "a) Mix\nb) Bake" in text


def test_lists_in_html_and_opendocument_have_their_numbers():
    assert Read("a.html", "<ol start=4 type=I><li>Mix<li><p>Bake</ol>").lines == ["IV. Mix", "V. Bake"]
    style = '<d><styles><list-style name="L"><level level="1" num-format="1" num-suffix=")"/></list-style></styles></d>'
    items = "".join(f"<text:list-item><text:p>{text}</text:p></text:list-item>" for text in ("Mix", "Bake"))
    body = f'<office:text><text:list text:style-name="L">{items}</text:list></office:text>'
    assert Read("a.odt", opendocument(body, **{"styles.xml": style})).lines == ["1) Mix", "2) Bake"]
