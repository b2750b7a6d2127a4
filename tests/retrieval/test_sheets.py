"""Sheets as people keep them."""

import io
import random
from datetime import date, timedelta

import pytest
import xlsxwriter
import xlwt

from tercet.retrieval.tables import sheets, totals
from tercet.retrieval.tables.sql import QueryError
from tests.retrieval.made import Read, indexed, tables


def sheet(layout):
    """A workbook from lines parted by / and cells parted by commas. A line that starts with * is bold."""
    data = io.BytesIO()
    with xlsxwriter.Workbook(data, {"strings_to_numbers": True}) as book:
        page, bold = book.add_worksheet(), book.add_format({"bold": True})
        for at, line in enumerate(map(str.strip, layout.split(" /"))):
            page.write_row(at, 0, line.lstrip("*").split(","), bold if line.startswith("*") else None)
    return data.getvalue()


STOCK, STAFF = ["Bolt,12", "Nut,7"], ["Ada,fitter,38", "Bo,driver,20"]
SALES = ["North,Pans,120", "North,Pots,45", "South,Pans,99", "South,Lids,61"]
LAYOUTS = {
    "stacked": ("Stock / Item,Count / Bolt,12 / Nut,7 / / Name,Job,Hours / Ada,fitter,38 / Bo,driver,20", STOCK, STAFF),
    "no gap": ("*Item,Count / Bolt,12 / Nut,7 / *Name,Job,Hours / Ada,fitter,38 / Bo,driver,20", STOCK, STAFF),
    "beside": ("Item,Count,,Name,Job,Hours / Bolt,12,,Ada,fitter,38 / Nut,7,,Bo,driver,20", STOCK, STAFF),
    "beside, with titles": (
        "Stock,,,Staff / Item,Count,,Name,Job,Hours / Bolt,12,,Ada,fitter,38 / Nut,7,,Bo,driver,20 / Total,19",
        STOCK,
        STAFF,
    ),
    "the same header twice": (
        "2023 / Item,Count / Bolt,12 / Nut,7 / / 2024 / Item,Count / Bolt,3 / Nut,4",
        STOCK,
        ["Bolt,3", "Nut,4"],
    ),
    "two of words": (
        "Name,Job / Ada,fitter / Bo,driver / / / Depots / Town,Region / Ghent,West / Riga,North",
        ["Ada,fitter", "Bo,driver"],
        ["Ghent,West", "Riga,North"],
    ),
    "an empty row": ("Item,Count / Bolt,12 / / Nut,7", STOCK),
    "an empty column": ("Item,,Count / Bolt,,12 / Nut,,7", STOCK),
    "notes": ("Stock of the depot / As counted / / Item,Count / Bolt,12 / Nut,7 / / Source: the ledger", STOCK),
    "subtotals": (
        "Region,Item,Sales / North,Pans,120 / North,Pots,45 / North total,,165 / / South,Pans,99 / South,Lids,61 /"
        " South total,,160 / / Total,,325",
        SALES,
    ),
    "subtotals with no label": (
        "Region,Item,Sales / North,Pans,120 / North,Pots,45 / ,,165 / South,Pans,99 / South,Lids,61 / ,,160 / ,,325",
        SALES,
    ),
    "totals first": (
        "Region,Item,Sales / *All,,325 / *North,,165 / North,Pans,120 / North,Pots,45 / *South,,160 / South,Pans,99 /"
        " South,Lids,61",
        SALES,
    ),
    "totals in another language": (
        "Alue,Tuote,Myynti / North,Pans,120 / North,Pots,45 / Yhteensä,,165 / South,Pans,99 / South,Lids,61 /"
        " Yhteensä,,160",
        SALES,
    ),
    "a label once for its group": (
        "Region,Item,Sales / North,Pans,120 / ,Pots,45 / ,Total,165 / South,Pans,99 / ,Lids,61 / ,Total,160",
        SALES,
    ),
    "a label over its group": ("Region,Item,Sales / North / ,Pans,120 / ,Pots,45 / South / ,Pans,99 / ,Lids,61", SALES),
    "a label beside its group's sum": (
        "Region,Item,Sales / *North,,165 / ,Pans,120 / ,Pots,45 / *South,,160 / ,Pans,99 / ,Lids,61",
        SALES,
    ),
    "groups in groups": (
        "Year,Town,Item,Sales / 2023,Riga,Pans,1 / ,,Pots,5 / ,Oslo,Pans,9 / 2024,Riga,Pans,2 / ,,Lids,8",
        ["2023,Riga,Pans,1", "2023,Riga,Pots,5", "2023,Oslo,Pans,9", "2024,Riga,Pans,2", "2024,Riga,Lids,8"],
    ),
    "labels that are only missing": (
        "Firm,Name,Age / Acme,Ada,30 / ,Bo,41 / Acme,Cy,25 / ,Di,52 / Crane,Ed,33",
        ["Acme,Ada,30", ",Bo,41", "Acme,Cy,25", ",Di,52", "Crane,Ed,33"],
    ),
    "results of the rows above": (
        "Line,Plan,Actual / Sales,1200,1100 / Goods,700,650 / Gross profit,500,450 / Rent,120,110 / Staff,90,95 /"
        " Total costs,210,205 / Operating income,290,245 / Interest,10,5 / Tax,60,50 / Net income,240,200",
        ["Sales,1200,1100", "Goods,700,650", "Rent,120,110", "Staff,90,95", "Interest,10,5", "Tax,60,50"],
    ),
    "a result in one column only": (
        "Item,Count,Price / Rod,12,30 / Line,7,4 / Net,5,18",
        ["Rod,12,30", "Line,7,4", "Net,5,18"],
    ),
    "figures under the total": (
        "Item,Count / Bolt,12 / Nut,7 / Total,19 / Share of all:,4% / Last year,17",
        STOCK,
    ),
    "an invoice": (
        "Item,Count,Amount / Bolt,12,60 / Nut,7,40 / ,Subtotal,100 / ,VAT,21 / ,Shipping,5 / ,Amount due,126",
        ["Bolt,12,60", "Nut,7,40"],
    ),
    "a result from two totals": (
        "*Line,Plan / *Income / Sales,100 / Grants,25 / *Total income,125 / *Costs / Staff,60 / Rent,15 /"
        " *Total costs,75 / *Net result,50",
        ["Sales,100", "Grants,25", "Staff,60", "Rent,15"],
    ),
    "a sum that is carried forward": (
        "Item,Cost / Bolt,12.25 / Nut,7.1 / Pin,3.02 / Carried on,22.37 / Brought over,22.37 / Rod,5 / -----,----",
        ["Bolt,12.25", "Nut,7.1", "Pin,3.02", "Rod,5"],
    ),
    "an amount like a year": ("Item,Count / Bolt,12 / Nut,7 / / Pin,1982 / Rod,40", [*STOCK, "Pin,1982", "Rod,40"]),
    "years as names": (
        "Item,Count / Bolt,12 / Nut,7 / / Town,2023,2024 / Riga,5,6 / Oslo,7,9",
        STOCK,
        ["Riga,5,6", "Oslo,7,9"],
    ),
    "a price list": ("Pack,Cost / One,10.25 / Two,20.5 / Three,30.75", ["One,10.25", "Two,20.5", "Three,30.75"]),
    "a total that was typed wrong": ("Item,Count / Bolt,12 / Nut,7 / Total,20", STOCK),
    "a last group with no total yet": (
        "Region,Item,Sales / North,Pans,120 / North,Pots,45 / North total,,165 / South,Pans,99 / South,Lids,61",
        SALES,
    ),
    "a sum by chance": ("Item,Count / Bolt,12 / Nut,7 / Pin,19 / Rod,38", [*STOCK, "Pin,19", "Rod,38"]),
    "facts above": (
        "Customer:,Acme / Order:,4711 / / Name,Job,Hours / Ada,fitter,38 / Bo,driver,20",
        ["Customer:,Acme", "Order:,4711"],
        STAFF,
    ),
    "sparse columns on both sides of a gap": (
        "Item,Count,,Price,Note / Bolt,12,,1.5,new / Nut,,,0.5, / Pin,3,,,old / ,,,2,late",
        ["Bolt,12,1.5,new", "Nut,,0.5,", "Pin,3,,old", ",,2,late"],
    ),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_each_table_on_a_sheet_has_just_its_own_rows(name):
    layout, *expected = LAYOUTS[name]
    assert tables("a.xlsx", sheet(layout)) == expected


@pytest.mark.parametrize("layout", ["Item,Count / DB_PASSWORD=x7Kq92mZp4", "Password,Count / x7Kq92mZp4"])
def test_a_note_quotes_no_secret(layout):
    found = indexed({"t.xlsx": sheet(f"{layout} / Bolt,12 / Nut,7")}).query("SELECT count(*) FROM t")
    assert "may head groups" in str(found) and "x7Kq" not in str(found)


def test_a_table_is_described_by_its_title_and_all_other_text_is_found():
    content = sheet(LAYOUTS["beside, with titles"][0] + " / / Counted by Ada")
    assert [table["surveyed"]["heading"] for table in indexed({"a.xlsx": content}).tables()] == ["Stock", "Staff"]
    assert all(text in Read("a.xlsx", content).text for text in ("Staff", "Total; Count: 19", "Counted by Ada"))


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ("Item,Count\nBolt,12\nNut,7\nTotal,40", "less than its own total"),
        ("2023\nItem,Count\nBolt,1\nNut,7\n\n2024\nItem,Count\nBolt,3\nNut,4", "same file and columns: t_table2"),
        ("Item,Count\nBolts,12\n,7\nNuts,3\n,4", "empty in 2 rows, which may belong to the label above"),
        ("Town,Item,Count\nRiga,Bolt,1\n,Nut,7\nOslo,Bolt,3\n,Nut,5", "2 empty cells are taken to repeat"),
        ("Item,Count\nNorth,\nBolt,1\nNut,7\nSouth,\nPin,3", "'North' (rowid 1 to 3), 'South' (rowid 4 to 5)"),
        ("Posten,Plan,Ist\nUmsatz,900,800\nWaren,400,350\nRohertrag,500,450", "count values twice: 'Rohertrag'"),
        ("Item,Count,Item,Count\nBolt,1,Pin,3\nNut,7,Rod,5", "has the column Item twice"),
    ],
)
def test_a_result_says_where_rows_may_be_missed(content, note):
    assert note in " ".join(indexed({"t.csv": content}).query("SELECT * FROM t")["notes"])


def test_a_table_too_long_for_memory_ends_where_the_next_starts(monkeypatch):
    monkeypatch.setattr(sheets, "ROWS_IN_MEMORY", 40)
    long = [f"Part {chr(65 + at % 26)},{at * 7 % 101}" for at in range(150)]
    assert tables("a.csv", "\n".join(["Item,Count", *long, "", "Name,Job,Hours", *STAFF])) == [long, STAFF]


def test_a_word_for_total_in_every_row_marks_none():
    chance = random.Random(0)
    rows = [f"Land {chance.choice('ABC')},Total people,{round(10 ** chance.uniform(2, 5))}" for _ in range(300)]
    assert tables("a.csv", "\n".join(["Land,Measure,Value", *rows])) == [rows]


@pytest.mark.parametrize("label", ["Total", ""])
def test_the_subtotals_of_a_long_table_are_all_left_out(monkeypatch, label):
    monkeypatch.setattr(totals, "SUMMED_ROWS", 20)
    groups = [[f"Bolt,{100 + at}", f"Nut,{at}", f"{label},{100 + 2 * at}"] for at in range(1, 30)]
    content = "\n".join(["Item,Count", *(row for group in groups for row in group)])
    assert tables("a.csv", content) == [[row for group in groups for row in group[:2]]]


def formatted(ending, columns):
    """A workbook from each column's name, number format and values."""
    data = io.BytesIO()
    book = xlwt.Workbook() if ending == "xls" else xlsxwriter.Workbook(data)
    page = book.add_sheet("S") if ending == "xls" else book.add_worksheet("S")
    for x, (name, code, *values) in enumerate(columns):
        style = xlwt.easyxf(num_format_str=code) if ending == "xls" else book.add_format({"num_format": code})
        for y, value in enumerate([name, *values]):
            page.write(y, x, value, style)
    book.save(data) if ending == "xls" else book.close()
    return data.getvalue()


@pytest.mark.parametrize("ending", ["xlsx", "xls"])
def test_cells_mean_what_their_formats_show(ending):
    columns = [
        ("Worked", "[h]:mm", timedelta(hours=37.5) / timedelta(1), 0.34375),
        ("Pay", '"R$" #,##0.00', 1200.5, 264),
        ("Rent", "[$HK$-C04]#,##0", 900, 100),
        ("Share", "0%", 0.15, 0.85),
        ("Day", "dd/mm/yyyy", date(2024, 3, 1), date(2024, 3, 2)),
    ]
    index = indexed({f"a.{ending}": formatted(ending, columns)})
    assert "Worked: 37:30; Pay: R$1200.5; Rent: HK$900; Share: 15%; Day: 2024-03-01" in Read(f"docs/a.{ending}").lines
    found = index.query("SELECT sum(Worked), sum(Pay), sum(Rent), sum(Share), max(Day) FROM a")
    assert found["text"].endswith("45.75 | 1464.5 | 1000 | 100 | 2024-03-02")
    assert [column.get("unit") for column in index.tables()[0]["columns"]] == ["hours", "R$", "HK$", "per cent", None]


def test_minutes_and_seconds_are_a_duration():
    assert tables("a.xlsx", formatted("xlsx", [("Call", "mm:ss", 90 / 86400, 36 / 86400)])) == [["0.025", "0.01"]]


def test_an_error_is_shown_and_is_no_number():
    data = io.BytesIO()
    with xlsxwriter.Workbook(data) as book:
        page = book.add_worksheet()
        page.write_column("A1", ["Rate", 2, 3])
        page.write_formula("A4", "=1/0", None, "#DIV/0!")
    found = indexed({"a.xlsx": data.getvalue()}).query("SELECT avg(Rate) FROM a")
    assert found["text"] == "2.5" and "#DIV/0!" in found["notes"][0] and "Rate: #DIV/0!" in Read("docs/a.xlsx").lines


@pytest.mark.parametrize(("cells", "cause"), [("$5\n€7", r"mixes \$ and €"), ("8:15\n9:30", "text, such as 8:15")])
def test_what_cannot_be_added_up_is_refused(cells, cause):
    with pytest.raises(QueryError, match=cause):
        indexed({"t.csv": f"v\n{cells}"}).query("SELECT sum(v) FROM t")


def test_other_columns_settle_what_a_point_means_but_not_in_a_real_number():
    columns = [("Count", "@", "1.500", "7"), ("Price", "@", "1.200,5", "3,25"), ("Weight", "0.000", 1.125, 2)]
    assert tables("a.xlsx", formatted("xlsx", columns)) == [["1500,1200.5,1.125", "7,3.25,2"]]


def test_text_is_compared_however_its_accents_and_spaces_were_typed():
    index = indexed({"t.csv": "name,n\nMu\u0308ller\xa0AG,1\nMüller AG,2\n"})
    assert index.query("SELECT sum(n) FROM t WHERE name = 'Müller AG'")["text"] == "3"


def test_a_sheet_of_notes_is_no_table():
    data = io.BytesIO()
    with xlsxwriter.Workbook(data) as book:
        book.add_worksheet().write_column("A1", ["Exported from the ledger", "Ask Ada about it"])
        book.add_worksheet().write_column("A1", ["Name", "Ada", "Bo"])
    assert tables("a.xlsx", data.getvalue()) == [["Ada", "Bo"]]


def test_quotes_between_tabs_may_be_plain_text():
    content = 'item\tkind\tn\n12" pipe\tsteel\t1\nElbow\t"Heavy\t2\nTee\t"Grip" brand\t3\n'
    assert tables("a.tsv", content) == [['12" pipe,steel,1', 'Elbow,"Heavy,2', 'Tee,"Grip" brand,3']]
    assert tables("b.tsv", 'item\tn\n"12"" pipe"\t1\n') == [['12" pipe,1']]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "item,cost\nbolt,1,200\nnut,3\npin,4\n", "line 2 has more cells than the header"),
        ("a.json", '[{"item": "bolt"}, {"item": "nut"},]', "not valid JSON"),
    ],
)
def test_a_table_that_cannot_be_trusted_is_named_and_is_still_found(name, content, cause):
    read = Read(name, content)
    assert tables(name, content) == [] and cause in read.problems[0] and "bolt" in read.text
